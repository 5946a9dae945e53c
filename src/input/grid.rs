//! Bare grids of numbers, whose size is known beforehand. That size tells a header or an index
//! column from data.

use std::path::Path;

use super::arrays::read_npy;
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
        for separator in SEPARATORS {
            let grid = Self::read_text(Records::open(path, separator)?, height, width)?;
            match grid.numbers.len() / width {
                0 => {}
                found if found == height => return Ok(grid),
                found => return Err(refuse(format!("it has {found} rows of numbers"))),
            }
        }
        Err(refuse("it has no such rows".to_owned()))
    }

    fn read_text(mut records: Records, height: usize, width: usize) -> Result<Self> {
        let (mut grid, mut marks, mut titles) = (Self::default(), Marks::default(), 0);
        // The first row's fields, and what was wrong with the last line taken for a title.
        let (mut first, mut doubt) = (Vec::new(), None);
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
                Some(cell) => format!("{cell:?} must be a plain number"),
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
        if grid.rows.len() == height + 1 && are_ids(&grid.numbers[..width]) {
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

/// Whether `numbers` are distinct whole numbers, as a header of ids is.
fn are_ids(numbers: &[f64]) -> bool {
    let mut sorted = numbers.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.iter().all(|id| id.fract() == 0.0) && sorted.windows(2).all(|pair| pair[0] < pair[1])
}

/// For each of `count` places, the position of the label that `find` sends there. Labels that it
/// does not know at all, or that only count up, are taken to be in order.
pub fn arrange(
    labels: &[String],
    count: usize,
    find: impl Fn(&str) -> Option<usize>,
) -> Result<Vec<usize>> {
    let mut places = vec![None; count];
    for (at, label) in labels.iter().enumerate() {
        find(label).into_iter().for_each(|place| places[place] = Some(at));
    }
    let ids: Option<Vec<_>> = labels.iter().map(|label| parse_number(label)).collect();
    let counts_up = ids.is_some_and(|ids| ids.windows(2).all(|pair| pair[1] == pair[0] + 1.0));
    match places.iter().flatten().count() {
        known if known == count => Ok(places.into_iter().flatten().collect()),
        known if known == 0 || counts_up => Ok((0..count).collect()),
        _ => Err(Error::Input(format!(
            "the labels {} are not all the model's; use its names or ids, or none",
            labels.join(", ")
        ))),
    }
}
