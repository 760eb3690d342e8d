//! A long script without the functions that can take no part in a flow.
//!
//! A call of an unknown function passes every taint on, so a function can go if it holds no spot and
//! names nothing that leads to one.

use std::ops::Range;

use foldhash::HashSet;

use crate::facts::{Language, Piece};
use crate::text::line_around;

/// A shorter script is not worth cutting.
const SHORTEST: usize = 4096;
const OPENINGS: [&str; 6] =
    ["def ", "async def ", "function ", "async function ", "export function ", "export async function "];
const KEYWORDS: [&str; 9] = ["import", "from", "as", "const", "let", "var", "self", "this", "__init__"];

struct Function<'a> {
    name: &'a str,
    /// From its first word to the end of its last line.
    span: Range<usize>,
}

fn names(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|name| !name.is_empty())
}

/// The outermost functions and methods, by their indentation.
fn functions(text: &str) -> Vec<Function<'_>> {
    let (mut all, mut open, mut start) = (Vec::<Function>::new(), None, 0);
    for line in text.split_inclusive('\n') {
        let (code, end) = (line.trim_start(), start + line.trim_end().len());
        let indent = line.len() - code.len();
        let is_inside = |outer: usize| indent > outer || (indent == outer && code.starts_with([')', '}']));
        match all.last_mut().filter(|_| open.is_some_and(is_inside)) {
            _ if code.is_empty() => {}
            Some(function) => function.span.end = end,
            None => {
                let name = OPENINGS.iter().find_map(|opening| names(code.strip_prefix(opening)?).next());
                open = name.map(|_| indent);
                all.extend(name.map(|name| Function { name, span: start + indent..end }));
            }
        }
        start += line.len();
    }
    all
}

/// Whether it ends where its indentation says, and not inside a string or a bracket.
fn is_whole(code: &str) -> bool {
    let count = |byte: u8| memchr::memchr_iter(byte, code.as_bytes()).count();
    let is_paired = |mark: &&str| memchr::memmem::find_iter(code.as_bytes(), mark).count() % 2 == 0;
    count(b'(') + count(b'{') == count(b')') + count(b'}') && ["\"\"\"", "'''", "`"].iter().all(is_paired)
}

/// `spots` are offsets in the file, in order. `None` if nothing can go.
pub fn without_idle_functions(language: Language, script: &Piece, spots: &[usize]) -> Option<Piece> {
    let text = &script.text;
    if language.is_shell() || text.len() < SHORTEST {
        return None;
    }
    let spots: Vec<usize> = spots.iter().map(|spot| script.offset_of(*spot)).collect();
    let holds_spot = |span: &Range<usize>| {
        spots.get(spots.partition_point(|at| *at < span.start)).is_some_and(|at| *at < span.end)
    };
    let (busy, mut idle): (Vec<_>, Vec<_>) = functions(text)
        .into_iter()
        .partition(|function| holds_spot(&function.span) || text[function.span.clone()].contains("global "));

    // What a line with a spot binds: an import under any name, a session, a path.
    let mut leads: HashSet<&str> = busy.iter().map(|function| function.name).collect();
    for at in &spots {
        let line = text[line_around(text, *at)].trim_start();
        let is_import = line.starts_with("import ") || line.starts_with("from ");
        let bound = if is_import { Some(line) } else { line.split_once('=').map(|(target, _)| target) };
        let is_lasting = |target: &&str| {
            target.starts_with("self.")
                || is_import
                || !busy.iter().any(|function| function.span.contains(at))
        };
        leads.extend(bound.filter(is_lasting).into_iter().flat_map(names));
    }
    // A function may pass data on through a variable of the module.
    let declared = text.lines().filter_map(|line| line.strip_prefix("let ").or(line.strip_prefix("var ")));
    leads.extend(declared.flat_map(|line| names(line.split('=').next().unwrap_or(line))));
    leads.retain(|name| !KEYWORDS.contains(name));
    // Each round follows calls one level up. A longer chain is not worth the search.
    for round in 0.. {
        let callers = idle
            .extract_if(.., |function| names(&text[function.span.clone()]).any(|name| leads.contains(name)));
        leads = callers.map(|function| function.name).collect();
        match (leads.is_empty(), round) {
            (true, _) => break,
            (false, 8) => return None,
            _ => {}
        }
    }

    let (mut kept, mut from) = (Piece::default(), 0);
    for function in idle.iter().filter(|function| is_whole(&text[function.span.clone()])) {
        kept.push_part(script, from..function.span.start);
        kept.pad(if language == Language::Python { "def _(): pass" } else { ";" });
        from = function.span.end;
    }
    kept.push_part(script, from..text.len());
    (from > 0).then_some(kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_stays_if_it_leads_to_a_spot_under_any_name() {
        let script = format!(
            "import requests as r\n\ndef go(x):\n    r.post(x)\n\ndef idle(\n):\n{}\ndef main():\n    go(idle())\n",
            "    n = 1\n".repeat(500)
        );
        let kept = without_idle_functions(Language::Python, &Piece::new(script, 0), &[0]).unwrap();
        let expected = "import requests as r\n\ndef go(x):\n    r.post(x)\n\ndef _(): pass\n\ndef main():\n    go(idle())\n";
        assert_eq!(kept.text, expected);
    }
}
