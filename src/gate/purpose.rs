//! Whether the candidate is still about the same thing.

use super::judgement::{Check, Outcome};
use super::version::Version;
use crate::index::{Embedder, Shingles, Unreadable, cosine, unreadable};
use crate::model::{Error, Result};

/// The model reads 256 tokens at a time, which is about this much English.
const CHUNK_CHARACTERS: usize = 800;
/// Beyond any size that can pass.
const MOST_CHUNKS: usize = 64;
/// Where the model cannot read the language, this share of five-word runs in common shows as much.
const LEAST_SHARED_WORDING: f64 = 0.5;

/// The check, and the lowest cosine that it found.
pub fn check(
    old: &Version,
    new: &Version,
    least: f64,
    embedder: &dyn Fn() -> Result<Embedder>,
) -> (Check, Option<f64>) {
    let [old_description, new_description] =
        [old, new].map(|version| version.description.as_deref().unwrap_or(""));
    let mut parts = vec![("description", old_description, new_description), ("text", old.body(), new.body())];
    parts.retain(|(_, before, after)| before != after);
    if parts.is_empty() {
        return (Check::new("purpose", Outcome::Passed, "the text is unchanged"), Some(1.0));
    }
    let measure = |embedder: Embedder| -> Result<Vec<_>> {
        parts.iter().map(|(part, before, after)| Ok((part, similarity(before, after, &embedder)?))).collect()
    };
    match embedder().and_then(measure) {
        Ok(measured) => {
            let lowest = measured.iter().filter_map(|(_, cosine)| *cosine).reduce(f64::min);
            let figures = measured.iter().map(|(part, cosine)| match cosine {
                Some(cosine) => format!("the {part} has cosine {cosine:.2} with the old"),
                None => format!("the {part} keeps most of its wording"),
            });
            let reason = format!("{}; the least allowed is {least}", figures.collect::<Vec<_>>().join(", "));
            (Check::passed_if("purpose", lowest.is_none_or(|lowest| lowest >= least), reason), lowest)
        }
        Err(error) => {
            (Check::new("purpose", Outcome::Incomplete, format!("drift was not measured: {error}")), None)
        }
    }
}

/// `None` for texts in a language that the model cannot read, but nearly the same word for word.
fn similarity(before: &str, after: &str, embedder: &Embedder) -> Result<Option<f64>> {
    let reads_only_english = embedder.reads_only_english()?;
    let is_foreign = |text| unreadable("", text, reads_only_english) == Some(Unreadable::NotEnglish);
    if !(is_foreign(before) && is_foreign(after)) {
        return Ok(Some(cosine(&embed_whole(before, embedder)?, &embed_whole(after, embedder)?)));
    }
    if Shingles::of(before).compare(&Shingles::of(after)).similarity() >= LEAST_SHARED_WORDING {
        return Ok(None);
    }
    Err(Error::unfinished("the model reads only English; name a multilingual one in CATALOG_EMBEDDING_MODEL"))
}

/// The mean of the chunks' vectors by length, so that the end of a long text counts too.
fn embed_whole(text: &str, embedder: &Embedder) -> Result<Vec<f32>> {
    let characters: Vec<char> = text.trim().chars().collect();
    if characters.is_empty() {
        return embedder.embed("");
    }
    let even_size = characters.len().div_ceil(characters.len().div_ceil(CHUNK_CHARACTERS));
    let mut sum: Vec<f32> = Vec::new();
    for chunk in characters.chunks(even_size).take(MOST_CHUNKS) {
        let vector = embedder.embed(&String::from_iter(chunk))?;
        sum.resize(vector.len(), 0.0);
        sum.iter_mut().zip(vector).for_each(|(total, part)| *total += part * chunk.len() as f32);
    }
    let length = sum.iter().map(|part| part * part).sum::<f32>().sqrt();
    Ok(sum.into_iter().map(|part| part / length).collect())
}
