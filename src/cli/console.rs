//! Standard error and signals: notes, the progress bar, and stopping cleanly.

use std::io::{IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::text::printable;
use crate::watcher::{Alarm, Watcher};

/// How often progress is logged where there is no terminal to draw on.
const LOG_SECONDS: u64 = 60;

pub struct Console {
    bar: ProgressBar,
    is_terminal: bool,
    log: Alarm,
    /// The signal that asked for a stop, or 0.
    signal: Arc<AtomicUsize>,
    /// While nothing finished is waiting to be saved, a signal ends the process at once.
    has_nothing_to_save: Arc<AtomicBool>,
}

impl Console {
    pub fn new() -> Self {
        let signal = Arc::default();
        let has_nothing_to_save = Arc::new(AtomicBool::new(true));
        for number in [SIGINT, SIGTERM] {
            // Without handlers a signal kills the process, which the folder survives as well.
            flag::register_conditional_shutdown(number, 128 + number, has_nothing_to_save.clone())
                .ok();
            flag::register_usize(number, Arc::clone(&signal), number as usize).ok();
        }
        let style =
            ProgressStyle::with_template("{wide_bar} {percent:>3}%  {elapsed} gone, {eta} left");
        let bar = ProgressBar::hidden()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let is_terminal = std::io::stderr().is_terminal();
        Self { bar, is_terminal, log: Alarm::every(LOG_SECONDS), signal, has_nothing_to_save }
    }

    pub fn signal(&self) -> u8 {
        self.signal.load(Relaxed) as u8
    }
}

impl Watcher for Console {
    fn note(&self, message: &str) {
        let lines: Vec<_> = message.lines().map(printable).collect();
        // With standard error gone there is nobody left to tell.
        self.bar.suspend(|| writeln!(std::io::stderr(), "{}", lines.join("\n")).ok());
    }

    fn begin(&self, total: u64) {
        self.has_nothing_to_save.store(false, Relaxed);
        self.bar.reset();
        self.bar.set_length(total);
        self.bar.set_draw_target(ProgressDrawTarget::stderr_with_hz(5));
    }

    fn advance(&self, units: u64) {
        self.bar.inc(units);
        if !self.is_terminal && self.log.is_due() {
            let done = self.bar.position() as f64 / self.bar.length().unwrap_or(1).max(1) as f64;
            self.note(&format!(
                "{:.0}% done, {} left",
                100.0 * done,
                HumanDuration(self.bar.eta())
            ));
        }
    }

    fn end(&self) {
        self.bar.finish_and_clear();
        self.has_nothing_to_save.store(true, Relaxed);
    }

    fn should_stop(&self) -> bool {
        self.signal() != 0
    }
}
