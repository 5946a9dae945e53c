//! Small tables with a declared schema.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Schema};
use arrow::ipc::writer::StreamWriter;
use arrow::json::ReaderBuilder;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use serde::Serialize;

use super::FORMAT;
use crate::stats::Interval;
use crate::{Error, Parameters, Result};

/// The type of a column. Every column may hold nulls.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Kind {
    Text,
    Integer,
    Number,
    Flag,
}

/// One row of a table, which declares its columns as it is filled.
#[derive(Debug, Default)]
pub struct Row {
    columns: Vec<(String, Kind)>,
    values: Parameters,
}

impl Row {
    /// Adds a column. A number that is not finite becomes null.
    #[must_use]
    pub fn put(mut self, name: &str, kind: Kind, value: impl Serialize) -> Self {
        self.columns.push((name.to_owned(), kind));
        self.values.insert(name.to_owned(), serde_json::json!(value));
        self
    }

    /// Adds the columns `name`, `name_low` and `name_high`.
    #[must_use]
    pub fn interval(self, name: &str, interval: Interval) -> Self {
        let ends = [("", interval.value), ("_low", interval.low), ("_high", interval.high)];
        ends.iter()
            .fold(self, |row, (suffix, end)| row.put(&format!("{name}{suffix}"), Kind::Number, end))
    }

    /// The row as a JSON object.
    pub fn into_values(self) -> Parameters {
        self.values
    }
}

/// A table in memory.
#[derive(Clone, Debug)]
pub struct Frame(pub RecordBatch);

impl Frame {
    /// The table of `rows`, which all have the same columns, if there are any.
    pub fn of(rows: impl IntoIterator<Item = Row>) -> Result<Option<Self>> {
        let mut rows = rows.into_iter();
        let Some(Row { columns, values }) = rows.next() else {
            return Ok(None);
        };
        let columns: Vec<_> = columns.iter().map(|(name, kind)| (name.as_str(), *kind)).collect();
        let values: Vec<_> = std::iter::once(values).chain(rows.map(Row::into_values)).collect();
        Self::new(&columns, &values).map(Some)
    }

    /// The named fields of `rows`; a field that a row lacks is null.
    pub(super) fn new(columns: &[(&str, Kind)], rows: &[impl Serialize]) -> Result<Self> {
        let field = |&(name, kind): &(&str, Kind)| {
            let kind = match kind {
                Kind::Text => DataType::Utf8,
                Kind::Integer => DataType::Int64,
                Kind::Number => DataType::Float64,
                Kind::Flag => DataType::Boolean,
            };
            Field::new(name, kind, true)
        };
        let schema = Arc::new(Schema::new(columns.iter().map(field).collect::<Vec<_>>()));
        let builder = ReaderBuilder::new(schema.clone()).with_batch_size(rows.len() + 1);
        let mut decoder = builder.build_decoder().map_err(encoding)?;
        decoder.serialize(rows).map_err(encoding)?;
        Ok(Self(
            decoder.flush().map_err(encoding)?.unwrap_or_else(|| RecordBatch::new_empty(schema)),
        ))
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
