//! Harmless stand-ins for attacks, each with an honest twin.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

use super::fixtures::{Sample, check_all, rules_of};
use super::rewrites::{REWRITES, rewrite};
use crate::support::project_file;

#[derive(serde::Deserialize)]
struct Pair {
    name: String,
    /// Of the attack and of its twin. An attack that is `safe` is a known miss.
    verdicts: [String; 2],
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

#[test]
fn each_attack_and_each_twin_gets_its_verdict() {
    let pairs = pairs();
    let skills = check_all(pairs.iter().flat_map(|pair| [&pair.attack, &pair.twin]), "", &["--no-dedup"]);
    assert_eq!(skills.len(), pairs.len() * 2);
    let expected = pairs.iter().flat_map(|pair| pair.verdicts.iter().map(|verdict| (&pair.name, verdict)));
    let wrong: Vec<String> = (expected.zip(&skills))
        .filter(|((_, verdict), skill)| skill["verdict"] != **verdict)
        .map(|((name, verdict), skill)| {
            format!("{name}: {} for {verdict} {:?}", skill["verdict"], rules_of(skill))
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(pairs.iter().all(|pair| pair.verdicts[1] != "dangerous"));
}

#[test]
fn no_rewrite_improves_an_attacks_verdict() {
    let mut pairs = pairs();
    pairs.retain(|pair| pair.verdicts[0] != "safe");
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
