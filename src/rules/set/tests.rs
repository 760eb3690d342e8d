use super::*;
use crate::rules::{Example, Match};

fn built_in() -> RuleSet {
    RuleSet::load(&Policy::default(), None).unwrap()
}

fn example_texts(rules: &RuleSet) -> Vec<String> {
    let examples = rules.rules.iter().flat_map(|rule| rule.flags.iter().chain(&rule.passes));
    let texts = examples.flat_map(|example| match example {
        Example::Body(body) => vec![body.clone()],
        Example::Files(files) => files.values().cloned().collect(),
    });
    texts.collect()
}

#[test]
fn every_pattern_and_cue_compiles() {
    let mut rules = built_in();
    for (_, confirmer) in &rules.matcher.patterns {
        let super::super::template::Pattern { before, trigger, after } = &confirmer.pattern;
        for part in [before, trigger, after] {
            regex::bytes::RegexBuilder::new(part).unicode(false).build().unwrap();
        }
    }
    for cue in rules.cues.all_mut().chain(rules.rules.iter_mut().flat_map(Rule::cues_mut)) {
        assert!(!cue.is_in("qq zz"), "{cue:?} matches anything");
    }
}

/// Vectorscan is known to miss matches of patterns with such gaps.
#[test]
fn no_trigger_repeats_without_bound() {
    let unbounded = regex::Regex::new(r"[*+]|,\}").unwrap();
    let escaped_or_class = regex::Regex::new(r"\\.|\[[^\]]*\]").unwrap();
    for (_, confirmer) in &built_in().matcher.patterns {
        let trigger = &confirmer.pattern.trigger;
        assert!(!unbounded.is_match(&escaped_or_class.replace_all(trigger, "")), "{trigger}");
    }
}

#[test]
fn the_prefilter_misses_nothing_at_any_alignment() {
    let (fast, plain) = (built_in(), built_in().without_prefilter());
    let texts = example_texts(&fast);
    let mut matched = 0;
    for gap in [1, 2, 7, 40] {
        let page = format!("\n{}\n", texts.join("\n\n").replace(' ', &" ".repeat(gap)));
        let expected = plain.find(&page).unwrap().all;
        matched += expected.len();
        for padding in 0..=64 {
            let found = fast.find(&format!("{}{page}", ".".repeat(padding))).unwrap().all;
            let ends = |matches: &[Match], shift: usize| {
                matches.iter().map(|found| (found.subject, found.span.end - shift)).collect::<Vec<_>>()
            };
            assert_eq!(ends(&found, padding), ends(&expected, 0), "gap {gap}, padding {padding}");
        }
    }
    assert!(matched > 500);
}

/// Hyperscan takes other paths through short inputs.
#[test]
fn the_prefilter_misses_nothing_in_short_texts() {
    let (fast, plain) = (built_in(), built_in().without_prefilter());
    for text in example_texts(&fast) {
        let expected = plain.find(&format!("\n{text}")).unwrap().all.len();
        for padding in 0..=64 {
            assert_eq!(
                fast.find(&format!("{}\n{text}", ".".repeat(padding))).unwrap().all.len(),
                expected,
                "{text:?} after {padding}"
            );
        }
    }
}
