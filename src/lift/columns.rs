//! The columns of a `scores` table, read a batch at a time without making a string for each row.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type, Int64Type, TimestampMicrosecondType};
use arrow_array::{Array, Int32Array, RecordBatch, StringArray};
use arrow_schema::Schema;
use foldhash::quality::FixedState;

use crate::lift::parquet_file::ParquetFile;
use crate::model::{Error, Result, Row, ScoreRow};

/// A `scores` table, in parts that threads can read at once.
pub trait Scores: Sync {
    fn part_sizes(&self) -> Vec<usize>;
    fn read_part(&self, part: usize, columns: &[&str], visit: Visit) -> Result<()>;
    fn has_column(&self, name: &str) -> bool;

    fn row_count(&self) -> usize {
        self.part_sizes().into_iter().fold(0, usize::saturating_add)
    }
}

pub type Visit<'a> = &'a mut dyn FnMut(&RecordBatch) -> Result<()>;

impl Scores for ParquetFile {
    fn part_sizes(&self) -> Vec<usize> {
        self.row_group_sizes()
    }

    fn read_part(&self, part: usize, columns: &[&str], visit: Visit) -> Result<()> {
        self.read_row_group(part, columns, visit)
    }

    fn has_column(&self, name: &str) -> bool {
        self.column_names().iter().any(|column| column == name)
    }
}

impl Scores for RecordBatch {
    fn part_sizes(&self) -> Vec<usize> {
        vec![self.num_rows()]
    }

    fn read_part(&self, _part: usize, _columns: &[&str], visit: Visit) -> Result<()> {
        visit(self)
    }

    fn has_column(&self, name: &str) -> bool {
        self.column_by_name(name).is_some()
    }
}

pub fn batch_of(scores: &[ScoreRow]) -> Result<RecordBatch> {
    let schema = Arc::new(Schema::new(ScoreRow::fields()));
    RecordBatch::try_new(schema, ScoreRow::to_columns(scores)).map_err(Error::unfinished)
}

/// The code of a null. Every text has an odd code.
pub const NULL_CODE: u64 = 0;

/// `None` for a column that is absent or all null.
fn filled<'a>(batch: &'a RecordBatch, name: &str) -> Option<&'a dyn Array> {
    batch.column_by_name(name).map(AsRef::as_ref).filter(|array| array.logical_null_count() < array.len())
}

fn wrong_type(name: &str) -> Error {
    Error::unfinished(format!("the stored scores are damaged: column `{name}` has the wrong type"))
}

pub enum TextColumn<'a> {
    Empty,
    Plain(&'a StringArray),
    Dictionary(&'a Int32Array, &'a StringArray),
}

impl<'a> TextColumn<'a> {
    pub fn of(batch: &'a RecordBatch, name: &str) -> Result<Self> {
        let Some(array) = filled(batch, name) else { return Ok(Self::Empty) };
        let column = match array.as_dictionary_opt::<Int32Type>() {
            Some(coded) => coded.values().as_string_opt().map(|texts| Self::Dictionary(coded.keys(), texts)),
            None => array.as_string_opt().map(Self::Plain),
        };
        column.ok_or_else(|| wrong_type(name))
    }

    pub fn text(&self, row: usize) -> Option<&'a str> {
        match *self {
            Self::Empty => None,
            Self::Plain(texts) => texts.is_valid(row).then(|| texts.value(row)),
            Self::Dictionary(keys, texts) => {
                keys.is_valid(row).then(|| texts.value(keys.value(row) as usize))
            }
        }
    }

    pub fn owned(&self, row: usize) -> Option<String> {
        self.text(row).map(str::to_owned)
    }

    /// Mixes each row's text into its code, a 64-bit hash that stands for the text.
    pub fn mix_into(&self, codes: &mut [u64], salt: u64) {
        let hasher = FixedState::with_seed(salt);
        let code_of = |text: Option<&str>| text.map_or(NULL_CODE, |text| hasher.hash_one(text) | 1);
        match *self {
            Self::Empty => {}
            Self::Dictionary(keys, texts) if texts.len() <= keys.len() && keys.null_count() == 0 => {
                let dictionary: Vec<u64> = texts.iter().map(code_of).collect();
                for (code, key) in codes.iter_mut().zip(keys.values()) {
                    *code ^= dictionary[*key as usize];
                }
            }
            _ => codes.iter_mut().enumerate().for_each(|(row, code)| *code ^= code_of(self.text(row))),
        }
    }
}

/// A column of counts, doubles or times in microseconds, with NaN for null.
pub fn numbers(batch: &RecordBatch, name: &str) -> Result<Vec<f64>> {
    let Some(array) = filled(batch, name) else { return Ok(vec![f64::NAN; batch.num_rows()]) };
    let mut values: Vec<f64> = if let Some(doubles) = array.as_primitive_opt::<Float64Type>() {
        doubles.values().to_vec()
    } else if let Some(times) = array.as_primitive_opt::<TimestampMicrosecondType>() {
        times.values().iter().map(|micros| *micros as f64).collect()
    } else {
        let counts = array.as_primitive_opt::<Int64Type>().ok_or_else(|| wrong_type(name))?;
        counts.values().iter().map(|count| *count as f64).collect()
    };
    if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
        (!nulls.inner()).set_indices().for_each(|row| values[row] = f64::NAN);
    }
    Ok(values)
}
