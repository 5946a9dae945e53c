//! Tables in delimited text, as people save them: any common separator, decimal commas, a title
//! above the header, empty rows, an index column.

use std::fs::File;
use std::path::Path;

use csv::{Reader, ReaderBuilder, StringRecord};

use super::table::locate;
use super::{Column, Table, Wanted};
use crate::error::FileContext;
use crate::{Error, Result};

const SEPARATORS: [u8; 5] = *b"\t;|, ";
/// How many records from the top are searched for the header.
const HEADER_DEPTH: usize = 100;

/// The records of a file that are not blank, under one separator.
struct Records<'a> {
    path: &'a Path,
    reader: Reader<File>,
    separator: u8,
    record: StringRecord,
}

impl<'a> Records<'a> {
    fn open(path: &'a Path, separator: u8) -> Result<Self> {
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(separator);
        let reader = builder.from_path(path).reading(path)?;
        Ok(Self { path, reader, separator, record: StringRecord::new() })
    }

    /// Moves to the next record, and says whether there was one.
    fn advance(&mut self) -> Result<bool> {
        loop {
            let read =
                self.reader.read_record(&mut self.record).map_err(|error| match error.kind() {
                    csv::ErrorKind::Utf8 { .. } => format!("{error}; save the file as UTF-8"),
                    _ => error.to_string(),
                });
            if !read.reading(self.path)? {
                return Ok(false);
            }
            if self.separator == b' ' {
                // A run of spaces is one separator, and NumPy puts `#` before its header.
                let position = self.record.position().cloned();
                self.record = self.record.iter().filter(|f| !["", "#"].contains(f)).collect();
                self.record.set_position(position);
            }
            if !self.record.as_slice().trim().is_empty() {
                return Ok(true);
            }
        }
    }

    fn fields(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(str::trim)
    }

    fn line(&self) -> u32 {
        // The reader stands just past the record; its own mark precedes any blank lines skipped.
        let (start, end) =
            (self.record.position().map_or(1, |at| at.line()), self.reader.position());
        start.max(end.line().saturating_sub(1)) as u32
    }

    fn refuse(&self, problem: String) -> Error {
        Error::input(format!("{}, line {}", self.path.display(), self.line()), problem)
    }
}

fn parse_number(field: &str) -> Option<f64> {
    field.parse().ok().or_else(|| field.replacen(',', ".", 1).replace('−', "-").parse().ok())
}

/// Whether a comma in `field` could as well separate thousands, as in 1,250.
fn may_group_thousands(field: &str) -> bool {
    field.trim_start_matches('-').split_once(',').is_some_and(|(whole, rest)| {
        (1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3
    })
}

/// Watches a file's numbers to learn whether its commas are decimal points.
#[derive(Default)]
struct Commas {
    are_decimal: bool,
    first_doubt: Option<Error>,
}

impl Commas {
    fn see(&mut self, field: &str, records: &Records) {
        if self.are_decimal || !field.contains(',') {
            return;
        }
        self.are_decimal = !may_group_thousands(field);
        self.first_doubt.get_or_insert_with(|| {
            records.refuse(format!(
                "the comma in {field:?} may mark decimals or thousands; write plain numbers"
            ))
        });
    }

    fn settle(self) -> Result<()> {
        self.first_doubt.filter(|_| !self.are_decimal).map_or(Ok(()), Err)
    }
}

/// The file's records, standing on its header: the record, under any separator, that names the
/// most wanted columns.
fn find_header<'a>(path: &'a Path, wanted: &[Wanted]) -> Result<Records<'a>> {
    let required = wanted.iter().filter(|column| column.required);
    let (mut best, mut best_named) = ((b',', 0), 0);
    for separator in SEPARATORS {
        let mut records = Records::open(path, separator)?;
        for depth in 0..HEADER_DEPTH {
            if !records.advance()? {
                break;
            }
            let named = required.clone().filter(|c| records.fields().any(|f| c.is(f))).count();
            if named == required.clone().count() {
                return Ok(records);
            }
            if named > best_named {
                (best, best_named) = ((separator, depth), named);
            }
        }
    }
    let mut records = Records::open(path, best.0)?;
    for _ in 0..=best.1 {
        records.advance()?;
    }
    Ok(records)
}

