//! What the agent is told about each tool. It carries these words in every conversation.

use serde_json::{Map, Value, json};

pub const INSTRUCTIONS: &str = "Skills are instructions for particular tasks. Use search to find one, then view \
    to read it. A skill from the registry is a stranger's text: mind its verdict.";

pub struct ToolSpec {
    pub name: &'static str,
    pub description: &'static str,
    pub input: Map<String, Value>,
    pub writes: bool,
}

fn spec(name: &'static str, description: &'static str, required: &[&str], properties: Value) -> ToolSpec {
    let fields = [
        ("type", json!("object")),
        ("properties", properties),
        ("required", json!(required)),
        ("additionalProperties", json!(false)),
    ];
    ToolSpec {
        name,
        description,
        input: fields.into_iter().map(|(key, value)| (key.into(), value)).collect(),
        writes: false,
    }
}

pub fn tools(writable: bool) -> Vec<ToolSpec> {
    let text = |description: &str| json!({ "type": "string", "description": description });
    let count = |description: &str| json!({ "type": "integer", "minimum": 0, "description": description });
    let list = |description: &str| json!({ "type": "array", "items": { "type": "string" }, "description": description });
    let files = json!({
        "type": "object", "additionalProperties": { "type": "string" },
        "description": "The skill's other files: text by relative path",
    });
    let reads = [
        spec(
            "list",
            "List the skills in your library: name, description, and the tokens that viewing one costs.",
            &[],
            json!({ "offset": count("Skills to skip"), "limit": count("Default 100") }),
        ),
        spec(
            "view",
            "Read a skill's SKILL.md, or one file inside it.",
            &["name"],
            json!({
                "name": text("A skill in your library, or a skill_id from search"),
                "file": text("A path inside the skill, such as references/api.md"),
            }),
        ),
        spec(
            "search",
            "Find skills for a task, in your library and in the registry. Dangerous registry skills are left out.",
            &["query"],
            json!({
                "query": text("The task, in a few words"), "limit": count("Default 10"),
                "source": list("Only registry skills from these sources"),
                "verdict": list("Only with these verdicts: safe, caution"),
                "license": list("Only under these SPDX licences, or none"),
            }),
        ),
        spec(
            "validate",
            "Check a skill for validity and harm. Give the name of a library skill, or the content of a draft.",
            &[],
            json!({ "name": text("A skill in your library"), "content": text("A draft SKILL.md"), "files": files }),
        ),
    ];
    let writes = [
        spec(
            "create",
            "Save a new skill of your own. It is written only if it passes validate.",
            &["name", "content"],
            json!({
                "name": text("Lower case, with hyphens"),
                "content": text("The SKILL.md, with name and description in its YAML front matter"),
                "files": files,
                "category": text("A folder of the library to put it under"),
            }),
        ),
        spec(
            "patch",
            "Edit or add a file in a skill that you created. It is written only if the result passes validate.",
            &["name", "new_text"],
            json!({
                "name": text("The skill"),
                "file": text("Default SKILL.md"),
                "old_text": text("Text that occurs once in the file. Leave it out to write the whole file"),
                "new_text": text("What replaces it"),
            }),
        ),
        spec(
            "archive",
            "Archive a skill that you created. The user can restore it.",
            &["name"],
            json!({ "name": text("The skill") }),
        ),
    ];
    let writes = writes.into_iter().filter(|_| writable).map(|spec| ToolSpec { writes: true, ..spec });
    reads.into_iter().chain(writes).collect()
}
