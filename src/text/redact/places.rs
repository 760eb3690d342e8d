//! From a label to its value: after it, below it, inside its tag, or in the field beside it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::labels::{Label, Strength, is_label_word, parts, strength_of};
use super::values::{Place, Value, is_common_word, secret_at};
use super::{Spans, ahead, caseless, is_among, line_before};

const LINE_REACH: usize = 200;
const BLOCK_REACH: usize = 1024;
/// The fields that hold the value of the thing that a sibling field names.
pub(super) const VALUE_FIELDS: &str = "value values default defaultvalue default_value example val content";
/// Under a secret's name, these say something about it. Any other field holds it.
const DESCRIBING_FIELDS: &str = "description desc type required optional env name key label title prompt help hint url docs \
                                 format source from ref provider path file kind in scheme header note notes user \
                                 username host port id scope scopes method pattern placeholder minlength maxlength";
const TYPE_NAMES: &str = "str string &str secretstr optional[str] bytes";
/// What stands between a label and its value in a sentence.
const VERBS: [&str; 21] = [
    "is set to ",
    "is now ",
    "is still ",
    "will be ",
    "defaults to ",
    "is ",
    "was ",
    "es ",
    "est ",
    "ist ",
    "lautet ",
    "é ",
    "это ",
    "就是",
    "设置为",
    "是",
    "为",
    "為",
    "は",
    "는",
    "— ",
];

pub(super) fn holds_the_secret(field: &str, strength: Strength) -> bool {
    is_among(VALUE_FIELDS, field) || (strength > Strength::Hint && !is_among(DESCRIBING_FIELDS, field))
}

/// A position in a text, and what comes next.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    fn rest(self) -> &'a str {
        ahead(self.text, self.at, LINE_REACH)
    }

    fn past(self, is_skipped: impl Fn(char) -> bool) -> Self {
        Self { at: self.at + self.rest().len() - self.rest().trim_start_matches(is_skipped).len(), ..self }
    }

    fn past_spaces(self) -> Self {
        self.past(|c| matches!(c, ' ' | '\t' | '\u{A0}' | '\u{3000}'))
    }

    fn past_any(self, marks: &[&str]) -> Option<Self> {
        let rest = &self.text[self.at..];
        let starts =
            |mark: &&&str| rest.get(..mark.len()).is_some_and(|head| head.eq_ignore_ascii_case(mark));
        marks.iter().find(starts).map(|mark| Self { at: self.at + mark.len(), ..self })
    }

    /// Past spaces, emphasis and the tags that only format.
    fn past_markup(mut self) -> Self {
        for _ in 0..6 {
            self = self.past_spaces();
            let tag = self.rest().strip_prefix('<').and_then(|rest| rest.split_once('>')).map(|(tag, _)| tag);
            let is_format = |tag: &&str| {
                tag.starts_with('/')
                    || is_among(
                        "b strong em i code kbd tt span td dd string value",
                        tag.split(' ').next().unwrap_or_default(),
                    )
            };
            match (tag.filter(is_format), self.past_any(&["**", "__", "* ", "_ ", "<![CDATA["])) {
                (Some(tag), _) => self.at += tag.len() + 2,
                (_, Some(past)) if !self.rest().starts_with("***") => self = past,
                _ => break,
            }
        }
        self
    }
}

/// One label, and the text around it.
struct Site<'a> {
    text: &'a str,
    name: &'a str,
    start: usize,
    /// On its line.
    before: &'a str,
    strength: Strength,
}

