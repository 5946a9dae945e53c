//! How a run reports back: its progress, its checkpoints and the samples that they took.

use super::{Estimate, Metric};
use crate::Result;
use crate::simd::{LANES, Lanes};

/// Rows estimated between two reports of progress: a few milliseconds' work at most.
const ROWS_PER_REPORT: usize = 1 << 14;

/// What an estimate took, in each lane.
#[derive(Clone, Debug, Default)]
pub struct Account {
    samples: [u64; LANES],
    /// The metrics whose figure was final earlier, each with the samples used by then.
    closed: Vec<(Metric, [u64; LANES])>,
    /// Whether the lane's latest empirical model had no exact answer.
    pub is_unsolved: [bool; LANES],
}

impl Account {
    /// The transitions that went into what `metric` scores.
    pub fn samples(&self, metric: Metric) -> [u64; LANES] {
        self.closed.iter().find(|(own, _)| *own == metric).map_or(self.samples, |&(_, used)| used)
    }
}

/// Whoever runs a learner. Any error it returns ends the run.
pub trait Observer {
    /// The learner has made `estimates` more estimates of every row.
    fn progress(&mut self, estimates: u64) -> Result<()>;

    /// The learner has reached the next checkpoint.
    fn checkpoint(&mut self, estimate: Estimate, account: &Account) -> Result<()>;

    /// Writes the true Q of each lane's policy, for a learner that has been told to skip sampling.
    fn exact_q(&mut self, policy: &[Lanes], q: &mut [Lanes]) -> Result<()>;
}

/// Keeps a run's place, and tells its observer.
pub(super) struct Meter<'a> {
    pub observer: &'a mut dyn Observer,
    /// Those still to come.
    pub checkpoints: &'a [u64],
    pub account: Account,
    unreported: u64,
    report_every: u64,
}

impl<'a> Meter<'a> {
    pub fn new(rows: usize, checkpoints: &'a [u64], observer: &'a mut dyn Observer) -> Self {
        let report_every = ROWS_PER_REPORT.div_ceil(rows) as u64;
        Self { observer, checkpoints, account: Account::default(), unreported: 0, report_every }
    }

    #[inline]
    pub fn count_sweep(&mut self) -> Result<()> {
        self.unreported += 1;
        if self.unreported < self.report_every {
            return Ok(());
        }
        self.observer.progress(std::mem::take(&mut self.unreported))
    }

    pub fn close_account(&mut self, metric: Metric, samples: [u64; LANES]) {
        self.account.closed.retain(|(own, _)| *own != metric);
        self.account.closed.push((metric, samples));
    }

    pub fn pass_checkpoint(&mut self, estimate: Estimate, samples: [u64; LANES]) -> Result<()> {
        self.checkpoints = &self.checkpoints[1..];
        self.account.samples = samples;
        self.observer.checkpoint(estimate, &self.account)?;
        self.account.closed.clear();
        self.observer.progress(std::mem::take(&mut self.unreported))
    }
}
