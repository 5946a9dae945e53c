//! Chooses each cell's iterations and replicas: from theory first, and then from pilots.
//!
//! Running until the verdict is `consistent` would bias it. So the choice is made beforehand, on
//! other seeds, and the cell is then measured once.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::examine::Examiner;
use super::pilot::{HEADROOM, Pilot};
use super::prices::{FEWEST_REPLICAS, MOST_REPLICAS, Prices};
use super::{Cell, Sweep};
use crate::digest::Digest;
use crate::learn::MAX_ITERATIONS;
use crate::stats::{Expectation, VISIBLE_FLOOR, WINDOW};
use crate::store::{Allotment, CellRecord, Shortfall};
use crate::theory::Excess;
use crate::{Result, Watcher};

/// The least that a cell runs, and what it runs at least where that is cheap. Solving an empirical
/// model costs the same at any number of samples, so such a learner goes further.
const LEAST_ITERATIONS: u64 = 1 << 10;
const USUAL_ITERATIONS: u64 = 1 << 16;
const USUAL_MODEL_BASED: u64 = 1 << 24;
/// The half-width of a slope's interval, as a share of the slope, that is worth more replicas.
const WIDEST_INTERVAL: f64 = 0.05;
/// The transitions visited in finding what small action gaps do: about a third of a second.
const GAP_WORK: usize = 1 << 26;

/// What theory must say of the fit window.
struct Standard {
    /// The share by which the transient and small action gaps change N ε².
    excess: f64,
    /// How often each replica has met the rare event when the window starts.
    rare_events: f64,
}

/// The first two move a slope by about half its standard error, with many replicas and with few. The
/// last is enough for a verdict, and serves where the cap allows no better.
const FOR_MANY: Standard = Standard { excess: 0.02, rare_events: 4.0 };
const FOR_FEW: Standard = Standard { excess: 0.08, rare_events: 2.0 };
const ENOUGH: Standard = Standard { excess: 0.3, rare_events: 1.0 };

/// What a sweep asks of all its cells, and what was chosen for it before.
pub(super) struct Allotter<'a> {
    sweep: &'a Sweep,
    earlier: HashMap<&'a str, &'a CellRecord>,
}

/// A cell on its way to a budget.
pub(super) struct Candidate {
    cell: Cell,
    needs_pilot: bool,
}

impl Candidate {
    /// Roughly the nanoseconds of its first pilot, if it needs one.
    pub fn pilot_cost(&self) -> Option<u64> {
        let cost = self.cell.replica_cost() * self.cell.record.replicas as f64 / HEADROOM as f64;
        self.needs_pilot.then_some(cost as u64)
    }
}

impl<'a> Allotter<'a> {
    pub fn new(sweep: &'a Sweep, earlier: &'a [CellRecord]) -> Self {
        Self {
            sweep,
            earlier: earlier.iter().map(|own| (own.allotment.request.as_str(), own)).collect(),
        }
    }

    /// As much of the choice as takes no sampling.
    pub fn propose(&self, mut cell: Cell) -> Result<Candidate> {
        let request = self.request(&cell);
        if let Some(earlier) = self.earlier.get(request.as_str()) {
            cell = cell.lasting(earlier.iterations());
            cell.record.replicas = earlier.replicas;
            cell.record.allotment = earlier.allotment.clone();
            return Ok(Candidate { cell, needs_pilot: false });
        }
        let prices = Prices::new(&cell, self.sweep.max_estimates);
        let most_iterations = prices.most_iterations(self.priced_replicas());
        let (iterations, shortfall) = match cell.method.auto_iterations {
            true => self.by_theory(&cell, &prices, most_iterations)?,
            false => (cell.method.iterations, None),
        };
        let needs_pilot = cell.method.auto_iterations && shortfall.is_none();
        let mut proposed = cell.lasting(iterations);
        proposed.record.replicas = match self.sweep.replicas {
            Some(given) if !needs_pilot => given,
            _ => prices.replicas_for(iterations),
        };
        proposed.record.allotment = Allotment {
            request,
            auto_iterations: cell.method.auto_iterations,
            auto_replicas: self.sweep.replicas.is_none(),
            max_estimates: prices.cap,
            most_iterations,
            pilot_estimates: 0.0,
            shortfall,
        };
        Ok(Candidate { cell: proposed, needs_pilot })
    }

