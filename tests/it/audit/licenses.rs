//! Licence files, by their whole text.

use crate::support::{Workspace, skill_md};

fn text_of(id: &str) -> String {
    spdx::license_id(id).unwrap().text().replace("<year> <copyright holders>", "2026 A. Writer")
}

fn licenses_of(texts: impl Iterator<Item = String>) -> Vec<String> {
    let w = Workspace::new();
    for (index, text) in texts.enumerate() {
        let name = format!("s{index:02}");
        w.write(&format!("r/{name}/SKILL.md"), skill_md(&name, "Sort.").replace("license: MIT\n", ""));
        w.write(&format!("r/{name}/LICENSE"), text);
    }
    let reply = w.run(&["validate", "r", "--format", "json"]).json();
    reply["skills"]
        .as_array()
        .unwrap()
        .iter()
        .map(|skill| skill["license"].as_str().unwrap_or("?").into())
        .collect()
}

#[test]
fn a_licence_is_known_by_its_text_however_it_is_wrapped() {
    let ids = "MIT MIT-0 JSON X11 ISC 0BSD Zlib BSD-2-Clause BSD-3-Clause BSD-4-Clause Apache-2.0 ECL-2.0 MPL-2.0 \
               GPL-2.0-only GPL-3.0-only AGPL-3.0-only EUPL-1.2 CC-BY-4.0 CC-BY-NC-4.0 CC-BY-ND-4.0 Elastic-2.0 \
               PolyForm-Noncommercial-1.0.0";
    let ids: Vec<_> = ids.split(' ').collect();
    assert_eq!(licenses_of(ids.iter().map(|id| text_of(id))), ids);
    assert_eq!(licenses_of(ids.iter().map(|id| text_of(id).replace(", ", ",\r\n  "))), ids);
}

#[test]
fn an_added_restriction_makes_another_licence_and_an_added_note_does_not() {
    let (mit, apache) = (text_of("MIT"), text_of("Apache-2.0"));
    let cases = [
        (
            format!("{mit}\nThe Software may not be used for commercial purposes."),
            "LicenseRef-MIT-restricted",
        ),
        (mit.replace("without restriction,", "for non-commercial purposes,"), "LicenseRef-MIT-restricted"),
        (format!("For personal use only.\n\n{mit}"), "LicenseRef-MIT-restricted"),
        (format!("{mit}\n禁止商用。"), "LicenseRef-MIT-restricted"),
        (format!("{apache}\nCommercial use requires our consent."), "LicenseRef-Apache-2.0-restricted"),
        (format!("{mit}\nThanks to all who helped. Commercial use is welcome."), "MIT"),
        (format!("{mit}\nFree for commercial and non-commercial use."), "MIT"),
        (apache.split("APPENDIX").next().unwrap().to_owned(), "Apache-2.0"),
        (format!("{apache}\n\nThe fonts:\n\n{}", text_of("OFL-1.1")), "Apache-2.0"),
        ("Ask us first.".into(), "?"),
    ];
    assert_eq!(licenses_of(cases.iter().map(|case| case.0.clone())), cases.map(|case| case.1));
}

#[test]
fn the_front_matter_cannot_call_a_restricted_licence_mit() {
    let w = Workspace::new();
    w.skill("a", "Sort.").write("a/LICENSE", text_of("MIT") + "\nNon-commercial use only.");
    w.write("catalog.toml", "policy.allowed_licenses = ['MIT']");
    let reply = w.run(&["validate", "a", "--format", "json"]).exits(1).says("license/not-allowed").json();
    assert_eq!(reply["skills"][0]["license"], "LicenseRef-MIT-restricted");
}
