//! A row is declared once, with `row!`, and gives both its JSON and its Parquet form.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::Field;

/// A struct whose fields are columns. One with fewer fields than a table reads only those.
pub trait Row: Sized {
    fn fields() -> Vec<Field>;
    fn to_columns(rows: &[Self]) -> Vec<ArrayRef>;
    fn from_batch(batch: &RecordBatch) -> Result<Vec<Self>, String>;
}

/// The whole row of a table in the store.
pub trait Table: Row {
    /// The file's name, without `.parquet`.
    const NAME: &'static str;
}

macro_rules! row {
    (
        $(#[$meta:meta])*
        $vis:vis struct $name:ident $(in $table:literal)? {
            $($(#[$field_meta:meta])* $field:ident: $type:ty),* $(,)?
        }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, serde::Serialize)]
        $vis struct $name {
            $($(#[$field_meta])* pub $field: $type),*
        }

        $(impl $crate::model::Table for $name {
            const NAME: &'static str = $table;
        })?

        impl $crate::model::Row for $name {
            fn fields() -> Vec<arrow_schema::Field> {
                use $crate::model::column::Column;
                vec![$(arrow_schema::Field::new(
                    stringify!($field),
                    <$type as Column>::data_type(),
                    <$type as Column>::NULLABLE,
                )),*]
            }

            fn to_columns(rows: &[Self]) -> Vec<arrow_array::ArrayRef> {
                use $crate::model::column::Column;
                vec![$(<$type as Column>::to_array(rows.iter().map(|row| Some(&row.$field)))),*]
            }

            fn from_batch(batch: &arrow_array::RecordBatch) -> std::result::Result<Vec<Self>, String> {
                $(let $field = batch.column_by_name(stringify!($field));)*
                (0..batch.num_rows())
                    .map(|row| Ok(Self {
                        $($field: $crate::model::column::cell($field, stringify!($field), row)?),*
                    }))
                    .collect()
            }
        }
    };
}

pub(crate) use row;
