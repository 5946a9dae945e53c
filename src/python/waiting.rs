//! Runs a job off Python's thread, so that other threads run, Ctrl-C works and progress shows.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use indicatif::{HumanDuration, ProgressBar};
use pyo3::prelude::*;

use crate::text::printable;
use crate::{Error, Result, Watcher, lock};

const POLL: Duration = Duration::from_millis(100);
/// Progress is redrawn once in this many polls.
const POLLS_PER_LINE: u32 = 5;

/// What the job tells the waiting thread, which alone may touch Python.
struct Mailbox {
    notes: Mutex<Vec<String>>,
    /// Never drawn; it keeps the position and estimates the time left.
    bar: ProgressBar,
    is_sampling: AtomicBool,
    should_stop: AtomicBool,
}

impl Watcher for Mailbox {
    fn note(&self, message: &str) {
        lock(&self.notes).push(printable(message));
    }

    fn begin(&self, total: u64) {
        self.bar.reset();
        self.bar.set_length(total);
        self.is_sampling.store(true, Relaxed);
    }

    fn advance(&self, units: u64) {
        self.bar.inc(units);
    }

    fn end(&self) {
        self.is_sampling.store(false, Relaxed);
    }

    fn should_stop(&self) -> bool {
        self.should_stop.load(Relaxed)
    }
}

/// Writes to `sys.stderr`, which is what a notebook shows.
struct Screen<'py> {
    stderr: Bound<'py, PyAny>,
    line_length: usize,
}

impl Screen<'_> {
    /// Prints the waiting notes, and puts `line` in place of the last line of progress.
    fn show(&mut self, mailbox: &Mailbox, line: &str) -> PyResult<()> {
        let notes: String = lock(&mailbox.notes).drain(..).map(|note| note + "\n").collect();
        let erase = if self.line_length > 0 {
            format!("\r{}\r", " ".repeat(self.line_length))
        } else {
            String::new()
        };
        let text = erase + &notes + line;
        self.line_length = line.len();
        if !text.is_empty() && !self.stderr.is_none() {
            self.stderr.call_method1("write", (text,))?;
            self.stderr.call_method0("flush")?;
        }
        Ok(())
    }
}

pub fn wait_for<T: Send + 'static>(
    py: Python,
    shows_progress: bool,
    job: impl FnOnce(&dyn Watcher) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let mailbox = Arc::new(Mailbox {
        notes: Mutex::default(),
        bar: ProgressBar::hidden(),
        is_sampling: AtomicBool::new(false),
        should_stop: AtomicBool::new(false),
    });
    let mut screen = Screen { stderr: py.import("sys")?.getattr("stderr")?, line_length: 0 };
    let (sender, receiver) = mpsc::channel();
    let watcher = mailbox.clone();
    std::thread::spawn(move || sender.send(job(&*watcher)).ok());
    let receiver = Mutex::new(receiver);
    let poll = || py.detach(|| lock(&receiver).recv_timeout(POLL));

    let mut wait = || {
        for polls in 1.. {
            match poll() {
                Ok(result) => return Ok(result),
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => py.check_signals()?,
            }
            if polls % POLLS_PER_LINE == 0 {
                let bar = &mailbox.bar;
                let is_shown = shows_progress && mailbox.is_sampling.load(Relaxed);
                let done = 100.0 * bar.position() as f64 / bar.length().unwrap_or(1).max(1) as f64;
                let line =
                    is_shown.then(|| format!("{done:.0}% done, {} left", HumanDuration(bar.eta())));
                screen.show(&mailbox, &line.unwrap_or_default())?;
            }
        }
        Ok(Err(Error::Failure("the job crashed; please report this".into())))
    };
    let result = wait().inspect_err(|_: &PyErr| {
        // Finished replicas are worth waiting for. A job with none is left to end by itself.
        mailbox.should_stop.store(true, Relaxed);
        let mut is_running = true;
        while is_running && mailbox.is_sampling.load(Relaxed) {
            is_running = matches!(poll(), Err(RecvTimeoutError::Timeout));
        }
    });
    screen.show(&mailbox, "")?;
    Ok(result??)
}
