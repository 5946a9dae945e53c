//! Output tables, as Parquet files and Arrow streams.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow::ipc::writer::StreamWriter;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};

use super::FORMAT;
use super::record::{Field, Record};
use crate::{Error, Result};

/// A table in memory. Every column may hold nulls.
#[derive(Clone, Debug)]
pub struct Frame(pub RecordBatch);

impl Frame {
    /// The table of `records`, which all have the same columns, if there are any.
    pub fn of(records: impl IntoIterator<Item = Record>) -> Result<Option<Self>> {
        let records = Vec::from_iter(records);
        let Some(Record(first)) = records.first() else { return Ok(None) };
        let columns = first.iter().enumerate().map(|(at, (name, field))| {
            macro_rules! column {
                ($array:ty, $variant:ident) => {
                    Arc::new(<$array>::from_iter(records.iter().map(|own| match &own.0[at].1 {
                        Field::$variant(value) => value.clone(),
                        _ => None,
                    })))
                };
            }
            let column: ArrayRef = match field {
                Field::Text(_) => column!(StringArray, Text),
                Field::Integer(_) => column!(Int64Array, Integer),
                Field::Number(_) => column!(Float64Array, Number),
                Field::Flag(_) => column!(BooleanArray, Flag),
            };
            (name, column, true)
        });
        Ok(Some(Self(RecordBatch::try_from_iter_with_nullable(columns).map_err(encoding)?)))
    }

    /// Those of these named tables that have rows.
    pub(crate) fn named<const N: usize>(
        tables: [(&'static str, Vec<Record>); N],
    ) -> Result<Vec<(&'static str, Self)>> {
        let frame = |(name, records)| Some(Self::of(records).transpose()?.map(|own| (name, own)));
        tables.into_iter().filter_map(frame).collect()
    }

    /// The bytes of a Parquet file that holds it.
    pub fn to_parquet(&self) -> Result<Vec<u8>> {
        self.to_parquet_with(WriterProperties::builder())
    }

    /// The bytes of an Arrow stream that holds it.
    pub fn to_arrow_stream(&self) -> Result<Vec<u8>> {
        let mut writer =
            StreamWriter::try_new(Vec::new(), self.0.schema_ref()).map_err(encoding)?;
        writer.write(&self.0).and_then(|()| writer.into_inner()).map_err(encoding)
    }

    pub(super) fn to_parquet_with(&self, properties: WriterPropertiesBuilder) -> Result<Vec<u8>> {
        let version = KeyValue::new("slopewise.format".to_owned(), FORMAT.to_string());
        let properties = properties
            .set_compression(Compression::SNAPPY)
            .set_key_value_metadata(Some(vec![version]))
            .build();
        let mut writer = ArrowWriter::try_new(Vec::new(), self.0.schema(), Some(properties))
            .map_err(encoding)?;
        writer.write(&self.0).map_err(encoding)?;
        writer.into_inner().map_err(encoding)
    }
}

pub(super) fn encoding(cause: impl std::fmt::Display) -> Error {
    Error::Failure(format!("cannot encode a table: {cause}"))
}
