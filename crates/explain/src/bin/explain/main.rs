//! The `explain` command.

mod arguments;
mod audit;
mod commands;
mod evaluate;
mod predict;
mod progress;
mod serve;

use std::process::ExitCode;

use clap::Parser;
use explain::{Context, Error};

use crate::arguments::{Arguments, Command, RunArguments};
use crate::commands::Failure;

/// The optimiser makes dozens of large vectors a step. The system's allocator maps each one afresh.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match execute(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Output(cause)) if cause.kind() == std::io::ErrorKind::BrokenPipe => {
            ExitCode::SUCCESS
        }
        Err(failure) => {
            progress::say(&format!("error: {failure}"));
            let is_wrong_call = matches!(
                failure,
                Failure::Library(
                    Error::Config(_) | Error::Encoder(clip_embed::Error::CandlePrecision)
                )
            );
            ExitCode::from(if is_wrong_call { 2 } else { 1 })
        }
    }
}

fn execute(Arguments { command, run, threads, yes }: Arguments) -> Result<(), Failure> {
    if command.is_some() && run != RunArguments::default() {
        return Err(Error::Config("put the options after the command's name".into()).into());
    }
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads.map_or(0, usize::from))
        .build_global()
        .map_err(|cause| {
            Error::Config(format!("cannot start the threads: {cause}; lower --threads"))
        })?;
    let display = progress::Display::default();
    let context = Context::from_variables(std::env::var_os)
        .on_event(move |event| display.show(event))
        .on_question(move |question| yes || progress::ask(question));
    match command.unwrap_or(Command::Run(run)) {
        Command::Run(arguments) => commands::run(&arguments, &context),
        Command::Predict(arguments) => predict::predict(arguments, &context),
        Command::Audit(arguments) => audit::audit(&arguments, &context),
        Command::Fix(arguments) => audit::fix(arguments, &context),
        Command::Concepts(arguments) => commands::concepts(&arguments, &context),
        Command::Cache { action } => commands::cache(action, &context),
        Command::Evaluate(arguments) => evaluate::evaluate(&arguments, &context),
        Command::Serve(arguments) => serve::serve(arguments, &context),
        Command::Completions { shell } => commands::completions(shell),
        Command::Embed(arguments) => commands::embed(&arguments, &context),
        Command::Reproduce(experiment) => commands::reproduce(&experiment, &context),
        Command::Code(arguments) => commands::code(&arguments, &context),
    }
}
