//! What an agent loads beside skills, and what either installs.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{Field, Schema};
use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{
    DependencyRow, FileRow, FindingRow, Row, Severity, SkillReport, SkillRow, Table, Verdict, labels, row,
};

labels! {
    pub enum PackageKind {
        Plugin = "plugin",
        Marketplace = "marketplace",
        McpConfig = "mcp_config",
        AgentSettings = "agent_settings",
        Instructions = "instructions",
    }
}

row! {
    pub struct PackageRow in "packages" {
        package_id: String,
        source: String,
        /// Of a plugin's folder, or of the file that any other kind is.
        path: String,
        kind: PackageKind,
        name: Option<String>,
        description: Option<String>,
        version: Option<String>,
        /// A plugin's covers the skills and plugins in it.
        digest: String,
        /// Of its `package_files` alone.
        own_digest: String,
        /// Where the paths of its files start, from the source's root.
        folder: String,
        file_count: i64,
        bytes: i64,
        /// These three are never better than a member's.
        verdict: Option<Verdict>,
        complete: bool,
        max_harm: Option<Severity>,
        max_severity: Option<Severity>,
        capabilities: Vec<String>,
        hosts: Vec<String>,
        sends_to: Vec<String>,
        /// Each hook, server and helper, as `hook Stop: ./done.sh`.
        launches: Vec<String>,
        /// The ids of a plugin's skills and plugins, or of a marketplace's entries that were read.
        members: Vec<String>,
        /// How many entries a marketplace lists, and the names of those that were not read.
        entries: Option<i64>,
        not_fetched: Vec<String>,
        /// The operator excluded all of its files.
        excluded: bool,
        origin: Option<String>,
        revision: Option<String>,
        stale: bool,
    }
}

impl PackageRow {
    /// For the code that gates, compares and shows skills.
    pub fn as_skill(&self) -> SkillRow {
        let own = self.clone();
        SkillRow {
            skill_id: own.package_id,
            source: own.source,
            path: own.path,
            name: own.name,
            description: own.description,
            version: own.version,
            digest: own.digest,
            file_count: own.file_count,
            bytes: own.bytes,
            verdict: own.verdict,
            complete: own.complete,
            max_severity: own.max_severity,
            max_harm: own.max_harm,
            capabilities: own.capabilities,
            hosts: own.hosts,
            sends_to: own.sends_to,
            skill_md_digest: (!own.excluded).then_some(own.own_digest),
            origin: own.origin,
            revision: own.revision,
            stale: own.stale,
            ..SkillRow::default()
        }
    }
}

/// A row of `files` or `findings` whose `skill_id` is a package's id, and is written as `package_id`.
#[derive(Debug, Clone, PartialEq)]
pub struct OfPackage<R>(pub R);

pub type PackageFileRow = OfPackage<FileRow>;
pub type PackageFindingRow = OfPackage<FindingRow>;

impl Table for PackageFileRow {
    const NAME: &'static str = "package_files";
}

impl Table for PackageFindingRow {
    const NAME: &'static str = "package_findings";
}

fn renamed(field: Field, from: &str, to: &str) -> Field {
    if field.name() == from { field.with_name(to) } else { field }
}

impl<R: Row + Clone> Row for OfPackage<R> {
    fn fields() -> Vec<Field> {
        R::fields().into_iter().map(|field| renamed(field, "skill_id", "package_id")).collect()
    }

    fn to_columns(rows: &[Self]) -> Vec<ArrayRef> {
        R::to_columns(&rows.iter().map(|row| row.0.clone()).collect::<Vec<_>>())
    }

    fn from_batch(batch: &RecordBatch) -> Result<Vec<Self>, String> {
        let fields = batch.schema_ref().fields().iter();
        let fields = fields.map(|field| renamed(field.as_ref().clone(), "package_id", "skill_id"));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let batch =
            RecordBatch::try_new(schema, batch.columns().to_vec()).map_err(|error| error.to_string())?;
        Ok(R::from_batch(&batch)?.into_iter().map(Self).collect())
    }
}

impl<R: Serialize> Serialize for OfPackage<R> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Value::Object(fields) = serde_json::to_value(&self.0).map_err(S::Error::custom)? else {
            return Err(S::Error::custom("a row is an object"));
        };
        to.collect_map(
            fields.iter().map(|(key, value)| (if key == "skill_id" { "package_id" } else { key }, value)),
        )
    }
}

/// Every row that one package gives. It serialises as its `packages` row with the others inside.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PackageReport {
    #[serde(flatten)]
    pub package: PackageRow,
    pub findings: Vec<PackageFindingRow>,
    pub files: Vec<PackageFileRow>,
    pub dependencies: Vec<DependencyRow>,
}

impl PackageReport {
    pub fn as_skill(&self) -> SkillReport {
        SkillReport {
            skill: self.package.as_skill(),
            checks: Vec::new(),
            findings: self.findings.iter().map(|row| row.0.clone()).collect(),
            files: self.files.iter().map(|row| row.0.clone()).collect(),
            dependencies: self.dependencies.clone(),
        }
    }

    /// One line on why the verdict is not `safe`.
    pub fn cause_of_verdict(&self) -> String {
        let own = self.findings.iter().map(|row| &row.0).filter(|finding| !finding.suppressed).rev();
        let worst =
            own.filter(|finding| finding.check_id.judges_harm()).max_by_key(|finding| finding.severity);
        let mut files = self.files.iter().map(|row| &row.0);
        let cause = match (self.package.verdict, self.package.not_fetched.len()) {
            (Some(Verdict::Incomplete), 0) => {
                files.find_map(|file| Some(format!("{}: {}", file.file, file.reason.as_ref()?)))
            }
            (Some(Verdict::Incomplete), count) => Some(format!("entries not fetched: {count}")),
            _ => worst
                .filter(|worst| Some(worst.severity) == self.package.max_harm)
                .map(|worst| format!("{} at {}", worst.rule, worst.place())),
        };
        cause.unwrap_or_else(|| "a skill or plugin in it".into())
    }
}
