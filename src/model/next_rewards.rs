//! Rewards that depend on the next state.
//!
//! A row's reward is kept as its nominal mean, and what a transition pays beyond that is its
//! *extra*. Nature sees the extras, so a row is worth its mean reward plus σ(extra + V).

use super::Row;
use crate::digest::Digest;

/// The rewards of the rows in which they vary.
#[derive(Clone, Debug, Default)]
pub struct NextRewards {
    /// Per row, up to the last that varies.
    rows: Vec<Summary>,
    next: Vec<u32>,
    reward: Vec<f64>,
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
    summary: &'a Summary,
}

impl RowRewards<'_> {
    /// The extra for reaching `state`.
    #[inline]
    pub fn extra(self, state: usize) -> f64 {
        let listed = self.next.binary_search(&(state as u32));
        listed.map_or(self.summary.least, |at| self.reward[at]) - self.summary.mean
    }

    /// Each listed state with its extra.
    #[inline]
    pub fn listed(self) -> impl Iterator<Item = (usize, f64)> {
        let extra =
            move |(&next, reward): (&u32, &f64)| (next as usize, reward - self.summary.mean);
        self.next.iter().zip(self.reward).map(extra)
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
        Some(RowRewards { next: &self.next[own.clone()], reward: &self.reward[own], summary })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.next.is_empty()
    }

    /// Adds the `listed` states and rewards of a later row than any so far, and returns their mean
    /// under `nominal`.
    pub(super) fn push(&mut self, row: usize, nominal: Row, listed: &[(usize, f64)]) -> f64 {
        let least = listed.iter().map(|&(_, reward)| reward).fold(f64::INFINITY, f64::min);
        let start = self.next.len();
        let mut paid = Vec::with_capacity(nominal.next.len());
        // Of the impossible transitions that pay the least, one at most needs a place in the list.
        let is_possible = |state: usize| nominal.next.binary_search(&(state as u32)).is_ok();
        let mut has_least = listed.iter().any(|&(state, own)| own == least && is_possible(state));
        for &(state, reward) in listed {
            let slot = nominal.next.binary_search(&(state as u32)).ok();
            paid.extend(slot.map(|slot| (nominal.probability[slot], reward)));
            if slot.is_some() || reward > least || !std::mem::replace(&mut has_least, true) {
                self.next.push(state as u32);
                self.reward.push(reward);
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
            .with_numbers(&self.reward)
    }
}
