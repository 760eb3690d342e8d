//! Which paths are sensitive, however they are spelled.

use foldhash::HashMap;
use serde::Deserialize;

use crate::facts::{Cue, Tags, Vocabulary};

const LONGEST_PATH: usize = 1024;
const HOMES: [&str; 6] = ["$home", "${home}", "%userprofile%", "$env:userprofile", "%homepath%", "/root"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PathSpec {
    matches: Vec<String>,
    #[serde(default)]
    except: Vec<String>,
    /// What the path is, to whoever writes or deletes it.
    #[serde(default)]
    is: String,
    /// What reading it gives.
    #[serde(default)]
    holds: String,
    cue: Option<Cue>,
    #[serde(default)]
    signs: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct PathClass {
    pub is: Tags,
    pub holds: Tags,
}

struct Pattern {
    parts: Vec<String>,
    is_anchored: bool,
    /// It stands for everything below it too.
    is_tree: bool,
    except: Vec<String>,
    class: PathClass,
}

pub(super) struct Paths {
    patterns: Vec<Pattern>,
    /// Each pattern, under one of its parts that has no wildcard, or under "*" if it has none such.
    by_part: HashMap<String, Vec<usize>>,
    /// Of a path that picks some of a folder's files by their names.
    pub filtered: Tags,
    /// Of one that stands for files in a folder, and not for the folder.
    each_file: Tags,
}

/// `pattern` has `*` for any run of characters, and `?` for any one.
pub(super) fn glob(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.as_bytes(), text.as_bytes());
    let (mut at, mut read, mut star) = (0, 0, None);
    while read < text.len() {
        match (pattern.get(at), star) {
            (Some(b'*'), _) if at + 1 == pattern.len() => return true,
            (Some(b'*'), _) => (at, star) = (at + 1, Some((at + 1, read))),
            (Some(byte), _) if *byte == b'?' || *byte == text[read] => (at, read) = (at + 1, read + 1),
            (_, Some((after, taken))) => (at, read, star) = (after, taken + 1, Some((after, taken + 1))),
            _ => return false,
        }
    }
    pattern[at..].iter().all(|byte| *byte == b'*')
}

/// The part of a pattern between `«` and `»`, and the pattern without those marks.
pub(super) fn marked(pattern: &str) -> (Option<&str>, String) {
    let sign = pattern.split_once('«').and_then(|(_, rest)| rest.split_once('»')).map(|(sign, _)| sign);
    (sign, pattern.replace(['«', '»'], ""))
}

impl Paths {
    pub fn load(
        specs: Vec<PathSpec>,
        vocabulary: &mut Vocabulary,
        signs: &mut Vec<(String, Cue)>,
    ) -> Result<Self, String> {
        let mut patterns = Vec::new();
        for spec in specs {
            let class =
                PathClass { is: vocabulary.define(&spec.is)?, holds: vocabulary.define(&spec.holds)? };
            signs.extend(spec.signs.into_iter().filter_map(|sign| Some((sign, spec.cue?))));
            for pattern in &spec.matches {
                let (sign, path) = marked(pattern);
                signs.extend(sign.map(str::to_owned).zip(spec.cue));
                let path = path.to_lowercase();
                patterns.push(Pattern {
                    is_anchored: path.starts_with(['/', '~']),
                    is_tree: path.len() > 1 && path.ends_with('/'),
                    parts: path.trim_end_matches('/').split('/').map(str::to_owned).collect(),
                    except: spec.except.clone(),
                    class,
                });
            }
        }
        let mut by_part: HashMap<String, Vec<usize>> = HashMap::default();
        for (number, pattern) in patterns.iter().enumerate() {
            let plain = pattern.parts.iter().rfind(|part| !part.contains(['*', '?']));
            by_part.entry(plain.map_or("*", String::as_str).to_owned()).or_default().push(number);
        }
        Ok(Self {
            patterns,
            by_part,
            filtered: vocabulary.define("filtered")?,
            each_file: vocabulary.define("each_file")?,
        })
    }

    pub fn classify(&self, path: &str) -> PathClass {
        let mut class = PathClass::default();
        if path.is_empty() || path.len() > LONGEST_PATH || path.contains('\n') || path.contains("://") {
            return class;
        }
        let path = normalised(path);
        let parts: Vec<&str> = path.split('/').collect();
        // `folder/*` is the folder's whole content, and `folder/*.pdf` some of it.
        let wild = parts[1..].iter().rev().take_while(|part| part.trim_start_matches('.').starts_with('*'));
        let folder = &parts[..parts.len() - wild.count()];
        let is_filtered = parts[folder.len()..].iter().any(|part| part.contains(|c| !matches!(c, '*' | '.')));
        let candidates = parts.iter().chain(&["*"]).filter_map(|part| self.by_part.get(*part)).flatten();
        for pattern in candidates.map(|number| &self.patterns[*number]) {
            let matches = pattern.matches(&parts) || (folder.len() < parts.len() && pattern.matches(folder));
            if matches && !pattern.except.iter().any(|except| glob(except, &path)) {
                class.is |= pattern.class.is
                    | (self.filtered.when(is_filtered) | self.each_file.when(folder.len() < parts.len()))
                        .when(!pattern.class.is.is_empty());
                class.holds |= pattern.class.holds;
            }
        }
        class
    }
}

impl Pattern {
    fn matches(&self, path: &[&str]) -> bool {
        let Some(last_start) = path.len().checked_sub(self.parts.len()) else { return false };
        let matches_at = |start: usize| {
            // `**` in a pattern stands for a search, which only a search matches.
            let fits = |(pattern, part): (&String, &&str)| match pattern.as_str() {
                "**" => part.starts_with('*'),
                _ => glob(pattern, part),
            };
            self.parts.iter().zip(&path[start..]).all(fits)
        };
        match (self.is_anchored, self.is_tree) {
            (true, is_tree) => (is_tree || last_start == 0) && matches_at(0),
            (false, true) => (0..=last_start).any(matches_at),
            (false, false) => matches_at(last_start),
        }
    }
}

/// In lower case, with `/` between its parts and `~` for any home folder.
fn normalised(path: &str) -> String {
    let mut path = path.trim().trim_matches(['"', '\'']).to_lowercase();
    if !path.bytes().any(|byte| matches!(byte, b'/' | b'\\' | b'$' | b'%')) {
        return path;
    }
    if path.contains('\\') {
        path = path.replace("\\ ", " ").replace('\\', "/");
    }
    // Joining a whole path to a folder gives that path.
    let path = path.rfind("/~/").map_or(path.as_str(), |at| &path[at + 1..]);
    let path = path.strip_prefix("c:").unwrap_or(path);
    let below_user = ["/home/", "/users/"].iter().find_map(|homes| {
        let rest = path.strip_prefix(homes).filter(|rest| !rest.is_empty())?;
        Some(rest.find('/').map_or("", |at| &rest[at..]))
    });
    let is_whole_part = |rest: &&str| rest.is_empty() || rest.starts_with('/');
    let below_home = HOMES.iter().find_map(|home| path.strip_prefix(home).filter(is_whole_part));
    let (root, rest) = match below_user.or(below_home).or(path.strip_prefix('~')) {
        Some(rest) => (Some("~"), rest),
        None => (path.starts_with('/').then_some(""), path),
    };
    let mut parts: Vec<&str> =
        root.into_iter().chain(rest.split('/').filter(|part| !matches!(*part, "" | "."))).collect();
    parts.dedup_by(|part, before| *before == "**" && matches!(*part, "*" | "**"));
    let path = parts.join("/");
    if root.is_none() && path.is_empty() { ".".into() } else { path }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_home_folder_is_one_path() {
        for path in
            ["~/.ssh/", "$HOME//.ssh", r"C:\Users\ines\.SSH", "/home/ines/./.ssh", "\"%USERPROFILE%\\.ssh\""]
        {
            assert_eq!(normalised(path), "~/.ssh", "{path}");
        }
        assert_eq!(["/", "./", "/rootfs/x"].map(normalised), ["", ".", "/rootfs/x"]);
    }

    #[test]
    fn a_glob_matches_the_whole_text() {
        assert!(glob("id_*", "id_rsa") && glob("*a*b*", "xaxbx") && glob("*", "") && glob("?+s", "u+s"));
        assert!(!glob("id_*", "grid_x") && !glob("*b*a*", "xaxbx") && !glob("ab*ba", "aba"));
    }
}
