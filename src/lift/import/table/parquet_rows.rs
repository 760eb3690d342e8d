//! Rows of a Parquet table, in whatever types its writer chose.

use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Decimal128Type, Float32Type, Float64Type};
use arrow_array::{Array, downcast_integer_array, downcast_temporal_array};
use arrow_schema::{DataType, TimeUnit};
use jiff::Timestamp;

use super::header::{Header, Record};
use super::{Line, Rows, Visit};
use crate::lift::import::cell::Cell;
use crate::lift::parquet_file::ParquetFile;
use crate::model::Result;

const ROWS_AT_ONCE: usize = 512;

pub struct ParquetRows {
    file: ParquetFile,
    names: Vec<String>,
    header: Header,
}

impl ParquetRows {
    pub fn open(path: &Path) -> Result<Self> {
        let file = ParquetFile::open(path)?;
        let names = file.column_names();
        Ok(Self { file, header: Header::of(&names), names })
    }
}

impl Rows for ParquetRows {
    fn header(&self) -> &Header {
        &self.header
    }

    fn place(&self, number: usize) -> String {
        format!(": row {number}")
    }

    fn each(&self, visit: Visit) -> Result<()> {
        let known = self.names.iter().zip(&self.header.fields).filter(|(_, field)| field.is_some());
        let (names, fields): (Vec<&str>, Vec<_>) = known.map(|(name, field)| (name.as_str(), *field)).unzip();
        let mut number = 0;
        for group in 0..self.file.row_group_sizes().len() {
            self.file.read_row_group(group, &names, &mut |batch| {
                // A few rows at a time, so that their cells stay in the processor's cache.
                for first in (0..batch.num_rows()).step_by(ROWS_AT_ONCE) {
                    let rows = batch.slice(first, ROWS_AT_ONCE.min(batch.num_rows() - first));
                    let columns: Vec<Vec<Cell>> = rows.columns().iter().map(|column| cells(column)).collect();
                    let mut line = Line::Cells(Record::default());
                    for row in 0..rows.num_rows() {
                        if let Line::Cells(record) = &mut line {
                            fields
                                .iter()
                                .flatten()
                                .zip(&columns)
                                .for_each(|(field, cells)| record.set(*field, cells[row]));
                        }
                        number += 1;
                        visit(number, &line)?;
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}

fn all<'a, T>(values: impl IntoIterator<Item = Option<T>>, cell: impl Fn(T) -> Cell<'a>) -> Vec<Cell<'a>> {
    values.into_iter().map(|value| value.map_or(Cell::Empty, &cell)).collect()
}

fn cells(array: &dyn Array) -> Vec<Cell<'_>> {
    let time = |nanos: i128| Timestamp::from_nanosecond(nanos).map_or(Cell::Nested, Cell::Time);
    let unknown = || all((0..array.len()).map(|row| array.is_valid(row).then_some(())), |()| Cell::Nested);
    match array.data_type() {
        DataType::Null => vec![Cell::Empty; array.len()],
        DataType::Utf8 => all(array.as_string::<i32>(), Cell::Text),
        DataType::Binary => {
            all(array.as_binary::<i32>(), |bytes| str::from_utf8(bytes).map_or(Cell::Nested, Cell::Text))
        }
        DataType::Boolean => all(array.as_boolean(), Cell::Flag),
        DataType::Float64 => all(array.as_primitive::<Float64Type>(), Cell::Number),
        // Through its shortest decimal form, or 0.1 would become 0.10000000149.
        DataType::Float32 => all(array.as_primitive::<Float32Type>(), |number| {
            Cell::Number(number.to_string().parse().unwrap_or(f64::NAN))
        }),
        DataType::Decimal128(_, places) => all(array.as_primitive::<Decimal128Type>(), |digits| {
            Cell::Number(digits as f64 / 10f64.powi((*places).into()))
        }),
        DataType::Date32 => {
            all(array.as_primitive::<Date32Type>(), |days| time(i128::from(days) * 86_400_000_000_000))
        }
        DataType::Timestamp(unit, _) => {
            let nanos: i128 = match unit {
                TimeUnit::Second => 1_000_000_000,
                TimeUnit::Millisecond => 1_000_000,
                TimeUnit::Microsecond => 1_000,
                TimeUnit::Nanosecond => 1,
            };
            downcast_temporal_array!(array => all(array, |ticks| time(i128::from(ticks) * nanos)), _ => unknown())
        }
        _ => {
            downcast_integer_array!(array => all(array, |number| Cell::Whole(number.into())), _ => unknown())
        }
    }
}
