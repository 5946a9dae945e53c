//! The `slopewise` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    slopewise::cli::Program::default().main()
}
