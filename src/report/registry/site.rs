//! The files of a static site: for each skill, its rows as JSON and a badge.

use askama::Template;
use serde_json::json;

use super::Analysis;
use super::details::Extras;
use super::standing::Standing;
use crate::model::{DecisionKind, Error, FindingRow, Result, SkillRow, Verdict};
use crate::report::alarms::ShownAlarm;
use crate::store::Run;
use crate::text::inert_json;

const LONGEST_NAME: usize = 200;
const LONGEST_PATH: usize = 700;

#[derive(Template)]
#[template(path = "badge.svg")]
struct Badge {
    word: &'static str,
    colour: &'static str,
    width: usize,
}

/// A person's word, or an alarm that waits for one, comes before the verdict.
fn badge(skill: &SkillRow, standing: &Standing) -> Badge {
    let [red, amber, green, grey] = ["#c22a2a", "#985c00", "#1b7a4a", "#5d6675"];
    let has_alarm = standing.alarms_of(&skill.skill_id).iter().any(|alarm| alarm.is_open());
    let (word, colour) = match (standing.decision_on(&skill.skill_id).map(|row| row.decision), skill.verdict)
    {
        (Some(DecisionKind::Block), _) => ("blocked", red),
        (_, None) => ("not judged", grey),
        (Some(_), Some(Verdict::Caution | Verdict::Dangerous)) if !has_alarm && skill.complete => {
            ("accepted", "#1f56c4")
        }
        (_, Some(Verdict::Dangerous)) => ("dangerous", red),
        _ if has_alarm => ("under review", amber),
        (_, Some(Verdict::Incomplete)) => ("incomplete", grey),
        (_, Some(Verdict::Caution)) => ("caution", amber),
        (_, Some(Verdict::Safe)) => ("safe", green),
    };
    Badge { word, colour, width: 14 + 13 * word.len() / 2 }
}

/// A path that any web server takes as it is, and that no other id's file or folder has.
fn path_of(skill_id: &str) -> String {
    let hashed = |text: &str| format!("~~{}", &blake3::hash(text.as_bytes()).to_hex()[..32]);
    let name = |part: &str| {
        let spell = |(at, byte): (usize, u8)| match byte {
            b'.' if at == 0 || matches!(&part[at..], ".json" | ".svg") => "~2E".into(),
            b'.' | b'-' | b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
            _ => format!("~{byte:02X}"),
        };
        let name: String = part.bytes().enumerate().map(spell).collect();
        if (1..=LONGEST_NAME).contains(&name.len()) { name } else { hashed(part) }
    };
    let path = skill_id.split('/').map(name).collect::<Vec<_>>().join("/");
    if path.len() <= LONGEST_PATH { path } else { hashed(skill_id) }
}

/// Gives `write` each file's path and text.
pub fn site_files(run: &Run, analysis: &Analysis, write: &dyn Fn(&str, &str) -> Result<()>) -> Result<()> {
    let (standing, extras) = (analysis.standing(), Extras::of(&analysis.lift_by_dimension, &[]));
    let scanned_at = run.row()?.started_at;
    // Both tables are in one order, so memory does not grow with the registry.
    let (mut batches, mut waiting) =
        (run.reader::<FindingRow, FindingRow>()?, Vec::new().into_iter().peekable());
    for batch in run.reader::<SkillRow, SkillRow>()? {
        for skill in batch? {
            let (id, mut findings) = (&skill.skill_id, Vec::new());
            loop {
                findings.extend(std::iter::from_fn(|| waiting.next_if(|it: &FindingRow| it.skill_id == *id)));
                let Some(more) = waiting.peek().is_none().then(|| batches.next()).flatten() else { break };
                waiting = more?.into_iter().peekable();
            }
            let alarms: Vec<ShownAlarm> =
                standing.alarms_of(id).iter().map(|alarm| (*alarm).into()).collect();
            let file = json!({
                "format_version": 1, "run_id": run.id, "scanned_at": scanned_at, "skill": skill,
                "findings": findings, "alarms": alarms, "decision": standing.decision_on(id),
                "review": standing.opinion_on(&skill.digest), "lift": extras.lift_of(id),
            });
            let path = path_of(id);
            write(&format!("{path}.json"), &(inert_json(file.to_string()) + "\n"))?;
            write(&format!("{path}.svg"), &badge(&skill, &standing).to_string())?;
        }
    }
    match waiting.next() {
        Some(stray) => {
            Err(Error::unfinished(format!("the findings of `{}` are out of order", stray.skill_id)))
        }
        None => Ok(()),
    }
}
