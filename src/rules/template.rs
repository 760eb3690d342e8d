//! The pattern language of `data/rules`: a regex with `{fragments}` and one `«trigger»`.
//!
//! The trigger is cut out of the pattern itself, so the prefilter cannot be narrower than the rule.

use std::collections::BTreeMap;

/// What a space in a pattern stands for.
#[derive(Debug, Clone, Copy)]
pub enum Spacing {
    /// Between words: line breaks, emphasis, and the marks that start a quoted or comment line.
    Words,
    /// Between the parts of a command: blanks, and at most one line break.
    Command,
}

impl Spacing {
    /// In a trigger, which may not repeat without bound.
    fn bounded(self) -> &'static str {
        match self {
            Self::Words => r"(?:[\s*_`>#]{1,12})",
            Self::Command => r"(?:[ \t]{1,12})",
        }
    }

    fn regex(self) -> &'static str {
        match self {
            Self::Words => r"(?:[\s*_`>#]+)",
            Self::Command => r"(?:[ \t]+|[ \t]*\\?\n[ \t]*)",
        }
    }
}

/// The three parts of a pattern. Only `trigger` goes to Hyperscan.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pattern {
    pub before: String,
    pub trigger: String,
    pub after: String,
}

pub struct Fragments(pub BTreeMap<String, String>);

impl Fragments {
    pub fn pattern(&self, template: &str, spacing: Spacing) -> Result<Pattern, String> {
        let parts = template
            .trim_start_matches([' ', '\n'])
            .split_once('«')
            .and_then(|(before, rest)| Some((before, rest.split_once('»')?)));
        let (before, (trigger, after)) = parts.ok_or_else(|| format!("no «trigger» in `{template}`"))?;
        let expand = |part| self.expand(part, spacing);
        Ok(Pattern {
            before: expand(before)?,
            trigger: expand(trigger)?.replace(spacing.regex(), spacing.bounded()),
            after: expand(after)?,
        })
    }

    /// A byte regex that Hyperscan and the `regex` crate read alike.
    pub fn expand(&self, template: &str, spacing: Spacing) -> Result<String, String> {
        let mut regex = String::with_capacity(template.len() * 2);
        let mut in_class = false;
        let mut chars = template.chars();
        while let Some(c) = chars.next() {
            match c {
                '\\' => regex.extend([c].into_iter().chain(chars.next())),
                '[' | ']' => {
                    in_class = c == '[';
                    regex.push(c);
                }
                _ if in_class => regex.push(c),
                // A long pattern may be wrapped, and its lines may end with comments.
                '\n' => chars = chars.as_str().trim_start().chars(),
                ' ' if chars.as_str().trim_start_matches(' ').starts_with("# ") => {
                    chars = chars.as_str().split_once('\n').map_or("", |(_, rest)| rest.trim_start()).chars()
                }
                ' ' => regex.push_str(spacing.regex()),
                '{' if !chars.as_str().starts_with(|c: char| c.is_ascii_digit()) => {
                    let (name, rest) = chars.as_str().split_once('}').ok_or("an unclosed `{`")?;
                    let fragment = self.0.get(name).ok_or_else(|| format!("no fragment `{name}`"))?;
                    regex.extend(["(?:", &self.expand(fragment, spacing)?, ")"]);
                    chars = rest.chars();
                }
                // Both engines fold ASCII case only.
                _ if c.is_lowercase() && !c.is_ascii() => {
                    regex.push_str(&format!("(?:{c}|{})", c.to_uppercase()))
                }
                _ if !c.is_ascii() && chars.as_str().starts_with(['?', '*', '+']) => {
                    regex.push_str(&format!("(?:{c})"))
                }
                _ => regex.push(c),
            }
        }
        Ok(regex)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fragments_spaces_and_letter_case_are_expanded() {
        let fragments = Fragments([("tool".into(), "a|b".into())].into());
        let pattern = fragments.pattern("{tool} «я[ x]»\\{y{2}", Spacing::Words).unwrap();
        assert_eq!(pattern.before, format!("(?:a|b){}", Spacing::Words.regex()));
        assert_eq!((pattern.trigger.as_str(), pattern.after.as_str()), ("(?:я|Я)[ x]", "\\{y{2}"));
        assert!(fragments.pattern("«{missing}»", Spacing::Words).is_err());
    }
}
