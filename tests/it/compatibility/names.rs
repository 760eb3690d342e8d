//! Commands, flags, settings, rule ids and columns, as the program itself gives them.

use regex::Regex;

use super::promise::{Lines, hold};
use crate::support::{Workspace, project_file};

fn all(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

fn help(w: &Workspace, command: &[&str]) -> String {
    w.run(&[command, &["-h"]].concat()).exits(0).stdout
}

/// Every command, as the words that call it. The first is the program itself.
pub fn commands(w: &Workspace) -> Vec<String> {
    let mut found = vec![String::new()];
    let mut next = 0;
    while let Some(command) = found.get(next).cloned() {
        let help = help(w, &command.split_whitespace().collect::<Vec<_>>());
        let below = all(r"(?m)^  (\S+)", &all(r"(?s)\nCommands:\n(.*?)\n\n", &help).concat());
        let below = below.iter().filter(|name| *name != "help");
        found.extend(below.map(|name| format!("{command} {name}").trim().to_owned()));
        next += 1;
    }
    found
}

/// The words that a flag accepts, if it is one that lists them when given another.
fn values(w: &Workspace, command: &[&str], flag: &str) -> Vec<String> {
    let refusal = w.run(&[command, &[flag, "?", "-h"]].concat()).stderr;
    let list = all(r"(?:is not one of|possible values:) ([^\]\n]+)", &refusal).concat();
    all(r"([^, ]+)", &list)
}

#[test]
fn commands_and_flags_stay() {
    let (w, mut lines) = (Workspace::new(), Lines::new());
    let flag = Regex::new(r"^ +(?:(-\w), )?(--[a-z-]+)((?: <\S+>)*)").unwrap();
    for name in commands(&w) {
        let command: Vec<&str> = name.split_whitespace().collect();
        let mut add = |what: String| lines.insert(format!("catalog {name} {what}").replace("  ", " "));
        let help = help(&w, &command);
        let arguments = all(r"(?m)^  ([<\[]\S+)", &all(r"(?s)\nArguments:\n(.*?)\n\n", &help).concat());
        for (place, argument) in (1..).zip(arguments) {
            add(format!("takes argument {place}"));
            argument.starts_with('[').then(|| add(format!("takes argument {place}, or goes without")));
            argument.ends_with("...").then(|| add(format!("takes argument {place}, repeated")));
        }
        let own =
            if command.is_empty() { &help } else { help.split("Options for every command").next().unwrap() };
        let global = help.rsplit("Options for every command").next().unwrap();
        // Flags with a heading of their own may follow the shared ones.
        let later =
            global.split_once("\n\n").map_or("", |(_, later)| later).split("\nExample").next().unwrap();
        for found in own.lines().chain(later.lines()).filter_map(|line| flag.captures(line)) {
            let long = &found[2];
            add(format!("{long}{}", " VALUE".repeat(found[3].matches('<').count())));
            found.get(1).map(|short| add(format!("{} is {long}", short.as_str())));
            if !found[3].is_empty() {
                values(&w, &command, long).iter().for_each(|value| _ = add(format!("{long} {value}")));
            }
        }
        for alias in all(r"\[alias(?:es)?:\s+(--[a-z-]+)", &help) {
            add(format!("{alias} VALUE"));
        }
        let variables = all(r"\[env:\s+([^\]]+)\]", &help).join(" ");
        lines.extend(all(r"(\w+)", &variables).iter().map(|name| format!("environment {name}")));
    }
    hold("flags", &lines);
}

/// The keys under `table`, from the error for an unknown one. `header` opens the table.
fn keys(w: &Workspace, table: &str, header: &str, found: &mut Lines) {
    w.write("probe.toml", format!("{header}\nunknown = 1\n"));
    let refusal = w.run(&["rules", "--config", "probe.toml"]).stderr;
    for key in all(r"`(\w+)`", &all(r"unknown field `unknown`, expected(.*)", &refusal).concat()) {
        let path = format!("{table}.{key}").trim_start_matches('.').to_owned();
        keys(w, &path, &format!("[{path}]"), found);
        keys(w, &path, &format!("[[{path}]]"), found);
        keys(w, &format!("{path}.NAME"), &format!("[{path}.NAME]"), found);
        found.insert(path);
    }
}

fn is_set(value: &toml::Value, path: &[&str]) -> bool {
    match (value, path) {
        (_, []) => true,
        (toml::Value::Array(tables), _) => tables.iter().any(|table| is_set(table, path)),
        (toml::Value::Table(table), ["NAME", rest @ ..]) => table.values().any(|value| is_set(value, rest)),
        (_, [key, rest @ ..]) => value.get(key).is_some_and(|value| is_set(value, rest)),
    }
}

/// Their types are held by each release's copy of `every-key.toml`.
#[test]
fn the_keys_of_catalog_toml_stay() {
    let mut found = Lines::new();
    keys(&Workspace::new(), "", "", &mut found);
    hold("settings", &found);

    let example = std::fs::read_to_string(project_file("tests/data/every-key.toml")).unwrap();
    let example: toml::Value = toml::from_str(&example).unwrap();
    // `source` is another spelling of `sources`, and a file can have only one.
    found.retain(|key| !key.starts_with("source.") && key != "source");
    found.retain(|key| !is_set(&example, &key.split('.').collect::<Vec<_>>()));
    assert_eq!(found, Lines::new(), "add these to tests/data/every-key.toml");
}

#[test]
fn rule_ids_stay() {
    let rules = Workspace::new().json(&["rules"]);
    let ids = rules["rules"].as_array().unwrap().iter().map(|rule| rule["rule"].as_str().unwrap().into());
    hold("rules", &ids.collect());
}

#[test]
fn tables_views_and_their_columns_stay() {
    let w = Workspace::new();
    w.skill("team/demo", "Sort.").json(&["scan", "team"]);
    let columns = w.query(
        "SELECT table_name || '.' || column_name || ': ' || data_type FROM duckdb_columns() WHERE NOT internal",
    );
    hold("columns", &columns.as_array().unwrap().iter().map(|row| row[0].as_str().unwrap().into()).collect());
}
