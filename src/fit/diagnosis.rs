//! The cause of a verdict other than `consistent`, from what the true model says of the cell.

use super::{Fit, remedy};
use crate::learn::Metric;
use crate::stats::{BAND, LEAST_REPLICAS, LEAST_WINDOW, Point, THEORY, Unsettled, Verdict};
use crate::store::Diagnostics;
use crate::text::{counted, fixed, significant};

/// A cause is named for a bend only if it accounts for this share of N ε².
const LEAST_EFFECT: f64 = 0.05;

/// Why a verdict came out as it did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnosis {
    /// The cause.
    pub cause: String,
    /// What to change.
    pub remedy: String,
}

fn because(cause: impl Into<String>, remedy: impl Into<String>) -> Diagnosis {
    Diagnosis { cause: cause.into(), remedy: remedy.into() }
}

/// Explains any verdict but `consistent`.
pub(super) fn diagnose(fit: &Fit) -> Option<Diagnosis> {
    let unknown = Diagnostics::default();
    let case = Case {
        fit,
        diagnostics: fit.record.as_ref().map_or(&unknown, |own| &own.theory.diagnostics),
    };
    let cause = match fit.analysis.verdict {
        Verdict::Consistent => return None,
        Verdict::Solved => return Some(case.solved()),
        Verdict::Inconclusive => return Some(case.inconclusive()),
        Verdict::Unsettled => case.unsettled(),
        Verdict::Floor => case.floor().or_else(|| case.held_back()).unwrap_or(STALLED.into()),
        Verdict::Slower => match case.small_step().or_else(|| case.held_back()) {
            Some(cause) => cause,
            None => {
                return Some(because(
                    "the error falls steadily, and more slowly than claimed",
                    STANDS,
                ));
            }
        },
        Verdict::Faster => return Some(case.faster()),
    };
    Some(because(cause + &case.shortfall(), remedy::to_settle(fit)))
}

const STALLED: &str =
    "the error has stopped falling: the learner has a bias, or steps that do not shrink";
const STANDS: &str = "none is needed; the curve has settled, and this is its rate";
const LADDER: &str = "use a model with an action gap near every ε, such as gap-ladder:states=16";

struct Case<'a> {
    fit: &'a Fit,
    diagnostics: &'a Diagnostics,
}

