//! The profile as Parquet tables, and its place in a results folder.

use super::{Budget, Choice, Level, Profile, Quantiles, RowProfile, Truncation};
use crate::Result;
use crate::store::{Folder, Frame, Record, record};

impl Profile {
    /// Each table that has rows, by name: `levels`, `truncations`, `cost`, `budgets`, `choices`
    /// and `rows`.
    pub fn tables(&self) -> Result<Vec<(&'static str, Frame)>> {
        Frame::named([
            ("levels", self.levels.iter().map(level).collect()),
            ("truncations", self.truncations.iter().map(truncation).collect()),
            ("cost", self.cost.named().map(cost).into()),
            ("budgets", self.budgets.iter().map(budget).collect()),
            ("choices", self.choices.iter().map(choice).collect()),
            ("rows", self.rows.iter().map(row).collect()),
        ])
    }

    /// Stores the profile and its tables. An earlier profile in the folder moves to its archive.
    pub fn save(&self, folder: &Folder) -> Result<()> {
        folder.put_profile(self)?;
        folder.write_tables(self.tables()?)
    }
}

fn level(own: &Level) -> Record {
    record!(own: level, probability, samples, nanoseconds, estimates, mean, variance, kurtosis,
        telescoping)
}

fn truncation(own: &Truncation) -> Record {
    record!(own: max_level, bias, bias_low, bias_high, bias_is_exact, bias_bound, on_kink, variance,
        variance_bound, mean_samples, nanoseconds, mse, minibatch_mse, minibatch_bias)
}

fn cost((quantity, own): (&str, &Quantiles)) -> Record {
    Record::default()
        .put("quantity", quantity)
        .put("count", own.count)
        .put("mean", own.mean)
        .put("median", own.median)
        .put("p99", own.p99)
        .put("p999", own.p999)
        .put("max", own.max)
}

fn budget(own: &Budget) -> Record {
    record!(own: samples, mlmc, minibatch, one_batch)
}

fn choice(own: &Choice) -> Record {
    record!(own: epsilon, max_level)
}

fn row(own: &RowProfile) -> Record {
    record!(own: state, action, name, exact, mean, mean_error, variance, mean_samples, bias, kink)
}
