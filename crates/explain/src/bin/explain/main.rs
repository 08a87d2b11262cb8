//! The `explain` command.

// Each group of modules uses only those above it.
mod failure;
mod terminal;

mod options;
mod progress;

mod commands;

mod arguments;

use std::io::ErrorKind;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::Parser;
use explain::Context;

use crate::arguments::{Arguments, Command};
use crate::commands::run::RunArguments;
use crate::failure::Failure;
use crate::progress::ProgressDisplay;

/// Training allocates dozens of large vectors in each step. The system's allocator asks the kernel
/// for each one afresh, and this one reuses them.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match execute(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // A reader such as `head` has seen enough, which is not a failure.
        Err(Failure::Output(cause)) if cause.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(failure) => {
            terminal::say(&format!("error: {}", failure.message()));
            failure.exit_code()
        }
    }
}

fn execute(arguments: Arguments) -> Result<(), Failure> {
    if arguments.command.is_some() && arguments.run != RunArguments::default() {
        return Err(Failure::usage("put the options after the command's name"));
    }

    start_threads(arguments.threads)?;
    let context = context(arguments.yes);

    let command = arguments.command.unwrap_or(Command::Run(arguments.run));
    command.execute(&context)
}

fn start_threads(count: Option<NonZeroUsize>) -> Result<(), Failure> {
    // Rayon takes 0 to mean a thread for each core.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count.map_or(0, usize::from));

    pool.build_global().map_err(|cause| {
        Failure::usage(format!("cannot start the threads: {cause}; lower --threads"))
    })
}

/// Connects the library to the environment's variables and to the terminal.
fn context(answers_yes: bool) -> Context {
    let display = ProgressDisplay::default();

    Context::from_variables(std::env::var_os)
        .on_event(move |event| display.show(event))
        .on_question(move |question| answers_yes || terminal::ask(question))
}
