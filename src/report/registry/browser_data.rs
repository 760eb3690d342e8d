//! The data behind the page's table, all compressed: an index that the browser opens at once,
//! descriptions that it opens to show or search, and details that it opens on a click.

use std::cmp::Reverse;
use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::GzEncoder};
use foldhash::HashMap;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use super::details::{self, Extras};
use super::standing::{STATUSES, Standing};
use super::verdicts::{LABELS, rank};
use crate::model::{CheckId, Error, FindingRow, Result, RuleRow, Severity, SkillRow, Verdict, row};
use crate::store::Run;
use crate::text::{inert_line, shorten};

const INDEX_BLOCK: usize = 20_000;
const TEXT_BLOCK: usize = 2000;
const DETAIL_BLOCK: usize = 500;
/// Four times what the specification allows.
const DESCRIPTION_CHARACTERS: usize = 4096;
const NAME_CHARACTERS: usize = 160;
/// Details are most of the page's size. The others' dialogs name their rules.
const MOST_DETAILED: usize = 100_000;

row! {
    struct Listed {
        skill_id: String,
        source: String,
        name: Option<String>,
        description: Option<String>,
        quality: Option<f64>,
        verdict: Option<Verdict>,
    }
}

row! {
    struct Hit {
        skill_id: String,
        check_id: CheckId,
        rule: String,
        severity: Severity,
        suppressed: bool,
    }
}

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
    /// Its place among the distinct names and descriptions.
    text: usize,
    quality: Option<i64>,
    /// Each rule that fired, with its worst severity.
    rules: Vec<(u32, Severity)>,
    finding_count: usize,
}

impl Skill {
    fn worst(&self) -> Option<i64> {
        self.rules.iter().map(|(_, severity)| severity.rank()).max()
    }
}

/// Numbers names in the order that they are first seen.
#[derive(Default)]
struct Numbering(HashMap<String, usize>);

impl Numbering {
    fn place_of(&mut self, name: &str) -> usize {
        let next = self.0.len();
        self.0.get(name).copied().unwrap_or_else(|| *self.0.entry(name.into()).or_insert(next))
    }

    fn into_names(self) -> Vec<String> {
        let mut names = vec![String::new(); self.0.len()];
        self.0.into_iter().for_each(|(name, place)| names[place] = name);
        names
    }
}

pub struct BrowserData {
    pub rules: Vec<RuleTally>,
    sources: Vec<String>,
    texts: Vec<String>,
    /// The worst first.
    skills: Vec<Skill>,
}

impl BrowserData {
    pub fn read(run: &Run) -> Result<Self> {
        let (mut sources, mut texts, mut skills) = (Numbering::default(), Numbering::default(), Vec::new());
        for batch in run.reader::<SkillRow, Listed>()? {
            for row in batch? {
                let name = row.name.filter(|name| !row.skill_id.ends_with(name)).unwrap_or_default();
                let description = row.description.unwrap_or_default();
                let parts = [shorten(&name, NAME_CHARACTERS), shorten(&description, DESCRIPTION_CHARACTERS)];
                skills.push(Skill {
                    source: sources.place_of(&inert_line(&row.source)),
                    verdict: rank(row.verdict),
                    text: texts.place_of(&format!("{}\t{}", inert_line(&parts[0]), inert_line(&parts[1]))),
                    quality: row.quality.map(|quality| quality.round() as i64),
                    rules: Vec::new(),
                    finding_count: 0,
                    id: row.skill_id,
                });
            }
        }
        let rules = tally_findings(run, &mut skills)?;
        skills.sort_by_cached_key(|skill| (skill.verdict, Reverse(skill.worst())));
        Ok(Self { rules, sources: sources.into_names(), texts: texts.into_names(), skills })
    }

    pub fn skill_count(&self) -> u64 {
        self.skills.len() as u64
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.skills.iter().map(|skill| &*skill.id)
    }

