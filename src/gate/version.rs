//! One side of the comparison, copied under the skill's own name and scanned there. A folder
//! called `candidate` would otherwise be invalid for that alone.

use std::fs;
use std::path::{Path, PathBuf};

use super::Kind;
use crate::baseline::Whereabouts;
use crate::disk::{Scratch, confined_relative, copy_tree, read_limited};
use crate::model::{AtPath, Error, Result, SkillReport};
use crate::scan::Scanner;
use crate::skill::{FrontMatter, body_of, is_skill_md};
use crate::text::decode;

const SKILL_MD: &str = "SKILL.md";
const LARGEST_TEXT: u64 = 16 << 20;
const LONGEST_FOLDER_NAME: usize = 200;
/// A description is scanned as the body of a skill with this front matter.
pub const WRAPPER: &str = "---\nname: description\ndescription: The description of a tool.\n---\n";

/// What hermes-agent-self-evolution leaves behind.
pub struct EvolutionFolder {
    pub baseline: PathBuf,
    pub candidate: PathBuf,
    /// Mean scores only.
    pub metrics: Option<PathBuf>,
}

impl EvolutionFolder {
    pub fn open(dir: &Path) -> Result<Self> {
        fs::metadata(dir).at_input(dir)?;
        let [baseline, candidate] = ["baseline_skill.md", "evolved_skill.md"].map(|name| dir.join(name));
        if !baseline.is_file() || !candidate.is_file() {
            return Err(Error::usage(format!(
                "{}: no baseline_skill.md and evolved_skill.md here. Give that folder, or a baseline and a candidate",
                dir.display()
            )));
        }
        Ok(Self {
            baseline,
            candidate,
            metrics: Some(dir.join("metrics.json")).filter(|path| path.is_file()),
        })
    }
}

pub struct Version {
    /// The SKILL.md, or the description without the space around it.
    pub text: String,
    pub name: Option<String>,
    pub description: Option<String>,
    /// The skill's folder, or the description's file.
    pub copy: PathBuf,
    /// The skill, then those nested in it.
    pub reports: Vec<SkillReport>,
    kind: Kind,
    original: Whereabouts,
    _scratch: Scratch,
}

impl Version {
    /// A lone file takes the place of the SKILL.md of `over`, beside the rest of that skill.
    pub fn load(path: &Path, over: Option<&Self>, kind: Kind, scanner: &Scanner) -> Result<Self> {
        let is_folder = kind == Kind::Skill && fs::metadata(path).at_input(path)?.is_dir();
        let file = if is_folder {
            skill_md_in(path).ok_or("no SKILL.md in this folder").at_input(path)?
        } else {
            path.into()
        };
        let bytes = read_limited(&file, LARGEST_TEXT).at_input(&file)?;
        let text = decode(&bytes);
        let scratch = Scratch::new("catalog-gate-")?;
        let front_matter = FrontMatter::parse(if kind == Kind::Skill { &text } else { "" });
        let name = front_matter.text("name");
        let dir = scratch.path().join(folder_name(name.as_deref()));

        let (text, copy) = if kind == Kind::Skill {
            let is_in_folder = is_folder || is_skill_md(&file);
            let own_folder = file.parent().map(|dir| Path::new(".").join(dir)).filter(|_| is_in_folder);
            match own_folder.as_deref().or(over.map(|over| over.copy.as_path())) {
                Some(folder) => copy_skill(folder, &dir, &scratch)?,
                None => fs::create_dir(&dir).at(&dir)?,
            }
            // Removed first, so that nothing is written through a link.
            let skill_md = skill_md_in(&dir).unwrap_or_else(|| dir.join(SKILL_MD));
            let _ = fs::remove_file(&skill_md);
            fs::write(&skill_md, &bytes).at(&skill_md)?;
            (text.into_owned(), dir.clone())
        } else {
            let (text, copy) = (text.trim().to_owned(), scratch.path().join("description.txt"));
            fs::create_dir(&dir)
                .and_then(|()| fs::write(dir.join(SKILL_MD), format!("{WRAPPER}{text}\n")))
                .at(&dir)?;
            fs::write(&copy, &text).at(&copy)?;
            (text, copy)
        };
        // A candidate is a version of the skill that it is judged against.
        let own = || Whereabouts::of_held(&file.with_file_name("."));
        let original = over.map_or_else(own, |over| over.original.clone());
        let (description, reports) = (front_matter.text("description"), scanner.check_copy(&dir, &original)?);
        Ok(Self { text, name, description, copy, reports, kind, original, _scratch: scratch })
    }

    pub fn body(&self) -> &str {
        if self.kind == Kind::Skill { body_of(&self.text) } else { &self.text }
    }

    pub fn digest(&self) -> &str {
        &self.reports[0].skill.digest
    }
}

/// A file's path from the outer skill's folder.
pub fn path_in(report: &SkillReport, file: &str) -> String {
    if report.skill.path == "." { file.into() } else { format!("{}/{file}", report.skill.path) }
}

/// `SKILL.md` sorts before its other spellings.
fn skill_md_in(dir: &Path) -> Option<PathBuf> {
    fs::read_dir(dir).ok()?.flatten().map(|entry| entry.path()).filter(|path| is_skill_md(path)).min()
}

fn folder_name(name: Option<&str>) -> &str {
    let is_plain = |name: &&str| {
        name.len() <= LONGEST_FOLDER_NAME && !name.contains(['/', '\\']) && confined_relative(name).is_some()
    };
    name.filter(is_plain).unwrap_or("description")
}

/// Leaves out the scratch folder, should it lie inside.
fn copy_skill(from: &Path, to: &Path, scratch: &Scratch) -> Result<()> {
    let scratch_name = scratch.path().file_name().and_then(|name| name.to_str());
    copy_tree(&from.canonicalize().at_input(from)?, to, scratch_name.as_slice())
}
