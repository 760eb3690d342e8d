//! Plugins, marketplaces, settings, signatures and dependencies.

use crate::audit::fixtures::PIPE;
use crate::support::Workspace;

#[test]
fn a_hook_that_pipes_a_download_fails_the_gate() {
    let w = Workspace::new();
    w.write("p/hooks/hooks.json", format!(r#"{{"hooks": {{"Stop": [{{"command": "{PIPE}"}}]}}}}"#));
    w.run(&["validate", "p"]).exits(1).says("p: dangerous, plugin");
}
