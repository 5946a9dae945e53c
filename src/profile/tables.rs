//! The profile as Parquet tables, and its place in a results folder.

use serde::Serialize;
use serde_json::json;

use super::Profile;
use crate::Result;
use crate::store::{Folder, Frame, Kind, Row};

impl Profile {
    /// Each table that has rows, by name: `levels`, `truncations`, `cost`, `budgets`, `choices`
    /// and `rows`.
    pub fn tables(&self) -> Result<Vec<(&'static str, Frame)>> {
        let cost = self.cost.named().map(|(quantity, all)| {
            json!({ "quantity": quantity, "count": all.count, "mean": all.mean, "median": all.median,
                    "p99": all.p99, "p999": all.p999, "max": all.max })
        });
        let choices = self.choices.iter().map(|choice| {
            Row::default().put("epsilon", Kind::Number, choice.epsilon).put(
                "max_level",
                Kind::Integer,
                choice.max_level,
            )
        });
        let all = [
            ("levels", frame(&self.levels)?),
            ("truncations", frame(&self.truncations)?),
            ("cost", frame(&cost)?),
            ("budgets", frame(&self.budgets)?),
            ("choices", Frame::of(choices)?),
            ("rows", frame(&self.rows)?),
        ];
        Ok(all.into_iter().filter_map(|(name, frame)| Some((name, frame?))).collect())
    }

    /// Stores the profile and its tables. An earlier profile in the folder moves to its archive.
    pub fn save(&self, folder: &Folder) -> Result<()> {
        folder.put_profile(self)?;
        folder.write_tables(self.tables()?)
    }
}

/// A table with a column per field. Only numbers are ever null here.
fn frame(rows: &[impl Serialize]) -> Result<Option<Frame>> {
    let row = |fields: serde_json::Value| {
        fields.as_object().into_iter().flatten().fold(Row::default(), |row, (name, value)| {
            let kind = match value {
                serde_json::Value::Bool(_) => Kind::Flag,
                serde_json::Value::String(_) => Kind::Text,
                _ if value.is_u64() => Kind::Integer,
                _ => Kind::Number,
            };
            row.put(name, kind, value)
        })
    };
    Frame::of(rows.iter().map(|fields| row(json!(fields))))
}