    /// The cell with its budget and its theory.
    pub fn decide(&self, candidate: Candidate, watcher: &dyn Watcher) -> Result<Cell> {
        let Some(planned) = candidate.pilot_cost() else {
            return candidate.cell.examined();
        };
        // Only the first pilot was foreseen, so only it moves the progress bar.
        let left = AtomicU64::new(planned);
        let advance = |estimates: f64| {
            let units = (estimates * candidate.cell.needs.nanoseconds) as u64;
            let before =
                left.fetch_update(Relaxed, Relaxed, |left| Some(left.saturating_sub(units)));
            watcher.advance(before.unwrap_or(0).min(units));
        };
        self.by_pilots(&candidate.cell, watcher, &advance)
    }

    /// A fingerprint of everything that the choice depends on.
    fn request(&self, cell: &Cell) -> String {
        let Sweep { replicas, max_estimates, .. } = *self.sweep;
        let length =
            if cell.method.auto_iterations { USUAL_ITERATIONS } else { cell.method.iterations };
        Digest::default()
            .with(env!("CARGO_PKG_VERSION"))
            .with(cell.lasting(length).record.key)
            .with(format!("{:?}", cell.method.max_level))
            .with_words([
                cell.method.auto_iterations.into(),
                replicas.unwrap_or(0),
                max_estimates.unwrap_or(0),
            ])
            .with_numbers(self.least_epsilon().as_slice())
            .short()
    }

    fn least_epsilon(&self) -> Option<f64> {
        self.sweep.epsilons.iter().copied().reduce(f64::min)
    }

    /// The replicas that must fit under the cap. A pilot needs the fewest, whatever the sweep has.
    fn priced_replicas(&self) -> u64 {
        self.sweep.replicas.unwrap_or(0).max(FEWEST_REPLICAS)
    }

    fn shortfall(&self, prices: &Prices, iterations: f64, is_lower_bound: bool) -> Shortfall {
        let iterations = iterations.min(u64::MAX as f64);
        Shortfall {
            iterations,
            estimates: prices.cap_for(iterations, self.priced_replicas()),
            is_lower_bound,
        }
    }

    /// The iterations to try first. If the cap is known to be too low, a short run shows as much as
    /// one that spends it all.
    fn by_theory(
        &self,
        cell: &Cell,
        prices: &Prices,
        most: u64,
    ) -> Result<(u64, Option<Shortfall>)> {
        let usual =
            if cell.method.learner.is_model_based() { USUAL_MODEL_BASED } else { USUAL_ITERATIONS };
        // Where both cannot be had, a window of full length is worth more than replicas.
        let full =
            if cell.method.learner.is_model_based() { usual } else { (WINDOW * WINDOW) as u64 };
        let full_window = prices.iterations_within(prices.easy, FEWEST_REPLICAS).min(full);
        let easy = prices.iterations_within(prices.easy, MOST_REPLICAS).max(full_window);
        let least = easy.min(usual).min(most).max(LEAST_ITERATIONS);

        let probe = cell.lasting(least);
        let examiner = Examiner::new(&probe)?;
        let limit = examiner.limit();
        let expectations = examiner.expectations(limit.as_ref(), most / WINDOW as u64)?;
        let excess = limit.and_then(|limit| limit.excess(MAX_ITERATIONS as f64 / WINDOW, GAP_WORK));
        let needed = |standard| iterations_needed(standard, least, &expectations, excess.as_ref());
        let [for_many, for_few, enough] = [&FOR_MANY, &FOR_FEW, &ENOUGH].map(needed);
        if for_many <= most as f64 && prices.replicas_for(for_many as u64) > 2 * FEWEST_REPLICAS {
            return Ok((for_many as u64, None));
        }
        if enough <= most as f64 {
            return Ok(((for_few as u64).min(4 * HEADROOM * enough as u64).min(most), None));
        }
        let short = prices.iterations_within(prices.easy, self.priced_replicas());
        Ok((short, Some(self.shortfall(prices, enough, false))))
    }

