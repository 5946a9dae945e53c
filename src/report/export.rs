//! The verdict table for spreadsheets and for papers. Users' text stays text in both.

use serde_json::Value;

use crate::fit::Summary;
use crate::text::printable;
use crate::{Error, Parameters, Result};

/// Every column of the fits, at full precision.
pub(super) fn csv(rows: &[Parameters]) -> Result<Vec<u8>> {
    let field = |value: &Value| match value {
        Value::Null => String::new(),
        // A spreadsheet would run this as a formula; the apostrophe tells it not to.
        Value::String(text)
            if text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']) =>
        {
            format!("'{text}")
        }
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    let write = || -> csv::Result<_> {
        rows.first().map_or(Ok(()), |first| writer.write_record(first.keys()))?;
        rows.iter().try_for_each(|row| writer.write_record(row.values().map(field)))?;
        Ok(writer.into_inner().map_err(|failed| failed.into_error())?)
    };
    write().map_err(|cause| Error::Failure(format!("cannot make the CSV table: {cause}")))
}

/// A `tabular` that needs no package, with the remarks as comments.
pub(super) fn latex(summary: &Summary) -> String {
    let grid = &summary.verdicts;
    let numeric = summary.verdicts.numeric_columns();
    let line = |cells: &[String], is_body: bool| {
        let cell = |(text, &is_number): (&String, &bool)| match is_number && is_body {
            true => escape(text).replace('-', "$-$"),
            false => escape(text),
        };
        let cells: Vec<_> = cells.iter().zip(&numeric).map(cell).collect();
        format!("{} \\\\\n", cells.join(" & "))
    };
    let comments = std::iter::once(&summary.shared).chain(&summary.remarks);
    let comments: String = comments.map(|text| format!("% {}\n", printable(text))).collect();
    let alignment: String =
        numeric.iter().map(|&is_number| if is_number { 'r' } else { 'l' }).collect();
    let head = line(&grid.headings, false);
    let body: String = grid.rows.iter().map(|row| line(row, true)).collect();
    let table = format!("\\hline\n{head}\\hline\n{body}\\hline\n");
    format!("{comments}\\begin{{tabular}}{{{alignment}}}\n{table}\\end{{tabular}}\n")
}

fn escape(text: &str) -> String {
    let escape = |c: char| match c {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{c}"),
        // At the start of a row these would be read as part of the `\\` before it.
        '[' | '*' => format!("{{{c}}}"),
        '\\' => "\\textbackslash{}".to_owned(),
        '^' => "\\textasciicircum{}".to_owned(),
        '~' => "\\textasciitilde{}".to_owned(),
        '<' => "\\textless{}".to_owned(),
        '>' => "\\textgreater{}".to_owned(),
        '|' => "\\textbar{}".to_owned(),
        'ε' => "$\\varepsilon$".to_owned(),
        '×' => "$\\times$".to_owned(),
        '∞' => "$\\infty$".to_owned(),
        _ => c.to_string(),
    };
    printable(text).chars().map(escape).collect()
}