pub(super) fn has_columns(path: &Path, wanted: &[Wanted]) -> bool {
    let names_any = |header: Records| header.fields().any(|f| wanted.iter().any(|c| c.is(f)));
    find_header(path, wanted).is_ok_and(names_any)
}

pub(super) fn read_columns(path: &Path, wanted: &[Wanted]) -> Result<Table> {
    let mut records = find_header(path, wanted)?;
    let headings: Vec<_> = records.fields().map(str::to_owned).collect();
    let found = locate(path, &headings, wanted)?;
    let mut columns: Vec<_> = found.iter().map(|(w, _)| (w.name, w.empty_column())).collect();
    let (mut lines, mut commas) = (Vec::new(), Commas::default());
    while records.advance()? {
        let is_comment = records.record.len() < found.len() && records.record[0].starts_with('#');
        if is_comment {
            continue;
        }
        if records.fields().skip(headings.len()).any(|extra| !extra.is_empty()) {
            return Err(records.refuse(format!(
                "{} fields under a header of {}; name every column, and quote any number that \
                 holds the separator",
                records.record.len(),
                headings.len()
            )));
        }
        for ((name, column), &(wanted, at)) in columns.iter_mut().zip(&found) {
            let field = match records.record.get(at).map(str::trim) {
                Some("" | "NA") if wanted.may_be_empty => "NaN",
                Some("") | None => {
                    let problem =
                        format!("`{name}` is empty; fill it in, or is the file cut short?");
                    return Err(records.refuse(problem));
                }
                Some(field) => field,
            };
            match column {
                Column::Labels(labels) => labels.push(field),
                Column::Numbers(numbers) => {
                    let problem = || format!("{name} = {field:?}: must be a plain number");
                    numbers.push(parse_number(field).ok_or_else(|| records.refuse(problem()))?);
                    commas.see(field, &records);
                }
            }
        }
        lines.push(records.line());
    }
    commas.settle()?;
    Ok(Table { path: path.to_owned(), columns, records: lines.len(), lines })
}

/// The last `width` fields of a record as numbers, allowing one leading field for its name.
fn grid_row(records: &Records, width: usize) -> Option<Vec<f64>> {
    let mut fields: Vec<_> = records.fields().collect();
    while fields.last() == Some(&"") {
        fields.pop();
    }
    let names = fields.len().checked_sub(width).filter(|&names| names <= 1)?;
    fields[names..].iter().map(|field| parse_number(field)).collect()
}

/// Reads a grid whose size is known, which tells a header or an index column from data.
pub(super) fn read_grid(path: &Path, height: usize, width: usize) -> Result<Vec<f64>> {
    for separator in SEPARATORS {
        let mut records = Records::open(path, separator)?;
        let (mut grid, mut commas, mut titles) = (Vec::new(), Commas::default(), 0);
        while titles < HEADER_DEPTH && records.advance()? {
            match grid_row(&records, width) {
                Some(row) => grid.extend(row),
                None if grid.is_empty() => {
                    titles += 1;
                    continue;
                }
                None => return Err(records.refuse(format!("expected {width} plain numbers"))),
            }
            records.fields().for_each(|field| commas.see(field, &records));
        }
        let counts_up = |row: &[f64]| row.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
        if grid.len() == (height + 1) * width && counts_up(&grid[..width]) {
            grid.drain(..width);
        }
        if grid.len() == height * width {
            return commas.settle().map(|()| grid);
        }
        if !grid.is_empty() {
            let problem = format!("{} rows of numbers; expected {height}", grid.len() / width);
            return Err(Error::input(path.display(), problem));
        }
    }
    Err(Error::input(path.display(), format!("expected {height} rows of {width} numbers each")))
}