    /// Writes the blocks that `registry.js` reads.
    pub fn append_to(
        &self,
        html: &mut String,
        run: &Run,
        standing: &Standing,
        extras: &Extras,
    ) -> Result<()> {
        let mut detailed: Vec<&str> = self.ids().collect();
        detailed.sort_by_cached_key(|id| !standing.has_news_of(id));
        detailed.truncate(MOST_DETAILED);
        let places: HashMap<&str, usize> = detailed.into_iter().zip(0..).collect();
        let rules = self.rules.iter().map(|tally| &*tally.rule).zip(0..).collect();
        let details = details::read(run, &places, &rules, standing, extras)?;
        let legend = json!({
            "verdicts": LABELS, "severities": Severity::ALL, "statuses": STATUSES, "sources": self.sources,
            "rules": self.rules, "textBlock": TEXT_BLOCK, "detailBlock": DETAIL_BLOCK,
        });
        let columns = |skills: &[Skill]| {
            let column =
                |cell: &dyn Fn(&Skill) -> serde_json::Value| skills.iter().map(cell).collect::<Vec<_>>();
            // A character for each rule makes a short string, which is quick to parse and to search.
            let letters = |skill: &Skill| -> String {
                skill.rules.iter().filter_map(|(rule, _)| char::from_u32(rule + u32::from('0'))).collect()
            };
            let columns = json!({
                "id": column(&|skill| inert_line(&skill.id).into()),
                "source": column(&|skill| skill.source.into()),
                "verdict": column(&|skill| skill.verdict.into()),
                "status": column(&|skill| standing.status_of(&skill.id).into()),
                "findings": column(&|skill| skill.finding_count.into()),
                "worst": column(&|skill| skill.worst().unwrap_or(-1).into()),
                "quality": column(&|skill| skill.quality.unwrap_or(-1).into()),
                "rules": column(&|skill| letters(skill).into()),
                "text": column(&|skill| skill.text.into()),
                "detail": column(&|skill| places.get(&*skill.id).map_or(-1, |place| *place as i64).into()),
            });
            columns.to_string()
        };
        append_blocks(html, "legend", [legend.to_string()].into_par_iter())?;
        append_blocks(html, "index", self.skills.par_chunks(INDEX_BLOCK).map(columns))?;
        append_blocks(html, "texts", self.texts.par_chunks(TEXT_BLOCK).map(|texts| texts.join("\n")))?;
        let list = |details: &[details::Detail]| {
            format!("[{}]", details.iter().map(details::Detail::json).collect::<Vec<_>>().join(","))
        };
        append_blocks(html, "details", details.par_chunks(DETAIL_BLOCK).map(list))
    }
}

/// In base 64, no text can close its element.
fn append_blocks(html: &mut String, class: &str, blocks: impl ParallelIterator<Item = String>) -> Result<()> {
    let pack = |text: String| {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::new(5));
        gzip.write_all(text.as_bytes())?;
        Ok(BASE64_STANDARD.encode(gzip.finish()?))
    };
    for block in blocks.map(pack).collect::<std::io::Result<Vec<String>>>().map_err(Error::unfinished)? {
        html.extend(["<script type=\"text/plain\" class=\"", class, "\">", &block, "</script>\n"]);
    }
    Ok(())
}

fn tally_findings(run: &Run, skills: &mut [Skill]) -> Result<Vec<RuleTally>> {
    let (known, mut numbering, mut rules) = (run.read::<RuleRow>()?, Numbering::default(), Vec::new());
    let mut by_id: HashMap<&str, _> =
        skills.iter_mut().map(|skill| (&*skill.id, (&mut skill.rules, &mut skill.finding_count))).collect();
    for batch in run.reader::<FindingRow, Hit>()? {
        for hit in batch? {
            let rule = numbering.place_of(&hit.rule);
            if rule == rules.len() {
                rules.push(RuleTally::of(&hit, known.iter().find(|row| row.rule == hit.rule)));
            }
            let Some((fired, count)) = by_id.get_mut(&*hit.skill_id).filter(|_| !hit.suppressed) else {
                continue;
            };
            **count += 1;
            match fired.iter_mut().find(|(seen, _)| *seen as usize == rule) {
                Some((_, worst)) => *worst = hit.severity.max(*worst),
                None => fired.push((rule as u32, hit.severity)),
            }
        }
    }
    for &(rule, severity) in skills.iter().flat_map(|skill| &skill.rules) {
        let tally = &mut rules[rule as usize];
        tally.skills += 1;
        tally.skills_flagged += u64::from(tally.judges_harm && severity >= Severity::High);
        tally.severity = tally.severity.max(severity);
    }
    Ok(rules)
}

impl RuleTally {
    fn of(hit: &Hit, row: Option<&RuleRow>) -> Self {
        let text = |field: fn(&RuleRow) -> &str| inert_line(row.map_or("", field)).into_owned();
        Self {
            rule: hit.rule.clone(),
            title: text(|row| &row.title),
            fix: text(|row| &row.fix),
            judges_harm: hit.check_id.judges_harm(),
            severity: Severity::Info,
            skills: 0,
            skills_flagged: 0,
        }
    }
}
