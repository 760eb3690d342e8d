//! The curator: which skills have gone unused, and acting on that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::entry::CODEX_BUNDLED;
use super::merge_plan::{self, Candidate, MergePlan};
use super::usage::{self, Records};
use super::{Comparer, Entry, Library, Writer};
use crate::model::{Observer, Result, labels};
use crate::scan::Scanner;

const DAY_SECONDS: i64 = 86_400;
/// The folders of the agents that load a skill and leave no record of it.
const SILENT_AGENTS: [&str; 3] = [".claude", ".codex", ".agents"];

labels! {
    /// Whose a skill is, when it is not the agent's.
    pub enum Owner {
        Bundled = "bundled",
        Installed = "installed",
        User = "user",
    }
}

labels! {
    pub enum Transition {
        Archive = "archive",
        Stale = "stale",
        Reactivate = "reactivate",
    }
}

#[derive(Debug, Clone)]
pub struct CurateSettings {
    pub stale_days: u32,
    pub archive_days: u32,
    /// The owners whose skills were opted in.
    pub include: Vec<Owner>,
    /// The real folder of each skill that is loaded by an agent which records no use.
    pub loaded_unseen: BTreeSet<PathBuf>,
}

#[derive(Debug, Serialize)]
pub struct Planned {
    pub name: String,
    pub path: String,
    pub action: Transition,
    pub idle_days: i64,
    pub listing_tokens: i64,
    pub done: bool,
}

#[derive(Debug, Serialize)]
pub struct Plan {
    pub actions: Vec<Planned>,
    /// Skills that would be archived if their use were recorded. Only a person can tell.
    pub proposed: Vec<Planned>,
    /// How many skills were left alone, by reason.
    pub left_alone: BTreeMap<&'static str, u64>,
    /// False when the usage file is there but cannot be read.
    pub usage_readable: bool,
    #[serde(flatten)]
    pub duplicates: MergePlan,
}

/// The files that say whose each skill is, and when it was used.
pub(super) struct Ledger {
    pub records: Records,
    /// Hermes goes by name, so a skill that was moved by hand is still an installed one.
    installed_names: BTreeSet<String>,
    installed_paths: BTreeSet<String>,
    bundled: BTreeSet<String>,
    /// Whether the library's agent writes down each use, as Hermes does.
    records_use: bool,
}

impl Ledger {
    pub fn read(library: &Library, records: Records) -> Result<Self> {
        let bundled = library.bundled()?;
        let is_under = |folder: &str| library.root.iter().any(|part| part == folder);
        let is_hermes =
            is_under(".hermes") || !bundled.is_empty() || records.values().any(usage::is_by_hermes);
        let records_use = is_hermes && !SILENT_AGENTS.into_iter().any(is_under);
        let (installed_paths, installed_names) =
            library.lock_file()?.all().map(|locked| (locked.path().to_owned(), locked.key)).unzip();
        Ok(Self { records, installed_names, installed_paths, bundled, records_use })
    }

    /// Whether a long silence in the records means that nobody uses these skills.
    fn shows_disuse(&self, family: &[&Entry], settings: &CurateSettings) -> bool {
        self.records_use && !family.iter().any(|member| settings.loaded_unseen.contains(&member.dir))
    }

    pub fn record(&self, entry: &Entry) -> &Value {
        self.records.get(&entry.name).unwrap_or(&Value::Null)
    }

    pub fn owner(&self, entry: &Entry) -> Option<Owner> {
        let record = self.record(entry);
        let is_bundled = [&entry.name, entry.folder()].iter().any(|name| self.bundled.contains(*name));
        if is_bundled || entry.path.starts_with(CODEX_BUNDLED) {
            Some(Owner::Bundled)
        } else if self.installed_names.contains(&entry.name)
            || self.installed_paths.contains(&entry.path)
            || record["created_by"] == "installed"
        {
            Some(Owner::Installed)
        } else {
            // Hermes writes `created_by: null` for a skill that the user made.
            (record.get("created_by").is_some() && !usage::is_by_agent(record)).then_some(Owner::User)
        }
    }

    fn protection(&self, family: &[&Entry], settings: &CurateSettings) -> Option<&'static str> {
        if family.iter().any(|member| usage::is_pinned(&self.records, &member.name)) {
            return Some("pinned");
        }
        let mut owners = family.iter().filter_map(|member| self.owner(member));
        owners.find(|owner| !settings.include.contains(owner)).map(Owner::as_str)
    }

    /// A skill with others nested in it is as recent as the most recent of them.
    fn last_activity(&self, family: &[&Entry]) -> Option<Timestamp> {
        let times = || family.iter().map(|member| usage::last_activity(self.record(member)));
        times().next()?.and(times().flatten().max())
    }
}

/// A library's skills by path, so that those nested in one lie together.
struct Families<'a>(BTreeMap<&'a Path, &'a Entry>);

impl<'a> Families<'a> {
    fn of(all: &'a [Entry]) -> Self {
        Self(all.iter().map(|entry| (Path::new(&entry.path), entry)).collect())
    }

