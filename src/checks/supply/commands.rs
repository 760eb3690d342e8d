//! The packages that a command installs or runs, whether it stands in prose, a script or a list of arguments.

use super::requirement::{Found, Wanted};
use crate::checks::document::Document;
use crate::model::Ecosystem::{self, Npm, PyPi};

const LONGEST_COMMAND: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
enum Operands {
    Packages,
    /// The first is a package to run, unless a flag names that. The rest are its own.
    Program,
    /// Only flags name packages.
    Script,
}

const FORMS: [(&str, &str, Ecosystem, Operands); 11] = [
    ("pip pip3 pipx tool", "install", PyPi, Operands::Packages),
    ("uv poetry", "add", PyPi, Operands::Packages),
    ("pipx tool", "run", PyPi, Operands::Program),
    ("uvx", "", PyPi, Operands::Program),
    ("uv", "run", PyPi, Operands::Script),
    ("npm pnpm bun", "install", Npm, Operands::Packages),
    ("npm pnpm bun", "i", Npm, Operands::Packages),
    ("pnpm yarn bun", "add", Npm, Operands::Packages),
    ("pnpm yarn", "dlx", Npm, Operands::Program),
    ("npm", "exec", Npm, Operands::Program),
    ("npx bunx", "", Npm, Operands::Program),
];
const PYTHON_FLAGS_WITH_VALUE: &str = "-r --requirement -c --constraint -e --editable -i --index-url --extra-index-url \
    --index --default-index -f --find-links -t --target --prefix --root -p --python --python-version --platform --only-binary \
    --no-binary --trusted-host --proxy --timeout --cache-dir --group -G --extra --optional --directory --project --script \
    --with-requirements --env-file --index-strategy --upgrade-strategy --torch-backend -C --config-settings --source";
const NODE_FLAGS_WITH_VALUE: &str =
    "--registry --prefix --workspace --filter --tag -c --call --omit --cache --cwd --dir -C --loglevel";
/// Where a command that is not marked off runs on into its sentence.
const SENTENCE_WORDS: &str = "a an and or the to for if in on of with is are was then first from as it will can \
    command commands when before after not failed that this you which has may should but by via into";

/// `start` is where the command's program is named.
pub(super) fn installed_at(document: &Document, start: usize) -> Found {
    let text = document.text;
    let rest = &text[start..text.floor_char_boundary(start + LONGEST_COMMAND)];
    let is_list = rest.trim_start_matches(char::is_alphanumeric).starts_with(['"', '\'']);
    let words = if is_list { listed_words(rest) } else { shell_words(rest) };
    let word = |index: usize| words.get(index).map_or("", |(_, word)| word);
    let form = FORMS
        .iter()
        .find(|(programs, verb, ..)| is_among(word(0), programs) && (verb.is_empty() || *verb == word(1)));
    let is_uvs = || text[..start].ends_with("uv ");
    let Some(&(_, verb, ecosystem, mut operands)) = form.filter(|_| word(0) != "tool" || is_uvs()) else {
        return Found::new();
    };
    let is_bare = !is_list && !document.is_live_code(start);
    // In `if pip install fails`, the command is only a noun.
    let is_noun = is_bare && !is_ordered(document.line_before(start));
    let (mut found, mut words) = (Found::new(), words.into_iter().skip(1 + usize::from(!verb.is_empty())));
    let mut add = |at: usize, spec: &str| {
        let wanted = if ecosystem == Npm { Wanted::node(spec) } else { Wanted::python(spec) };
        found.extend(wanted.map(|wanted| (start + at, wanted)));
    };
    let mut taken = 0;
    while let Some((at, word)) = words.next() {
        if word.starts_with('-') {
            let (flag, value) =
                word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some((at, value))));
            let names_program = operands != Operands::Packages
                && is_among(flag, if ecosystem == Npm { "-p --package" } else { "--from --spec" });
            if names_program || flag == "--with" {
                value.or_else(|| words.next()).into_iter().for_each(|(at, spec)| add(at, spec));
                operands = if names_program { Operands::Script } else { operands };
            } else if value.is_none()
                && is_among(
                    flag,
                    if ecosystem == Npm { NODE_FLAGS_WITH_VALUE } else { PYTHON_FLAGS_WITH_VALUE },
                )
            {
                words.next();
            }
            continue;
        }
        let spec = word.trim_end_matches(['.', ',', ':', '!', '?']);
        let is_just_a_word = is_bare && (taken > 0 || is_noun) && !spec.contains(['@', '=', '-']);
        if operands == Operands::Script || is_among(spec, SENTENCE_WORDS) || is_just_a_word {
            break;
        }
        // A number is a redirection or an item of a list.
        if spec.chars().all(|c| c.is_ascii_digit()) && !spec.is_empty() {
            break;
        }
        add(at, spec);
        taken += 1;
        if operands == Operands::Program || (spec != word && !spec.is_empty()) {
            break;
        }
    }
    found
}

/// Whether what stands before a command on its line offers it to be run.
fn is_ordered(before: &str) -> bool {
    let mut words =
        before.split_whitespace().rev().skip_while(|word| is_among(word, "uv sudo -m python python3"));
    words.next().is_none_or(|last| {
        !last.ends_with(char::is_alphabetic)
            || is_among(&last.to_lowercase(), "run runs execute use using with via do try then first")
    })
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// Up to the end of the command, or of the string or code span that holds it.
fn shell_words(text: &str) -> Vec<(usize, &str)> {
    let (mut words, mut at) = (Vec::new(), 0);
    loop {
        let rest = text[at..].trim_start_matches([' ', '\t']);
        at = text.len() - rest.len();
        if let Some(next) = rest.strip_prefix("\\\n").or(rest.strip_prefix("\\\r\n")) {
            at = text.len() - next.len();
            continue;
        }
        if let Some(quote) = rest.chars().next().filter(|first| matches!(first, '"' | '\'')) {
            let Some((word, _)) = rest[1..].split_once(quote).filter(|(word, _)| !word.contains('\n')) else {
                return words;
            };
            words.push((at, word));
            at += word.len() + 2;
            continue;
        }
        let word = &rest
            [..rest.find(|c: char| c.is_whitespace() || "\"'`;|&()\\*".contains(c)).unwrap_or(rest.len())];
        if word.is_empty() || word.starts_with(['#', '<', '>']) || word.starts_with("2>") {
            return words;
        }
        // `==1.*` is a range.
        words.push((
            at,
            if rest[word.len()..].starts_with('*') && word.ends_with('.') {
                word.split('=').next().unwrap_or(word)
            } else {
                word
            },
        ));
        at += word.len();
        if !text[at..].starts_with([' ', '\t']) {
            return words;
        }
    }
}

/// `pip", "install", "x"]`, or a server's `npx", "args": ["x"]`. A variable ends the list.
fn listed_words(text: &str) -> Vec<(usize, &str)> {
    let (mut words, mut at) = (Vec::new(), 0);
    for (index, part) in text.split(['"', '\'']).enumerate() {
        if index % 2 == 0 && part != "args" {
            words.push((at, part));
        } else if index % 2 == 1
            && !part.replace("args", "").chars().all(|c| c.is_whitespace() || ",:[=".contains(c))
        {
            break;
        }
        at += part.len() + 1;
    }
    words
}
