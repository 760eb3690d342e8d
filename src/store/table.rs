//! Rows to and from Parquet files.

use std::fs::File;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder, RowSelection};
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use crate::model::{AtPath, Result, Row, Table};

const BATCH_ROWS: usize = 8192;
/// A row group is held in memory until it is written.
const ROW_GROUP_BYTES: usize = 8 << 20;
/// Small enough to be compressed while it is still in the processor's cache.
const PAGE_BYTES: usize = 128 << 10;
/// Nearly every value of these is distinct, and in no order, so a dictionary or bounds would only cost time.
const DISTINCT_COLUMNS: [&str; 7] =
    ["digest", "skill_md_digest", "fingerprint", "description", "front_matter", "excerpt", "path"];

/// Streams rows to one file in bounded memory. The file is whole only after `finish`.
pub struct TableWriter<R> {
    path: PathBuf,
    run_id: Option<String>,
    schema: Arc<Schema>,
    parquet: ArrowWriter<File>,
    rows: PhantomData<fn(&R)>,
}

impl<R: Row> TableWriter<R> {
    /// With a `run_id`, every row gets it as its first column.
    pub fn create(path: &Path, run_id: Option<&str>) -> Result<Self> {
        let run_field = run_id.map(|_| Field::new("run_id", DataType::Utf8, false));
        let schema = Arc::new(Schema::new(run_field.into_iter().chain(R::fields()).collect::<Vec<_>>()));
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_data_page_size_limit(PAGE_BYTES)
            .set_max_row_group_bytes(Some(ROW_GROUP_BYTES));
        for column in DISTINCT_COLUMNS {
            properties = properties
                .set_column_dictionary_enabled(column.into(), false)
                .set_column_statistics_enabled(column.into(), EnabledStatistics::None);
        }
        let file = File::create(path).at(path)?;
        let parquet = ArrowWriter::try_new(file, schema.clone(), Some(properties.build())).at(path)?;
        Ok(Self { path: path.into(), run_id: run_id.map(str::to_owned), schema, parquet, rows: PhantomData })
    }

    pub fn write(&mut self, rows: &[R]) -> Result<()> {
        for rows in rows.chunks(BATCH_ROWS) {
            let mut columns = R::to_columns(rows);
            if let Some(run_id) = &self.run_id {
                columns.insert(0, Arc::new(StringArray::new_repeated(run_id, rows.len())));
            }
            let batch = RecordBatch::try_new(self.schema.clone(), columns).at(&self.path)?;
            self.parquet.write(&batch).at(&self.path)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.parquet.into_inner().at(&self.path)?.sync_all().at(&self.path)
    }
}

/// What to decode of a table. By default, all of it.
#[derive(Clone, Copy, Default)]
pub struct TablePart<'a> {
    /// Columns that are read as null or empty.
    pub without: &'a [&'a str],
    /// The places of the rows to read, ascending.
    pub rows: Option<&'a [usize]>,
}

/// Yields a file's rows a batch at a time, decoding only the columns that `R` has.
pub struct TableReader<R> {
    path: PathBuf,
    batches: ParquetRecordBatchReader,
    length: usize,
    rows: PhantomData<fn() -> R>,
}

impl<R: Row> TableReader<R> {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_part(path, TablePart::default())
    }

    pub fn open_part(path: &Path, part: TablePart) -> Result<Self> {
        let mut builder = ParquetRecordBatchReaderBuilder::try_new(File::open(path).at(path)?).at(path)?;
        let wanted = R::fields().into_iter().filter(|field| !part.without.contains(&field.name().as_str()));
        let roots = wanted.filter_map(|field| builder.schema().index_of(field.name()).ok());
        let projection = ProjectionMask::roots(builder.parquet_schema(), roots);
        let mut length = builder.metadata().file_metadata().num_rows() as usize;
        if let Some(rows) = part.rows {
            let sizes = builder.metadata().row_groups().iter().map(|group| group.num_rows() as usize);
            let (groups, selection) = select(sizes, rows);
            length = selection.row_count();
            builder = builder.with_row_groups(groups).with_row_selection(selection);
        }
        let batches = builder.with_projection(projection).with_batch_size(BATCH_ROWS).build().at(path)?;
        Ok(Self { path: path.into(), batches, length, rows: PhantomData })
    }

    /// How many rows it gives in all.
    pub fn length(&self) -> usize {
        self.length
    }

    /// The rows that `keep` accepts. Memory follows what is kept, not the file.
    pub fn rows_where(self, mut keep: impl FnMut(&R) -> bool) -> Result<Vec<R>> {
        let mut rows = Vec::new();
        for batch in self {
            rows.extend(batch?.into_iter().filter(&mut keep));
        }
        Ok(rows)
    }

    /// The rows of the skills that `is_wanted` accepts, by id. No other row is built.
    pub fn rows_of_skills(self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<R>> {
        let mut rows = Vec::new();
        for batch in self.batches {
            let batch = batch.at(&self.path)?;
            let ids = batch.column_by_name("skill_id").and_then(|ids| ids.as_string_opt::<i32>());
            let ids: Vec<_> = ids.ok_or("it has no `skill_id`").at(&self.path)?.iter().collect();
            let mut start = 0;
            for skill in ids.chunk_by(|a, b| a == b) {
                if skill[0].is_some_and(&is_wanted) {
                    rows.extend(R::from_batch(&batch.slice(start, skill.len())).at(&self.path)?);
                }
                start += skill.len();
            }
        }
        Ok(rows)
    }
}

