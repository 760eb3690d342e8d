//! Each answer as it comes, until its skill has an opinion, so that a kill costs nothing twice.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::answer::Answer;
use crate::disk::write_atomically;
use crate::model::{AtPath, Opinion, Result};

#[derive(Serialize, Deserialize)]
struct Entry {
    digest: String,
    key: String,
    answer: Answer,
}

pub struct Journal {
    path: PathBuf,
    file: File,
    /// By a skill's digest, then a part's key.
    answers: HashMap<String, HashMap<String, Answer>>,
}

impl Journal {
    pub fn open(path: PathBuf) -> Result<Self> {
        let mut file = File::options().create(true).append(true).open(&path).at(&path)?;
        // Ends a line that a kill cut short. Such a line is passed over, and its part asked again.
        file.write_all(b"\n").at(&path)?;
        let bytes = fs::read(&path).at(&path)?;
        let mut journal = Self { path, file, answers: HashMap::default() };
        for entry in bytes.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice) {
            journal.remember(entry);
        }
        Ok(journal)
    }

    fn remember(&mut self, Entry { digest, key, answer }: Entry) {
        let answers = self.answers.entry(digest).or_default();
        let Some(known) = answers.get_mut(&key) else { return drop(answers.insert(key, answer)) };
        let tokens = known.tokens.saturating_add(answer.tokens);
        if answer.opinion >= known.opinion {
            *known = answer;
        }
        known.tokens = tokens;
    }

    pub fn record(&mut self, digest: &str, key: &str, answer: Answer) -> Result<()> {
        let entry = Entry { digest: digest.into(), key: key.into(), answer };
        let line = serde_json::to_string(&entry).at(&self.path)? + "\n";
        self.file.write_all(line.as_bytes()).at(&self.path)?;
        self.remember(entry);
        Ok(())
    }

    pub fn get(&self, digest: &str, key: &str) -> Option<&Answer> {
        self.answers.get(digest)?.get(key)
    }

    pub fn accuses(&self, digest: &str) -> bool {
        let mut answers = self.answers.get(digest).into_iter().flat_map(HashMap::values);
        answers.any(|answer| answer.opinion == Some(Opinion::Harmful))
    }

    pub fn forget(&mut self, digest: &str, keys: &[String]) {
        if let Some(answers) = self.answers.get_mut(digest) {
            keys.iter().for_each(|key| drop(answers.remove(key)));
        }
    }

    /// Writes it again, with the digests that `keep` accepts.
    pub fn close(self, keep: impl Fn(&str) -> bool) -> Result<()> {
        let mut text = String::new();
        for (digest, answers) in self.answers.into_iter().filter(|(digest, _)| keep(digest)) {
            for (key, answer) in answers {
                let entry = Entry { digest: digest.clone(), key, answer };
                text.extend([&serde_json::to_string(&entry).at(&self.path)?, "\n"]);
            }
        }
        write_atomically(&self.path, text.as_bytes())
    }
}
