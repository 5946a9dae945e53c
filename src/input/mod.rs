//! What users write: settings and tables, each value with the place it came from.

mod arrays;
mod columnar;
mod delimited;
mod grid;
mod settings;
mod source;
mod table;
mod value;

pub(crate) use arrays::{Archive, read_npy};
pub(crate) use grid::LabelledGrid;
pub use settings::Settings;
pub(crate) use source::TableSource;
pub(crate) use table::{Column, InputTable, Wanted, listed};
pub(crate) use value::{ARGUMENTS, Place};
pub use value::{Data, Value};

/// The remedy for a misspelt name: the nearest known one if any is close, else all of them.
pub(crate) fn suggest(typed: &str, known: &[&str]) -> String {
    let typed = typed.to_lowercase();
    let likeness = |name: &str| strsim::jaro_winkler(&typed, &name.to_lowercase());
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match nearest {
        Some(name) if likeness(name) > 0.8 => format!("did you mean `{name}`?"),
        _ => {
            let distinct =
                known.iter().enumerate().filter(|&(at, name)| !known[..at].contains(name));
            format!(
                "the choices are {}",
                distinct.map(|(_, name)| *name).collect::<Vec<_>>().join(", ")
            )
        }
    }
}

/// A file's extension in lower case, or "" if it has none.
pub(crate) fn extension(path: &std::path::Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
