//! Tables for the terminal.

use comfy_table::{CellAlignment, Table, presets};

use crate::text::{Grid, Passage, printable};

/// Each table that has rows, between its heading and its remarks.
pub fn render(passages: &[Passage]) -> String {
    let passage = |passage: &Passage| {
        let remarks: Vec<_> = passage.remarks.iter().map(|remark| printable(remark)).collect();
        [printable(&passage.heading), grid(&passage.grid), remarks.join("\n")]
            .join("\n\n")
            .trim_matches('\n')
            .to_owned()
    };
    passages
        .iter()
        .filter(|own| !own.grid.rows.is_empty())
        .map(passage)
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// Aligned columns under their headings.
pub fn grid(grid: &Grid) -> String {
    let mut table = bare(&grid.rows);
    table.set_header(grid.headings.iter().map(|heading| printable(heading)));
    let numeric = grid.numeric_columns();
    for column in table.column_iter_mut().filter(|column| numeric[column.index]) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table.trim_fmt()
}

/// Names and values, one pair a line.
pub fn pairs(pairs: impl IntoIterator<Item = (&'static str, String)>) -> String {
    let rows: Vec<_> =
        pairs.into_iter().map(|(name, value)| vec![name.to_owned(), value]).collect();
    bare(&rows).trim_fmt()
}

fn bare(rows: &[Vec<String>]) -> Table {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    table.add_rows(rows.iter().map(|row| row.iter().map(|cell| printable(cell))));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table
}
