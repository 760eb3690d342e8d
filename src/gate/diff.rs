//! What changed, as a unified diff that is safe to publish.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Kind;
use super::version::{Version, path_in};
use crate::disk::read_limited;
use crate::model::FileStatus;
use crate::text::{Redacted, decode, inert_lines, looks_binary, real_path, redacted_diff};

const LARGEST_FILE: u64 = 1 << 20;
const DIFF_TIME: Duration = Duration::from_secs(2);

pub fn diff(old: &Version, new: &Version, kind: Kind) -> String {
    if kind != Kind::Skill {
        return of_texts("description", &format!("{}\n", old.text), &format!("{}\n", new.text));
    }
    let mut files: BTreeMap<String, [Option<_>; 2]> = BTreeMap::new();
    for (side, version) in [old, new].into_iter().enumerate() {
        for (report, file) in
            version.reports.iter().flat_map(|report| report.files.iter().map(move |it| (report, it)))
        {
            files.entry(path_in(report, &file.file)).or_default()[side] = Some((file.status, &file.digest));
        }
    }
    let of_file = |(path, sides): (&String, &[Option<(FileStatus, _)>; 2])| {
        // A link is never followed.
        let text = |version: &Version, side: Option<(FileStatus, _)>| match side {
            None => Some(String::new()),
            Some((FileStatus::Scanned, _)) => {
                let bytes = read_limited(&real_path(&version.copy, path), LARGEST_FILE).ok()?;
                (!looks_binary(&bytes)).then(|| decode(&bytes).into_owned())
            }
            Some(_) => None,
        };
        let name = Redacted::new(path);
        match text(old, sides[0]).zip(text(new, sides[1])) {
            Some((before, after)) if before != after => of_texts(name.as_str(), &before, &after),
            _ => format!("File {name} differs, but not in text that can be shown\n"),
        }
    };
    files.iter().filter(|(_, [before, after])| before != after).map(of_file).collect()
}

fn of_texts(name: &str, before: &str, after: &str) -> String {
    let (old_name, new_name) = (format!("a/{name}"), format!("b/{name}"));
    inert_lines(&redacted_diff([before, after], [&old_name, &new_name], 3, DIFF_TIME)).into_owned()
}
