//! How a long job talks to whoever started it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// Hears about a job as it runs, from any thread, and may stop it. Every method may be left out.
pub trait Watcher: Sync {
    /// Something that a person should read.
    fn note(&self, _message: &str) {}

    /// The work to be done is known: `total` units, of roughly equal time.
    fn begin(&self, _total: u64) {}

    /// This many more units are done.
    fn advance(&self, _units: u64) {}

    /// The work has ended, done or not.
    fn end(&self) {}

    /// Polled every few milliseconds. Once true, the job saves what is finished and ends with
    /// [`Error::Interrupted`](crate::Error::Interrupted).
    fn should_stop(&self) -> bool {
        false
    }
}

/// A watcher that hears nothing and never stops the job.
#[derive(Clone, Copy, Debug)]
pub struct Silent;

impl Watcher for Silent {}

/// Falls due once a period, for exactly one of the threads that ask.
#[derive(Debug)]
pub(crate) struct Alarm {
    start: Instant,
    period: u64,
    next: AtomicU64,
}

impl Alarm {
    pub fn every(seconds: u64) -> Self {
        Self { start: Instant::now(), period: seconds, next: seconds.into() }
    }

    pub fn is_due(&self) -> bool {
        let now = self.start.elapsed().as_secs();
        self.next
            .fetch_update(Relaxed, Relaxed, |next| (now >= next).then_some(now + self.period))
            .is_ok()
    }
}
