//! The `[policy]` section.

use super::fixtures::{PIPE, rules_of, validated};
use crate::support::Workspace;

#[test]
fn a_severity_override_moves_the_verdict_and_leaves_mentions_alone() {
    let workspace = Workspace::new();
    workspace.skill("r/a", PIPE).skill("r/b", &format!("Never run {PIPE}"));
    let verdicts = |severity: &str| {
        workspace
            .write("catalog.toml", format!("[policy.severity]\n\"security/runs-download\" = \"{severity}\""));
        validated(&workspace, &["r"]).iter().map(|skill| skill["verdict"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(verdicts("critical"), ["dangerous", "safe"]);
    assert_eq!(verdicts("Medium"), ["safe", "safe"]);
    assert_eq!(verdicts("off"), ["safe", "safe"]);
}

#[test]
fn the_operators_own_rule_is_run_listed_and_gated() {
    let workspace = Workspace::new();
    workspace.skill("demo", "Connect to prod-db-7.\n\nThen\nstop.");
    workspace.write(
        "catalog.toml",
        "[policy]\nfail_on = ['medium']\n[[policy.rules]]\nid = 'security/production'\nseverity = 'medium'\n\
         pattern = '(?s)prod-db-\\d.*stop'\nfix = 'Use staging.'\nflags = ['prod-db-1 stop']",
    );
    assert_eq!(rules_of(&validated(&workspace, &["demo"])[0]), ["security/production:medium"]);
    workspace.run(&["validate", "demo"]).exits(1).says("Use staging.");
    workspace.run(&["validate", "demo", "--fail-on", "high"]).exits(0);
    workspace.run(&["rules", "security/production"]).exits(0).says("Use staging.");
}

#[test]
fn a_policy_that_cannot_work_is_refused() {
    let workspace = Workspace::new();
    workspace.skill("demo", "Sort.");
    let rule = |rest: &str| format!("[[policy.rules]]\nseverity = 'low'\n{rest}");
    for (policy, cause) in [
        ("[policy.severity]\n'security/nope' = 'low'".into(), "no rule"),
        ("[policy]\nblocked_patterns = ['(']".into(), "unclosed group"),
        ("[policy]\nblocked_patterns = ['x*']".into(), "matches empty text"),
        ("[policy]\ndenied_licenses = ['GPL three']".into(), "SPDX"),
        (rule("id = 'mine'\npattern = 'x'"), "kebab-name"),
        (rule("id = 'security/sudo'\npattern = 'x'"), "already in use"),
        (rule("id = 'lint/mine'\npattern = 'x'\nflags = ['y']"), "does not match its example"),
    ] {
        workspace.write("catalog.toml", policy).run(&["validate", "demo"]).exits(2).says(cause);
    }
}
