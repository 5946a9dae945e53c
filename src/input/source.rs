//! Where a table is, and which reader its format needs.

use std::path::Path;

use super::columnar::{self, Format};
use super::delimited;
use super::table::{InputTable, Wanted};
use crate::{Error, Result};

/// Where a table is.
#[derive(Clone, Copy, Debug)]
pub enum TableSource<'a> {
    /// A CSV, Parquet or Arrow file, whatever it is called.
    File(&'a Path),
    /// An Arrow stream in memory.
    Arrow(&'a [u8]),
}

impl TableSource<'_> {
    /// What messages call it.
    pub fn name(&self) -> &Path {
        match self {
            Self::File(path) => path,
            Self::Arrow(_) => Path::new("table"),
        }
    }
}

impl InputTable {
    /// Reads the `wanted` columns.
    pub fn read(source: TableSource, wanted: &[Wanted]) -> Result<Self> {
        let path = source.name();
        let table = match source {
            TableSource::Arrow(stream) => columnar::read_stream(path, stream, wanted)?,
            TableSource::File(_) => match Format::of(path)? {
                Some(format) => format.read(path, wanted)?,
                None => delimited::read_columns(path, wanted)?,
            },
        };
        if table.records == 0 {
            return Err(Error::input(path.display(), "the table has a header but no rows"));
        }
        Ok(table)
    }

    /// The table's headings. In text, they are the line that names most of these `likely` ones.
    pub fn headings(source: TableSource, likely: &[&str]) -> Result<Vec<String>> {
        match source {
            TableSource::Arrow(stream) => columnar::stream_headings(source.name(), stream),
            TableSource::File(path) => match Format::of(path)? {
                Some(format) => format.headings(path),
                None => delimited::headings(path, likely),
            },
        }
    }
}
