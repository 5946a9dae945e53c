//! Bare grids of numbers, whose size is known beforehand. A header and an index column must hold the
//! model's own labels, and must be such that they cannot be data.

use std::path::Path;

use super::arrays::read_npy;
use super::columnar::Format;
use super::delimited::{HEADER_DEPTH, Marks, Records, SEPARATORS, parse_number};
use super::extension;
use crate::{Error, Result};

/// A grid, with any labels that its file gives its rows and columns.
#[derive(Debug, Default)]
pub struct LabelledGrid {
    /// Row after row.
    pub numbers: Vec<f64>,
    /// Empty if there is no index column.
    pub rows: Vec<String>,
    /// Empty if there is no header.
    pub columns: Vec<String>,
}

impl LabelledGrid {
    /// Reads `height` × `width` numbers from delimited text or `.npy`. `table` is the header of
    /// the table that the file might have been instead.
    pub fn read(path: &Path, height: usize, width: usize, table: &str) -> Result<Self> {
        let refuse = |found: String| {
            let expected = format!(
                "give {height} rows of {width} numbers, or a table with the header {table}"
            );
            Error::input(path.display(), format!("{found}; {expected}"))
        };
        if extension(path) == "npy" {
            let array = read_npy(path)?;
            let grid = Self { numbers: array.iter().copied().collect(), ..Self::default() };
            return if array.shape() == [height, width] {
                Ok(grid)
            } else {
                Err(refuse(format!("its shape is {:?}", array.shape())))
            };
        }
        if Format::of(path)?.is_some() {
            return Err(refuse("a grid must be text or .npy".into()));
        }
        for separator in SEPARATORS {
            let grid = Self::read_text(Records::open(path, separator)?, height, width)?;
            match grid.numbers.len() / width {
                0 => {}
                found if found == height => return Ok(grid),
                found if found == height + 1 => {
                    let header = "if the first is a header, remove it or add an index column";
                    return Err(refuse(format!("it has {found} rows of numbers ({header})")));
                }
                found => return Err(refuse(format!("it has {found} rows of numbers"))),
            }
        }
        Err(refuse(format!("it has no row of {width} numbers")))
    }

    fn read_text(mut records: Records, height: usize, width: usize) -> Result<Self> {
        let mut grid = Self::default();
        let mut marks = Marks::default();
        let mut titles = 0;
        // The first row's fields, and what was wrong with the last line taken for a title.
        let mut first = Vec::new();
        let mut doubt = None;
        while titles < HEADER_DEPTH && records.advance()? {
            let mut fields: Vec<_> = records.fields().collect();
            while fields.len() > width && fields.last() == Some(&"") {
                fields.pop();
            }
            let (index, cells) = fields.split_at(usize::from(fields.len() == width + 1));
            let bad = cells.iter().find(|cell| parse_number(cell).is_none());
            let problem = match bad {
                _ if cells.len() != width => {
                    format!("{} fields; the grid is {width} wide", cells.len())
                }
                Some(cell) => {
                    format!("{cell:?} must be a plain number, in a grid of {height} by {width}")
                }
                None => String::new(),
            };
            let texts = || cells.iter().map(|&cell| cell.to_owned()).collect();
            if problem.is_empty() {
                first = if grid.numbers.is_empty() { texts() } else { first };
                grid.numbers.extend(cells.iter().filter_map(|cell| parse_number(cell)));
                grid.rows.push(index.concat());
                cells.iter().for_each(|cell| marks.see(cell, &records));
            } else if grid.numbers.is_empty() {
                let is_header = cells.len() == width && cells.iter().all(|cell| !cell.is_empty());
                grid.columns = if is_header { texts() } else { Vec::new() };
                doubt = cells
                    .iter()
                    .any(|cell| parse_number(cell).is_some())
                    .then(|| records.refuse(problem));
                titles += 1;
            } else {
                return Err(records.refuse(problem));
            }
        }
        // A header of ids has an index column's name or nothing in its corner. With no corner, ids
        // of three or more columns are no row of probabilities, and leave distances square.
        let is_header = |corner: &String| match grid.rows.iter().all(String::is_empty) {
            true => width > 2,
            false => parse_number(corner).is_none(),
        };
        if grid.rows.len() == height + 1 && is_header(&grid.rows[0]) && grid.columns.is_empty() {
            grid.numbers.drain(..width);
            grid.rows.remove(0);
            grid.columns = first;
        }
        if let Some(doubt) = doubt.filter(|_| (1..height).contains(&grid.rows.len())) {
            return Err(doubt);
        }
        if grid.rows.iter().all(String::is_empty) {
            grid.rows.clear();
        }
        marks.settle().map(|()| grid)
    }
}
