//! A Parquet file read by row group and by column, for work that rows would make too slow.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};

use crate::model::{AtPath, Result};

const BATCH_ROWS: usize = 32_768;

pub struct ParquetFile {
    path: PathBuf,
    /// Held open so that its inode cannot be reused while the row groups are read.
    file: File,
    metadata: ArrowReaderMetadata,
}

/// The decoder panics on some damaged files.
fn guarded<T>(path: &Path, decode: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(decode)).map_err(|_| "the Parquet data is damaged").at(path)
}

impl ParquetFile {
    /// Columns get their plain Arrow types, whichever library wrote them.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).at(path)?;
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let metadata = guarded(path, || ArrowReaderMetadata::load(&file, options))?.at(path)?;
        Ok(Self { path: path.into(), file, metadata })
    }

    /// Keeps text in its dictionaries, so that a repeated value is not copied for each row.
    pub fn with_dictionaries(self) -> Result<Self> {
        let dictionary = DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8));
        let fields = self.metadata.schema().fields().iter().map(|field| match field.data_type() {
            DataType::Utf8 => Field::clone(field).with_data_type(dictionary.clone()),
            _ => Field::clone(field),
        });
        let options =
            ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields.collect::<Vec<_>>())));
        let metadata =
            ArrowReaderMetadata::try_new(self.metadata.metadata().clone(), options).at(&self.path)?;
        Ok(Self { metadata, ..self })
    }

    pub fn column_names(&self) -> Vec<String> {
        self.metadata.schema().fields().iter().map(|field| field.name().clone()).collect()
    }

    pub fn row_group_sizes(&self) -> Vec<usize> {
        let groups = self.metadata.metadata().row_groups();
        groups.iter().map(|group| usize::try_from(group.num_rows()).unwrap_or(0)).collect()
    }

    /// Visits one row group's batches. Threads may read different groups at once.
    pub fn read_row_group(
        &self,
        group: usize,
        columns: &[&str],
        visit: &mut dyn FnMut(&RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let path = &self.path;
        // A clone of the handle would share its position with the other threads.
        let file = File::open(path).at(path)?;
        if file.metadata().at(path)?.ino() != self.file.metadata().at(path)?.ino() {
            return Err("it was replaced while being read; try again").at(path);
        }
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.metadata.clone());
        let roots = columns.iter().filter_map(|name| builder.schema().index_of(name).ok());
        let projection = ProjectionMask::roots(builder.parquet_schema(), roots);
        let builder = builder.with_projection(projection).with_row_groups(vec![group]);
        let mut batches = guarded(path, || builder.with_batch_size(BATCH_ROWS).build())?.at(path)?;
        while let Some(batch) = guarded(path, || batches.next())? {
            visit(&batch.at(path)?)?;
        }
        Ok(())
    }
}
