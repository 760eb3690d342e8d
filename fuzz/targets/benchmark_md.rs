#![no_main]

use std::path::Path;

use skill_catalog::internals::lift::parse_benchmark_md;
use skill_catalog::internals::text::decode;
use skill_catalog_fuzz::{resaved, text_of};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let parse = |text: &str| parse_benchmark_md(text, Path::new("B.md")).map_err(|error| error.to_string());
    let text = text_of(bytes);
    let parsed = parse(&text);
    assert_eq!(parse(&decode(&resaved(&text)[bytes.len() % 3])), parsed);
    assert_eq!(parse(&text.replace('\n', " \t\n")), parsed);
    match parsed {
        Err(message) => assert!(message.starts_with("B.md:") && !message.contains('\x1b'), "{message}"),
        Ok(rows) => {
            assert!(rows.len() <= text.matches('%').count(), "a score came from nowhere");
            for row in rows {
                assert!(row.with_skill.is_some() && !row.dimension.is_empty(), "{row:?}");
                assert!(row.agent.as_ref().is_some_and(|agent| !agent.is_empty()), "{row:?}");
                assert!(
                    row.baseline.iter().chain(&row.with_skill).all(|score| (0.0..=100.0).contains(score))
                );
                assert!(row.n_cases.is_none_or(|count| count > 0), "{row:?}");
            }
        }
    }
});