impl Case<'_> {
    fn scores_policy(&self) -> bool {
        self.fit.metric == Metric::PolicyGap.name()
    }

    /// The first checkpoint of the window.
    fn start(&self) -> &Point {
        &self.fit.analysis.window()[0]
    }

    fn solved(&self) -> Diagnosis {
        match self.scores_policy() {
            true => because(
                "every replica found an optimal policy, so there is no slope to fit",
                LADDER,
            ),
            false => because(
                "every replica reached the exact answer, so there is no slope to fit",
                "use a smaller radius, or a model whose transitions are random",
            ),
        }
    }

    fn faster(&self) -> Diagnosis {
        let is_certain = self.fit.record.is_some()
            && self.fit.expected.converges
            && self.fit.expected.noise == 0.0;
        match (is_certain, self.scores_policy()) {
            (true, _) => {
                because("nothing is left to chance, so only the start remains to fade", STANDS)
            }
            (_, true) => {
                because("once errors are below the action gaps, wrong actions vanish fast", LADDER)
            }
            _ => because("the error falls steadily, and faster than claimed", STANDS),
        }
    }

    fn inconclusive(&self) -> Diagnosis {
        let analysis = &self.fit.analysis;
        if analysis.diverged > 0 {
            return self.diverged();
        }
        let cause = if analysis.window().len() < LEAST_WINDOW {
            "the fit window has under three checkpoints".to_owned()
        } else if let Some(needed) = self.replicas_needed() {
            let cause = format!("too few replicas ({}) to place the slope", analysis.replicas);
            return because(cause, remedy::more_replicas(self.fit, needed));
        } else if analysis.slope.value.is_nan() {
            "the error is 0 somewhere in the window, but not in every replica at its end".to_owned()
        } else {
            let edge = "the slope lies at the edge of −2 ± 0.25";
            self.strongest()
                .map_or(edge.to_owned(), |cause| format!("{edge}, and there is {cause}"))
        };
        because(cause, remedy::to_settle(self.fit))
    }

    fn diverged(&self) -> Diagnosis {
        let analysis = &self.fit.analysis;
        let cause =
            format!("{} of {} diverged", analysis.diverged, counted(analysis.replicas, "replica"));
        match self.diagnostics.step.filter(|(scale, offset)| scale > offset) {
            Some((scale, offset)) => because(
                format!(
                    "{cause}, because the first steps are above 1 (scale {scale}, offset {offset})"
                ),
                remedy::to_settle(self.fit),
            ),
            None if analysis.unsolved > 0 => because(
                format!("{cause}: the exact solver did not converge on their empirical models"),
                "use a contamination or tv radius above 0, which makes any model mix",
            ),
            None => because(
                cause,
                "use smaller steps; in a table from elsewhere, an empty error counts as diverged",
            ),
        }
    }

    /// The replicas that would decide it, if their number is what is lacking.
    fn replicas_needed(&self) -> Option<f64> {
        let slope = self.fit.analysis.slope;
        let replicas = self.fit.analysis.replicas as f64;
        let reach = (slope.high - slope.low) / 2.0;
        if replicas < LEAST_REPLICAS as f64 || (slope.value.is_finite() && !reach.is_finite()) {
            return Some((10.0 * replicas).max(256.0));
        }
        let is_inside = (slope.value - THEORY).abs() < BAND;
        let room = ((slope.value - THEORY).abs() - BAND).abs();
        // An interval's width falls as 1 / √replicas; twice the bare need leaves room for chance.
        let needed = 2.0 * replicas * (reach / room.clamp(BAND / 5.0, BAND / 2.0)).powi(2);
        (reach > BAND / 2.0 || (is_inside && room > BAND / 5.0)).then(|| needed.max(2.0 * replicas))
    }

    fn unsettled(&self) -> String {
        let known = match self.fit.analysis.unsettled {
            Some(Unsettled::Floor) => self.floor(),
            _ if self.fit.expected.is_step_too_small => self.small_step(),
            Some(Unsettled::Onset) => self.slow_averaging().or_else(|| Some(self.onset())),
            Some(Unsettled::RareEvent) => self.rare_event(),
            Some(Unsettled::Unsolved) => Some(format!(
                "rare events: {} had no exact answer, some within the window, because transitions \
                 that connect the states had not been seen",
                counted(self.fit.analysis.unsolved, "empirical model")
            )),
            Some(Unsettled::Transient) => self.held_back().or_else(|| Some(self.transient())),
            _ => self.held_back().or_else(|| self.strongest()),
        };
        known.unwrap_or_else(|| self.unexplained())
    }

    /// Of the things that fade, the one with the most effect where the window starts.
    fn strongest(&self) -> Option<String> {
        let expected = &self.fit.expected;
        let start = self.start();
        let effects = [
            (self.transient_share(), Some(self.transient())),
            ((expected.floor / self.fit.analysis.last().error.value).powi(2), self.floor()),
            (LEAST_EFFECT * expected.rare_wait / start.budget * 4.0, self.rare_event()),
            (self.gap_effect().unwrap_or(0.0), self.slow_averaging().or_else(|| self.action_gap())),
        ];
        let named = effects.into_iter().filter(|(effect, _)| *effect > LEAST_EFFECT);
        let strongest = named
            .filter_map(|(effect, cause)| Some((effect, cause?)))
            .max_by(|a, b| a.0.total_cmp(&b.0));
        let is_open = |(_, gap): &(String, f64)| self.scores_policy() || *gap < start.error.value;
        let has_open_gap = self.diagnostics.excess.is_none()
            && self.diagnostics.action_gap.as_ref().is_some_and(is_open);
        strongest.map(|(_, cause)| cause).or_else(|| self.action_gap().filter(|_| has_open_gap))
    }

    /// The transient's share of N ε² where the window starts.
    fn transient_share(&self) -> f64 {
        (self.fit.expected.transient.at(self.start().budget) / self.start().error.value).powi(2)
    }

    /// The same for small action gaps: what is left of the excess over the limit.
    fn gap_effect(&self) -> Option<f64> {
        let excess = self.diagnostics.excess?;
        Some(excess / (1.0 + excess) - self.transient_share())
    }

    fn transient(&self) -> String {
        let start = self.start();
        let step = self.diagnostics.step.map(|(scale, _)| format!("with step scale {scale}, "));
        let penalty = self.diagnostics.rounded_row.as_ref().map(|(row, _)| {
            format!(", on its way to the penalty in {row}; a reward of -inf would leave that out")
        });
        format!(
            "a transient: {}a run without noise still has an error of {} where the window starts, \
             against {} measured{}",
            step.unwrap_or_default(),
            significant(self.fit.expected.transient.at(start.budget), 2),
            significant(start.error.value, 2),
            penalty.unwrap_or_default()
        )
    }

    fn onset(&self) -> String {
        format!(
            "a transient: on a problem that forgets its start this slowly, this learner reaches its \
             rate after about {} iterations, and the window starts at {}",
            significant(self.fit.expected.onset, 2),
            self.start().budget
        )
    }

    fn slow_averaging(&self) -> Option<String> {
        let excess = self.diagnostics.excess.filter(|_| self.diagnostics.is_averaging)?;
        Some(format!(
            "slow averaging: the iterates forget themselves too seldom within the half that is \
             averaged, which keeps N ε² about {:.0}% below its limit where the window starts",
            100.0 * excess / (1.0 + excess)
        ))
    }

    fn action_gap(&self) -> Option<String> {
        let (state, gap) = self.diagnostics.action_gap.as_ref()?;
        let effect = match self.gap_effect() {
            Some(effect) => {
                format!("which makes about {:.0}% of N ε² where the window starts", 100.0 * effect)
            }
            None => "though less and less often".to_owned(),
        };
        let gap = significant(*gap, 2);
        Some(format!(
            "a small action gap: noise still swaps the best action for another, {effect}; the \
             least gap is {gap}, in state {state}"
        ))
    }

    fn rare_event(&self) -> Option<String> {
        let (event, probability) = self.diagnostics.rare_event.as_ref()?;
        Some(format!(
            "a rare event: {event} with probability {}, which makes much of the noise, and a \
             replica has met it {} times where the window starts",
            significant(*probability, 2),
            significant(self.start().budget / self.fit.expected.rare_wait, 2)
        ))
    }

    fn floor(&self) -> Option<String> {
        let expected = &self.fit.expected;
        if let Some(row) = self.fit.row_limited_by_rounding() {
            return Some(format!(
                "rounding limits {}: a penalty makes Q so large in {row} that errors below {} \
                 cannot be seen there",
                self.fit.metric,
                significant(expected.floor, 2)
            ));
        }
        let is_visible = expected.floor_shows_in(self.fit.analysis.last().error.value);
        let bend = if self.diagnostics.kink_distance.is_some() {
            "near a kink of σ"
        } else {
            "where σ is curved"
        };
        let source = match *self.diagnostics {
            _ if expected.is_misdirected => {
                "the learner solves the nominal problem (robust = false)".to_owned()
            }
            _ if !is_visible => return None,
            Diagnostics { fixed_batch: Some(size), .. }
                if self.fit.metric == Metric::QError.name() =>
            {
                format!("batch stays at {size} while the budget grows")
            }
            Diagnostics { minibatch: Some(size), .. } => {
                format!("minibatch bias: {size} samples are too few {bend}")
            }
            _ => format!(
                "truncation bias: max_level = {} is too low {bend}",
                self.diagnostics.max_level?
            ),
        };
        let height =
            (expected.floor > 0.0).then(|| format!(" at about {}", significant(expected.floor, 2)));
        Some(format!("a floor{}: {source}", height.unwrap_or_default()))
    }

    /// A setting that keeps an actor from converging.
    fn held_back(&self) -> Option<String> {
        let fixed = [
            ("actor_steps", self.diagnostics.fixed_actor_steps),
            ("batch", self.diagnostics.fixed_batch),
        ];
        let (key, value) = fixed.into_iter().find_map(|(key, value)| Some((key, value?)))?;
        self.scores_policy().then(|| format!("{key} stays at {value} while the budget grows"))
    }

    fn small_step(&self) -> Option<String> {
        let (scale, _) = self.diagnostics.step.filter(|_| self.fit.expected.is_step_too_small)?;
        let gap = self.diagnostics.spectral_gap?.min(1.0);
        let [gap, product] = [gap, scale * gap].map(|number| significant(number, 2));
        Some(format!(
            "the step scale {scale} is too small for the spectral gap {gap}: their product is \
             {product}, and the rate needs more than 0.5"
        ))
    }

    /// What was seen, where the true model is unknown or accounts for none of it.
    fn unexplained(&self) -> String {
        let analysis = &self.fit.analysis;
        let seen = match (analysis.unsettled, self.fit.expected.constant) {
            (Some(Unsettled::Cap), _) => {
                "the run is too short for the curve to be trusted".to_owned()
            }
            (Some(Unsettled::Prediction), Some(limit)) => {
                format!("N ε² is still on its way to the predicted {}", significant(limit, 3))
            }
            _ => {
                let [first, last] =
                    [self.start(), analysis.last()].map(|own| fixed(own.local_slope.value, 2));
                format!(
                    "the slope is still changing, from {first} at the start of the window to {last} at its end"
                )
            }
        };
        let is_near = |distance: &f64| distance * self.start().budget.sqrt() < 3.0;
        match self.diagnostics.kink_distance.filter(is_near) {
            Some(_) => {
                format!("{seen}; some row lies nearer a kink of σ than that many samples resolve")
            }
            None => seen,
        }
    }

    /// How much more a cell at its cap needs.
    fn shortfall(&self) -> String {
        let describe = || {
            let allotment = &self.fit.record.as_ref()?.allotment;
            let needs = allotment.shortfall?;
            Some(format!(
                ". It needs {} {} iterations, and {} times the work that max_estimates = {} allows",
                if needs.is_lower_bound { "at least" } else { "about" },
                significant(needs.iterations, 2),
                significant(needs.estimates / allotment.max_estimates, 2),
                significant(allotment.max_estimates, 3)
            ))
        };
        describe().unwrap_or_default()
    }
}
