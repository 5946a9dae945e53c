//! The `slopewise` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(slopewise::cli::main(std::env::args_os()))
}
