//! Splits a sweep into shards of equal expected cost.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::{Cell, Plan};
use crate::simd::LANES;
use crate::store::Shard;

impl Cell {
    /// Roughly the nanoseconds in which one replica estimates every row once. It depends on the
    /// cell alone, so that every machine splits a sweep the same way.
    pub(super) fn sweep_cost(&self) -> f64 {
        self.instance.model.layout().rows() as f64 * self.needs.nanoseconds
    }

    /// The same for a whole replica.
    pub(super) fn replica_cost(&self) -> f64 {
        self.sweep_cost() * self.work().max(1) as f64
    }
}

impl Plan {
    /// Per cell, the replicas that belong to `shard`.
    ///
    /// Every shard gets an equal part of every cell, which balances them whatever a cell really
    /// costs. Only the groups left over are dealt by expected cost, dearest first.
    pub fn share_of(&self, shard: Shard) -> Vec<Range<u64>> {
        let count = shard.count() as u64;
        let mut loads: BinaryHeap<_> =
            (0..shard.count()).map(|index| Reverse((0u128, index))).collect();
        let mut shares = vec![0..0; self.cells.len()];
        for at in self.dearest_first() {
            let replicas = self.cells[at].record.replicas;
            let groups = replicas.div_ceil(LANES as u64);
            let cost = self.cells[at].replica_cost() as u128;
            let lightest: Vec<_> = (0..groups % count).filter_map(|_| loads.pop()).collect();
            let start_of = |index: usize| {
                let extras = lightest.iter().filter(|Reverse((_, other))| *other < index).count();
                (LANES as u64 * (groups / count * index as u64 + extras as u64)).min(replicas)
            };
            shares[at] = start_of(shard.index())..start_of(shard.index() + 1);
            loads.extend(
                lightest.iter().map(|&Reverse((load, index))| Reverse((load + cost + 1, index))),
            );
        }
        shares
    }

    /// The cells' positions, by falling cost of a replica.
    pub(super) fn dearest_first(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.cells.len()).collect();
        order.sort_by_cached_key(|&at| Reverse(self.cells[at].replica_cost() as u128));
        order
    }
}
