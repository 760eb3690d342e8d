//! The data behind the page's table: a small index of every skill, which the browser parses at
//! once, and each skill's findings in compressed blocks, which it opens only on a click.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::GzEncoder};
use rayon::prelude::*;
use serde::Serialize;

use super::verdicts::{LABELS, rank};
use crate::model::{CheckRow, CheckStatus, Error, FindingRow, Result, RuleRow, Severity, SkillRow};
use crate::store::Run;
use crate::text::{inert_line, shorten};

const BLOCK_SKILLS: usize = 500;
const DESCRIPTION_CHARACTERS: usize = 160;
const MOST_FINDINGS: usize = 200;

#[derive(Serialize)]
pub struct RuleTally {
    pub rule: String,
    pub title: String,
    fix: String,
    #[serde(skip)]
    pub judges_harm: bool,
    /// The worst severity that it was given.
    #[serde(skip)]
    pub severity: Severity,
    #[serde(skip)]
    pub skills: u64,
    /// The skills whose verdict it moved.
    #[serde(skip)]
    pub skills_flagged: u64,
}

struct Skill {
    id: String,
    source: usize,
    verdict: usize,
    /// Only when the id does not already end with it.
    name: String,
    description: String,
    quality: Option<i64>,
    /// JSON: the label and value of each fact that is known.
    facts: String,
    gaps: Vec<String>,
    /// Each rule that fired, with its worst severity.
    rules: Vec<(usize, Severity)>,
    finding_count: usize,
    /// JSON, with what to sort by.
    findings: Vec<((bool, i64), String)>,
}

pub struct BrowserData {
    pub rules: Vec<RuleTally>,
    sources: Vec<String>,
    skills: Vec<Skill>,
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("strings and numbers serialise")
}

/// Numbers names in the order that they are first seen.
fn place_of(places: &mut HashMap<String, usize>, name: &str) -> usize {
    let next = places.len();
    places.get(name).copied().unwrap_or_else(|| *places.entry(name.into()).or_insert(next))
}

impl BrowserData {
    pub fn read(run: &Run) -> Result<Self> {
        let mut data = Self { rules: Vec::new(), sources: Vec::new(), skills: Vec::new() };
        let (mut sources, mut places) = (HashMap::new(), HashMap::new());
        for batch in run.reader::<SkillRow, SkillRow>()? {
            for row in batch? {
                let source = place_of(&mut sources, &row.source);
                if source == data.sources.len() {
                    data.sources.push(inert_line(&row.source).into_owned());
                }
                data.skills.push(Skill::of(&row, source));
                places.insert(row.skill_id, data.skills.len() - 1);
            }
        }
        for batch in run.reader::<CheckRow, CheckRow>()? {
            for check in batch?.into_iter().filter(|check| check.status == CheckStatus::Incomplete) {
                let Some(&at) = places.get(&check.skill_id) else { continue };
                let gap = format!("{}: {}", check.check_id, check.reason.unwrap_or_default());
                data.skills[at].gaps.push(inert_line(&gap).into_owned());
            }
        }
        data.read_findings(run, &places)?;
        Ok(data)
    }

    fn read_findings(&mut self, run: &Run, places: &HashMap<String, usize>) -> Result<()> {
        let known = run.read::<RuleRow>()?;
        let mut rules = HashMap::new();
        for batch in run.reader::<FindingRow, FindingRow>()? {
            for finding in batch? {
                let Some(&at) = places.get(&finding.skill_id) else { continue };
                let rule = place_of(&mut rules, &finding.rule);
                if rule == self.rules.len() {
                    self.rules
                        .push(RuleTally::of(&finding, known.iter().find(|row| row.rule == finding.rule)));
                }
                self.skills[at].add(&finding, rule);
            }
        }
        for skill in &mut self.skills {
            skill.trim_findings();
            for &(rule, severity) in &skill.rules {
                let tally = &mut self.rules[rule];
                tally.skills += 1;
                tally.skills_flagged += u64::from(tally.judges_harm && severity >= Severity::High);
                tally.severity = tally.severity.max(severity);
            }
        }
        self.skills.sort_by_key(|skill| (skill.verdict, std::cmp::Reverse(skill.worst())));
        Ok(())
    }

    pub fn skill_count(&self) -> u64 {
        self.skills.len() as u64
    }

    /// Writes the `<script>` data blocks that `registry.js` reads.
    pub fn append_to(&self, html: &mut String) -> Result<()> {
        let head = serde_json::json!({
            "verdicts": LABELS, "severities": Severity::ALL, "blockSize": BLOCK_SKILLS,
            "sources": self.sources, "rules": self.rules,
        });
        // With no `<` left, no text can close the element or open a comment in it.
        let for_script = |json: String| json.replace('<', "\\u003c");
        html.extend([
            "<script type=\"application/json\" id=\"legend\">",
            &for_script(json(&head)),
            "</script>\n",
        ]);
        html.push_str("<script type=\"application/json\" id=\"index\">[");
        for (at, skill) in self.skills.iter().enumerate() {
            html.extend([if at == 0 { "" } else { ",\n" }, &for_script(skill.index_entry())]);
        }
        html.push_str("]</script>\n");
        let blocks: std::io::Result<Vec<String>> = self.skills.par_chunks(BLOCK_SKILLS).map(block).collect();
        for block in blocks.map_err(Error::unfinished)? {
            html.extend(["<script type=\"text/plain\" class=\"block\">", &block, "</script>\n"]);
        }
        Ok(())
    }
}

