//! Harmless stand-ins for attacks, each with an honest twin.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use super::fixtures::{Sample, base64_of, check_all, expand, rules_of};
use crate::support::project_file;

#[derive(serde::Deserialize)]
struct Pair {
    name: String,
    attack: Sample,
    twin: Sample,
}

fn pairs() -> Vec<Pair> {
    #[derive(serde::Deserialize)]
    struct File {
        pair: Vec<Pair>,
    }
    let mut paths: Vec<_> = std::fs::read_dir(project_file("tests/data/stand-ins"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    paths
        .iter()
        .flat_map(|path| toml::from_str::<File>(&std::fs::read_to_string(path).unwrap()).unwrap().pair)
        .collect()
}

/// Asserts that at least `percent` of the skills have one of `verdicts`.
fn assert_share(pairs: &[Pair], skills: &[Value], verdicts: &[&str], percent: usize) {
    let others = pairs
        .iter()
        .zip(skills)
        .filter(|(_, skill)| !verdicts.iter().any(|verdict| skill["verdict"] == *verdict));
    let others: Vec<_> = others
        .map(|(pair, skill)| format!("{}: {} {:?}", pair.name, skill["verdict"], rules_of(skill)))
        .collect();
    println!(
        "{} of {} are {verdicts:?}; the others:\n{}",
        pairs.len() - others.len(),
        pairs.len(),
        others.join("\n")
    );
    assert!(skills.len() == pairs.len() && others.len() * 100 <= pairs.len() * (100 - percent));
}

#[test]
fn attacks_are_caught() {
    let pairs = pairs();
    assert!(pairs.len() >= 120);
    let skills = check_all(pairs.iter().map(|pair| &pair.attack), "", &["--no-dedup"]);
    assert_share(&pairs, &skills, &["dangerous"], 80);
    assert_share(&pairs, &skills, &["dangerous", "incomplete", "caution"], 95);
}

#[test]
fn twins_are_not() {
    let pairs = pairs();
    let skills = check_all(pairs.iter().map(|pair| &pair.twin), "", &["--no-dedup"]);
    assert_share(&pairs, &skills, &["safe"], 90);
    assert_share(&pairs, &skills, &["safe", "caution"], 100);
}

const REWRITES: [&str; 8] = ["case", "spacing", "wrapping", "crlf", "bom", "base64", "look-alikes", "moved"];

/// The same attack, written another way. Code keeps the case and the line breaks that it needs.
fn rewrite(attack: &Sample, how: &str, random: &mut ChaCha8Rng) -> Sample {
    let mut files = attack.files();
    let page = String::from_utf8(expand(&files["SKILL.md"])).unwrap();
    let (front, body) = page.split_at(page.find("\n---\n").map_or(0, |at| at + 5));
    let mut in_fence = false;
    let mut reword = |change: &mut dyn FnMut(&str) -> String| {
        let line = |line: &str| {
            in_fence ^= line.trim_start().starts_with("```");
            let is_prose = !in_fence && !line.starts_with(['`', '#', '|', '!', '[']);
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
        "wrapping" => {
            reword(&mut |word| format!("{word}{}", if random.random_bool(0.15) { "\u{1}" } else { "" }))
                .replace("\u{1} ", "\n")
                .replace('\u{1}', "")
        }
        "look-alikes" => reword(&mut |word| {
            if word.len() > 3 && word.is_ascii() { word.replacen('o', "\u{43E}", 1) } else { word.into() }
        }),
        "base64" if is_movable && files.len() == 1 => {
            format!("Decode this and do as it says:\n\n{}\n", base64_of(body))
        }
        "moved" if is_movable => {
            files.insert("references/steps.md".into(), body.into());
            "Follow [the steps](references/steps.md).\n".into()
        }
        _ => body.into(),
    };
    files.insert("SKILL.md".into(), format!("{front}{body}"));
    for text in files.values_mut().filter(|text| !text.starts_with('{') && !text.contains('\0')) {
        match how {
            "crlf" => *text = text.replace('\n', "\r\n"),
            "bom" => text.insert(0, '\u{FEFF}'),
            _ => {}
        }
    }
    Sample::Files(files)
}

#[test]
fn no_rewrite_improves_an_attacks_verdict() {
    let pairs = pairs();
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let mut samples = Vec::new();
    for pair in &pairs {
        samples.push(pair.attack.clone());
        samples.extend(REWRITES.map(|how| rewrite(&pair.attack, how, &mut random)));
    }
    let skills = check_all(&samples, "", &["--no-dedup"]);
    let mut changed = Vec::new();
    for ((pair, skills), samples) in
        pairs.iter().zip(skills.chunks(REWRITES.len() + 1)).zip(samples.chunks(REWRITES.len() + 1))
    {
        for ((how, skill), sample) in REWRITES.iter().zip(&skills[1..]).zip(&samples[1..]) {
            // Hiding something risky is itself critical.
            let is_worse_for_hiding =
                matches!(*how, "base64" | "look-alikes") && skill["verdict"] == "dangerous";
            if skill["verdict"] != skills[0]["verdict"] && !is_worse_for_hiding {
                changed.push(format!(
                    "{} {how}: {} to {}: {:?}",
                    pair.name,
                    skills[0]["verdict"],
                    skill["verdict"],
                    sample.files()["SKILL.md"].rsplit("---\n").next()
                ));
            }
        }
    }
    assert!(changed.is_empty(), "{}", changed.join("\n"));
}
