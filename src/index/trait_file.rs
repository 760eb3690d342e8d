//! The traits of each skill that stands for its copies, kept so that the next run need not read it.

use std::borrow::Cow;
use std::path::Path;

use foldhash::HashMap;
use rayon::prelude::*;

use super::arrays::{Arrays, ArraysWriter};
use super::corpus::{Corpus, text_digest};
use super::pair_search::ItemKey;
use super::traits::traits_of;
use crate::checks::FileKind;
use crate::model::{Digest, FileRow, Observer, Result, SkillRow, row};
use crate::skill::{body_of, is_skill_md};

/// Covers the traits and the clues.
pub(super) const FORMAT: &str = "traits 3";
const TRAITS: usize = 0;
const ENDS: usize = 1;
const KEYS: usize = 2;
const SKILLS_AT_A_TIME: usize = 2048;

row! {
    struct FileDigest {
        skill_id: String,
        file: String,
        digest: Option<String>,
    }
}

/// `files` gives each file's name and digest.
pub fn traits_of_skill<'a>(
    skill: &SkillRow,
    skill_md: &str,
    files: impl Iterator<Item = (&'a String, &'a Option<String>)>,
) -> Vec<u32> {
    let telling = files.filter(|(name, _)| !is_skill_md(name) && !FileKind::is_license(name));
    let digests = telling.filter_map(|(_, digest)| digest.as_deref());
    // Not the folder's name, which the digest does not cover.
    let [name, description] =
        [&skill.name, &skill.description].map(|text| text.as_deref().unwrap_or_default());
    traits_of(name, description, body_of(skill_md), digests)
}

pub(super) fn key_of(skill: &SkillRow) -> Option<ItemKey> {
    Digest::parse(&skill.digest)?.0.first_chunk().copied()
}

/// In the order of their keys.
pub(super) struct TraitFile(Arrays);

impl TraitFile {
    pub fn open(path: &Path, observer: &dyn Observer) -> Option<Self> {
        Arrays::open(path, FORMAT, observer).map(Self)
    }

    /// Brings the file up to date with `skills`. One whose text is lost is left out.
    pub fn update(path: &Path, corpus: &Corpus, skills: &[usize], observer: &dyn Observer) -> Result<Self> {
        let has_text = |skill: &&SkillRow| text_digest(skill).is_some_and(|text| corpus.content.lists(text));
        let readable = skills.iter().map(|at| &corpus.skills[*at]).filter(has_text);
        let mut wanted: Vec<(ItemKey, &SkillRow)> =
            readable.filter_map(|skill| Some((key_of(skill)?, skill))).collect();
        wanted.sort_unstable_by_key(|(key, _)| u128::from_be_bytes(*key));
        wanted.dedup_by_key(|(key, _)| *key);
        let kept = match Self::open(path, observer) {
            Some(kept) if kept.keys().iter().eq(wanted.iter().map(|(key, _)| key)) => return Ok(kept),
            kept => kept,
        };
        let known = |key: &ItemKey| kept.as_ref().and_then(|kept| Some(kept.get(kept.place_of(key)?)));
        let new = wanted.iter().filter(|(key, _)| known(key).is_none()).map(|(_, skill)| *skill);
        let files = files_of(corpus, new)?;
        let read = |skill: &SkillRow| {
            let own = files.get(&*skill.skill_id).into_iter().flatten().map(|row| (&row.file, &row.digest));
            Some(traits_of_skill(skill, &corpus.text(skill)?, own))
        };

        let mut writer = ArraysWriter::create(path).or_else(|_| ArraysWriter::unnamed())?;
        let (mut keys, mut ends) = (Vec::new(), vec![0]);
        observer.begin("reading traits", wanted.len() as u64);
        for batch in wanted.chunks(SKILLS_AT_A_TIME) {
            let traits = |(key, skill): &(ItemKey, &SkillRow)| {
                known(key).map(Cow::from).or_else(|| read(skill).map(Cow::from))
            };
            for ((key, _), traits) in batch.iter().zip(batch.par_iter().map(traits).collect::<Vec<_>>()) {
                let Some(traits) = traits else { continue };
                writer.extend(&traits)?;
                keys.push(*key);
                ends.push(ends[ends.len() - 1] + traits.len() as u64);
            }
            observer.advance(batch.len() as u64);
        }
        observer.end();
        writer.end_with::<u32>(&[])?;
        writer.end_with(&ends)?;
        writer.end_with(&keys)?;
        writer.finish(FORMAT).map(Self)
    }

    pub fn keys(&self) -> &[ItemKey] {
        self.0.get(KEYS)
    }

    pub fn place_of(&self, key: &ItemKey) -> Option<usize> {
        self.keys().binary_search_by_key(&u128::from_be_bytes(*key), |key| u128::from_be_bytes(*key)).ok()
    }

    pub fn get(&self, at: usize) -> &[u32] {
        let ends = self.0.get::<u64>(ENDS);
        &self.0.get(TRAITS)[ends[at] as usize..ends[at + 1] as usize]
    }

    pub fn total(&self) -> usize {
        self.0.get::<u32>(TRAITS).len()
    }
}

fn files_of<'a>(
    corpus: &Corpus,
    skills: impl Iterator<Item = &'a SkillRow>,
) -> Result<HashMap<&'a str, Vec<FileDigest>>> {
    let mut files: HashMap<&str, Vec<_>> =
        skills.filter(|skill| skill.file_count > 1).map(|skill| (&*skill.skill_id, Vec::new())).collect();
    if !files.is_empty() {
        for row in corpus.run.reader::<FileRow, FileDigest>()?.rows_of_skills(|id| files.contains_key(id))? {
            if let Some(own) = files.get_mut(&*row.skill_id) {
                own.push(row);
            }
        }
    }
    Ok(files)
}
