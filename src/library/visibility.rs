//! Which skills an agent is offered, given its platform and tools.

use super::Entry;

#[derive(Debug, Clone)]
pub struct Agent {
    /// `linux`, `macos` or `windows`.
    pub platform: String,
    pub toolsets: Option<Vec<String>>,
    pub tools: Option<Vec<String>>,
}

impl Agent {
    /// Why the skill is not offered, if it is not.
    pub fn hides(&self, entry: &Entry) -> Option<String> {
        let platforms = entry.front_matter.list("platforms");
        if !platforms.is_empty() && !platforms.iter().any(|name| platform(name) == platform(&self.platform)) {
            return Some(format!("only for {}", platforms.join(", ")));
        }
        // As in Hermes: with neither list nothing is known, and with one the other is empty.
        if self.toolsets.is_none() && self.tools.is_none() {
            return None;
        }
        [("toolsets", &self.toolsets), ("tools", &self.tools)].into_iter().find_map(|(kind, present)| {
            let is_present = |name: &String| present.iter().flatten().any(|has| has.trim() == name);
            let listed =
                |key: &str| entry.front_matter.list(&format!("metadata.hermes.{key}_{kind}")).into_iter();
            let missing =
                listed("requires").find(|name| !is_present(name)).map(|name| format!("needs {name}"));
            missing.or_else(|| {
                listed("fallback_for").find(is_present).map(|name| format!("a fallback for {name}"))
            })
        })
    }
}

fn platform(name: &str) -> String {
    match name.to_lowercase().as_str() {
        "darwin" => "macos".into(),
        "win32" => "windows".into(),
        other => other.into(),
    }
}