    /// The skill at `path`, then those nested in it. Empty if it is gone.
    fn at(&self, path: &str) -> Vec<&'a Entry> {
        let Some((path, head)) = self.0.get_key_value(Path::new(path)) else { return Vec::new() };
        self.0.range(*path..).map(|(_, entry)| *entry).take_while(|entry| head.holds(entry)).collect()
    }
}

fn due(
    ledger: &Ledger,
    family: &[&Entry],
    settings: &CurateSettings,
) -> Result<Option<Planned>, &'static str> {
    if let Some(reason) = ledger.protection(family, settings) {
        return Err(reason);
    }
    let last = ledger.last_activity(family).ok_or("no usage record")?;
    let idle_days = (Timestamp::now().as_second() - last.as_second()).max(0) / DAY_SECONDS;
    let entry = family[0];
    let is_stale = ledger.record(entry)["state"] == "stale";
    let action = match idle_days {
        days if days >= settings.archive_days.into() => Some(Transition::Archive),
        days if days >= settings.stale_days.into() => (!is_stale).then_some(Transition::Stale),
        _ => is_stale.then_some(Transition::Reactivate),
    };
    Ok(action.map(|action| Planned {
        name: entry.name.clone(),
        path: entry.path.clone(),
        action,
        idle_days,
        listing_tokens: entry.listing_tokens(),
        done: false,
    }))
}

impl Library {
    /// Changes nothing.
    pub fn plan(
        &self,
        settings: &CurateSettings,
        comparer: &Comparer,
        scanner: &Scanner,
        observer: &dyn Observer,
    ) -> Result<Plan> {
        let usage = self.usage();
        match &usage {
            Ok(Some(_)) => {}
            Ok(None) => observer.warn(&format!(
                "{} is missing, so nothing shows disuse and nothing is archived",
                self.usage_path().display()
            )),
            Err(error) => observer.warn(&format!("nothing is archived: {error}")),
        }
        let usage_readable = usage.is_ok();
        let ledger = Ledger::read(self, usage.ok().flatten().unwrap_or_default())?;
        let all = self.entries()?;
        let (mut actions, mut left_alone, mut candidates) = (Vec::new(), BTreeMap::new(), Vec::new());
        let (families, mut proposed) = (Families::of(&all), Vec::new());
        let outermost = all.iter().filter(|entry| entry.parent.is_none()).cloned().collect();
        for profile in comparer.profiles(outermost, observer) {
            let family = families.at(&profile.entry.path);
            match due(&ledger, &family, settings) {
                Ok(Some(planned))
                    if planned.action == Transition::Archive && !ledger.shows_disuse(&family, settings) =>
                {
                    proposed.push(planned);
                }
                Ok(planned) => actions.extend(planned),
                Err(reason) => *left_alone.entry(reason).or_default() += 1,
            }
            let is_leaving = actions.last().is_some_and(|last: &Planned| {
                last.path == profile.entry.path && last.action == Transition::Archive
            });
            let (is_protected, last_activity) =
                (ledger.protection(&family, settings).is_some(), ledger.last_activity(&family));
            if !is_leaving {
                candidates.push(Candidate { profile, is_protected, last_activity });
            }
        }
        actions.sort_by_key(|planned| (planned.action, -planned.idle_days));
        proposed.sort_by_key(|planned| -planned.idle_days);
        Ok(Plan {
            actions,
            proposed,
            left_alone,
            usage_readable,
            duplicates: merge_plan::plan(candidates, comparer, scanner, observer)?,
        })
    }
}

impl Writer<'_> {
    /// Carries out each action that is still due, and marks it done. Merges stay proposals.
    pub fn apply(&self, plan: &mut Plan, settings: &CurateSettings) -> Result<()> {
        let all = self.entries()?;
        let families = Families::of(&all);
        // The agent may have used or pinned it since the plan was made.
        let still_due = |planned: &Planned, ledger: &Ledger| {
            let family = families.at(&planned.path);
            let entry = *family.first()?;
            let is_due =
                matches!(due(ledger, &family, settings), Ok(Some(now)) if now.action == planned.action);
            if !is_due {
                self.observer
                    .warn(&format!("{} was used or pinned meanwhile, and is left alone", entry.name));
            }
            is_due.then_some(entry)
        };
        let (archives, mut marks): (Vec<_>, Vec<_>) =
            plan.actions.iter_mut().partition(|planned| planned.action == Transition::Archive);
        let mut ledger = Ledger::read(self, Records::default())?;
        for planned in archives {
            ledger.records = self.usage()?.unwrap_or_default();
            match still_due(planned, &ledger).map(|entry| self.archive(entry)) {
                Some(Ok(_)) => planned.done = true,
                Some(Err(error)) => {
                    self.observer.warn(&format!("{} is left as it was: {error}", planned.name))
                }
                None => {}
            }
        }
        let marked = self.edit_usage(|records| {
            ledger.records = records.clone();
            marks.retain(|planned| still_due(planned, &ledger).is_some());
            for planned in &marks {
                let state = if planned.action == Transition::Stale { "stale" } else { "active" };
                usage::record(records, &planned.name)["state"] = state.into();
            }
        });
        match marked {
            Ok(()) => marks.into_iter().for_each(|planned| planned.done = true),
            Err(error) => self.observer.warn(&format!("no skill was marked: {error}")),
        }
        Ok(())
    }
}
