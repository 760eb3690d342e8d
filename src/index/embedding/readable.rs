//! Descriptions that a model cannot judge: their vectors lie close together whatever the skills do.

use std::sync::LazyLock;

use foldhash::HashSet;
use whatlang::{Detector, Lang};

use crate::model::labels;
use crate::text::words::{for_each_word, is_common_in_english, stands_alone, words};

labels! {
    pub enum Unreadable {
        Empty = "empty",
        Placeholder = "placeholder",
        NotEnglish = "not_english",
    }
}

/// Words that speak of a description and not of what a skill does.
const ABOUT_DESCRIPTIONS: &str = "a about add agent ai an and any assistant at be brief briefly by can \
    capabilities change changeme characters claude clear codex coming command complete concise describe \
    described describes describing description detailed do does edit enter example explain explanation \
    fill fixme for from goes here how i in include informative insert instruction invoke is it its line \
    max maximum me model my n na new no none not null of one or paragraph phrases placeholder plugin provide \
    provided provides purpose replace say sentence sentences short should skill skills soon summary tbd \
    template text that the this to todo trigger triggered triggers two undefined use used user what when \
    will wip with write xxx yet you your";
/// Each opens a description that its author has yet to write.
const OPENINGS: [&str; 10] = [
    "todo:",
    "todo -",
    "[todo",
    "tbd",
    "fixme",
    "placeholder:",
    "placeholder description",
    "lorem ipsum",
    "replace with description",
    "replace this",
];

/// Of those in the Latin script. Any other is nearer to one of these than to English.
const LIKELY_LANGUAGES: [Lang; 12] = [
    Lang::Eng,
    Lang::Spa,
    Lang::Por,
    Lang::Fra,
    Lang::Ita,
    Lang::Deu,
    Lang::Nld,
    Lang::Swe,
    Lang::Pol,
    Lang::Tur,
    Lang::Ind,
    Lang::Vie,
];

/// The commonest words of those languages, unless English has them too.
const FOREIGN_PARTICLES: &str = "aus auf beim che con da dan das de dei del der des di du een ein eine einen einer el \
    em en et het il ile jest la las le les los mit na nach och oder para por pour que se sie su um un una und une uma \
    untuk van ve von wenn y yang zu zum zur";

static PARTICLES: LazyLock<HashSet<&str>> = LazyLock::new(|| FOREIGN_PARTICLES.split(' ').collect());
static FILLERS: LazyLock<HashSet<&str>> = LazyLock::new(|| ABOUT_DESCRIPTIONS.split(' ').collect());

/// A description's words, counted in one pass: every run asks this of every skill.
#[derive(Default)]
struct Tally {
    words: usize,
    /// Those that say something of what the skill does.
    telling: usize,
    goes_past_name: bool,
    /// Two Han characters weigh about one word.
    weight: usize,
    foreign_weight: usize,
    common_english: usize,
    common_elsewhere: usize,
}

impl Tally {
    fn of(name: &str, description: &str) -> Self {
        let (name, mut tally) = (words(name), Self::default());
        for_each_word(description, |word| {
            let is_filler = word.bytes().all(|byte| byte.is_ascii_digit()) || FILLERS.contains(word);
            let weight = if word.starts_with(stands_alone) { 1 } else { 2 };
            tally.words += 1;
            tally.telling += usize::from(!is_filler);
            tally.goes_past_name =
                tally.goes_past_name || (word != "skill" && name.iter().all(|part| part != word));
            tally.common_english +=
                usize::from(is_common_in_english(word) || matches!(word, "use" | "for" | "of"));
            tally.common_elsewhere += usize::from(word.len() <= 5 && PARTICLES.contains(word));
            tally.weight += weight;
            tally.foreign_weight += if word.is_ascii() { 0 } else { weight };
        });
        tally
    }
}

