//! The profile in words and rounded figures, for the terminal and the report alike.

use super::Profile;
use crate::text::{Grid, Passage, fixed, scientific, significant};

/// The most rows of the model that are listed. `rows.parquet` has them all.
const MOST_ROWS: usize = 24;

fn figure(number: f64) -> String {
    if number == 0.0 { "0".to_owned() } else { scientific(number, 2) }
}

fn column<T>(grid: &mut Grid, heading: &str, items: &[T], cell: impl Fn(&T) -> String) {
    grid.add(heading, items.iter().map(cell));
}

impl Profile {
    /// The tables, each with its heading and what to take from it.
    pub fn summary(&self) -> Vec<Passage> {
        if self.levels.is_empty() {
            let remark = "Under contamination one sample gives an unbiased estimate, so there \
                are no levels and nothing to profile.";
            return vec![Passage { remarks: vec![remark.into()], ..self.by_row() }];
        }
        vec![
            self.by_level(),
            self.by_truncation(),
            self.by_epsilon(),
            self.by_cost(),
            self.by_budget(),
            self.by_row(),
        ]
    }

    fn by_level(&self) -> Passage {
        let all = &self.levels;
        let mut grid = Grid::with_rows(self.levels.len());
        column(&mut grid, "level", all, |own| own.level.to_string());
        column(&mut grid, "probability", all, |own| figure(own.probability));
        column(&mut grid, "samples", all, |own| own.samples.to_string());
        column(&mut grid, "ns", all, |own| fixed(own.nanoseconds, 0));
        column(&mut grid, "mean", all, |own| figure(own.mean));
        column(&mut grid, "variance", all, |own| figure(own.variance));
        column(&mut grid, "kurtosis", all, |own| {
            own.kurtosis.map(|own| fixed(own, 1)).unwrap_or_default()
        });
        column(&mut grid, "telescoping", all, |own| fixed(own.telescoping, 2));
        let rate = |rate: Option<f64>| rate.map_or("unknown".to_owned(), |rate| fixed(rate, 2));
        let rates = format!(
            "Halvings per level: {} for the mean and {} for the variance (0.5 and 1 on a kink, 1 and 2 \
             where σ is smooth). Time doubles {} times per level.",
            rate(self.rates.mean),
            rate(self.rates.variance),
            rate(self.rates.time)
        );
        let check = match all.iter().find(|own| own.telescoping > 1.0) {
            Some(own) => format!(
                "The telescoping check fails at level {}: raise --estimates, and report it if it \
                 stays.",
                own.level
            ),
            None => "The telescoping check passes: it is below 1 at every level.".to_owned(),
        };
        Passage {
            heading: "The correction at each level, on the worst row".into(),
            grid,
            remarks: vec![rates, check],
        }
    }

    fn by_truncation(&self) -> Passage {
        let all = &self.truncations;
        let mut grid = Grid::with_rows(self.truncations.len());
        column(&mut grid, "max_level", all, |own| own.max_level.to_string());
        column(&mut grid, "bias", all, |own| figure(own.bias));
        column(&mut grid, "95% interval", all, |own| match own.bias_is_exact {
            true => "exact".to_owned(),
            false => format!("[{}, {}]", figure(own.bias_low), figure(own.bias_high)),
        });
        column(&mut grid, "kink", all, |own| if own.on_kink { "yes" } else { "no" }.to_owned());
        let has_bounds = all.iter().any(|own| own.bias_bound.is_some());
        if has_bounds {
            column(&mut grid, "bias bound", all, |own| {
                own.bias_bound.map(figure).unwrap_or_default()
            });
        }
        column(&mut grid, "variance", all, |own| significant(own.variance, 3));
        if has_bounds {
            column(&mut grid, "variance bound", all, |own| {
                own.variance_bound.map(figure).unwrap_or_default()
            });
        }
        column(&mut grid, "samples", all, |own| significant(own.mean_samples, 3));
        column(&mut grid, "minibatch bias", all, |own| figure(own.minibatch_bias));
        let remark = match has_bounds {
            true => {
                "The bounds are Lemma C.4's, and so is the mean of max_level + 2 samples. The \
                minibatch has that many."
            }
            false => {
                "Lemma C.4 gives no bounds for this problem. The minibatch has MLMC's mean of \
                max_level + 2 samples."
            }
        };
        Passage {
            heading: "The estimator at each max_level, on the worst row".into(),
            grid,
            remarks: vec![remark.into()],
        }
    }

    fn by_epsilon(&self) -> Passage {
        let all = &self.choices;
        let mut grid = Grid::with_rows(self.choices.len());
        column(&mut grid, "ε", all, |own| significant(own.epsilon, 6));
        column(&mut grid, "max_level", all, |own| {
            own.max_level.map_or(format!(">{}", self.request.max_level), |level| level.to_string())
        });
        let remark =
            "This is the bias in σ. In Q it can be larger by about one over the spectral gap.";
        Passage {
            heading: "The least max_level whose bias is at most ε".into(),
            grid,
            remarks: vec![remark.into()],
        }
    }

    fn by_cost(&self) -> Passage {
        let row = |(name, all): (&str, &super::Quantiles)| {
            let quantiles =
                [all.median, all.p99, all.p999, all.max, all.count].map(|own| own.to_string());
            [name.to_owned(), fixed(all.mean, 1)].into_iter().chain(quantiles).collect()
        };
        let grid = Grid::new(
            &["", "mean", "median", "p99", "p99.9", "maximum", "draws"],
            self.cost.named().map(row),
        );
        let remark = format!(
            "The true mean is {} samples per estimate; draws that miss the deepest levels fall \
             short of it.",
            self.expected_samples
        );
        Passage { heading: "The tail of cost".into(), grid, remarks: vec![remark] }
    }

    fn by_budget(&self) -> Passage {
        let all = &self.budgets;
        let mut grid = Grid::with_rows(self.budgets.len());
        column(&mut grid, "samples per row", all, |own| own.samples.to_string());
        column(&mut grid, "MLMC", all, |own| figure(own.mlmc));
        column(&mut grid, &format!("minibatches of {}", self.expected_samples), all, |own| {
            figure(own.minibatch)
        });
        column(&mut grid, "one batch", all, |own| figure(own.one_batch));
        Passage {
            heading: "Mean squared error at equal cost, on the worst row".into(),
            grid,
            remarks: Vec::new(),
        }
    }

    fn by_row(&self) -> Passage {
        let mut all: Vec<_> = self.rows.iter().collect();
        let hidden = all.len().saturating_sub(MOST_ROWS);
        if hidden > 0 {
            all.sort_by(|a, b| b.bias.total_cmp(&a.bias));
            all.truncate(MOST_ROWS);
        }
        let mut grid = Grid::with_rows(all.len());
        column(&mut grid, "state/action", &all, |own| own.name.clone());
        column(&mut grid, "exact", &all, |own| significant(own.exact, 5));
        column(&mut grid, "mean", &all, |own| significant(own.mean, 5));
        column(&mut grid, "±", &all, |own| figure(1.96 * own.mean_error));
        column(&mut grid, "bias", &all, |own| figure(own.bias));
        column(&mut grid, "variance", &all, |own| significant(own.variance, 3));
        column(&mut grid, "kink", &all, |own| if own.kink { "yes" } else { "no" }.to_owned());
        let remarks = (hidden > 0)
            .then(|| format!("These have the most bias; rows.parquet has the other {hidden} too."));
        Passage {
            heading: "The estimator on each row".into(),
            grid,
            remarks: remarks.into_iter().collect(),
        }
    }
}
