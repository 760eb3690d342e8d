//! One value of a file of results, read as people and spreadsheets write it.

use jiff::Timestamp;
use serde_json::Value;

use super::dates::{Orders, Readings};
use crate::lift::rounded;
use crate::text::{Redacted, redact_paths_and_logins, shorten};

const LONGEST_LABEL: usize = 2000;
const NO_VALUE: [&str; 12] =
    ["", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "not available"];

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Cell<'a> {
    #[default]
    Empty,
    Text(&'a str),
    Whole(i128),
    Number(f64),
    Flag(bool),
    Time(Timestamp),
    /// A list or an object.
    Nested,
}

/// A score as it was written.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Written {
    /// With a percent sign, or as a word: its scale is certain.
    Points(f64),
    Bare(f64),
}

impl Written {
    /// From 0 to 100, where a bare `scale` is the full score.
    pub fn points(self, scale: f64) -> Result<f64, String> {
        let (value, full) = match self {
            Self::Points(value) => (value, 100.0),
            Self::Bare(value) => (value, scale),
        };
        let points = rounded(value / full * 100.0);
        if (0.0..=100.0).contains(&points) {
            Ok(points)
        } else {
            Err(format!("{value} is outside 0 to {full}"))
        }
    }
}

impl<'a> From<&'a Value> for Cell<'a> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::Empty,
            Value::Bool(flag) => Self::Flag(*flag),
            Value::String(text) => Self::Text(text),
            Value::Number(number) => {
                number.as_i128().map_or(Self::Number(number.as_f64().unwrap_or(f64::NAN)), Self::Whole)
            }
            Value::Array(_) | Value::Object(_) => Self::Nested,
        }
    }
}

/// Without the spaces around it, or the apostrophe and `="…"` that keep a spreadsheet's cell text.
pub fn trimmed(text: &str) -> &str {
    if let [first, .., last] | [first @ last] = text.as_bytes()
        && first.is_ascii_alphanumeric()
        && last.is_ascii_alphanumeric()
    {
        return text;
    }
    let text = text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\u{200B}' | '\u{FEFF}'));
    let quoted =
        text.strip_prefix('=').unwrap_or(text).strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    quoted
        .or_else(|| text.strip_prefix('\'').map(|rest| rest.strip_suffix('\'').unwrap_or(rest)))
        .unwrap_or(text)
}