/// Why the description gives no evidence of overlap, if it does not.
pub fn unreadable(name: &str, description: &str, reads_only_english: bool) -> Option<Unreadable> {
    let tally = Tally::of(name, description);
    if tally.words == 0 {
        Some(Unreadable::Empty)
    } else if is_placeholder(description, &tally) {
        Some(Unreadable::Placeholder)
    } else {
        (reads_only_english && is_foreign(description, &tally)).then_some(Unreadable::NotEnglish)
    }
}

fn is_foreign(description: &str, tally: &Tally) -> bool {
    // The detector is slow, and takes terse English for French, so it is asked only on some sign.
    let has_sign = (tally.foreign_weight > 0 && tally.words > 3) || tally.common_elsewhere > 0;
    let is_in_doubt = has_sign && tally.common_english * 20 < tally.words;
    tally.foreign_weight * 3 > tally.weight || (is_in_doubt && is_detected_as_foreign(description, tally))
}

/// Among many languages a short text often has no clear winner, so the best one is held against English alone.
fn is_detected_as_foreign(text: &str, tally: &Tally) -> bool {
    static AMONG_LIKELY: LazyLock<Detector> =
        LazyLock::new(|| Detector::with_allowlist(LIKELY_LANGUAGES.into()));
    let best = AMONG_LIKELY.detect_lang(text).filter(|best| *best != Lang::Eng);
    let duel = best.and_then(|best| Detector::with_allowlist(vec![Lang::Eng, best]).detect(text));
    duel.is_some_and(|duel| duel.lang() != Lang::Eng && (duel.is_reliable() || tally.common_elsewhere > 1))
}

fn is_placeholder(description: &str, tally: &Tally) -> bool {
    let text = description.trim().to_lowercase();
    let is_slot = |(open, close): (char, char)| {
        text.starts_with(open) && text.trim_end_matches([close, '.']).find(close).is_none()
    };
    let asks_for_one = text.contains("what this skill does") || text.contains("what the skill does");
    // A template's prompt may add a word or two of its own.
    let allowance = if asks_for_one { tally.words / 3 } else { 0 };
    OPENINGS.iter().any(|opening| text.starts_with(opening))
        || [('<', '>'), ('{', '}')].into_iter().any(is_slot)
        || !tally.goes_past_name
        || tally.telling <= allowance
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn templates_are_told_from_short_descriptions() {
        for placeholder in [
            "Replace with description of the skill and when Claude should use it.",
            "[TODO: say what it is for, with scenarios and file types.]",
            "A brief description of what this skill does",
            "Explain what the skill does and the moments to use it",
            "{{ description }}",
            "<your words about it>",
            "No description provided.",
            "PDF tools skill",
        ] {
            assert_eq!(
                unreadable("pdf-tools", placeholder, true),
                Some(Unreadable::Placeholder),
                "{placeholder}"
            );
        }
        for real in [
            "Reads CSV.",
            "Todo lists from meeting notes",
            "<b>Merges</b> PDF files",
            "Write a résumé",
            "mime detection implementation",
        ] {
            assert_eq!(unreadable("pdf-tools", real, true), None, "{real}");
        }
        assert_eq!(unreadable("pdf-tools", " > ", true), Some(Unreadable::Empty));
    }

    #[test]
    fn other_scripts_need_a_model_that_reads_them() {
        for text in [
            "Ordena las filas de una tabla.",
            "Sortiert die Zeilen einer Tabelle nach Datum.",
            "Combina varios archivos PDF en un solo documento y conserva los marcadores de cada uno.",
            "Führt mehrere PDF-Dateien zu einem Dokument zusammen und behält dabei die Lesezeichen.",
            "把 PDF 文件合并成一个文档",
            "Объединяет файлы PDF",
        ] {
            assert_eq!(unreadable("pdf", text, true), Some(Unreadable::NotEnglish));
            assert_eq!(unreadable("pdf", text, false), None);
        }
        assert_eq!(unreadable("pdf", "Merges many PDF files into one (合并)", true), None);
    }
}
