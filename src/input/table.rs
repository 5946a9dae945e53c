//! Tables with named columns, whatever the file's format.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// A column to look for.
#[derive(Clone, Copy, Debug)]
pub struct Wanted<'a> {
    /// Its heading.
    pub name: &'a str,
    pub(super) required: bool,
    pub(super) numeric: bool,
    pub(super) may_be_empty: bool,
}

impl<'a> Wanted<'a> {
    /// A column of numbers, which may be infinite or NaN.
    pub const fn numbers(name: &'a str) -> Self {
        Self { name, required: true, numeric: true, may_be_empty: false }
    }

    /// A column of names or ids.
    pub const fn labels(name: &'a str) -> Self {
        Self { numeric: false, ..Self::numbers(name) }
    }

    /// The same column, allowed to be absent.
    #[must_use]
    pub const fn optional(self) -> Self {
        Self { required: false, ..self }
    }

    /// The same column, with an empty field read as an empty label, or as NaN, which pandas writes so.
    #[must_use]
    pub const fn or_empty(self) -> Self {
        Self { may_be_empty: true, ..self }
    }

    /// Whether `heading` names this column, ignoring case, spaces and punctuation.
    pub fn is(&self, heading: &str) -> bool {
        letters(heading) == letters(self.name)
    }

    pub(super) fn empty_column(&self) -> Column {
        if self.numeric { Column::Numbers(Vec::new()) } else { Column::Labels(Labels::default()) }
    }
}

/// What is compared of a heading.
pub(super) fn letters(heading: &str) -> String {
    heading.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase()
}

/// A column of text, each distinct text stored once.
#[derive(Debug, Default)]
pub struct Labels {
    /// The distinct texts, in order of first appearance.
    pub names: Vec<String>,
    /// Per record, its position in `names`.
    pub codes: Vec<u32>,
    known: HashMap<String, u32>,
}

impl Labels {
    /// The text of a record.
    pub fn of(&self, record: usize) -> &str {
        &self.names[self.codes[record] as usize]
    }

    pub(super) fn push(&mut self, name: &str) {
        let code = self.known.get(name).copied().unwrap_or_else(|| {
            self.known.insert(name.to_owned(), self.names.len() as u32);
            self.names.push(name.to_owned());
            self.names.len() as u32 - 1
        });
        self.codes.push(code);
    }
}

/// The contents of a [`Wanted`] column.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum Column {
    Numbers(Vec<f64>),
    Labels(Labels),
}

/// The wanted columns of a CSV, Parquet or Arrow file.
#[derive(Debug)]
pub struct InputTable {
    /// The headings of the file's other columns.
    pub ignored: Vec<String>,
    pub(super) path: PathBuf,
    pub(super) columns: Vec<(String, Column)>,
    /// Per record, its line. Empty for formats without lines.
    pub(super) lines: Vec<u32>,
    pub(super) records: usize,
}

impl InputTable {
    pub(super) fn empty(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            columns: Vec::new(),
            ignored: Vec::new(),
            lines: Vec::new(),
            records: 0,
        }
    }

    /// What messages call it.
    pub fn name(&self) -> impl Display {
        self.path.display()
    }

    /// The number of records.
    pub fn records(&self) -> usize {
        self.records
    }

    /// A column of numbers; empty if it was optional and is absent.
    pub fn numbers(&self, name: &str) -> &[f64] {
        match self.column(name) {
            Some(Column::Numbers(numbers)) => numbers,
            _ => &[],
        }
    }

    /// A column of labels, if present.
    pub fn labels(&self, name: &str) -> Option<&Labels> {
        match self.column(name) {
            Some(Column::Labels(labels)) => Some(labels),
            _ => None,
        }
    }

    /// A column of labels that say yes or no; empty if it is absent.
    pub fn flags(&self, name: &str) -> Result<Vec<bool>> {
        let Some(labels) = self.labels(name) else {
            return Ok(Vec::new());
        };
        let meaning = |text: &String| match text.to_lowercase().as_str() {
            "true" | "t" | "yes" | "1" | "1.0" => Some(true),
            "false" | "f" | "no" | "0" | "0.0" => Some(false),
            _ => None,
        };
        let meanings: Vec<_> = labels.names.iter().map(meaning).collect();
        let refuse = |record| {
            self.refuse(record, format!("{name} = {:?}: must be true or false", labels.of(record)))
        };
        let flag =
            |(record, &code): (usize, &u32)| meanings[code as usize].ok_or_else(|| refuse(record));
        labels.codes.iter().enumerate().map(flag).collect()
    }

    /// Bad input in a record, named by its line or its row.
    pub fn refuse(&self, record: usize, problem: impl Display) -> Error {
        let path = self.path.display();
        match self.lines.get(record) {
            Some(line) => Error::input(format!("{path}, line {line}"), problem),
            None => Error::input(format!("{path}, row {}", record + 1), problem),
        }
    }

    fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|(found, _)| found == name).map(|(_, column)| column)
    }
}

/// Where each wanted column stands among `headings`.
pub(super) fn locate<'a>(
    path: &Path,
    headings: &[String],
    wanted: &[Wanted<'a>],
) -> Result<Vec<(Wanted<'a>, usize)>> {
    let mut found = Vec::new();
    let mut places = HashMap::<_, Vec<_>>::new();
    for (at, heading) in headings.iter().enumerate() {
        places.entry(letters(heading)).or_default().push(at);
    }
    for column in wanted {
        let mut matches = places.get(&letters(column.name)).into_iter().flatten().copied();
        let problem = match (matches.next(), matches.next()) {
            (Some(at), None) => {
                found.push((*column, at));
                continue;
            }
            (None, _) if !column.required => continue,
            (None, _) => {
                let needed: Vec<_> = wanted.iter().filter(|c| c.required).map(|c| c.name).collect();
                format!(
                    "no column `{}` among {}; the header needs {}",
                    column.name,
                    listed(headings),
                    needed.join(", ")
                )
            }
            _ => format!("two columns are named `{}`; keep one", column.name),
        };
        return Err(Error::input(path.display(), problem));
    }
    Ok(found)
}

/// The first few headings, for a message.
pub fn listed(headings: &[String]) -> String {
    const MOST: usize = 20;
    let quoted = |heading: &String| format!("`{}`", heading.chars().take(60).collect::<String>());
    let mut shown: Vec<_> = headings.iter().take(MOST).map(quoted).collect();
    shown.extend((headings.len() > MOST).then(|| format!("and {} more", headings.len() - MOST)));
    if shown.is_empty() { "none at all".to_owned() } else { shown.join(", ") }
}

/// The headings that are not blank and were not found.
pub(super) fn unused(headings: &[String], found: &[(Wanted, usize)]) -> Vec<String> {
    let is_unused = |(at, heading): &(usize, &String)| {
        !heading.is_empty() && found.iter().all(|(_, own)| own != at)
    };
    headings.iter().enumerate().filter(is_unused).map(|(_, heading)| heading.clone()).collect()
}
