//! Which file each evaluation was read from, kept so that an edited file is known as such.

use std::path::Path;

use foldhash::HashMap;

use crate::model::{Result, row};
use crate::store::{TableReader, TableWriter};

const FILE: &str = "holdings.parquet";

row! {
    pub struct Holding {
        /// See [`super::places::place_name`].
        place: String,
        evaluation_id: String,
        skill: String,
        /// Whether the file still held it when it was last read.
        is_current: bool,
    }
}

impl Holding {
    pub fn name(&self) -> (&str, &str) {
        (&self.evaluation_id, &self.skill)
    }
}

#[derive(Default)]
pub struct Holdings {
    /// Sorted by place.
    rows: Vec<Holding>,
    /// The places in `rows`, sorted by evaluation and skill.
    by_name: Vec<usize>,
}

impl Holdings {
    /// Of two rows for one place and name, the first is kept.
    pub fn new(mut rows: Vec<Holding>) -> Self {
        rows.sort_by(|a, b| (&a.place, a.name()).cmp(&(&b.place, b.name())));
        rows.dedup_by(|a, b| (&a.place, a.name()) == (&b.place, b.name()));
        let mut by_name = Vec::from_iter(0..rows.len());
        by_name.sort_by_key(|at| rows[*at].name());
        Self { rows, by_name }
    }

    pub fn read(dir: &Path) -> Result<Self> {
        let path = dir.join(FILE);
        Ok(Self::new(if path.exists() {
            TableReader::open(&path)?.rows_where(|_| true)?
        } else {
            Vec::new()
        }))
    }

    pub fn write(&self, dir: &Path) -> Result<()> {
        let mut writer = TableWriter::create(&dir.join(FILE), None)?;
        writer.write(&self.rows)?;
        writer.finish()
    }

    pub fn by_place(&self) -> impl Iterator<Item = (&str, &[Holding])> {
        self.rows.chunk_by(|a, b| a.place == b.place).map(|rows| (rows[0].place.as_str(), rows))
    }

    pub fn at(&self, place: &str) -> &[Holding] {
        let rest = &self.rows[self.rows.partition_point(|row| row.place.as_str() < place)..];
        &rest[..rest.partition_point(|row| row.place == place)]
    }

    pub fn holders(&self, name: (&str, &str)) -> impl Iterator<Item = &Holding> {
        let first = self.by_name.partition_point(|at| self.rows[*at].name() < name);
        self.by_name[first..].iter().map(|at| &self.rows[*at]).take_while(move |row| row.name() == name)
    }

    /// These, after some of their files were read again. A past holding is kept while it has rows.
    pub fn updated(&self, read: &Self, has_rows: impl Fn(&Holding) -> bool) -> Self {
        let was_read: HashMap<&str, _> = read.by_place().collect();
        let earlier = self.rows.iter().map(|row| Holding {
            is_current: row.is_current && !was_read.contains_key(row.place.as_str()),
            ..row.clone()
        });
        Self::new(
            read.rows.iter().cloned().chain(earlier.filter(|it| it.is_current || has_rows(it))).collect(),
        )
    }
}
