//! What a skill's dialog shows.

use foldhash::HashMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::clusters::Member;
use super::standing::Standing;
use crate::model::{
    AlarmRow, CheckRow, CheckStatus, ClusterLevel, FindingRow, LiftRow, Result, Severity, SkillRow,
};
use crate::report::alarms::{age, command};
use crate::report::lift::{interval_text, signed};
use crate::store::Run;
use crate::text::inert_line;

const MOST_FINDINGS: usize = 200;
const MOST_RELATIVES: usize = 8;

/// What other commands know of skills.
#[derive(Default)]
pub struct Extras<'a> {
    lift: HashMap<&'a str, Vec<&'a LiftRow>>,
    /// The members of each cluster, the canonical one first.
    clusters: HashMap<&'a str, Vec<&'a Member>>,
    /// A skill's row in its widest cluster of descent.
    membership: HashMap<&'a str, &'a Member>,
}

impl<'a> Extras<'a> {
    pub fn of(lift: &'a [LiftRow], members: &'a [Member]) -> Self {
        let mut extras = Self::default();
        for (id, row) in lift.iter().filter_map(|row| Some((row.skill_id.as_deref()?, row))) {
            extras.lift.entry(id).or_default().push(row);
        }
        for member in members.iter().filter(|member| member.level != ClusterLevel::Overlap) {
            extras.clusters.entry(&member.cluster_id).or_default().push(member);
            let widest = extras.membership.entry(&member.skill_id).or_insert(member);
            if widest.level == ClusterLevel::Copy {
                *widest = member;
            }
        }
        for members in extras.clusters.values_mut() {
            members.sort_by_key(|member| (!member.canonical, !member.tampered));
        }
        extras
    }

    pub fn lift_of(&self, id: &str) -> &[&'a LiftRow] {
        self.lift.get(id).map_or(&[], Vec::as_slice)
    }

    /// Its size, and the id and role of its first members.
    fn family_of(&self, id: &str) -> Option<Value> {
        let own = self.membership.get(id)?;
        let members = self.clusters.get(&*own.cluster_id).filter(|members| members.len() > 1)?;
        let mut shown: Vec<&Member> = members.iter().copied().take(MOST_RELATIVES).collect();
        shown.extend((!shown.contains(own)).then_some(*own));
        let entry = |member: &&Member| json!([inert_line(&member.skill_id), inert_line(&member.role())]);
        Some(json!([members.len(), shown.iter().map(entry).collect::<Vec<_>>()]))
    }
}

#[derive(Clone, Default)]
pub struct Detail {
    /// JSON.
    about: String,
    gaps: Vec<String>,
    /// JSON, with what to sort by.
    findings: Vec<((bool, i64), String)>,
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("strings and numbers serialise")
}

/// The details of the skills in `places`, each at its place. `rules` has each rule's place in the legend.
pub fn read(
    run: &Run,
    places: &HashMap<&str, usize>,
    rules: &HashMap<&str, usize>,
    standing: &Standing,
    extras: &Extras,
) -> Result<Vec<Detail>> {
    let mut details = vec![Detail::default(); places.values().max().map_or(0, |last| last + 1)];
    for batch in run.reader::<SkillRow, SkillRow>()? {
        for row in batch? {
            let Some(&at) = places.get(&*row.skill_id) else { continue };
            details[at].about = about(&row, standing, extras);
        }
    }
    for batch in run.reader::<CheckRow, CheckRow>()? {
        for check in batch?.into_iter().filter(|check| check.status == CheckStatus::Incomplete) {
            let Some(&at) = places.get(&*check.skill_id) else { continue };
            let gap = format!("{}: {}", check.check_id, check.reason.unwrap_or_default());
            details[at].gaps.push(inert_line(&gap).into_owned());
        }
    }
    for batch in run.reader::<FindingRow, FindingRow>()? {
        for finding in batch? {
            if let Some((&at, &rule)) = places.get(&*finding.skill_id).zip(rules.get(&*finding.rule)) {
                details[at].add(&finding, rule);
            }
        }
    }
    details.iter_mut().for_each(Detail::trim_findings);
    Ok(details)
}

fn about(row: &SkillRow, standing: &Standing, extras: &Extras) -> String {
    let id = &*row.skill_id;
    let list = |items: &[String]| (!items.is_empty()).then(|| items.join(", "));
    let day = |time: jiff::Timestamp| time.strftime("%Y-%m-%d").to_string();
    let opinion = standing
        .opinion_on(&row.digest)
        .and_then(|review| Some(format!("{} ({}: {})", review.opinion?, review.model, review.reason)));
    let facts = [
        ("Decision", standing.decision_on(id).map(|decision| decision.summary())),
        ("Second opinion", opinion),
        ("Version", row.version.clone()),
        ("Author", row.author.clone()),
        ("Signature", row.signature.map(|status| status.to_string())),
        ("Signer", row.signer.clone()),
        ("Plugin", row.package_id.clone()),
        ("Owner", row.owner.clone()),
        ("First seen", row.first_seen.map(day)),
        ("Updated", row.updated_at.map(day)),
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
    let facts: Vec<_> =
        facts.iter().filter_map(|(label, value)| Some((label, inert_line(value.as_ref()?)))).collect();
    let lift = |row: &&LiftRow| {
        json!([inert_line(&row.dimension), signed(row.lift), interval_text(row), row.decision.in_words()])
    };
    let alarms: Vec<Value> = standing.alarms_of(id).iter().map(|it| alarm(it)).collect();
    json(&(facts, alarms, extras.family_of(id), extras.lift_of(id).iter().map(lift).collect::<Vec<_>>()))
}

fn alarm(alarm: &AlarmRow) -> Value {
    let inert = |texts: &[String]| texts.iter().map(|text| inert_line(text).into_owned()).collect::<Vec<_>>();
    json!({
        "label": if alarm.is_open() { alarm.urgency.as_str() } else { alarm.status.as_str() },
        "kind": alarm.kind,
        "age": age(alarm, jiff::Timestamp::now()),
        "reasons": inert(&alarm.reasons),
        "lines": inert(&alarm.lines),
        "note": alarm.note.as_deref().map(inert_line),
        "command": alarm.is_live().then(|| command(alarm)),
    })
}

impl Detail {
    fn add(&mut self, finding: &FindingRow, rule: usize) {
        let place = finding.place();
        let is_decidable = finding.check_id.judges_harm() && finding.severity >= Severity::High;
        let entry = (
            rule,
            finding.severity_rank,
            inert_line(&place),
            inert_line(&finding.message),
            &finding.excerpt,
            finding.suppressed,
            is_decidable.then_some(&finding.fingerprint),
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

    pub fn json(&self) -> String {
        let findings: Vec<&str> = self.findings.iter().map(|(_, finding)| finding.as_str()).collect();
        let about = if self.about.is_empty() { "null" } else { &self.about };
        format!("[{about},{},[{}]]", json(&self.gaps), findings.join(","))
    }
}
