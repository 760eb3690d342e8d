//! The finalist: its one trial on the held-out cases, and the files that propose it.

use std::path::PathBuf;

use similar::TextDiff;

use super::search::Search;
use crate::disk::{copy_tree, write_atomically};
use crate::eval::{Pairing, Subject, Tally, run_paired};
use crate::lift;
use crate::model::{AtPath, Result, ScoreRow, Silent};

const HELD_OUT_FILE: &str = "held-out.json";
const CANDIDATE_DIR: &str = "candidate";
const PATCH_FILE: &str = "proposal.patch";
const EVIDENCE_FILE: &str = "evidence.md";

pub struct Proposal<'a> {
    search: &'a Search<'a>,
    pub candidate: Subject,
}

impl<'a> Proposal<'a> {
    pub fn new(search: &'a Search<'a>, skill_md: &str) -> Result<Self> {
        Ok(Self { search, candidate: search.subject(skill_md)? })
    }

    /// Baseline against candidate on the held-out cases. They are run once; a later start reads the file.
    pub fn held_out_scores(&self) -> Result<(Vec<ScoreRow>, Option<Tally>)> {
        let Search { baseline, split, bench, journal, settings, reflector, observer, .. } = self.search;
        let path = journal.dir().join(HELD_OUT_FILE);
        if path.exists() {
            return Ok((lift::read_scores(&[path], None, &Silent)?, None));
        }
        let pairing = Pairing {
            baseline: ("baseline", Some(baseline)),
            with_skill: ("candidate", &self.candidate),
            cases: &split.held_out,
            attempts: settings.attempts,
        };
        let (scores, tally) = run_paired(bench, &pairing, journal, *observer)?;
        if tally.is_cut_short(&reflector.budget) || tally.completed == tally.ungraded {
            return Err(tally.interruption());
        }
        lift::write_scores_file(&path, &scores)?;
        Ok((scores, Some(tally)))
    }

    /// Writes the candidate and the gate's evidence, and the patch only if the gate passed.
    /// Returns the paths of the evidence and the patch.
    pub fn write(&self, evidence: &str, has_passed: bool) -> Result<(PathBuf, Option<PathBuf>)> {
        let dir = self.search.journal.dir();
        let (candidates, evidence_file, patch) =
            (dir.join(CANDIDATE_DIR), dir.join(EVIDENCE_FILE), dir.join(PATCH_FILE));
        if candidates.exists() {
            std::fs::remove_dir_all(&candidates).at(&candidates)?;
        }
        let copy = dir.canonicalize().at(dir)?.join(CANDIDATE_DIR).join(&self.candidate.text.folder_name);
        copy_tree(self.candidate.dir(), &copy, &[])?;
        write_atomically(&evidence_file, evidence.as_bytes())?;
        if has_passed {
            write_atomically(&patch, self.patch()?.as_bytes())?;
        } else if patch.exists() {
            std::fs::remove_file(&patch).at(&patch)?;
        }
        Ok((evidence_file, has_passed.then_some(patch)))
    }

    /// Against the file's own bytes, so that it applies to one with CRLF or a byte-order mark.
    fn patch(&self) -> Result<String> {
        let baseline = self.search.baseline;
        let path = baseline.dir().join(&baseline.text.file_name);
        let old = String::from_utf8(std::fs::read(&path).at(&path)?)
            .unwrap_or_else(|_| baseline.text.skill_md.clone());
        let mark = if old.starts_with('\u{FEFF}') { "\u{FEFF}" } else { "" };
        let line_end = if old.contains("\r\n") { "\r\n" } else { "\n" };
        let new = format!("{mark}{}", self.candidate.text.skill_md.replace('\n', line_end));
        let name = baseline.text.file_name.display();
        Ok(TextDiff::from_lines(&old, &new)
            .unified_diff()
            .header(&format!("a/{name}"), &format!("b/{name}"))
            .to_string())
    }
}
