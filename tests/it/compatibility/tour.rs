//! Some days of a user's work, which leave behind one of every file that is meant to be kept.

use std::fs;

use serde_json::{Value, json};

use crate::history::{PIPES, STEALS, prose};
use crate::support::server::Server;
use crate::support::{Outcome, Workspace, project_file};
use crate::trials::scripted::{call, model, say};

/// What a release commits.
pub const KEPT: [&str; 9] = [
    "catalog.toml",
    "every-key.toml",
    "accepted.json",
    "team",
    "store",
    "library",
    "tickets",
    "trials",
    "evolving",
];
pub const EVAL_RUN: &str = "eval run tickets --out trials --match-expected";
pub const EVOLVE: &str = "evolve tickets --out evolving --match-expected";

const SETTINGS: &str =
    "store = \"store\"\n\n[library]\npath = \"library\"\n\n[[sources]]\nname = \"team\"\npath = \"team\"\n";
const TAKES_NOTES: &str =
    "Writes up the notes of a meeting. Use when a meeting has ended and needs a record.";
pub const LESSON: &str = "Every ticket is green.";

pub struct Step {
    pub line: String,
    pub code: i32,
    pub reply: Value,
}

pub struct Tour {
    pub w: Workspace,
    pub steps: Vec<Step>,
    pub endpoint: Server,
}

/// A model whose agent knows a ticket's colour only from [`LESSON`], and whose rewrites add `line`.
pub fn endpoint(line: &'static str) -> Server {
    model(move |chat| match chat.tool_results().last() {
        _ if !chat.is_agent() => {
            say(format!("{}{line}\n</skill>", chat.user().split("</skill>").next().unwrap()))
        }
        None if chat.has_skill() => call("load_skill", json!({"name": "tickets"})),
        Some(skill) if skill.contains(LESSON) => say("green"),
        _ => say("red"),
    })
}

pub fn ticket_cases(count: usize) -> String {
    let case = |id| json!({"id": format!("T{id}"), "prompt": format!("Colour of T{id}"), "expected_output": "green"});
    json!({"evals": (1..=count).map(case).collect::<Vec<_>>()}).to_string()
}

impl Tour {
    pub fn at(w: Workspace) -> Self {
        Self { w, steps: Vec::new(), endpoint: endpoint("Look twice.") }
    }

    pub fn run(&self, line: &str) -> Outcome {
        let words: Vec<&str> = line.split(' ').chain(["--format", "json"]).collect();
        Outcome::of(self.w.command(&words).env("CATALOG_ENDPOINT", self.endpoint.url("/v1")))
    }

    /// Runs a command that should exit with `code`, and notes its reply.
    #[track_caller]
    pub fn step(&mut self, code: i32, line: &str) -> Value {
        let reply = self.run(line).exits(code).json();
        self.steps.push(Step { line: line.into(), code, reply: reply.clone() });
        reply
    }

    pub fn skill(&self, folder: &str, description: &str, body: &str) {
        let name = folder.rsplit('/').next().unwrap();
        let head = format!("name: {name}\ndescription: {description}\nlicense: MIT");
        let metadata = "metadata:\n  version: \"1.0\"\n  author: The team\n  tags: office";
        self.w.write(&format!("{folder}/SKILL.md"), format!("---\n{head}\n{metadata}\n---\n{body}\n"));
    }

    pub fn whole() -> Self {
        let mut tour = Self::at(Workspace::new());
        tour.w.write("catalog.toml", SETTINGS);
        fs::copy(project_file("tests/data/every-key.toml"), tour.w.path("every-key.toml")).unwrap();
        tour.first_night();
        for skill in ["notes", "backup", "deploy"] {
            tour.step(0, &format!("library install store:team/{skill}"));
        }
        tour.second_night();
        tour.step(0, "validate team --write-baseline accepted.json");
        tour.library();
        tour.trials();
        tour
    }

    fn first_night(&mut self) {
        self.skill("team/notes", TAKES_NOTES, &prose("notes"));
        self.skill("team/notes-taker", TAKES_NOTES, "List who came, then what was decided.");
        self.skill(
            "team/deploy",
            "Ships a release. Use when a build is ready.",
            "Tag it, then push the tag.",
        );
        self.skill("team/deploy/undo", "Takes a release back. Use when one fails.", "Push the earlier tag.");
        self.skill("team/backup", "Copies a database. Use before a migration.", "Dump it, then compress it.");
        self.skill("team/preview", "Serves a site locally. Use to check a page.", PIPES);
        self.skill("team/maps", "Draws a map. Use when places need showing.", "See [the key](key.md).");
        self.skill("team/old", "Sends a fax. Use when nothing else will do.", "Dial the number.");
        self.w.write("team/maps/pin.png", b"\x89PNG\r\n\x1a\n\0\0\0\0");
        self.step(0, "nightly");
    }

    fn second_night(&mut self) {
        self.skill("team/deploy", "Ships a release. Use when a build is ready.", STEALS);
        self.skill("team/backup", "Copies a database. Use before a migration.", "Dump it, then check it.");
        self.skill("team/notes-pro", TAKES_NOTES, &(prose("notes") + STEALS));
        self.skill("team/vendor/notes", TAKES_NOTES, &prose("notes"));
        fs::rename(self.w.path("team/maps"), self.w.path("team/vendor/maps")).unwrap();
        fs::remove_dir_all(self.w.path("team/old")).unwrap();
        let row = |case| {
            let score = if case == 0 { 30 } else { 69 + case % 3 };
            format!("notes,team/notes,office,builtin,tiny,correctness,c{case},1,40,{score},100,150,2.0,2.5\n")
        };
        let header = "skill,skill_id,component,agent,model,dimension,case_id,attempt,baseline,with_skill,\
                      baseline_tokens,with_skill_tokens,baseline_seconds,with_skill_seconds";
        self.w.write("scores.csv", format!("{header}\n{}", (0..12).map(row).collect::<String>()));
        self.step(0, "lift scores.csv --by skill,component,agent,model");
        self.step(1, "nightly --fail-on rug-pull");
    }

    fn library(&mut self) {
        self.step(0, "library update backup");
        self.step(1, "library update deploy");
        self.step(0, "library view backup");
        self.step(0, "library pin notes");
        self.step(0, "library promote notes");
        // With this in the way, the change stops after its rename, as if it had been killed.
        fs::create_dir(self.w.path("library/.curator_suppressed")).unwrap();
        self.step(3, "library remove deploy");
        fs::remove_dir(self.w.path("library/.curator_suppressed")).unwrap();
    }

    fn trials(&mut self) {
        self.skill(
            "tickets",
            "Sorts tickets by colour. Use when a ticket needs a colour.",
            &prose("tickets"),
        );
        self.w.write("tickets/evals/evals.json", ticket_cases(4));
        self.step(0, EVAL_RUN);
        self.step(1, &format!("{EVOLVE} --rounds 1"));
    }
}
