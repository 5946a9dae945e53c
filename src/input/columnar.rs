//! Tables in Parquet and Arrow files.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use arrow::array::{Array, AsArray, RecordBatchReader};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, Schema};
use arrow::ipc::reader::{FileReader, StreamReader};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};

use rayon::prelude::*;

use super::table::{locate, unused};
use super::{Column, InputTable, Wanted};
use crate::Result;
use crate::error::FileContext;

/// The binary formats. Their writers give them many names, and each starts with its own signature.
#[derive(Clone, Copy)]
pub(super) enum Format {
    Parquet,
    ArrowFile,
    ArrowStream,
}

impl Format {
    /// `None` for text.
    pub fn of(path: &Path) -> Result<Option<Self>> {
        let mut start = Vec::new();
        File::open(path).and_then(|file| file.take(6).read_to_end(&mut start)).reading(path)?;
        Ok(match start[..] {
            [b'P', b'A', b'R', b'1', ..] => Some(Self::Parquet),
            [b'A', b'R', b'R', b'O', b'W', b'1'] => Some(Self::ArrowFile),
            [0xff, 0xff, 0xff, 0xff, ..] => Some(Self::ArrowStream),
            _ => None,
        })
    }

    pub fn read(self, path: &Path, wanted: &[Wanted]) -> Result<InputTable> {
        match self {
            Self::Parquet => read_parquet(path, wanted),
            _ => collect(path, self.batches(path)?, wanted),
        }
    }

    pub fn headings(self, path: &Path) -> Result<Vec<String>> {
        Ok(headings(&self.batches(path)?.schema()))
    }

    fn batches(self, path: &Path) -> Result<Box<dyn RecordBatchReader>> {
        let file = File::open(path).reading(path)?;
        Ok(match self {
            Self::Parquet => Box::new(ParquetRecordBatchReader::try_new(file, 1).reading(path)?),
            Self::ArrowFile => Box::new(FileReader::try_new_buffered(file, None).reading(path)?),
            Self::ArrowStream => {
                Box::new(StreamReader::try_new_buffered(file, None).reading(path)?)
            }
        })
    }
}

/// Reads each wanted column on its own thread.
fn read_parquet(path: &Path, wanted: &[Wanted]) -> Result<InputTable> {
    let open =
        || ParquetRecordBatchReaderBuilder::try_new(File::open(path).reading(path)?).reading(path);
    let read_column = |(column, at): (Wanted, usize)| {
        let builder = open()?;
        let only = ProjectionMask::roots(builder.parquet_schema(), [at]);
        collect(
            path,
            builder.with_projection(only).with_batch_size(1 << 14).build().reading(path)?,
            &[column],
        )
    };
    let headings = headings(open()?.schema());
    let found = locate(path, &headings, wanted)?;
    let mut table = InputTable { ignored: unused(&headings, &found), ..InputTable::empty(path) };
    let singles: Vec<_> = found.into_par_iter().map(read_column).collect();
    for single in singles {
        let InputTable { mut columns, records, .. } = single?;
        if !table.columns.is_empty() && records != table.records {
            return Err("its columns differ in length, so it is damaged").reading(path);
        }
        table.records = records;
        table.columns.append(&mut columns);
    }
    Ok(table)
}

pub(super) fn stream_headings(name: &Path, stream: &[u8]) -> Result<Vec<String>> {
    Ok(headings(&StreamReader::try_new(stream, None).reading(name)?.schema()))
}

pub(super) fn read_stream(name: &Path, stream: &[u8], wanted: &[Wanted]) -> Result<InputTable> {
    collect(name, StreamReader::try_new(stream, None).reading(name)?, wanted)
}

fn headings(schema: &Schema) -> Vec<String> {
    schema.fields().iter().map(|field| field.name().clone()).collect()
}

fn collect(path: &Path, batches: impl RecordBatchReader, wanted: &[Wanted]) -> Result<InputTable> {
    let headings = headings(&batches.schema());
    let found = locate(path, &headings, wanted)?;
    let mut columns: Vec<_> =
        found.iter().map(|(w, _)| (w.name.to_owned(), w.empty_column())).collect();
    let mut table = InputTable { ignored: unused(&headings, &found), ..InputTable::empty(path) };
    for batch in batches {
        let batch = batch.reading(path)?;
        for ((name, column), &(wanted, at)) in columns.iter_mut().zip(&found) {
            let is_numeric = matches!(column, Column::Numbers(_));
            let target = if is_numeric { DataType::Float64 } else { DataType::Utf8 };
            let values = cast(batch.column(at), &target).reading(path)?;
            // A column with no value at all has only logical nulls.
            let empty = batch.column(at).logical_nulls().filter(|_| wanted.may_be_empty);
            let is_excused = |row| empty.as_ref().is_some_and(|empty| empty.is_null(row));
            let mut gaps = (0..values.len()).filter(|&row| values.is_null(row) && !is_excused(row));
            if let Some(gap) = values.nulls().and_then(|_| gaps.next()) {
                let problem = format!("`{name}` is empty or not a number; fill it in");
                return Err(table.refuse(table.records + gap, problem));
            }
            match column {
                Column::Numbers(all) => match values.as_primitive::<Float64Type>() {
                    whole if whole.null_count() == 0 => all.extend_from_slice(whole.values()),
                    gappy => all.extend(gappy.iter().map(|x| x.unwrap_or(f64::NAN))),
                },
                Column::Labels(all) => {
                    values.as_string::<i32>().iter().for_each(|text| all.push(text.unwrap_or("")));
                }
            }
        }
        table.records += batch.num_rows();
    }
    Ok(InputTable { columns, ..table })
}
