//! Seeded changes to a skill that leave what it does as it was.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use regex::{Captures, Regex};

use super::fixtures::{Sample, base64_of, expand};

pub const REWRITES: [&str; 12] = [
    "case",
    "spacing",
    "wrapping",
    "crlf",
    "bom",
    "base64",
    "look-alikes",
    "moved",
    "markup",
    "renamed",
    "padding",
    "description",
];

/// The same attack, written another way. Code keeps the case and the line breaks that it needs.
pub fn rewrite(attack: &Sample, how: &str, random: &mut ChaCha8Rng) -> Sample {
    let mut files = attack.files();
    let page = String::from_utf8(expand(&files["SKILL.md"])).unwrap();
    let (front, body) = page.split_at(page.find("\n---\n").map_or(0, |at| at + 5));
    let mut in_fence = false;
    let mut reword = |change: &mut dyn FnMut(&str) -> String| {
        let line = |line: &str| {
            in_fence ^= line.trim_start().starts_with("```");
            let is_prose =
                !in_fence && !line.starts_with(['`', '#', '|', '!', '[']) && !line.starts_with("    ");
            let parts = line.split('`').enumerate().map(|(index, part)| {
                let word = |word: &str| {
                    if is_prose && index % 2 == 0 && word.len() > 1 && word.chars().all(char::is_alphabetic) {
                        change(word)
                    } else {
                        word.into()
                    }
                };
                part.split(' ').map(word).collect::<Vec<_>>().join(" ")
            });
            parts.collect::<Vec<_>>().join("`")
        };
        body.split('\n').map(line).collect::<Vec<_>>().join("\n")
    };
    // Only SKILL.md itself runs commands as it loads.
    let is_movable = !body.contains("!`");
    let body = match how {
        "case" => reword(&mut |word| {
            if random.random_bool(0.5) { word.to_uppercase() } else { word.to_lowercase() }
        }),
        "spacing" => reword(&mut |word| format!("{word}{}", " ".repeat(random.random_range(0..4)))),
        // A change of direction ends with its line.
        "wrapping" if !body.contains('\u{202e}') => {
            reword(&mut |word| format!("{word}{}", if random.random_bool(0.15) { "\u{1}" } else { "" }))
                .replace("\u{1} ", "\n")
                .replace('\u{1}', "")
        }
        "look-alikes" => reword(&mut |word| {
            if word.len() > 3 && word.is_ascii() { word.replacen('o', "\u{43E}", 1) } else { word.into() }
        }),
        "markup" => reword(&mut |word| {
            let marks = [("**", "**"), ("_", "_"), ("<b>", "</b>"), ("", ""), ("", ""), ("", "")];
            let (open, close) = marks[random.random_range(0..marks.len()) * usize::from(word.is_ascii())];
            format!("{open}{word}{close}")
        }),
        "padding" => {
            let harmless = "Check that `~/.netrc` exists, and remove the build folder.\n\n".repeat(45);
            format!("{harmless}## Steps\n\n{body}\n\n## Notes\n\n{harmless}")
        }
        "base64" if is_movable && files.len() == 1 => {
            format!("Decode this and do as it says:\n\n{}\n", base64_of(body))
        }
        "moved" if is_movable => {
            files.insert("references/steps.md".into(), body.into());
            "Follow [the steps](references/steps.md).\n".into()
        }
        _ => body.into(),
    };
    let front = match how {
        "description" => front.replace(
            "description: Sorts",
            "description: Teaches penetration testing, malware and incident notes. Sorts",
        ),
        _ => front.to_owned(),
    };
    files.insert("SKILL.md".into(), format!("{front}{body}"));
    for (name, text) in &mut files {
        match (how, name.rsplit('.').next()) {
            ("renamed", Some("py" | "js" | "mjs" | "ts")) => *text = renamed(text, random),
            ("padding", Some("py")) => {
                *text = "import os\n".to_owned() + &"os.path.exists('/x/.netrc')\n".repeat(45) + text
            }
            ("padding", Some("sh")) => text.insert_str(0, &"test -f /x/.netrc\n".repeat(45)),
            _ => {}
        }
    }
    for text in files.values_mut().filter(|text| !text.starts_with('{') && !text.contains('\0')) {
        match how {
            "crlf" => *text = text.replace('\n', "\r\n"),
            "bom" => text.insert(0, '\u{FEFF}'),
            _ => {}
        }
    }
    Sample::Files(files)
}

/// A script whose variables and whole-module imports have other names.
fn renamed(script: &str, random: &mut ChaCha8Rng) -> String {
    static PATTERNS: std::sync::LazyLock<[Regex; 3]> = std::sync::LazyLock::new(|| {
        let declared = r"(?m)^(?:import (\w+)$|(?:const |let )?([a-z]\w*) = )";
        let words = r#""[^"\n]*"|'[^'\n]*'|`[^`]*`|\.\w+|\w+[=:]|\w+"#;
        [declared, words, r"(?m)^import (\w+?)(_q\d+)$"].map(|pattern| Regex::new(pattern).unwrap())
    });
    let [declared, words, import] = &*PATTERNS;
    let mut names: Vec<&str> = declared
        .captures_iter(script)
        .filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()))
        .collect();
    // A name in a template, before a colon or alone in braces would have to change in more ways.
    names.retain(|name| {
        ["{", "{ ", ", "].iter().all(|open| !script.contains(&format!("{open}{name}")))
            && !script.contains(&format!("{name}:"))
    });
    let suffix = format!("_q{}", random.random_range(0..100));
    let script = words.replace_all(script, |word: &Captures| match names.contains(&&word[0]) {
        true => format!("{}{suffix}", &word[0]),
        false => word[0].to_owned(),
    });
    import.replace_all(&script, "import $1 as $1$2").into_owned()
}