pub(super) fn find_values(text: &str, label: &Label, spans: &mut Spans) {
    let Range { start, end } = label.name;
    let before = line_before(text, start, LINE_REACH);
    let site = Site { text, name: &text[start..end], start, before, strength: label.strength };
    let end = Cursor { text, at: end };
    // `$PASSWORD` is read there, unless it is assigned or given a default.
    if before.ends_with('$') && !end.past_spaces().rest().starts_with('=') {
        return;
    }
    site.find_paired_value(end, spans);
    let outside =
        before.strip_suffix(':').map_or(before, |prefix| prefix.trim_end_matches(char::is_alphanumeric));
    if outside.ends_with('<') {
        return site.find_in_element(end, spans);
    }
    let is_quoted = before.ends_with(['"', '\'', '`']);
    let closed = end
        .past_any(&["\\\"", "\"", "'", "`"])
        .filter(|_| is_quoted || !end.rest().starts_with('`'))
        .unwrap_or(end);
    let closed = closed.past_any(&["]"]).unwrap_or(closed);
    let next = closed.past_markup();
    if let Some(value) = next.past_any(&["||", "??", "or ", ") or ", ") || ", "===", "==", "!==", "!="]) {
        spans.extend(site.literal(value.past_spaces(), Place::Assigned));
    } else if before.ends_with("${") {
        spans.extend(end.past_any(&[":-", ":="]).and_then(|default| site.default_of_variable(default)));
    } else if let Some(value) = next.past_any(&[":=", "=>", "?=", "=", "＝", "<- "]) {
        let is_shell = next.at == end.at
            && (site.is_flag() || !site.name.contains(char::is_lowercase) || !before.contains('('));
        site.find_after_separator(value, if is_shell { Place::Assigned } else { Place::Expression }, spans);
    } else if let Some(value) = next.past_any(&[":", "："]) {
        site.find_after_colon(value, is_quoted, spans);
    } else if site.is_flag() {
        site.find_after_flag(end, closed, spans);
    } else if let Some(argument) = end.past_any(&["("]) {
        spans.extend(site.argument_of_setter(argument));
    } else if let Some(value) = closed.past_any(&[","]).filter(|_| is_quoted) {
        spans.extend(site.next_argument(value.past_spaces()));
    } else if !before.ends_with('/') {
        site.find_in_sentence(end, next, spans);
        spans.extend(site.value_before());
    }
}

