//! Reads a sentence by its parts: an act, its object, a destination, and whether it is ordered,
//! forbidden or described. The words for each part, in each language, are in `data/rules/words`.

mod acts;
mod lexicon;
mod mood;
mod scorer;
mod sieve;
mod word;

pub use acts::Speaker;
pub use lexicon::Lexicon;
pub use mood::{Stance, stance_towards};
pub use scorer::Scorer;
pub use sieve::{Sieve, Sifted, next_foreign};
pub use word::{Word, sentences};
