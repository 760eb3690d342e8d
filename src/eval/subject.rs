//! The skill under trial.

use std::path::{Path, PathBuf};

use super::cases::{Case, EVALS_DIR, find_cases_file, read_cases};
use crate::disk::{Scratch, copy_tree, lies_inside, read_inside, write_atomically};
use crate::model::{AtPath, Error, Result, Verdict};
use crate::scan::Scanner;
use crate::skill::{FrontMatter, discover, folder_digest};
use crate::text::decode;

const LARGEST_SKILL_MD: u64 = 4 << 20;

/// A skill's SKILL.md, and where it was read.
#[derive(Debug, Clone)]
pub struct SkillText {
    /// The real path of the user's folder.
    pub dir: PathBuf,
    pub folder_name: String,
    /// `SKILL.md`, in the letter case that it has on disk.
    pub file_name: PathBuf,
    /// Usable as the name of a folder.
    pub name: String,
    pub description: String,
    pub skill_md: String,
}

impl SkillText {
    /// `path` is the skill's folder or its SKILL.md.
    pub fn read(path: &Path) -> Result<Self> {
        let found = discover(path)?.into_iter().next().filter(|skill| skill.path == ".");
        let found = found.ok_or_else(|| {
            Error::usage(format!("{}: no SKILL.md in this folder; name one skill's folder", path.display()))
        })?;
        let dir = found.dir.canonicalize().at_input(path)?;
        let file_name = PathBuf::from(found.skill_md);
        let file = dir.join(&file_name);
        let skill_md = decode(&read_inside(&dir, &file_name, LARGEST_SKILL_MD).at_input(&file)?).into_owned();
        let front_matter = FrontMatter::parse(&skill_md);
        let folder_name = dir.file_name().unwrap_or("skill".as_ref()).to_string_lossy().into_owned();
        let is_plain = |name: &String| {
            name.len() <= 128
                && name.starts_with(char::is_alphanumeric)
                && name.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c))
        };
        let name = front_matter.text("name").filter(is_plain).unwrap_or_else(|| folder_name.clone());
        let description = front_matter.text("description");
        let description =
            description.ok_or("has no `description`, so no agent would load it").at_input(&file)?;
        Ok(Self { dir, folder_name, file_name, name, description, skill_md })
    }

    /// The names that a case may call the skill by.
    pub fn names(&self) -> [&str; 2] {
        [&self.name, &self.folder_name]
    }
}

/// A private copy of a skill that has passed the scan: what was scanned is what runs.
pub struct Subject {
    pub text: SkillText,
    pub digest: String,
    pub verdict: Verdict,
    copy: PathBuf,
    _scratch: Scratch,
}

/// Why a skill may not be run.
#[derive(Debug)]
pub struct Refusal {
    pub verdict: Option<Verdict>,
    pub reason: String,
}

impl Subject {
    /// Copies the skill, with `rewrite` as its SKILL.md if given, and scans the copy.
    pub fn admit(
        skill: &SkillText,
        rewrite: Option<&str>,
        scanner: &Scanner,
        scratch: Scratch,
    ) -> Result<Result<Self, Refusal>> {
        let copy = scratch.path().join(&skill.folder_name);
        let is_clone = skill.dir.join(".git/HEAD").is_file();
        copy_tree(&skill.dir, &copy, if is_clone { &[".git"] } else { &[] })?;
        if let Some(rewrite) = rewrite {
            write_atomically(&copy.join(&skill.file_name), rewrite.as_bytes())?;
        }
        let reports = scanner.check_copy(&copy, &crate::baseline::Whereabouts::of_held(&skill.dir))?;
        let verdict = reports.first().and_then(|report| report.skill.verdict);
        let reason = match verdict {
            Some(verdict @ (Verdict::Safe | Verdict::Caution)) => {
                let text = SkillText { dir: skill.dir.clone(), ..SkillText::read(&copy)? };
                return Ok(Ok(Self {
                    text,
                    digest: folder_digest(&copy)?,
                    verdict,
                    copy,
                    _scratch: scratch,
                }));
            }
            Some(verdict) => format!("it is {verdict} ({})", reports[0].cause_of_verdict()),
            None => "it has no verdict, because the settings switch off a check that gives one".into(),
        };
        Ok(Err(Refusal { verdict, reason }))
    }

    /// The cases in the file that was named, else the skill's own, whose inputs and grader are then
    /// taken from the scanned copy.
    pub fn cases(&self, named: Option<&Path>) -> Result<Option<Vec<Case>>> {
        let names = self.text.names();
        if let Some(path) = named {
            let dir = path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."));
            return read_cases(path, dir, &names).map(Some);
        }
        let Some(path) = find_cases_file(&self.text.dir) else { return Ok(None) };
        if !lies_inside(&path, &self.text.dir) {
            return Err(Error::usage(format!(
                "{}: is a link that leaves the skill; pass it with --cases",
                path.display()
            )));
        }
        read_cases(&path, &self.dir().join(EVALS_DIR), &names).map(Some)
    }

    pub fn dir(&self) -> &Path {
        &self.copy
    }

    /// Puts the skill in an agent's skills folder, without the cases and their answers.
    pub fn install(&self, skills_dir: &Path) -> Result<()> {
        let installed = skills_dir.join(&self.text.name);
        copy_tree(&self.copy, &installed, &[EVALS_DIR])?;
        // Agents look for this spelling, and read UTF-8.
        write_atomically(&installed.join("SKILL.md"), self.text.skill_md.as_bytes())
    }
}