impl<R: Row> Iterator for TableReader<R> {
    type Item = Result<Vec<R>>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.batches.next()?.at(&self.path);
        Some(batch.and_then(|batch| R::from_batch(&batch).at(&self.path)))
    }
}

/// The row groups that hold any of `rows`, and those rows among these groups' own.
fn select(group_sizes: impl Iterator<Item = usize>, mut rows: &[usize]) -> (Vec<usize>, RowSelection) {
    let (mut groups, mut ranges, mut start, mut left_out) = (Vec::new(), Vec::new(), 0, 0);
    for (group, size) in group_sizes.enumerate() {
        start += size;
        let inside;
        (inside, rows) = rows.split_at(rows.partition_point(|row| *row < start));
        ranges.extend(inside.iter().map(|row| row - left_out..row - left_out + 1));
        if inside.is_empty() { left_out += size } else { groups.push(group) }
    }
    (groups, RowSelection::from_consecutive_ranges(ranges.into_iter(), start - left_out))
}

pub(super) fn table_path<T: Table>(dir: &Path) -> PathBuf {
    dir.join(format!("{}.parquet", T::NAME))
}

/// Reads the whole of table `T` from the folder `dir`.
pub fn read_table<T: Table>(dir: &Path) -> Result<Vec<T>> {
    TableReader::open(&table_path::<T>(dir))?.rows_where(|_| true)
}

/// Writes the whole of table `T` into the folder `dir`, which should be a staged one.
pub fn write_table<T: Table>(dir: &Path, run_id: Option<&str>, rows: &[T]) -> Result<()> {
    let mut writer = TableWriter::create(&table_path::<T>(dir), run_id)?;
    writer.write(rows)?;
    writer.finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{SkillRow, Verdict, row};

    row! {
        struct Narrow {
            run_id: String,
            skill_id: String,
            added_later: Option<i64>,
        }
    }

    #[test]
    fn chosen_rows_come_back_from_any_row_group() {
        let dir = tempfile::tempdir().unwrap();
        let path = table_path::<SkillRow>(dir.path());
        let row = |at: usize| SkillRow { skill_id: at.to_string(), ..SkillRow::default() };
        let mut writer = TableWriter::create(&path, None).unwrap();
        for group in 0..4 {
            writer.write(&(group * 10..group * 10 + 10).map(row).collect::<Vec<_>>()).unwrap();
            writer.parquet.flush().unwrap();
        }
        writer.finish().unwrap();
        for rows in [&[][..], &[0, 9, 10], &[12, 13, 39], &[30]] {
            let reader = TableReader::open_part(&path, TablePart { rows: Some(rows), without: &[] }).unwrap();
            assert_eq!(
                reader.rows_where(|_: &SkillRow| true).unwrap(),
                Vec::from_iter(rows.iter().copied().map(row))
            );
        }
    }

    #[test]
    fn rows_come_back_whole_or_by_column() {
        let dir = tempfile::tempdir().unwrap();
        let skill = SkillRow {
            skill_id: "r/a".into(),
            tags: vec!["x".into(), "y".into()],
            verdict: Some(Verdict::Caution),
            quality: Some(71.5),
            ..SkillRow::default()
        };
        let rows = [skill, SkillRow::default()];
        write_table(dir.path(), Some("first"), &rows).unwrap();
        assert_eq!(read_table::<SkillRow>(dir.path()).unwrap(), rows);

        let narrow = TableReader::<Narrow>::open(&table_path::<SkillRow>(dir.path())).unwrap();
        let expected = Narrow { run_id: "first".into(), skill_id: "r/a".into(), added_later: None };
        assert_eq!(narrow.rows_where(|row| !row.skill_id.is_empty()).unwrap(), [expected]);
    }
}
