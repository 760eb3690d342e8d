//! How a Rust type is stored as a Parquet column.

use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, TimestampMicrosecondType};
use arrow_array::{
    Array, ArrayRef, BooleanArray, Float64Array, Int64Array, StringArray, TimestampMicrosecondArray,
};
use arrow_schema::{DataType, TimeUnit};
use jiff::Timestamp;

use crate::text::Redacted;

pub trait Column: Sized + 'static {
    const NULLABLE: bool = false;

    fn data_type() -> DataType;

    fn to_array<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef;

    /// Reads a cell that is not null. `None` if the array has another type.
    fn read(array: &dyn Array, row: usize) -> Option<Self>;

    /// The value of a null cell, or of a column that an older table lacks.
    fn absent() -> Option<Self> {
        None
    }
}

pub fn cell<T: Column>(column: Option<&ArrayRef>, name: &str, row: usize) -> Result<T, String> {
    match column.filter(|array| array.is_valid(row)) {
        Some(array) => {
            T::read(array, row).ok_or_else(|| format!("column `{name}` holds a value of the wrong kind"))
        }
        None => T::absent().ok_or_else(|| format!("column `{name}` is missing or null")),
    }
}

pub fn text_array<'a>(values: impl Iterator<Item = Option<&'a str>>) -> ArrayRef {
    Arc::new(values.collect::<StringArray>())
}

pub fn text_cell(array: &dyn Array, row: usize) -> Option<&str> {
    Some(array.as_string_opt::<i32>()?.value(row))
}

impl<T: Column> Column for Option<T> {
    const NULLABLE: bool = true;

    fn data_type() -> DataType {
        T::data_type()
    }

    fn to_array<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef {
        T::to_array(values.map(|value| value.and_then(Option::as_ref)))
    }

    fn read(array: &dyn Array, row: usize) -> Option<Self> {
        T::read(array, row).map(Some)
    }

    fn absent() -> Option<Self> {
        Some(None)
    }
}

impl Column for String {
    fn data_type() -> DataType {
        DataType::Utf8
    }

    fn to_array<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef {
        text_array(values.map(|value| value.map(String::as_str)))
    }

    fn read(array: &dyn Array, row: usize) -> Option<Self> {
        text_cell(array, row).map(str::to_owned)
    }
}

impl Column for Redacted {
    fn data_type() -> DataType {
        DataType::Utf8
    }

    fn to_array<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef {
        text_array(values.map(|value| value.map(Self::as_str)))
    }

    fn read(array: &dyn Array, row: usize) -> Option<Self> {
        text_cell(array, row).map(Self::from_table)
    }
}

impl Column for i64 {
    fn data_type() -> DataType {
        DataType::Int64
    }

    fn to_array<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef {
        Arc::new(values.map(|value| value.copied()).collect::<Int64Array>())
    }

    fn read(array: &dyn Array, row: usize) -> Option<Self> {
        Some(array.as_primitive_opt::<Int64Type>()?.value(row))
    }
}

impl Column for f64 {
    fn data_type() -> DataType {
        DataType::Float64
    }

    fn to_array<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef {
        Arc::new(values.map(|value| value.copied()).collect::<Float64Array>())
    }

    fn read(array: &dyn Array, row: usize) -> Option<Self> {
        Some(array.as_primitive_opt::<Float64Type>()?.value(row))
    }
}

impl Column for bool {
    fn data_type() -> DataType {
        DataType::Boolean
    }

    fn to_array<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef {
        Arc::new(values.map(|value| value.copied()).collect::<BooleanArray>())
    }

    fn read(array: &dyn Array, row: usize) -> Option<Self> {
        Some(array.as_boolean_opt()?.value(row))
    }
}

impl Column for Timestamp {
    fn data_type() -> DataType {
        DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
    }

    fn to_array<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef {
        let micros = values.map(|value| value.map(|time| time.as_microsecond()));
        Arc::new(micros.collect::<TimestampMicrosecondArray>().with_timezone("UTC"))
    }

    fn read(array: &dyn Array, row: usize) -> Option<Self> {
        let micros = array.as_primitive_opt::<TimestampMicrosecondType>()?.value(row);
        Timestamp::from_microsecond(micros).ok()
    }
}

impl Column for Vec<String> {
    fn data_type() -> DataType {
        DataType::new_list(DataType::Utf8, true)
    }

    fn to_array<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef {
        let mut lists = ListBuilder::new(StringBuilder::new());
        for list in values {
            lists.append_option(list.map(|items| items.iter().map(Some)));
        }
        Arc::new(lists.finish())
    }

    fn read(array: &dyn Array, row: usize) -> Option<Self> {
        let items = array.as_list_opt::<i32>()?.value(row);
        Some(items.as_string_opt::<i32>()?.iter().flatten().map(str::to_owned).collect())
    }

    fn absent() -> Option<Self> {
        Some(Vec::new())
    }
}
