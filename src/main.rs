//! The `slopewise` command.

use std::process::ExitCode;

// Reading a large model spends a third of its time on page faults under the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    slopewise::cli::Program::default().main()
}
