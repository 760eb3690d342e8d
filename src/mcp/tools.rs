//! What each tool does.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::index::Embedder;
use crate::library::{
    Agent, Draft, Edit, Library, Listed, SERVED, Validation, Verdicts, first_holding, view_in_registry,
};
use crate::model::{Error, Observer, Result, Verdict};
use crate::scan::Scanner;
use crate::search::{Query, best_matches, search};
use crate::store::Store;
use crate::text::inert_lines;
use crate::text::words::words;

const LIST_PAGE: usize = 100;
const SEARCH_HITS: usize = 10;
const MOST_HITS: usize = 100;
const MOST_FINDINGS: usize = 50;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct List {
    offset: Option<usize>,
    limit: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct View {
    name: String,
    file: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Search {
    query: String,
    limit: Option<usize>,
    #[serde(default)]
    source: Vec<String>,
    #[serde(default)]
    verdict: Vec<Verdict>,
    #[serde(default)]
    license: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Validate {
    name: Option<String>,
    content: Option<String>,
    files: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Create {
    name: String,
    content: String,
    files: Option<BTreeMap<String, String>>,
    category: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Patch {
    name: String,
    file: Option<String>,
    old_text: Option<String>,
    new_text: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Archive {
    name: String,
}

pub struct Tools<'a> {
    /// Asked at each call, as is the store: either may appear while the server runs.
    pub libraries: &'a dyn Fn() -> Result<Vec<Library>>,
    pub store_dir: &'a Path,
    pub writable: Option<Library>,
    pub agent: Agent,
    pub scanner: Scanner,
    pub verdicts: Verdicts,
    pub embedder: Option<Embedder>,
    pub observer: &'a dyn Observer,
}

fn parse<T: DeserializeOwned>(arguments: Value) -> Result<T> {
    serde_json::from_value(arguments).map_err(|cause| Error::usage(format!("wrong arguments: {cause}")))
}

fn brief(skill: &Listed) -> Value {
    json!({ "name": inert_lines(&skill.name), "description": skill.description.as_deref().map(inert_lines), "tokens": skill.tokens })
}

impl Tools<'_> {
    pub(super) fn call(&self, tool: &str, arguments: Value) -> Result<Value> {
        let writer =
            || self.writable.as_ref().ok_or_else(|| Error::usage("not writable"))?.writer(self.observer);
        let event = match tool {
            "list" => return self.list(parse(arguments)?),
            "view" => return self.view(parse(arguments)?),
            "search" => return self.search(parse(arguments)?),
            "validate" => return self.validate(parse(arguments)?),
            "create" => {
                let Create { name, content, files, category } = parse(arguments)?;
                let draft = Draft { skill_md: content, files: files.unwrap_or_default() };
                writer()?.create(&name, category.as_deref(), &draft, &self.scanner)?
            }
            "patch" => {
                let Patch { name, file, old_text, new_text } = parse(arguments)?;
                writer()?.patch(&name, &Edit { file, old_text, new_text }, &self.scanner)?
            }
            "archive" => writer()?.archive_own(&parse::<Archive>(arguments)?.name)?,
            other => return Err(Error::usage(format!("no tool `{other}`"))),
        };
        Ok(event.summary())
    }

    /// The skills that this agent is offered. Of two with one name, `view` gives the first.
    fn offered(&self) -> Result<Vec<Listed>> {
        let (mut skills, mut names) = (Vec::new(), HashSet::new());
        for library in (self.libraries)()? {
            skills.extend(library.listed(&self.agent, &self.scanner, &self.verdicts, self.observer)?);
        }
        skills.retain(|skill| skill.hidden.is_none() && names.insert(skill.name.clone()));
        skills.retain(|skill| skill.verdict != Some(Verdict::Dangerous));
        Ok(skills)
    }

    fn list(&self, List { offset, limit }: List) -> Result<Value> {
        let (skills, offset) = (self.offered()?, offset.unwrap_or(0));
        let page: Vec<Value> =
            skills.iter().skip(offset).take(limit.unwrap_or(LIST_PAGE).max(1)).map(brief).collect();
        let next_offset = Some(offset + page.len()).filter(|next| *next < skills.len());
        Ok(json!({ "skills": page, "total": skills.len(), "next_offset": next_offset }))
    }

    fn view(&self, View { name, file }: View) -> Result<Value> {
        if let Some((library, entry)) = first_holding((self.libraries)()?, &name)? {
            if self.verdicts.of(&entry, &self.scanner) == Some(Verdict::Dangerous) {
                return Err(Error::usage(format!("`{name}` is not served: its verdict is dangerous")));
            }
            let mut viewed = library.view(&entry, file.as_deref(), self.observer)?;
            viewed.content = inert_lines(&viewed.content).into_owned();
            return Ok(json!(viewed));
        }
        let unknown = || Error::usage(format!("no skill `{name}` in the library or the registry"));
        let store = Store::open_if_any(self.store_dir)?.ok_or_else(unknown)?;
        let mut viewed = view_in_registry(&store, &name, file.as_deref())?.ok_or_else(unknown)?;
        for text in viewed.files.iter_mut().chain([&mut viewed.content]) {
            *text = inert_lines(text).into_owned();
        }
        Ok(json!(viewed))
    }

    fn search(&self, Search { query, limit, source, verdict, license }: Search) -> Result<Value> {
        if let Some(refused) = verdict.iter().find(|verdict| !SERVED.contains(verdict)) {
            return Err(Error::usage(format!("{refused} skills are not served")));
        }
        if words(&query).is_empty() {
            return Err(Error::usage("the query has no words"));
        }
        let limit = limit.unwrap_or(SEARCH_HITS).clamp(1, MOST_HITS);
        let text_of =
            |skill: &Listed| format!("{} {}", skill.name, skill.description.as_deref().unwrap_or_default());
        let own: Vec<Value> =
            best_matches(&self.offered()?, text_of, &query).into_iter().take(limit).map(brief).collect();
        let Some(store) = Store::open_if_any(self.store_dir)?.filter(|store| store.require_latest().is_ok())
        else {
            return Ok(
                json!({ "library": own, "hits": [], "note": "there is no store, so only the library was searched" }),
            );
        };
        let verdicts = if verdict.is_empty() { SERVED.into() } else { verdict };
        let query = Query {
            text: query,
            limit,
            sources: source,
            verdicts,
            licenses: license,
            as_decided: true,
            ..Query::default()
        };
        let mut hits = search(&store, &query, self.embedder.as_ref(), self.observer)?;
        for hit in &mut hits {
            for text in [&mut hit.name, &mut hit.description].into_iter().flatten() {
                *text = inert_lines(text).into_owned();
            }
        }
        Ok(json!({ "library": own, "hits": hits }))
    }

    fn validate(&self, Validate { name, content, files }: Validate) -> Result<Value> {
        let mut validation = match (content, name) {
            (Some(skill_md), _) => {
                Validation::of_draft(&self.scanner, &Draft { skill_md, files: files.unwrap_or_default() })?
            }
            (None, Some(name)) => {
                let found = first_holding((self.libraries)()?, &name)?;
                let (_, entry) =
                    found.ok_or_else(|| Error::usage(format!("no skill `{name}` in the library")))?;
                Validation::of(&self.scanner, &entry.dir)?
            }
            (None, None) => return Err(Error::usage("give `name` or `content`")),
        };
        validation.findings.truncate(MOST_FINDINGS);
        Ok(json!(validation))
    }
}
