//! Rewards that depend on the next state.
//!
//! A row's reward is kept as its nominal mean, and what a transition pays beyond that is its
//! *extra*. Nature sees the extras, so a row is worth its mean reward plus σ(extra + V).
//!
//! Two endings of an episode may pay differently and then restart in the same state. Nature must be
//! able to choose between them, so each stays an *outcome* of its own, which *lands* in that state.

use super::{Row, SparseRows};
use crate::digest::Digest;

/// The rewards of the rows in which they vary.
#[derive(Clone, Debug, Default)]
pub struct NextRewards {
    /// Per row, up to the last that varies.
    rows: Vec<Summary>,
    next: Vec<u32>,
    reward: Vec<f64>,
    lands: Vec<u32>,
}

/// One outcome of a row.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outcome {
    pub next: usize,
    pub probability: f64,
    pub reward: f64,
    /// The state that play goes on from: `next`, unless an episode ends there.
    pub lands: usize,
}

#[derive(Clone, Copy, Debug, Default)]
struct Summary {
    /// Where its transitions lie in the lists.
    start: usize,
    end: usize,
    mean: f64,
    least: f64,
    scatter: f64,
}

/// One row's rewards. A transition that is not listed pays the least that a listed one does.
#[derive(Clone, Copy, Debug)]
pub struct RowRewards<'a> {
    /// The states listed, in rising order.
    pub next: &'a [u32],
    /// r(s, a, s′) for each.
    pub reward: &'a [f64],
    /// Where each lands.
    pub lands: &'a [u32],
    summary: &'a Summary,
}

impl RowRewards<'_> {
    /// Where the outcome `next` lands, and its extra.
    #[inline]
    pub fn arrival(self, next: usize) -> (usize, f64) {
        let listed = self.next.binary_search(&(next as u32));
        listed.map_or((next, self.unlisted()), |at| {
            (self.lands[at] as usize, self.reward[at] - self.summary.mean)
        })
    }

    /// Each listed outcome, with where it lands and its extra.
    #[inline]
    pub fn listed(self) -> impl Iterator<Item = (usize, usize, f64)> {
        let outcome = move |at: usize| {
            (self.next[at] as usize, self.lands[at] as usize, self.reward[at] - self.summary.mean)
        };
        (0..self.next.len()).map(outcome)
    }

    /// The extra of every other state.
    #[inline]
    pub fn unlisted(self) -> f64 {
        self.summary.least - self.summary.mean
    }

    /// The nominal mean of the extra's size.
    pub fn scatter(self) -> f64 {
        self.summary.scatter
    }
}

impl NextRewards {
    /// Those of one row, if they vary.
    #[inline]
    pub fn of(&self, row: usize) -> Option<RowRewards<'_>> {
        let summary = self.rows.get(row).filter(|own| own.start < own.end)?;
        let own = summary.start..summary.end;
        Some(RowRewards {
            next: &self.next[own.clone()],
            reward: &self.reward[own.clone()],
            lands: &self.lands[own],
            summary,
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.next.is_empty()
    }

    /// Whether some outcome lands elsewhere.
    pub(super) fn has_restarts(&self) -> bool {
        self.next != self.lands
    }

    /// Where each of the `outcomes` lands.
    pub(super) fn landings(&self, outcomes: &SparseRows) -> SparseRows {
        let mut landings = SparseRows::default();
        for (row, own) in outcomes.iter().enumerate() {
            let lands = |next| self.of(row).map_or(next, |rewards| rewards.arrival(next).0);
            own.entries().for_each(|(next, p)| landings.push(lands(next), p));
            landings.end_row();
        }
        landings
    }

    /// Adds the `listed` outcomes of a later row than any so far, and returns their mean reward under
    /// `nominal`.
    pub(super) fn push(&mut self, row: usize, nominal: Row, listed: &[Outcome]) -> f64 {
        let least = listed.iter().map(|own| own.reward).fold(f64::INFINITY, f64::min);
        let start = self.next.len();
        let mut paid = Vec::with_capacity(nominal.next.len());
        // Of the impossible transitions that pay the least, one at most needs a place in the list.
        let mut has_least = listed.iter().any(|own| own.reward == least && own.probability > 0.0);
        for &Outcome { next, reward, lands, .. } in listed {
            let slot = nominal.next.binary_search(&(next as u32)).ok();
            paid.extend(slot.map(|slot| (nominal.probability[slot], reward)));
            if slot.is_some()
                || reward > least
                || lands != next
                || !std::mem::replace(&mut has_least, true)
            {
                self.next.push(next as u32);
                self.reward.push(reward);
                self.lands.push(lands as u32);
            }
        }
        let mean = paid.iter().map(|(p, reward)| p * reward).sum::<f64>();
        let scatter = paid.iter().map(|(p, reward)| p * (reward - mean).abs()).sum();
        self.rows.resize(row, Summary::default());
        self.rows.push(Summary { start, end: self.next.len(), mean, least, scatter });
        mean
    }

    pub(super) fn digest(&self, digest: Digest) -> Digest {
        digest
            .with_words(self.rows.iter().map(|own| own.end as u64))
            .with_words(self.next.iter().map(|&next| next.into()))
            .with_words(self.lands.iter().map(|&lands| lands.into()))
            .with_numbers(&self.reward)
    }
}