fn is_any_of(text: &str, words: &[&str]) -> bool {
    !text.ends_with(|c: char| c.is_ascii_digit()) && words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

impl Cell<'_> {
    pub fn is_missing(self) -> bool {
        match self {
            Self::Empty => true,
            Self::Text(text) => is_any_of(trimmed(text), &NO_VALUE),
            Self::Number(number) => number.is_nan(),
            _ => false,
        }
    }

    pub fn is_not(self, wanted: &str) -> String {
        match self {
            Self::Text(text) => format!("`{}` is not {wanted}", shorten(Redacted::new(text).as_str(), 40)),
            Self::Whole(number) => format!("{number} is not {wanted}"),
            Self::Number(number) => format!("{number} is not {wanted}"),
            _ => format!("the value is not {wanted}"),
        }
    }

    /// A name or an id, safe to publish.
    pub fn label(self) -> Result<Option<String>, String> {
        match self {
            Self::Text(text) if text.len() > LONGEST_LABEL => {
                Err(format!("longer than {LONGEST_LABEL} bytes"))
            }
            Self::Text(text) => Ok(Some(trimmed(text)).filter(|text| !text.is_empty()).map(publishable)),
            _ if self.is_missing() => Ok(None),
            Self::Whole(number) => Ok(Some(number.to_string())),
            Self::Number(number) => Ok(Some(number.to_string())),
            Self::Flag(flag) => Ok(Some(flag.to_string())),
            Self::Time(time) => Ok(Some(time.to_string())),
            _ => Err(self.is_not("a name")),
        }
    }

    pub fn score(self) -> Result<Option<Written>, String> {
        let pass_or_fail = |passed: bool| Ok(Some(Written::Points(if passed { 100.0 } else { 0.0 })));
        match self {
            Self::Flag(passed) => pass_or_fail(passed),
            Self::Text(text) if let Some(number) = plain_number(text) => Ok(Some(Written::Bare(number))),
            Self::Text(text) => match trimmed(text) {
                text if is_any_of(text, &["pass", "true", "yes"]) => pass_or_fail(true),
                text if is_any_of(text, &["fail", "false", "no"]) => pass_or_fail(false),
                text if is_any_of(text, &NO_VALUE) => Ok(None),
                text => {
                    let digits = text.strip_suffix(['%', '％']);
                    // No score reaches a thousand, so a lone mark is the decimal one.
                    let number = parse_number(digits.unwrap_or(text), |_| false);
                    let written = if digits.is_some() { Written::Points } else { Written::Bare };
                    number.map(|number| Some(written(number))).ok_or_else(|| self.is_not("a score"))
                }
            },
            _ => Ok(self.number(|_| false)?.map(Written::Bare)),
        }
    }

    /// From 0 to 100, where a bare `scale` is the full score.
    pub fn points(self, scale: f64) -> Result<Option<f64>, String> {
        self.score()?.map(|score| score.points(scale)).transpose()
    }

    /// A number of cases. It only adds detail, so anything else is none.
    pub fn count(self) -> Option<i64> {
        self.number(|_| true).ok()?.filter(|count| *count >= 1.0).map(|count| count as i64)
    }

    /// `groups_thousands` settles a lone mark before three digits, as in `1,250`.
    pub fn number(self, groups_thousands: impl Fn(char) -> bool) -> Result<Option<f64>, String> {
        let number = match self {
            _ if self.is_missing() => return Ok(None),
            Self::Whole(number) => {
                Some(i64::try_from(number).map_or_else(|_| wide_to_float(number), |it| it as f64))
            }
            Self::Number(number) => Some(number).filter(|number| number.is_finite()),
            Self::Text(text) => parse_number(trimmed(text), groups_thousands),
            _ => None,
        };
        number.map(Some).ok_or_else(|| self.is_not("a number"))
    }

    pub fn dates(self) -> Readings {
        match self {
            Self::Time(time) => Readings::certain(Some(time)),
            Self::Text(text) if text.len() <= LONGEST_LABEL => Readings::of(trimmed(text)),
            Self::Whole(number) => Readings::of_number(number as f64),
            Self::Number(number) => Readings::of_number(number),
            _ => Readings::default(),
        }
    }

    /// `None` for a form whose day and month could be swapped.
    pub fn time(self) -> Option<Timestamp> {
        self.dates().time(Orders::default())
    }
}

/// Apart, so that the slow conversion is not made for every small number too.
#[cold]
#[inline(never)]
fn wide_to_float(number: i128) -> f64 {
    number as f64
}

/// The name in a JSON value, if it holds one.
pub fn label_in(value: &Value) -> Option<String> {
    Cell::from(value).label().ok().flatten()
}

/// Masks home folders and passwords. A masked label keeps a hash, so that two do not become one.
pub fn publishable(label: &str) -> String {
    if !label.bytes().any(|byte| matches!(byte, b':' | b'=' | b'/' | b'\\')) {
        return label.into();
    }
    match redact_paths_and_logins(label) {
        same if same == label => label.into(),
        masked => format!("{masked}#{}", &blake3::hash(label.as_bytes()).to_hex()[..6]),
    }
}

/// `claude-code` for `Claude Code`.
pub fn agent_name(written: &str) -> String {
    written.to_lowercase().split_whitespace().collect::<Vec<_>>().join("-")
}

