//! One decoded text, and what can be told of a place in it with no parse.

use std::cell::OnceCell;
use std::ops::Range;

use super::file_report::Context;
use super::kind::{FileKind, Role};
use crate::facts::Language;
use crate::skill::front_matter_range;
use crate::syntax::outline::{self, Fence};
use crate::text::{Locator, line_around};

pub struct Document<'a> {
    pub text: &'a str,
    pub language: Language,
    pub role: Role,
    /// Where the front matter ends.
    pub body: usize,
    pub locator: Locator<'a>,
    fences: OnceCell<Vec<Fence>>,
    /// In order, and not overlapping.
    hidden: OnceCell<Vec<Range<usize>>>,
}

impl<'a> Document<'a> {
    pub fn new(text: &'a str, kind: FileKind) -> Self {
        let shebang = Language::of_shebang(text).filter(|_| kind.role != Role::SkillMd);
        let language = shebang.unwrap_or(kind.language);
        let body = if language == Language::Markdown {
            front_matter_range(text).map_or(0, |(_, body)| body)
        } else {
            0
        };
        let (fences, hidden) = Default::default();
        Self { text, language, role: kind.role, body, locator: Locator::new(text), fences, hidden }
    }

    pub fn fences(&self) -> &[Fence] {
        self.fences
            .get_or_init(|| if self.language.is_prose() { outline::fences(self.text) } else { Vec::new() })
    }

    /// Of the script or the fence that holds `at`. A fence with no label is taken for shell.
    pub fn block_language(&self, at: usize) -> Option<Language> {
        let of_fence =
            || Some(outline::fence_at(self.fences(), at)?.language(self.text).unwrap_or(Language::Shell));
        self.language.is_code().then_some(self.language).or_else(of_fence)
    }

    /// The whole of a shell script, or each fence that is labelled as one.
    pub fn shell_blocks(&self) -> impl Iterator<Item = Range<usize>> {
        let fences = self.fences().iter().filter(|fence| fence.language(self.text) == Some(Language::Shell));
        (self.language == Language::Shell)
            .then_some(0..self.text.len())
            .into_iter()
            .chain(fences.map(|fence| fence.code.clone()))
    }

    fn is_in_code_span(&self, at: usize) -> bool {
        self.language.is_prose() && outline::is_in_code_span(self.text, at)
    }

    /// Whether `at` is in a script, a fence or a code span.
    pub fn is_code(&self, at: usize) -> bool {
        self.block_language(at).is_some() || self.is_in_code_span(at)
    }

    /// Whether `at` is on a line of code that is all comment. Cheap, and blind to docstrings.
    pub fn is_comment_line(&self, at: usize) -> bool {
        let line = self.text[line_around(self.text, at)].trim_start();
        ["#", "//", "/*", "* "].iter().any(|mark| line.starts_with(mark))
    }

    /// Whether `at` is in code that would run: not prose, data or a comment line.
    pub fn is_live_code(&self, at: usize) -> bool {
        match self.block_language(at) {
            Some(language) => language.is_code() && !self.is_comment_line(at),
            None => self.is_in_code_span(at),
        }
    }

    /// Whether the agent runs a command at `at` by itself: a hook in front matter, or one marked with `!`.
    pub fn runs_unasked(&self, at: usize) -> bool {
        let is_marked = |fence: &Fence| self.text[fence.label.start..].starts_with('!');
        let before = self.line_before(at);
        let is_at_load = before.contains("!`")
            || before.contains("```!")
            || outline::fence_at(self.fences(), at).is_some_and(is_marked);
        matches!(self.role, Role::HookCommand | Role::Launched)
            || (self.role.is_loaded() && (at < self.body || is_at_load))
    }

    pub fn hide(&self, mut regions: Vec<Range<usize>>) {
        regions.sort_by_key(|region| region.start);
        regions.dedup_by(|next, before| {
            let overlaps = next.start < before.end;
            before.end = if overlaps { before.end.max(next.end) } else { before.end };
            overlaps
        });
        self.hidden.get_or_init(|| regions);
    }

    pub fn hidden_starts(&self) -> impl Iterator<Item = usize> {
        self.hidden.get().into_iter().flatten().map(|region| region.start)
    }

    /// In code, only a comment or a string can be a sentence, and only one with words before or after `at`.
    pub fn may_hold_sentence(&self, at: usize) -> bool {
        let is_parsed =
            self.block_language(at).is_some_and(|language| language.is_code() && !language.is_shell());
        !is_parsed || {
            let near = self.around(&(at..at), 40).as_bytes();
            near.windows(3)
                .filter(|three| {
                    three[1] == b' ' && three[0].is_ascii_alphabetic() && three[2].is_ascii_alphabetic()
                })
                .count()
                > 3
                || !near.is_ascii()
        }
    }

    pub fn is_hidden(&self, at: usize) -> bool {
        let regions = self.hidden.get().map_or(&[][..], Vec::as_slice);
        regions
            .get(regions.partition_point(|region| region.end <= at))
            .is_some_and(|region| region.start <= at)
    }

    pub fn context(&self, at: usize) -> Context {
        match self.block_language(at) {
            _ if at < self.body => Context::FrontMatter,
            Some(_) if self.is_comment_line(at) => Context::Comment,
            Some(_) if self.language.is_code() => Context::Script,
            Some(_) => Context::Code,
            None if self.is_in_code_span(at) => Context::Code,
            None if self.language.is_prose() || self.language == Language::Html => Context::Prose,
            None => Context::Data,
        }
    }

    /// The text up to `reach` bytes on each side of `span`.
    pub fn around(&self, span: &Range<usize>, reach: usize) -> &'a str {
        &self.text[self.text.floor_char_boundary(span.start.saturating_sub(reach))
            ..self.text.ceil_char_boundary(span.end + reach)]
    }

    /// What comes before `at` on its line.
    pub fn line_before(&self, at: usize) -> &'a str {
        let at = self.text.floor_char_boundary(at);
        &self.text[line_around(self.text, at).start..at]
    }

    /// The line that starts a top-level field of the front matter, or else the file's first line.
    pub fn field_span(&self, field: &str) -> Range<usize> {
        let mut start = 0;
        for line in self.text[..self.body].split_inclusive('\n') {
            let rest = line.trim_start_matches(['"', '\'']).strip_prefix(field);
            if rest.is_some_and(|rest| rest.trim_start_matches(['"', '\'', ' ']).starts_with(':')) {
                return start..start + line.trim_end().len();
            }
            start += line.len();
        }
        0..0
    }
}
