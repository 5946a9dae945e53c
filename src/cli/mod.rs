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

use clap::Parser;

use args::{Arguments, Command};
use console::Console;

use crate::store::Folder;
use crate::{Error, Result, Watcher};

/// Runs the command in `arguments`, whose first is the program's name. Returns the exit status:
/// 0 on success, 2 on bad input, 1 on any other failure, and 128 + the signal if interrupted.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments.command,
        Err(usage) => return usage.print().map_or(1, |()| usage.exit_code() as u8),
    };
    let console = Console::new();
    let Err(error) = dispatch(command, &console) else {
        return 0;
    };
    let (status, message) = match error {
        Error::Input(problem) => (2, format!("error: {problem}")),
        Error::Failure(problem) => (1, format!("error: {problem}")),
        Error::Interrupted => (128 + console.signal(), "interrupted".to_owned()),
    };
    console.note(&message);
    status
}

fn dispatch(command: Command, console: &Console) -> Result<()> {
    match command {
        Command::Init { file } => sweeps::init(&file, console),
        Command::Run(run) => sweeps::run(&run, console),
        Command::Fit(fit) => fits::fit(&fit, console),
        Command::Report { folder } => fits::report(&Folder::new(folder), console),
        Command::Mlmc(mlmc) => profile::mlmc(&mlmc, console),
        Command::Solve(solve) => inspect::solve(&solve, console),
        Command::Check(check) => inspect::check(&check, console),
        Command::Learn(learn) => inspect::learn(&learn, console),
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
