//! Finished replicas on their way to disk.

use std::collections::BTreeMap;

use crate::store::Measurements;

/// The most rows held back per cell, which is also about the size of one file.
const MOST_ROWS: usize = 1 << 17;

/// One cell's replicas that are finished but not saved.
#[derive(Debug)]
pub(super) struct Pending {
    by_first_replica: BTreeMap<u64, Measurements>,
    rows: usize,
    unfinished: u64,
}

impl Pending {
    /// For a cell with this many replicas to run.
    pub fn new(unfinished: u64) -> Self {
        Self { by_first_replica: BTreeMap::new(), rows: 0, unfinished }
    }

    pub fn add(&mut self, group: Measurements) {
        self.rows += group.errors.len();
        self.unfinished -= group.replicas.end - group.replicas.start;
        self.by_first_replica.insert(group.replicas.start, group);
    }

    /// Whether the cell has nothing more to run.
    pub fn is_complete(&self) -> bool {
        self.unfinished == 0
    }

    /// Whether there is enough for a file.
    pub fn is_full(&self) -> bool {
        self.rows >= MOST_ROWS
    }

    /// Everything held, joined into runs of consecutive replicas.
    pub fn take(&mut self) -> Vec<Measurements> {
        let mut runs: Vec<Measurements> = Vec::new();
        for group in std::mem::take(&mut self.by_first_replica).into_values() {
            match runs.last_mut() {
                Some(run) if run.replicas.end == group.replicas.start => run.append(group),
                _ => runs.push(group),
            }
        }
        self.rows = 0;
        runs
    }
}
