//! From `[NAME=]PATH` arguments to the folders that a scan reads.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::model::{FOLDER_KIND, Observer, Provenance, Result};
use crate::package::{Machine, installed, whole_folder_of};
use crate::scan::Source;
use crate::sync::{Fetched, Fetcher, Shorthand};

/// The sources that the arguments name.
pub struct Inputs {
    pub sources: Vec<Source>,
    /// Holds the temporary folders of those that were fetched or unpacked.
    _fetched: Vec<Fetched>,
}

impl Inputs {
    pub fn open(arguments: &[OsString], fetcher: &Fetcher, observer: &dyn Observer) -> Result<Self> {
        let (mut sources, mut all_fetched) = (Vec::new(), Vec::new());
        for argument in arguments {
            let (name, path) = split_name(argument);
            // A path that does not exist stays an error: GitHub needs `github:`.
            let fetched = fetcher.fetch(path, Shorthand::NeedsPrefix, observer)?;
            let mut source = match fetched.kind {
                FOLDER_KIND => Source::local(&whole_folder_of(path.as_ref()).unwrap_or_else(|| path.into())),
                _ => Source {
                    name: crate::text::redact_name(&fetched.name).into_owned(),
                    root: fetched.root.clone(),
                    provenance: fetched.provenance(),
                    loaded: None,
                },
            };
            source.provenance.source.trust = fetched.trust;
            all_fetched.push(fetched);
            source.name = name.map_or(source.name, str::to_owned);
            source.provenance.source.source = source.name.clone();
            sources.push(source);
        }
        Ok(Self { sources, _fetched: all_fetched })
    }

    /// Adds the sources `user` and `project`: what the agents on this machine load.
    pub fn add_installed(&mut self, machine: &Machine) -> Result<()> {
        let places = [("user", machine.home), ("project", machine.project)];
        for ((name, root), loaded) in places.into_iter().zip(installed(machine)?) {
            let (provenance, loaded) = (Provenance::local(name), Some(loaded.into()));
            self.sources.push(Source { name: name.into(), root: root.into(), provenance, loaded });
        }
        Ok(())
    }
}

/// A path that exists as typed is never split, even if it holds a `=`.
pub fn split_name(argument: &OsStr) -> (Option<&str>, &OsStr) {
    let bytes = argument.as_bytes();
    let split = bytes.iter().position(|byte| *byte == b'=').filter(|_| !Path::new(argument).exists());
    let named = split
        .and_then(|at| Some((std::str::from_utf8(&bytes[..at]).ok()?, OsStr::from_bytes(&bytes[at + 1..]))));
    named
        .filter(|(name, _)| !name.is_empty() && !name.contains(['/', ':']))
        .map_or((None, argument), |(name, path)| (Some(name), path))
}