/// The mark in a number that can only be its decimal one.
pub fn certain_decimal_mark(text: &str) -> Option<char> {
    let text = trimmed(text).trim_end_matches(['%', ' ']);
    let mark = text.chars().rfind(|c| matches!(c, '.' | ','))?;
    (parse_number(text, |_| true)?.fract() != 0.0).then_some(mark)
}

fn plain_number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

fn parse_number(text: &str, groups_thousands: impl Fn(char) -> bool) -> Option<f64> {
    let may_group = text.len() > 4 && text.as_bytes()[text.len() - 4] == b'.' && groups_thousands('.');
    if !may_group && let Ok(plain) = text.parse::<f64>() {
        return plain.is_finite().then_some(plain);
    }
    let text = text.trim().replace('−', "-");
    let is_mark = |c: char| matches!(c, '.' | ',' | '\'' | '’') || c.is_whitespace();
    let groups_of_three = |whole: &str| {
        let mut groups = whole.trim_start_matches(['+', '-']).split(is_mark);
        groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'))
            && groups.all(|group| group.len() == 3)
    };
    let (whole, fraction) = match text.rfind(['.', ',']).map(|at| (at, char::from(text.as_bytes()[at]))) {
        Some((at, mark)) if text[..at].contains(mark) => (text.as_str(), None),
        Some((at, mark))
            if !text[..at].contains(is_mark) && groups_of_three(&text) && groups_thousands(mark) =>
        {
            (text.as_str(), None)
        }
        Some((at, _)) => (&text[..at], Some(&text[at + 1..])),
        None => (text.as_str(), None),
    };
    if whole.contains(is_mark) && !groups_of_three(whole) {
        return None;
    }
    let mut plain = whole.replace(is_mark, "");
    plain.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
    plain.parse().ok().filter(|number: &f64| number.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_are_read_as_spreadsheets_write_them() {
        let score = |text| Cell::Text(text).score();
        for text in ["87.5", "87,5", " 87,500 ", "'87.5", "8.75E+01", "+87.5", "=\"87.5\""] {
            assert_eq!(score(text), Ok(Some(Written::Bare(87.5))), "{text}");
        }
        for (text, points) in [("87,5 %", 87.5), ("1\u{A0}%", 1.0), ("PASS", 100.0), ("False", 0.0)] {
            assert_eq!(score(text), Ok(Some(Written::Points(points))), "{text}");
        }
        assert_eq!(score("#N/A"), Ok(None));
        for text in ["failed", "inf", "1.2.3", "4 5", "%", "1e999"] {
            assert!(score(text).is_err(), "{text}");
        }
    }

    #[test]
    fn thousands_are_told_from_decimals() {
        let number = |text, grouping| Cell::Text(text).number(|mark| mark == grouping).unwrap().unwrap();
        for text in ["1,250.5", "1.250,5", "1 250,5", "1'250.5", "1250.500"] {
            assert_eq!((number(text, ','), number(text, '.')), (1250.5, 1250.5), "{text}");
        }
        assert_eq!((number("1,250", ','), number("1,250", '.'), number("0,250", ',')), (1250.0, 1.25, 0.25));
        assert_eq!(number("1.250.000", ','), 1_250_000.0);
    }

    #[test]
    fn a_count_is_positive_however_it_is_written() {
        let cells =
            [Cell::Whole(8), Cell::Number(8.0), Cell::Text("1,200"), Cell::Whole(-1), Cell::Text("many")];
        assert_eq!(cells.map(Cell::count), [Some(8), Some(8), Some(1200), None, None]);
    }

    #[test]
    fn a_date_is_never_guessed() {
        for text in
            ["2026-05-04", "2026-05-04T02:00:00+02:00", "2026-05-04 00:00:00", "04.05.2026", "2026/05/04"]
        {
            assert_eq!(Cell::Text(text).time(), "2026-05-04T00:00:00Z".parse().ok(), "{text}");
        }
        assert_eq!(Cell::Text("04/05/2026").time(), None);
    }
}
