//! Tables for the terminal.

use comfy_table::{CellAlignment, Table, presets};

use crate::text::Grid;

/// `text` with its control characters spelled out, so that a name cannot steer the terminal.
pub fn printable(text: &str) -> String {
    let escape =
        |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(escape).collect()
}

/// Aligned columns under their headings.
pub fn render(grid: &Grid) -> String {
    let mut table = bare(&grid.rows);
    table.set_header(grid.headings.iter().map(|heading| printable(heading)));
    for column in table.column_iter_mut().filter(|column| grid.is_numeric(column.index)) {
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
