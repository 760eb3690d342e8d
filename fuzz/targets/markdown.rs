//! The context of a hit, and then every check of one file. The first byte picks the file's kind.

#![no_main]

use std::sync::LazyLock;

use skill_catalog::internals::checks::{Checker, FileKind};
use skill_catalog::internals::rules::Policy;
use skill_catalog::internals::skill::format::Format;
use skill_catalog::internals::syntax::outline;
use skill_catalog::internals::text::{Locator, line_around, paragraph_around};
use skill_catalog_fuzz::{assert_is_slice, line_breaks, resaved, text_of};

static CHECKER: LazyLock<Checker> = LazyLock::new(|| Checker::new(Policy::default(), None).unwrap());
const FILES: [&str; 11] = [
    "SKILL.md",
    "a.md",
    "a.sh",
    "a.py",
    "a.js",
    "a.json",
    "a.ps1",
    "a.html",
    "a.yaml",
    "a.ipynb",
    "evals/evals.json",
];

libfuzzer_sys::fuzz_target!(init: { LazyLock::force(&CHECKER); }, |bytes: &[u8]| {
    if let Some((choice, bytes)) = bytes.split_first() {
        let text = text_of(bytes);
        check_context(&text);
        check_file(FILES[usize::from(*choice) % FILES.len()], bytes, &text);
    }
});

fn check_context(text: &str) {
    let mut last_end = 0;
    for fence in outline::fences(text) {
        assert_is_slice(text, &fence.label);
        assert_is_slice(text, &fence.code);
        assert!([last_end, fence.label.start, fence.label.end, fence.code.start].is_sorted());
        last_end = fence.code.end;
    }
    let locator = Locator::new(text);
    for eighth in [3, 8, 0, 5] {
        let at = text.floor_char_boundary(text.len() * eighth / 8);
        for around in
            [paragraph_around(text, &(at..at)), outline::item_around(text, at), line_around(text, at)]
        {
            assert_is_slice(text, &around);
            assert!(around.start <= at && at <= around.end);
        }
        let column = text[..at].chars().rev().take_while(|c| *c != '\n').count();
        assert_eq!(locator.line_and_column(at), (line_breaks(&text[..at]) as u32 + 1, column as u32 + 1));
    }
}

fn check_file(name: &str, bytes: &[u8], text: &str) {
    let kind = if name == "SKILL.md" { FileKind::SKILL_MD } else { FileKind::of(name) };
    // A SKILL.md with a mark earns a finding for it.
    let other = &resaved(text)[if name == "SKILL.md" { 0 } else { bytes.len() % 3 }];
    if [bytes, text.as_bytes(), other].iter().any(|form| Format::of(form) != Format::Text) {
        return drop(CHECKER.check_file(kind, bytes));
    }
    let report = CHECKER.check_file(kind, text.as_bytes());
    assert_eq!(report, CHECKER.check_file(kind, other));

    let report = serde_json::to_value(report).unwrap();
    for finding in report["drafts"].as_array().unwrap() {
        if let Some(line) = finding["line_and_column"][0].as_u64() {
            assert!((1..=line_breaks(text) + 1).contains(&(line as usize)), "{finding}");
        }
        for shown in [&finding["message"], &finding["excerpt"][0]] {
            assert!(
                !shown.as_str().unwrap_or_default().contains(['\n', '\r', '\x1b', '\u{202E}']),
                "{finding}"
            );
        }
    }
}
