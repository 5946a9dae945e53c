//! The empirical model of all the samples so far.

use std::collections::BTreeMap;

use super::{Sampling, Seeds, Source, Stream, Tallier};
use crate::Result;
use crate::model::{Layout, Model, ModelBuilder};

/// The states that a row has reached, each with how often.
type Reached = Vec<(u32, u64)>;

/// Each replica's counts of transitions.
pub(crate) struct Empirical<'a> {
    source: Source<'a>,
    tallier: Tallier<'a>,
    /// Per replica, its stream and each row's counts.
    replicas: Vec<(Stream, Vec<Reached>)>,
    per_row: u64,
}

impl<'a> Empirical<'a> {
    pub fn new(Sampling { source, cpu, .. }: Sampling<'a>, seeds: Seeds) -> Self {
        let replicas =
            (0..seeds.replicas).map(|lane| (seeds.alone(lane), vec![Vec::new(); source.rows()]));
        Self {
            source,
            tallier: Tallier::new(source, cpu),
            replicas: replicas.collect(),
            per_row: 0,
        }
    }

    /// The transitions that each replica has drawn.
    pub fn samples(&self) -> u64 {
        self.per_row * self.source.rows() as u64
    }

    /// Samples until every row has `per_row` in all.
    pub fn grow_to(&mut self, per_row: u64) {
        const MOST_PAIRS: u64 = 1 << 31;
        let more = per_row.saturating_sub(self.per_row);
        for (stream, rows) in &mut self.replicas {
            for (row, counts) in rows.iter_mut().enumerate() {
                let mut merged: BTreeMap<_, _> = counts.drain(..).collect();
                for done in (0..more / 2).step_by(MOST_PAIRS as usize) {
                    for (state, new) in
                        self.tallier.draw(row, MOST_PAIRS.min(more / 2 - done), stream)
                    {
                        *merged.entry(state as u32).or_default() +=
                            u64::from(new.odd()) + u64::from(new.even());
                    }
                }
                if more % 2 == 1 {
                    *merged.entry(self.source.pick(row, stream) as u32).or_default() += 1;
                }
                counts.extend(merged);
            }
        }
        self.per_row += more;
    }

    /// Each replica's model.
    pub fn models(&self, layout: &Layout, rewards: &[f64]) -> impl Iterator<Item = Result<Model>> {
        self.replicas.iter().map(move |(_, counts)| {
            let mut builder = ModelBuilder::new(layout.states())?;
            for (state, rows) in layout.by_state().enumerate() {
                for row in rows {
                    let share = |&(next, count): &(u32, u64)| {
                        (next as usize, count as f64 / self.per_row as f64)
                    };
                    builder.action(state, rewards[row], counts[row].iter().map(share))?;
                }
            }
            let next_rewards = self.source.next_rewards().cloned();
            Ok(builder.finish("the empirical model")?.with_next_rewards(next_rewards))
        })
    }
}
