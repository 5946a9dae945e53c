//! Tables in delimited text, as people save them: any common separator, decimal commas, a title
//! above the header, empty rows, an index column.

use std::collections::HashSet;
use std::fs::File;
use std::path::Path;

use csv::{Reader, ReaderBuilder, StringRecord};

use super::table::{letters, locate, unused};
use super::{Column, InputTable, Wanted};
use crate::error::FileContext;
use crate::{Error, Result};

pub(super) const SEPARATORS: [u8; 5] = *b"\t;|, ";
/// How many records from the top are searched for the header.
pub(super) const HEADER_DEPTH: usize = 100;

/// The records of a file that are not blank, under one separator.
pub(super) struct Records<'a> {
    path: &'a Path,
    reader: Reader<File>,
    separator: u8,
    record: StringRecord,
}

impl<'a> Records<'a> {
    pub fn open(path: &'a Path, separator: u8) -> Result<Self> {
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(separator);
        let reader = builder.from_path(path).reading(path)?;
        Ok(Self { path, reader, separator, record: StringRecord::new() })
    }

    /// Moves to the next record, and says whether there was one.
    pub fn advance(&mut self) -> Result<bool> {
        loop {
            let read =
                self.reader.read_record(&mut self.record).map_err(|error| match error.kind() {
                    csv::ErrorKind::Utf8 { .. } => {
                        format!("{error}; save the file as plain UTF-8 text, not compressed")
                    }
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

    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(str::trim)
    }

    fn line(&self) -> u32 {
        // The reader stands just past the record; its own mark precedes any blank lines skipped.
        let start = self.record.position().map_or(1, |at| at.line());
        let end = self.reader.position();
        start.max(end.line().saturating_sub(1)) as u32
    }

    pub fn refuse(&self, problem: String) -> Error {
        Error::input(format!("{}, line {}", self.path.display(), self.line()), problem)
    }
}

pub(super) fn parse_number(field: &str) -> Option<f64> {
    field.parse().ok().or_else(|| field.replacen(',', ".", 1).replace('−', "-").parse().ok())
}

/// Whether `mark` in `field` could as well separate thousands, as in 1,250.
fn may_group_thousands(field: &str, mark: char) -> bool {
    field.trim_start_matches('-').split_once(mark).is_some_and(|(whole, rest)| {
        let is_group = rest.len() == 3 && rest.bytes().all(|digit| digit.is_ascii_digit());
        (1..=3).contains(&whole.len()) && !whole.starts_with('0') && is_group
    })
}

/// Watches a file's numbers to learn whether its decimal mark is the comma.
#[derive(Default)]
pub(super) struct Marks {
    has_decimal_comma: bool,
    /// The first comma, and the first point, that might mark thousands.
    doubts: [Option<Error>; 2],
}

impl Marks {
    pub fn see(&mut self, field: &str, records: &Records) {
        // With commas between the fields, a point is always a decimal one.
        let marks = if records.separator == b',' { &[','][..] } else { &[',', '.'] };
        for (&mark, doubt) in marks.iter().zip(&mut self.doubts) {
            if may_group_thousands(field, mark) {
                let problem = || {
                    format!(
                        "the {mark:?} in {field:?} may mark decimals or thousands; write plain \
                         numbers"
                    )
                };
                doubt.get_or_insert_with(|| records.refuse(problem()));
            } else {
                self.has_decimal_comma |= mark == ',' && field.contains(mark);
            }
        }
    }

    /// Refuses a doubtful mark of the kind that the file does not use for decimals.
    pub fn settle(self) -> Result<()> {
        let [comma, point] = self.doubts;
        if self.has_decimal_comma { point } else { comma }.map_or(Ok(()), Err)
    }
}

/// The file's records, standing on its header: the record, under any separator, that names the
/// most of the `likely` columns. A title may name some too, but no record like it follows a title.
fn find_header<'a>(path: &'a Path, likely: &[Wanted]) -> Result<Records<'a>> {
    let likely: Vec<_> = likely.iter().map(|own| letters(own.name)).collect();
    let mut best = (b',', 0);
    let mut best_score = (false, 0);
    for separator in SEPARATORS {
        let mut records = Records::open(path, separator)?;
        let mut has_record = records.advance()?;
        for depth in 0..HEADER_DEPTH {
            if !has_record {
                break;
            }
            let fields: HashSet<_> = records.fields().map(letters).collect();
            let named = likely.iter().filter(|own| fields.contains(*own)).count();
            if named == likely.len() && named > 1 {
                return Ok(records);
            }
            let width = records.record.len();
            has_record = records.advance()?;
            let heads_numbers = has_record
                && width > 1
                && records.record.len() == width
                && records.fields().any(|field| parse_number(field).is_some());
            if (named > 0 && heads_numbers, named) > best_score {
                (best, best_score) = ((separator, depth), (heads_numbers, named));
            }
        }
    }
    let mut records = Records::open(path, best.0)?;
    for _ in 0..=best.1 {
        records.advance()?;
    }
    Ok(records)
}

pub(super) fn headings(path: &Path, likely: &[&str]) -> Result<Vec<String>> {
    let likely: Vec<_> = likely.iter().map(|name| Wanted::labels(name)).collect();
    Ok(find_header(path, &likely)?.fields().map(str::to_owned).collect())
}

pub(super) fn read_columns(path: &Path, wanted: &[Wanted]) -> Result<InputTable> {
    let required: Vec<_> = wanted.iter().copied().filter(|column| column.required).collect();
    let mut records = find_header(path, &required)?;
    let headings: Vec<_> = records.fields().map(str::to_owned).collect();
    let found = locate(path, &headings, wanted)?;
    let mut columns: Vec<_> =
        found.iter().map(|(w, _)| (w.name.to_owned(), w.empty_column())).collect();
    let mut lines = Vec::new();
    let mut marks = Marks::default();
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
                Some("" | "NA") if wanted.may_be_empty && wanted.numeric => "NaN",
                Some("" | "NA") if wanted.may_be_empty => "",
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
                    marks.see(field, &records);
                }
            }
        }
        lines.push(records.line());
    }
    marks.settle()?;
    let ignored = unused(&headings, &found);
    Ok(InputTable { path: path.to_owned(), columns, ignored, records: lines.len(), lines })
}
