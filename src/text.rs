//! Numbers and tables as people read them.

/// `number` rounded to `digits` significant digits, in decimal, so alike on every machine.
pub fn round(number: f64, digits: usize) -> f64 {
    format!("{number:.*e}", digits - 1).parse().unwrap_or(number)
}

/// `number` with at most `digits` significant digits, and an exponent only if it is far from 1.
pub fn significant(number: f64, digits: usize) -> String {
    match round(number, digits) + 0.0 {
        f64::INFINITY => "∞".to_owned(),
        plain if plain == 0.0 || (1e-4..1e5).contains(&plain.abs()) => format!("{plain}"),
        far => format!("{far:e}"),
    }
}

/// `count` and a noun that agrees with it.
pub fn counted(count: usize, noun: &str) -> String {
    match count {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

/// `number` with an exponent, to `digits` significant digits.
pub fn scientific(number: f64, digits: usize) -> String {
    format!("{number:.*e}", digits - 1)
}

/// `number` to `decimals` places, or nothing if it is undefined.
pub fn fixed(number: f64, decimals: usize) -> String {
    match number {
        _ if number.is_nan() => String::new(),
        f64::NEG_INFINITY => "-∞".to_owned(),
        // What rounds to zero has no sign.
        _ if number.abs() < 0.5 * 0.1f64.powi(decimals as i32) => format!("{:.decimals$}", 0.0),
        -1e5..1e5 => format!("{number:.decimals$}"),
        _ => significant(number, 3),
    }
}

/// A table of text, built column by column.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Grid {
    /// One per column.
    pub headings: Vec<String>,
    /// The cells.
    pub rows: Vec<Vec<String>>,
}

impl Grid {
    /// A grid with no columns yet.
    pub fn with_rows(rows: usize) -> Self {
        Self { headings: Vec::new(), rows: vec![Vec::new(); rows] }
    }

    /// Adds a column.
    pub fn add(&mut self, heading: &str, cells: impl IntoIterator<Item = String>) {
        self.headings.push(heading.to_owned());
        self.rows.iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
    }

    /// Adds a column if its cells differ. If not, returns what they all say.
    pub fn add_unless_shared(&mut self, heading: &str, mut cells: Vec<String>) -> Option<String> {
        if cells.iter().all(|cell| *cell == cells[0]) {
            return cells.pop();
        }
        self.add(heading, cells);
        None
    }

    /// Per column, whether all its cells are figures, which read best aligned right.
    pub fn numeric_columns(&self) -> Vec<bool> {
        let is_figure =
            |cell: &str| cell.chars().all(|c| c.is_ascii_digit() || "-+.,e[]>∞% ".contains(c));
        (0..self.headings.len()).map(|at| self.rows.iter().all(|row| is_figure(&row[at]))).collect()
    }

    /// A grid from whole rows.
    pub fn new(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        Self {
            headings: headings.iter().map(|&heading| heading.to_owned()).collect(),
            rows: rows.into_iter().collect(),
        }
    }
}

/// A table with its heading and what to take from it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Passage {
    pub heading: String,
    pub grid: Grid,
    pub remarks: Vec<String>,
}

/// `text` with its control characters spelled out, so that it cannot steer what shows it.
pub fn printable(text: &str) -> String {
    let escape =
        |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(escape).collect()
}

/// `text` as a file name that is safe anywhere.
pub fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase().chars().take(80).collect()
}