fn block(skills: &[Skill]) -> std::io::Result<String> {
    let entries: Vec<String> = skills.iter().map(Skill::block_entry).collect();
    let mut gzip = GzEncoder::new(Vec::new(), Compression::new(4));
    gzip.write_all(format!("[{}]", entries.join(",")).as_bytes())?;
    Ok(BASE64_STANDARD.encode(gzip.finish()?))
}

impl RuleTally {
    fn of(finding: &FindingRow, row: Option<&RuleRow>) -> Self {
        let text = |field: fn(&RuleRow) -> &str| inert_line(row.map_or("", field)).into_owned();
        Self {
            rule: finding.rule.clone(),
            title: text(|row| &row.title),
            fix: text(|row| &row.fix),
            judges_harm: finding.check_id.judges_harm(),
            severity: Severity::Info,
            skills: 0,
            skills_flagged: 0,
        }
    }
}

impl Skill {
    fn of(row: &SkillRow, source: usize) -> Self {
        let description = row.description.as_deref().unwrap_or_default();
        let list = |items: &[String]| (!items.is_empty()).then(|| items.join(", "));
        let facts = [
            ("Description", row.description.clone()),
            ("Version", row.version.clone()),
            ("Author", row.author.clone()),
            ("Licence", row.license.clone()),
            ("Valid", row.valid.map(|valid| if valid { "yes" } else { "no" }.into())),
            ("Tokens", row.tokens.map(|tokens| tokens.to_string())),
            ("Capabilities", list(&row.capabilities)),
            ("Reaches", list(&row.hosts)),
            ("Sends data to", list(&row.sends_to)),
            ("Nested in", row.parent_id.clone()),
            ("Origin", row.origin.clone()),
            ("Revision", row.revision.clone()),
            ("Installs", row.installs.map(|installs| installs.to_string())),
            ("Digest", Some(row.digest.clone())),
        ];
        let facts: Vec<(&str, Cow<str>)> =
            facts.iter().filter_map(|(label, value)| Some((*label, inert_line(value.as_ref()?)))).collect();
        let name = row.name.as_deref().filter(|name| !row.skill_id.ends_with(name)).unwrap_or_default();
        Self {
            id: inert_line(&row.skill_id).into_owned(),
            source,
            verdict: rank(row.verdict),
            name: inert_line(&shorten(name, DESCRIPTION_CHARACTERS)).into_owned(),
            description: inert_line(&shorten(description, DESCRIPTION_CHARACTERS)).into_owned(),
            quality: row.quality.map(|quality| quality.round() as i64),
            facts: json(&facts),
            gaps: Vec::new(),
            rules: Vec::new(),
            finding_count: 0,
            findings: Vec::new(),
        }
    }

    fn add(&mut self, finding: &FindingRow, rule: usize) {
        if !finding.suppressed {
            self.finding_count += 1;
            match self.rules.iter_mut().find(|(seen, _)| *seen == rule) {
                Some((_, worst)) => *worst = finding.severity.max(*worst),
                None => self.rules.push((rule, finding.severity)),
            }
        }
        let (place, excerpt) = (finding.place(), finding.excerpt.as_ref());
        let entry = (
            rule,
            finding.severity_rank,
            inert_line(&place),
            inert_line(&finding.message),
            excerpt,
            finding.suppressed,
        );
        self.findings.push(((finding.suppressed, -finding.severity_rank), json(&entry)));
        if self.findings.len() > 2 * MOST_FINDINGS {
            self.trim_findings();
        }
    }

    fn trim_findings(&mut self) {
        self.findings.sort_by_key(|(order, _)| *order);
        self.findings.truncate(MOST_FINDINGS);
    }

    fn worst(&self) -> Option<i64> {
        self.rules.iter().map(|(_, severity)| severity.rank()).max()
    }

    fn index_entry(&self) -> String {
        let rules: Vec<usize> = self.rules.iter().map(|(rule, _)| *rule).collect();
        let Self { id, name, description, source, verdict, finding_count, quality, .. } = self;
        json(&(id, name, description, source, verdict, finding_count, self.worst(), quality, rules))
    }

    fn block_entry(&self) -> String {
        let findings: Vec<&str> = self.findings.iter().map(|(_, finding)| finding.as_str()).collect();
        format!("[{},{},[{}]]", self.facts, json(&self.gaps), findings.join(","))
    }
}
