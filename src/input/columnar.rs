//! Tables in Parquet and Arrow files.

use std::fs::File;
use std::path::Path;

use arrow::array::{Array, AsArray, RecordBatchReader};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, Schema};
use arrow::ipc::reader::{FileReader, StreamReader};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::table::locate;
use super::{Column, Table, Wanted};
use crate::Result;
use crate::error::FileContext;

pub(super) fn read_parquet(path: &Path, wanted: &[Wanted]) -> Result<Table> {
    let file = File::open(path).reading(path)?;
    let builder = ParquetRecordBatchReaderBuilder::try_new(file).reading(path)?;
    let found = locate(path, &headings(builder.schema()), wanted)?;
    let only = ProjectionMask::roots(builder.parquet_schema(), found.iter().map(|&(_, at)| at));
    let batches = builder.with_projection(only).with_batch_size(1 << 14).build().reading(path)?;
    collect(path, batches, wanted)
}

pub(super) fn read_arrow(path: &Path, wanted: &[Wanted]) -> Result<Table> {
    let file = File::open(path).reading(path)?;
    collect(path, FileReader::try_new_buffered(file, None).reading(path)?, wanted)
}

pub(super) fn read_stream(name: &Path, stream: &[u8], wanted: &[Wanted]) -> Result<Table> {
    collect(name, StreamReader::try_new(stream, None).reading(name)?, wanted)
}

fn headings(schema: &Schema) -> Vec<String> {
    schema.fields().iter().map(|field| field.name().clone()).collect()
}

fn collect(path: &Path, batches: impl RecordBatchReader, wanted: &[Wanted]) -> Result<Table> {
    let found = locate(path, &headings(&batches.schema()), wanted)?;
    let mut columns: Vec<_> = found.iter().map(|(w, _)| (w.name, w.empty_column())).collect();
    let mut table =
        Table { path: path.to_owned(), columns: Vec::new(), lines: Vec::new(), records: 0 };
    for batch in batches {
        let batch = batch.reading(path)?;
        for ((name, column), &(wanted, at)) in columns.iter_mut().zip(&found) {
            let is_numeric = matches!(column, Column::Numbers(_));
            let target = if is_numeric { DataType::Float64 } else { DataType::Utf8 };
            let values = cast(batch.column(at), &target).reading(path)?;
            let is_excused = |row| wanted.may_be_empty && batch.column(at).is_null(row);
            let mut gaps = (0..values.len()).filter(|&row| values.is_null(row) && !is_excused(row));
            if let Some(gap) = values.nulls().and_then(|_| gaps.next()) {
                let problem = format!("`{name}` is empty or not a number; fill it in");
                return Err(table.refuse(table.records + gap, problem));
            }
            match column {
                Column::Numbers(all) => {
                    all.extend(
                        values.as_primitive::<Float64Type>().iter().map(|x| x.unwrap_or(f64::NAN)),
                    );
                }
                Column::Labels(all) => {
                    values.as_string::<i32>().iter().flatten().for_each(|text| all.push(text));
                }
            }
        }
        table.records += batch.num_rows();
    }
    Ok(Table { columns, ..table })
}
