//! The command line: arguments in, tables out.
//!
//! Results go to standard output; progress and notes go to standard error.

mod args;
mod console;
mod fits;
mod inspect;
mod profile;
mod sweeps;
mod table;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;

use args::{Arguments, Command};
use console::Console;
pub(crate) use table::render;

use crate::learn::Algorithm;
use crate::sets::Kind;
use crate::store::Folder;
use crate::sweep::Catalog;
use crate::{Error, Result, Watcher};

/// The `slopewise` command, to which a program of your own can add algorithms and sets.
#[derive(Clone, Debug)]
pub struct Program {
    /// The algorithms and sets that can be named.
    pub catalog: Catalog,
    /// The words that start this program on a compute node. By default, the running executable.
    pub launcher: Vec<String>,
}

impl Default for Program {
    fn default() -> Self {
        let own =
            std::env::current_exe().map_or("slopewise".into(), |path| path.display().to_string());
        Self { catalog: Catalog::default(), launcher: vec![own] }
    }
}

impl Program {
    /// The same program, with one more algorithm.
    #[must_use]
    pub fn with(mut self, algorithm: Algorithm) -> Self {
        self.catalog.algorithms.push(algorithm);
        self
    }

    /// The same program, with one more kind of set.
    #[must_use]
    pub fn with_set(mut self, kind: Kind) -> Self {
        self.catalog.sets.push(kind);
        self
    }

    /// Runs the process's own arguments.
    pub fn main(&self) -> ExitCode {
        self.run(std::env::args_os()).into()
    }

    /// Runs the command in `arguments`, whose first is the program's name. Returns the exit status:
    /// 0 on success, 2 on bad input, 1 on any other failure, and 128 + the signal if interrupted.
    pub fn run(&self, arguments: impl IntoIterator<Item = OsString>) -> u8 {
        let command = match Arguments::try_parse_from(arguments) {
            Ok(arguments) => arguments.command,
            Err(usage) => return usage.print().map_or(1, |()| usage.exit_code() as u8),
        };
        let console = Console::new();
        let (status, message) = match self.dispatch(command, &console) {
            Ok(()) => return 0,
            Err(Error::Input(problem)) => (2, format!("error: {problem}")),
            Err(Error::Failure(problem)) => (1, format!("error: {problem}")),
            Err(Error::Interrupted) => (128 + console.signal(), "interrupted".to_owned()),
        };
        console.note(&message);
        status
    }

    fn dispatch(&self, command: Command, console: &Console) -> Result<()> {
        self.catalog.check_names()?;
        match command {
            Command::Init { file } => sweeps::init(&file, console),
            Command::Run(run) => sweeps::run(&run, self, console),
            Command::Submit(submit) => sweeps::submit(&submit, self, console),
            Command::Fit(fit) => fits::fit(&fit, console),
            Command::Report { folder } => fits::report(&Folder::new(folder), console),
            Command::Solve(solve) => inspect::solve(&solve, self, console),
            Command::Check(check) => inspect::check(&check, self, console),
            Command::Learn(learn) => inspect::learn(&learn, self, console),
            Command::Mlmc(mlmc) => profile::mlmc(&mlmc, self, console),
        }
    }
}

/// Prints a result. A reader that has had enough, such as `head`, is no failure.
fn print(text: impl std::fmt::Display) -> Result<()> {
    match writeln!(std::io::stdout().lock(), "{text}") {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::Failure(format!("cannot write to standard output: {cause}")))
        }
        _ => Ok(()),
    }
}

fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(serde_json::to_string(value).map_err(|cause| Error::Failure(cause.to_string()))?)
}
