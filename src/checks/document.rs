//! One decoded text, and where in its structure an offset stands.

use std::cell::OnceCell;
use std::ops::Range;

use super::file_report::Place;
use super::kind::{FileKind, Language, Role};
use crate::skill::front_matter_range;
use crate::text::markdown::{self, Fence};
use crate::text::{Locator, line_around};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UnitKind {
    Script,
    /// With the offset of its opening line.
    Fence(usize),
    Inline,
}

/// A stretch of code in one language.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unit {
    pub range: Range<usize>,
    pub language: Language,
    pub kind: UnitKind,
    /// False where the language is a guess: a bare fence or a code span.
    pub is_labelled: bool,
}

pub struct Document<'a> {
    pub text: &'a str,
    pub language: Language,
    pub role: Role,
    /// Where the front matter ends.
    pub body: usize,
    pub locator: Locator<'a>,
    fences: OnceCell<Vec<Fence>>,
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
        Self { text, language, role: kind.role, body, locator: Locator::new(text), fences: OnceCell::new() }
    }

    fn fences(&self) -> &[Fence] {
        self.fences
            .get_or_init(|| if self.language.is_prose() { markdown::fences(self.text) } else { Vec::new() })
    }

    fn fence_unit(&self, fence: &Fence) -> Unit {
        let language = match &self.text[fence.info.clone()] {
            "" => Language::Shell,
            label => Language::named(&label.to_ascii_lowercase()),
        };
        Unit {
            range: fence.code.clone(),
            language,
            kind: UnitKind::Fence(fence.opening),
            is_labelled: !fence.info.is_empty(),
        }
    }

    /// The whole of a script, or each fenced block.
    pub fn blocks(&self) -> impl Iterator<Item = Unit> {
        self.script().into_iter().chain(self.fences().iter().map(|fence| self.fence_unit(fence)))
    }

    fn script(&self) -> Option<Unit> {
        self.language.is_code().then_some(Unit {
            range: 0..self.text.len(),
            language: self.language,
            kind: UnitKind::Script,
            is_labelled: true,
        })
    }

    /// The script or fenced block that holds `at`.
    pub fn block_at(&self, at: usize) -> Option<Unit> {
        self.script().or_else(|| {
            let fences = self.fences();
            let fence = fences.get(fences.partition_point(|fence| fence.code.end <= at))?;
            fence.code.contains(&at).then(|| self.fence_unit(fence))
        })
    }

    /// The script, fenced block or code span that holds `at`.
    pub fn unit_at(&self, at: usize) -> Option<Unit> {
        self.block_at(at).or_else(|| {
            let range = self.language.is_prose().then(|| markdown::inline_code(self.text, at))??;
            Some(Unit { range, language: Language::Shell, kind: UnitKind::Inline, is_labelled: false })
        })
    }

    /// Whether `at` is on a line of code that is all comment. Cheap, and blind to docstrings.
    pub fn is_comment_line(&self, at: usize) -> bool {
        let line = self.text[line_around(self.text, at)].trim_start();
        ["#", "//", "/*", "* "].iter().any(|mark| line.starts_with(mark))
    }

    /// Whether `at` is in code that would run: not prose, data or a comment line.
    pub fn is_live_code(&self, at: usize) -> bool {
        self.unit_at(at).is_some_and(|unit| {
            unit.kind == UnitKind::Inline || (unit.language.is_code() && !self.is_comment_line(at))
        })
    }

    pub fn place(&self, at: usize) -> Place {
        if at < self.body {
            return Place::FrontMatter;
        }
        match self.unit_at(at).map(|unit| unit.kind) {
            Some(UnitKind::Script | UnitKind::Fence(_)) if self.is_comment_line(at) => Place::Comment,
            Some(UnitKind::Script) => Place::Script,
            Some(_) => Place::Code,
            None if self.language.is_prose() => Place::Prose,
            None => Place::Data,
        }
    }

    /// The text up to `reach` bytes on each side of `span`.
    pub fn around(&self, span: &Range<usize>, reach: usize) -> &'a str {
        &self.text[self.text.floor_char_boundary(span.start.saturating_sub(reach))
            ..self.text.ceil_char_boundary(span.end + reach)]
    }

    /// What comes before `at` on its line.
    pub fn line_before(&self, at: usize) -> &'a str {
        &self.text[line_around(self.text, at).start..at]
    }
}