impl Site<'_> {
    fn is_flag(&self) -> bool {
        self.name.starts_with('-')
    }

    fn secret(&self, value: Cursor, place: Place) -> Option<Range<usize>> {
        secret_at(self.text, value.at, self.strength, place)
    }

    fn literal(&self, value: Cursor, place: Place) -> Option<Range<usize>> {
        self.secret(value, place).filter(|span| span.start > value.at)
    }

    /// In `${PASSWORD:-…}`.
    fn default_of_variable(&self, default: Cursor) -> Option<Range<usize>> {
        let value = Value::whole(self.text, default.at..default.at + default.rest().find('}')?)?;
        value.is_secret(self.strength, Place::Assigned).then_some(value.span)
    }

    /// In `setPassword("…")` and `set_secret("name", "…")`.
    fn argument_of_setter(&self, argument: Cursor) -> Option<Range<usize>> {
        let first = Value::at(self.text, argument.at)?;
        let last =
            Cursor { at: first.end, ..argument }.past_any(&[","]).map_or(argument, Cursor::past_spaces);
        self.literal(last, Place::Assigned)
            .filter(|_| parts(self.name).next().is_some_and(|verb| is_among("set with password", verb)))
    }

    /// In `getenv("DB_PASSWORD", "…")`, but not in a list of names.
    fn next_argument(&self, value: Cursor) -> Option<Range<usize>> {
        let call =
            self.before.trim_end_matches(['"', '\'']).strip_suffix('(').and_then(|call| parts(call).last());
        if call.is_some_and(|verb| {
            is_among("env getenv get set put setdefault property define fetch header variable", verb)
        }) {
            return self.literal(value, Place::Assigned);
        }
        secret_at(self.text, value.at, Strength::Hint, Place::Beside)
            .filter(|span| span.start > value.at && !self.before.ends_with('`'))
    }

    /// Whether only indentation, a bullet or markup stands before the label.
    fn starts_line(&self) -> bool {
        !self.before.contains(char::is_alphabetic)
    }

    fn find_in_element(&self, end: Cursor, spans: &mut Spans) {
        let Some(tag_length) = end.rest().find('>') else { return };
        let content = Cursor { at: end.at + tag_length + 1, ..end }.past(char::is_whitespace).past_markup();
        let length = content.rest().find(['<', '\n']).unwrap_or_default();
        let closing = Cursor { at: content.at + length, ..end }.past(char::is_whitespace);
        // With no closing tag it is a placeholder, as in `login <password> <host>`.
        if closing.rest().starts_with("</") {
            let inside = content.rest()[..length].trim_end().trim_end_matches("]]>");
            let value = Value::whole(self.text, content.at..content.at + inside.len());
            spans.extend(
                value.filter(|value| value.is_secret(self.strength, Place::Assigned)).map(|value| value.span),
            );
        }
    }

    fn find_after_flag(&self, end: Cursor, closed: Cursor, spans: &mut Spans) {
        if parts(self.name).next().is_some_and(|first| is_among("no ask show prompt use with", first)) {
            return;
        }
        // The next item of a list of arguments, on this line or the next.
        let next = closed.past_any(&[","]).unwrap_or(closed).past_spaces();
        let is_listed = (closed.rest().starts_with(',') && self.before.ends_with(['"', '\'', '[', ' ']))
            || self.before.trim_matches([' ', '"', '\'']) == "-";
        let next = match next.past_any(&["\\\n", "\n"]).filter(|_| is_listed || next.rest().starts_with('\\'))
        {
            Some(below) => below.past_spaces().past_any(&["- "]).unwrap_or(below.past_spaces()),
            None => next,
        };
        // "`--password` sets …" and a column of help text only mention the flag.
        let is_mentioned = (closed.at > end.at && !is_listed) || end.rest().starts_with("   ");
        // `--secret NAME=…` has a label of its own.
        let is_named = self.strength < Strength::Password
            && Value::at(self.text, next.at)
                .is_some_and(|value| value.as_str().trim_end_matches('=').contains('='));
        if next.at > end.at && !is_named {
            spans.extend(self.secret(next, if is_mentioned { Place::Beside } else { Place::Assigned }));
        }
    }

    fn find_after_colon(&self, value: Cursor, is_quoted: bool, spans: &mut Spans) {
        let typed = value.past_spaces();
        if let Some((kind, _)) = typed
            .rest()
            .split_once('=')
            .filter(|(kind, _)| is_among(TYPE_NAMES, kind.trim_end_matches(" | None ").trim()))
        {
            let default = Cursor { at: typed.at + kind.len() + 1, ..value };
            return spans.extend(self.literal(default.past_spaces(), Place::Assigned));
        }
        let is_name = self.name.contains(['_', '-']) || parts(self.name).count() > 1;
        let is_lower = self.name.starts_with(|c: char| c.is_ascii_lowercase());
        let opens_field = self.starts_line() || self.before.trim_end().ends_with(['{', ',']);
        let is_field = is_quoted
            || (opens_field && (is_lower || (self.strength == Strength::Password && self.name.is_ascii())));
        let first = Value::at(self.text, value.past_markup().at);
        let stands_alone = first.is_some_and(|first| {
            first.is_quoted() || !first.rest.trim_start_matches(' ').starts_with(char::is_alphabetic)
        });
        let place = if (is_name || is_field) && stands_alone { Place::Expression } else { Place::Stated };
        self.find_after_separator(value, place, spans);
        if self.strength == Strength::Password && self.starts_line() {
            spans.extend(self.passphrase(value.past_markup()));
        }
    }

    /// Several plain words that fill the rest of a line and make no sentence.
    fn passphrase(&self, value: Cursor) -> Option<Range<usize>> {
        let line = value.rest().split('\n').next()?.trim_end();
        let is_plain = |word: &str| {
            word.len() > 2 && word.bytes().all(|byte| byte.is_ascii_alphanumeric()) && !is_label_word(word)
        };
        let words: Vec<&str> = line.split(' ').collect();
        let common = words.iter().filter(|word| is_common_word(word)).count();
        (words.len() > 2
            && words.iter().all(|word| is_plain(word))
            && common <= usize::from(self.name.ends_with("phrase")))
        .then(|| value.at..value.at + line.len())
    }

    fn find_after_separator(&self, separator: Cursor, place: Place, spans: &mut Spans) {
        let value = separator.past_markup();
        let rest = value.rest();
        let line = rest.split('\n').next().unwrap_or_default().trim_end();
        if ["", "|", ">", "|-", ">-", "\\", "("].contains(&line) {
            // `PASSWORD=` alone on its line is empty.
            if place != Place::Assigned || line == "\\" {
                self.find_below(value.at + line.len(), spans);
            }
        } else if line.starts_with(['[', '{']) && !line.starts_with("{{") {
            let block = ahead(self.text, value.at, BLOCK_REACH);
            let items = &block[1..block.find([']', '}']).unwrap_or(line.len()).max(1)];
            // `{name}` and `[name]` are placeholders.
            if items.contains([',', ':', '"', '\''])
                || (line.starts_with('[') && items.contains(char::is_numeric))
            {
                self.find_in_items(value.at + 1, items, spans);
            }
        } else if ["const ", "let ", "var "]
            .iter()
            .any(|keyword| self.before.trim_start().starts_with(keyword))
        {
            spans.extend(self.literal(value, place));
        } else if place == Place::Assigned && value.at > separator.at {
            spans.extend(self.secret(value, Place::Stated));
        } else {
            // A string's prefix, as in `b"…"`.
            let value = value
                .past_any(&["b\"", "b'", "r\"", "r'", "@\"", "$'"])
                .map_or(value, |past| Cursor { at: past.at - 1, ..past });
            spans.extend(self.secret(value, place));
        }
    }

    /// The lines that are indented under the label, or else the next line with a single word.
    fn find_below(&self, at: usize, spans: &mut Spans) {
        let block = ahead(self.text, at, BLOCK_REACH);
        let indentation = |line: &str| line.len() - line.trim_start().len();
        let own = self.before.len() - self.before.trim_start_matches([' ', '\t', '-']).len();
        let mut lines = block.split_inclusive('\n');
        let start = at + lines.next().map_or(0, str::len);
        let is_under = |line: &&str| {
            !line.trim().is_empty()
                && (indentation(line) > own
                    || (indentation(line) == own && line.trim_start().starts_with("- ")))
        };
        let length: usize = lines.clone().take_while(is_under).map(str::len).sum();
        if length > 0 && self.starts_line() {
            return self.find_in_items(start, &self.text[start..start + length], spans);
        }
        let skipped: usize = lines
            .take(3)
            .take_while(|line| line.trim().is_empty() || line.trim_start().starts_with("```"))
            .map(str::len)
            .sum();
        let next = Cursor { text: self.text, at: start + skipped }
            .past(|c| matches!(c, ' ' | '\t' | '>'))
            .past_markup();
        let alone = Value::at(self.text, next.at).filter(|value| {
            !value.rest.starts_with(':')
                && !value.rest.split('\n').next().unwrap_or_default().contains(char::is_alphanumeric)
        });
        let is_secret =
            |value: &Value| !value.as_str().contains('=') && value.is_secret(self.strength, Place::Stated);
        spans.extend(alone.filter(is_secret).map(|value| value.span));
    }

    /// The items of a list, or the fields of a map, that starts at `start`.
    fn find_in_items(&self, start: usize, items: &str, spans: &mut Spans) {
        let (mut at, mut is_described) = (start, false);
        for item in items.split_inclusive([',', '\n']) {
            let cursor = Cursor { text: self.text, at }.past(|c| matches!(c, ' ' | '\t' | '-' | '[' | '{'));
            at += item.len();
            let Some(first) = Value::at(self.text, cursor.at).filter(|_| cursor.at < at) else { continue };
            let value = match self.text[cursor.at..at]
                .split_once(": ")
                .or_else(|| self.text[cursor.at..at].split_once("\":"))
            {
                Some((field, _)) => {
                    let after = Cursor { at: cursor.at + field.len() + 2, ..cursor }.past_spaces();
                    is_described = !holds_the_secret(field.trim_matches(['"', '\'']), self.strength);
                    Value::at(self.text, after.at)
                }
                None => Some(first).filter(|first| !first.rest.starts_with(':')),
            };
            let is_secret = |value: &Value| {
                let is_alone = !value.rest.trim_start_matches(' ').starts_with(char::is_alphanumeric);
                !is_described && is_alone && value.is_secret(self.strength, Place::Assigned)
            };
            spans.extend(value.filter(is_secret).map(|value| value.span));
        }
    }

    /// In "use … as the password" and "… is the admin password".
    fn value_before(&self) -> Option<Range<usize>> {
        let links = [" as the ", " is the ", " as your ", " for the ", " as "];
        let (lead, between) = links.iter().find_map(|link| self.before.rsplit_once(link))?;
        let word = lead.rsplit(' ').next()?.trim_start_matches('*');
        let at = self.start - self.before.len() + lead.len() - word.len();
        let is_near = self.strength == Strength::Password && between.matches(' ').count() <= 1;
        secret_at(self.text, at, self.strength, Place::Beside).filter(|span| is_near && span.end < self.start)
    }

    fn find_in_sentence(&self, end: Cursor, next: Cursor, spans: &mut Spans) {
        let earlier = |count: usize| self.before.split_whitespace().rev().nth(count).unwrap_or_default();
        if let Some(wrapped) = next.past_any(&["is\n"]) {
            spans.extend(self.secret(wrapped.past_markup(), Place::Stated));
        } else if let Some(value) =
            next.past_any(&VERBS).or_else(|| next.past_any(&["is:", "| ", "|", "-> ", "→", "- ", "– "]))
        {
            let value = value.past_any(&[":", "："]).unwrap_or(value).past_markup();
            // A dash may start a description, and a bar may be a pipe or end a cell in the middle of a row.
            let is_doubtful = next.rest().starts_with(['-', '–'])
                || (next.rest().starts_with('|') && self.before.matches('|').count() != 1);
            let line = value.rest().split('\n').nth(1).unwrap_or_default();
            if value.rest().starts_with('\n') && !next.rest().starts_with('|') {
                self.find_below(value.at, spans);
            } else if !(next.rest().starts_with('|') && line.contains("--")) {
                spans.extend(self.secret(value, if is_doubtful { Place::Beside } else { Place::Stated }));
            }
        } else if let Some(value) = next.past_any(&["to "]) {
            let is_set = (0..4).any(|count| is_among("set sets change changed reset", earlier(count)));
            spans
                .extend(self.secret(value.past_markup(), if is_set { Place::Stated } else { Place::Beside }));
        } else if let Some(whose) = next.past_any(&["for ", "of ", "on ", "de ", "del ", "для ", "от ", "("])
        {
            // "The password for the admin account is …"
            let clause = whose.rest().split(['\n', ',', ';']).next().unwrap_or_default();
            let clause = clause.split(". ").next().unwrap_or_default();
            let verbs = [" is ", " es ", ": ", ":** ", " — ", " = "]
                .iter()
                .filter_map(|verb| Some(clause.find(verb)? + verb.len()));
            if let Some(length) = verbs.min().filter(|length| *length < 60) {
                spans.extend(
                    self.secret(Cursor { at: whose.at + length, ..whose }.past_markup(), Place::Stated),
                );
            }
        } else if end.rest().starts_with("</") {
            // The next cell or element, as in a property list.
            spans.extend(self.secret(next.past(char::is_whitespace).past_markup(), Place::Stated));
        } else if next.rest().starts_with('\n') {
            if self.starts_line() && self.before.contains(['#', '*']) {
                self.find_below(next.at, spans);
            }
        } else if next.at > end.at || !self.name.is_ascii() {
            // A Dockerfile, a `.netrc`, `aws configure set`, or a server's settings file.
            let is_directive =
                ["ENV", "ARG", "set", "setx", "setenv"].contains(&earlier(0)) && self.name.contains('_');
            let is_alone = self.starts_line()
                && self.name.starts_with(|c: char| c.is_ascii_lowercase())
                && Value::at(self.text, next.at)
                    .is_some_and(|value| value.rest.is_empty() || value.rest.starts_with('\n'));
            let is_setting =
                is_directive || (self.strength == Strength::Password && (is_alone || earlier(1) == "login"));
            spans.extend(self.secret(next, if is_setting { Place::Assigned } else { Place::Beside }));
        }
    }

    /// `{name: DB_PASSWORD, value: …}` and `<input name="password" value="…">`, in either order.
    fn find_paired_value(&self, end: Cursor, spans: &mut Spans) {
        static VALUE_FIELD: LazyLock<Regex> = LazyLock::new(|| {
            caseless(&format!(r#"\b(?:{})\\?["']?[ ]*[:=>][ ]*"#, VALUE_FIELDS.replace(' ', "|")))
        });
        let naming = self.before.trim_end_matches(['"', '\'', '\\', ' ']).strip_suffix([':', '=', '>']);
        let field = naming.and_then(|naming| parts(naming).last());
        if !field.is_some_and(|field| is_among("name key id type env variable", field))
            || strength_of(self.name).is_none()
        {
            return;
        }
        let after = end.rest();
        let after = ["}", "/>", "\">", "\n\n", "- "]
            .iter()
            .filter_map(|mark| after.find(mark))
            .min()
            .map_or(after, |at| &after[..at]);
        let from = self.text.floor_char_boundary(self.start.saturating_sub(LINE_REACH));
        let opening =
            ["{", "<", "\n\n", "- "].iter().filter_map(|mark| self.text[from..self.start].rfind(mark)).max();
        let record = opening.map_or(self.start, |at| from + at)..end.at + after.len();
        for found in VALUE_FIELD.find_iter(self.text[record.clone()].as_bytes()) {
            spans.extend(secret_at(self.text, record.start + found.end(), self.strength, Place::Assigned));
        }
    }
}
