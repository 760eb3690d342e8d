//! Which clusters of copies descend from one text.

use foldhash::HashMap;

use crate::index::{Corpus, Kin, Kinship};
use crate::model::{Observer, Result};
use crate::store::Store;

/// A member may be the kin of its leader's kin, as two translations are through their original, but no
/// further: a long chain of edits ends at another text.
const MOST_STEPS: usize = 2;

/// Skills are known by the one that stands for their copies.
pub struct Relatives {
    stand_in: Vec<usize>,
    /// The closest first.
    kin: HashMap<usize, Vec<(usize, Kinship)>>,
    /// How many texts were looked up just now.
    pub asked: usize,
}

/// How a skill came into a family.
#[derive(Clone, Copy)]
pub struct Tie {
    pub leader: usize,
    /// The member that it is kin of. `None` for the leader, and for a copy of it.
    pub through: Option<(usize, Kinship)>,
}

impl Relatives {
    /// `stand_in` gives each skill the one that stands for its copies.
    pub fn find(
        store: &Store,
        corpus: &Corpus,
        stand_in: Vec<usize>,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let skills: Vec<usize> = (0..stand_in.len()).filter(|skill| stand_in[*skill] == *skill).collect();
        let index = Kin::update(store, corpus, &skills, observer)?;
        let mut kin: HashMap<usize, Vec<(usize, Kinship)>> = HashMap::default();
        for (a, b, kinship) in index.pairs(corpus, &skills) {
            kin.entry(a).or_default().push((b, kinship));
            kin.entry(b).or_default().push((a, kinship));
        }
        kin.values_mut()
            .for_each(|kin| kin.sort_by(|a, b| b.1.score.total_cmp(&a.1.score).then(a.0.cmp(&b.0))));
        Ok(Self { stand_in, kin, asked: index.asked })
    }

    pub fn of(&self, skill: usize) -> &[(usize, Kinship)] {
        self.kin.get(&self.stand_in[skill]).map_or(&[], Vec::as_slice)
    }

    /// Takes the skills of `order` in turn. One that is still free leads a family, of all its free kin.
    /// Gives every skill's tie.
    pub fn gather(&self, order: impl Iterator<Item = usize>) -> Vec<Option<Tie>> {
        let mut ties = vec![None; self.stand_in.len()];
        for leader in order {
            if ties[self.stand_in[leader]].is_some() {
                continue;
            }
            ties[self.stand_in[leader]] = Some(Tie { leader, through: None });
            let mut reached = vec![leader];
            for _ in 0..MOST_STEPS {
                for member in std::mem::take(&mut reached) {
                    for &(other, kinship) in self.of(member) {
                        if ties[other].is_none() {
                            ties[other] = Some(Tie { leader, through: Some((member, kinship)) });
                            reached.push(other);
                        }
                    }
                }
            }
        }
        self.stand_in.iter().map(|stand_in| ties[*stand_in]).collect()
    }
}