    fn by_pilots(
        &self,
        first: &Cell,
        watcher: &dyn Watcher,
        advance: &(dyn Fn(f64) + Sync),
    ) -> Result<Cell> {
        let mut prices = Prices::new(first, self.sweep.max_estimates);
        let mut cell = first.clone().examined()?;
        loop {
            let iterations = cell.method.iterations;
            let replicas = prices.replicas_for(iterations).max(FEWEST_REPLICAS);
            let pilot = Pilot::fly(&cell, replicas, watcher, advance)?;
            prices.markup *=
                (pilot.estimates / prices.of(iterations / HEADROOM, replicas)).max(1.0);
            cell.record.allotment.pilot_estimates += pilot.estimates;
            let left = prices.cap - cell.record.allotment.pilot_estimates;
            let most = prices.iterations_within(left, self.priced_replicas());
            if pilot.is_ready() && iterations <= most {
                return self.finish(cell, &pilot, &prices, most);
            }
            let longer = prices.next_length(iterations);
            let affordable = prices.most_piloted(left, self.priced_replicas()).min(longer);
            if affordable > iterations {
                cell = cell.lasting(affordable).examined()?;
                continue;
            }
            // The last pilot was a quarter as long, so the measurement may well prove it wrong; but
            // to take its word only then would be to choose by the result.
            let needed = if pilot.is_ready() { iterations } else { HEADROOM * iterations };
            cell.record.allotment.shortfall =
                Some(self.shortfall(&prices, needed as f64, !pilot.is_ready()));
            let short = prices
                .iterations_within(prices.easy, self.priced_replicas())
                .max(iterations / HEADROOM);
            cell.record.replicas = self.sweep.replicas.unwrap_or(FEWEST_REPLICAS);
            return cell.lasting(short.min(most).min(iterations)).examined();
        }
    }

    /// Lengthens the run to reach the ε asked for, and adds replicas where the pilot was noisy, as
    /// far as the cap allows.
    fn finish(&self, mut cell: Cell, pilot: &Pilot, prices: &Prices, most: u64) -> Result<Cell> {
        let to_reach = self.least_epsilon().map_or(0.0, |epsilon| pilot.iterations_for(epsilon));
        if to_reach > cell.method.iterations as f64 && to_reach <= most as f64 {
            cell = cell.lasting((to_reach as u64).next_power_of_two()).examined()?;
        }
        let left = prices.cap - cell.record.allotment.pilot_estimates;
        let affordable = 1 << ((left / prices.of(cell.method.iterations, 1)) as u64).max(1).ilog2();
        let precise =
            (pilot.replicas_for(WIDEST_INTERVAL) as u64).min(affordable).next_power_of_two();
        let usual = prices.replicas_for(cell.method.iterations).min(affordable);
        cell.record.replicas =
            self.sweep.replicas.unwrap_or(usual.max(precise.min(16 * MOST_REPLICAS)));
        Ok(cell)
    }
}

/// The first power of two from `least` on that meets the `standard`.
fn iterations_needed(
    standard: &Standard,
    least: u64,
    expectations: &[Expectation],
    excess: Option<&Excess>,
) -> f64 {
    let of_metric = |expected: &Expectation| {
        // A learner with the wrong aim is run until its floor is all that is left.
        let noise_at_floor = (VISIBLE_FLOOR * expected.floor).powi(2) / HEADROOM as f64;
        let to_floor = if expected.is_misdirected {
            HEADROOM as f64 * expected.noise / noise_at_floor
        } else {
            0.0
        };
        expected.iterations_needed(standard.excess, standard.rare_events).max(to_floor)
    };
    let needed = expectations.iter().map(of_metric).fold(least as f64, f64::max);
    let mut needed = libm::exp2(libm::log2(needed).ceil());
    let has_open_gaps =
        |last: f64| excess.is_some_and(|own| own.between(last / WINDOW, last) > standard.excess);
    while needed < MAX_ITERATIONS as f64 && has_open_gaps(needed) {
        needed *= 2.0;
    }
    needed
}
