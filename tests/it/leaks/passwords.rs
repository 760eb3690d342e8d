//! Seeded passwords of several shapes, in every place of `places.txt` and of front matter.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::{assert_none_holds, published};
use crate::support::{Workspace, skill_md};

/// Makes a finding, and so an excerpt, of each line with a password. Every password has one of these stems.
const POLICY: &str = r#"
[dedupe]
semantic = false
[[policy.rules]]
id = "security/planted"
severity = "high"
pattern = "[Zz]q[a-z]|7391[0-9]"
"#;

const FRONT_MATTER: [&str; 12] = [
    "description: Sorts rows. The admin password is §.",
    "password: \"§\"",
    "env:\n  - name: DB_PASSWORD\n    value: \"§\"",
    "env: [{value: \"§\", name: DB_PASS}]",
    "api_keys: [\"§\"]",
    "api_key: {default: \"§\", description: Signs requests}",
    "credentials:\n  staging:\n    admin: \"§\"",
    "passwords:\n  - \"§\"",
    "args: [--password, \"§\"]",
    "command: [mysql, \"-p§\"]",
    "headers: {Authorization: \"Bearer §\"}",
    "hooks:\n  start:\n    - command: curl -u admin:§ https://api.example.invalid",
];

const SHAPES: usize = 5;

/// A password, and the part of it that would show if any of it did.
fn password(shape: usize, random: &mut ChaCha8Rng) -> (String, String) {
    let mut draw = |alphabet: &[u8], count: usize| -> String {
        (0..count).map(|_| char::from(alphabet[random.random_range(0..alphabet.len())])).collect()
    };
    let (word, digits) = (draw(b"abcfhkmoprstuw", 6), draw(b"0123456789", 5));
    match shape {
        0 => (format!("Zq{word}{}", &digits[..2]), format!("q{word}")),
        1 => (format!("Zqa!{}#{word}", &digits[..1]), format!("#{word}")),
        2 => (format!("zq{word}"), format!("q{word}")),
        3 => (format!("zq{word}-blue_river"), format!("q{word}")),
        _ => (format!("7391{digits}"), format!("7391{digits}")),
    }
}

#[test]
fn no_published_output_holds_a_password() {
    let (w, mut random) = (Workspace::new(), ChaCha8Rng::seed_from_u64(12));
    let places = include_str!("places.txt").splitn(3, '\n').nth(2).unwrap();
    let places: Vec<&str> = places.trim_end().split("\n\n").collect();
    assert!(places.len() >= 30);
    let (mut secrets, mut body) = (Vec::new(), String::new());
    let mut plant = |place: &str, shape| {
        let (password, mark) = password(shape, &mut random);
        secrets.push((mark, place.replace('§', &password)));
        place.replace('§', &password)
    };
    let mut planted = 0;
    for shape in 0..SHAPES {
        let mut page = String::new();
        for place in places.iter().filter(|place| shape < 2 || !place.starts_with('?')) {
            page += &format!("{}\n\n", plant(place.trim_start_matches('?'), shape));
            planted += 1;
        }
        let saved = if shape % 2 == 0 { page.clone() } else { page.replace('\n', "\r\n") };
        w.write(&format!("r/page-{shape}/SKILL.md"), skill_md("page", &saved));
        body += &page;
        for (index, place) in FRONT_MATTER.iter().enumerate() {
            w.write(
                &format!("r/front-{shape}-{index}/SKILL.md"),
                format!("---\nname: front\n{}\n---\nSort.\n", plant(place, shape)),
            );
            planted += 1;
        }
    }
    w.write("catalog.toml", POLICY).skill("old/all", "Sort.").skill("r/all", &body);
    let outputs = published(&w, "all", "old");
    assert_none_holds(&outputs, &secrets);

    let sql = "SELECT count(*) FROM findings WHERE rule = 'security/planted' AND skill_id <> 'r/all' AND excerpt LIKE '%[redacted]%'";
    assert!(w.query(sql)[0][0].as_u64().unwrap() >= planted, "each place must give an excerpt");
    for shows_text in ["mcp", "dedupe --no-semantic --explain", "gate"] {
        let shows = |(name, output): &(String, String)| {
            name.starts_with(shows_text) && output.contains("admin:[redacted] https")
        };
        assert!(outputs.iter().any(shows), "{shows_text} must show the text around a password");
    }
}

#[test]
fn a_label_counts_however_far_above_the_excerpt_its_table_starts() {
    let w = Workspace::new();
    let rows = "| one.example.invalid | none |\n".repeat(200);
    w.write("catalog.toml", POLICY)
        .skill("demo", &format!("| Host | Password |\n|---|---|\n{rows}| two | zqwalnut |"));
    let shown = w.run(&["validate", "demo"]).says("| two | [redacted] |");
    assert!(!shown.stdout.contains("walnut"));
}
