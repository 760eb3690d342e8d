//! What `search`, `similar` and `dedupe --explain` print.

use super::{percent, score, tampered_text, thousands};
use crate::model::{Band, DecisionKind, DuplicateKind, Explanation, SearchHit, SimilarHit, TamperedCopy};
use crate::report::style::{BAD, BOLD, Cell, DIM, GOOD, PLAIN, columns};
use crate::text::{inert_line, inert_lines, shorten};

const DESCRIPTION_WIDTH: usize = 100;

fn more_copies(copies: usize) -> String {
    match copies {
        0 => String::new(),
        1 => "+1 copy".into(),
        _ => format!("+{} copies", thousands(copies)),
    }
}

fn optional_score(value: Option<f64>) -> Cell {
    Cell::number(value.map_or("-".into(), score))
}

pub fn search_text(hits: &[SearchHit]) -> String {
    if hits.is_empty() {
        return "No skill matches.\n".into();
    }
    let heading = |hit: &SearchHit| {
        let notes = [hit.license.clone().unwrap_or_default(), more_copies(hit.copies)];
        let notes: Vec<String> = notes.into_iter().filter(|note| !note.is_empty()).collect();
        let mut cells = vec![
            Cell::number(score(hit.score)),
            Cell::verdict(hit.verdict),
            Cell::text(&hit.skill_id).styled(BOLD),
        ];
        cells.extend(hit.tampered.then(|| Cell::text("tampered").styled(BAD)));
        cells.extend(hit.decision.map(|decision| match decision {
            DecisionKind::Block => Cell::text("blocked").styled(BAD),
            _ => Cell::text("accepted").styled(GOOD),
        }));
        cells.extend((!notes.is_empty()).then(|| Cell::text(notes.join(", ")).styled(DIM)));
        columns(&[cells])
    };
    let entry = |hit: &SearchHit| {
        let description =
            shorten(hit.description.as_deref().unwrap_or("(no description)"), DESCRIPTION_WIDTH);
        format!("{}         {}\n", heading(hit), inert_line(description.trim_end()))
    };
    hits.iter().map(entry).collect()
}

pub fn similar_text(hits: &[SimilarHit], tampered: Option<&TamperedCopy>, lowest_score: f64) -> String {
    if hits.is_empty() {
        return format!("No skill in the store scores {lowest_score} or more.\n");
    }
    let titles = ["score", "band", "kind", "body", "cosine", "verdict", "skill", "kin by"];
    let mut rows = vec![titles.map(|title| Cell::text(title).styled(DIM)).into()];
    rows.extend(hits.iter().map(|hit| {
        let kind = if hit.tampered {
            Cell::text("tampered").styled(BAD)
        } else {
            Cell::text(hit.kind.map_or("-", DuplicateKind::as_str))
        };
        vec![
            Cell::number(score(hit.score)),
            Cell::text(hit.band.map_or("-", Band::as_str)),
            kind,
            Cell::number(score(hit.body_similarity)),
            optional_score(hit.cosine),
            Cell::verdict(hit.verdict),
            Cell::text(format!("{} {}", hit.skill_id, more_copies(hit.copies)).trim_end()),
            Cell::text(hit.evidence.join(", ")).styled(DIM),
        ]
    }));
    tampered.map(tampered_text).unwrap_or_default() + &columns(&rows)
}

pub fn explanation_text(explanation: &Explanation) -> String {
    let Explanation { skill_a, skill_b, copy_threshold, overlap_threshold, .. } = explanation;
    let mut out = explanation.tampered.as_ref().map(tampered_text).unwrap_or_default();
    let kind = explanation.kind.map_or("not duplicates", DuplicateKind::as_str);
    out += &format!("A  {}\nB  {}\n{BOLD}{kind}{BOLD:#}\n", inert_line(skill_a), inert_line(skill_b));
    let cosine_note = match explanation.cosine {
        Some(_) => format!("an overlap from {overlap_threshold}"),
        None => "not checked: no model, or a description that it cannot judge".into(),
    };
    out += &columns(&[
        vec![
            Cell::text("body similarity"),
            Cell::number(score(explanation.body_similarity)),
            Cell::text(format!("a copy from {copy_threshold}")),
        ],
        vec![Cell::text("B holds of A"), Cell::number(percent(explanation.a_in_b))],
        vec![Cell::text("A holds of B"), Cell::number(percent(explanation.b_in_a))],
        vec![
            Cell::text("kinship"),
            optional_score(explanation.kinship),
            Cell::text(explanation.evidence.join(", ")),
        ],
        vec![Cell::text("cosine"), optional_score(explanation.cosine), Cell::text(cosine_note)],
    ]);
    let files = [
        ("Only in A", &explanation.only_in_a),
        ("Only in B", &explanation.only_in_b),
        ("Changed", &explanation.changed_files),
    ];
    for (title, files) in files.into_iter().filter(|(_, files)| !files.is_empty()) {
        out += &format!("{title}: {}\n", inert_line(&files.join(", ")));
    }
    out += if explanation.diff.is_empty() { "\nThe two SKILL.md files read the same.\n" } else { "\n" };
    for line in inert_lines(&explanation.diff).lines() {
        let style = match line.as_bytes().first() {
            Some(b'+') => GOOD,
            Some(b'-') => BAD,
            Some(b'@') => DIM,
            _ => PLAIN,
        };
        out += &format!("{style}{line}{style:#}\n");
    }
    out
}
