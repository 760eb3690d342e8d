//! The files of a skill that a model can read: the very bytes that were scanned.

use std::path::PathBuf;

use super::lines::{Line, shown};
use crate::checks::{Checker, FileKind};
use crate::disk::read_inside;
use crate::model::{Digest, FileRow, FileStatus};
use crate::skill::archive::{self, Budget};
use crate::skill::format::Format;
use crate::skill::{LARGEST_FILE, embedded, is_skill_md, office};
use crate::text::{Decoded, inert_line, real_path, redact_name};

/// A skill's further text is not read.
const MOST_TEXT_BYTES: usize = 32 << 20;
const DEEPEST_ARCHIVE: usize = 3;
const ARCHIVE_BUDGET: Budget = Budget { bytes: 64 << 20, members: 10_000 };

pub struct Page {
    pub file: String,
    pub lines: Vec<Line>,
}

pub struct Pages<'a> {
    checker: &'a Checker,
    bytes: usize,
    pub pages: Vec<Page>,
    /// The first thing that could hide harm and is not among the pages.
    pub gap: Option<String>,
}

impl<'a> Pages<'a> {
    /// SKILL.md comes first, then code, then prose, then data. `dir` is where the skill lay.
    pub fn read(checker: &'a Checker, dir: Option<PathBuf>, files: &[FileRow]) -> Self {
        let mut pages = Self { checker, bytes: 0, pages: Vec::new(), gap: None };
        // A link's target has a row of its own, and the operator's excludes are not sent.
        let mut files: Vec<_> = files.iter().filter(|row| row.status != FileStatus::Excluded).collect();
        files.retain(|row| row.status != FileStatus::Link);
        files.sort_by_cached_key(|row| {
            let language = FileKind::of(&row.file).language;
            (row.file.contains('/') || !is_skill_md(&row.file), !language.is_code(), !language.is_prose())
        });
        for row in files {
            let as_scanned = dir.as_ref().and_then(|dir| {
                let path = real_path(dir, &row.file);
                let bytes = read_inside(dir, path.strip_prefix(dir).ok()?, LARGEST_FILE).ok()?;
                (row.digest == Some(Digest::of(&bytes).to_string())).then_some(bytes)
            });
            match (as_scanned, &row.reason) {
                (Some(bytes), _) => {
                    let is_text = row.status == FileStatus::Scanned && !Format::of(&bytes).is_archive();
                    pages.add(&row.file, &bytes, is_text, 0, &mut { ARCHIVE_BUDGET });
                }
                (None, Some(why)) => pages.leave_out(&row.file, why),
                (None, None) => pages.leave_out(&row.file, "too large, or changed since the scan"),
            }
        }
        pages
    }

    fn leave_out(&mut self, file: &str, why: &str) {
        self.gap.get_or_insert_with(|| format!("{file} was not read: {why}"));
    }

    /// The scan reads a script as text whatever bytes start it; `is_text` says that it did.
    fn add(&mut self, file: &str, bytes: &[u8], is_text: bool, depth: usize, budget: &mut Budget) {
        let (format, language) = (Format::of(bytes), FileKind::of(file).language);
        let is_text = is_text || format == Format::Text || language.is_code() || is_skill_md(file);
        let archive_start = if format.is_archive() { Some(0) } else { embedded::find(bytes) };
        if is_text {
            let decoded = Decoded::of(&bytes[..archive_start.filter(|at| *at > 0).unwrap_or(bytes.len())]);
            self.add_text(file, &decoded.text);
            decoded.second_reading().iter().for_each(|text| self.add_text(file, text));
        } else if format == Format::Media {
            self.add_text(file, "[an image, font, recording or PDF, not shown]");
        } else if !format.is_archive() {
            self.leave_out(file, "it is not text");
        }
        if archive_start.is_none() {
            return;
        }
        if depth == DEEPEST_ARCHIVE {
            return self.leave_out(file, "archives are nested too deep");
        }
        let walked = archive::walk_all(bytes, budget, &mut |member, budget| {
            let name = format!("{file}/{}", redact_name(&member.name));
            match office::text_of(&member.name, &member.bytes) {
                Some(text) => self.add_text(&name, &text),
                None => self.add(&name, &member.bytes, false, depth + 1, budget),
            }
        });
        if let Err(error) = walked {
            self.leave_out(file, &error.to_string());
        }
    }

    fn add_text(&mut self, file: &str, text: &str) {
        self.bytes += text.len();
        if self.bytes > MOST_TEXT_BYTES {
            return self.leave_out(file, &format!("past the limit of {} MiB of text", MOST_TEXT_BYTES >> 20));
        }
        let shown = shown(self.checker, text);
        shown.gap.into_iter().for_each(|why| self.leave_out(file, why));
        self.pages.push(Page { file: inert_line(file).into_owned(), lines: shown.lines });
    }
}
