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
use clip_embed::Error::CandlePrecision;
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
            progress::say(&format!("error: {}", described(&failure)));
            ExitCode::from(match failure {
                Failure::Library(Error::Config(_) | Error::Encoder(CandlePrecision)) => 2,
                _ => 1,
            })
        }
    }
}

/// Where options would settle it, it ends with this command and those options.
fn described(failure: &Failure) -> String {
    let Failure::Library(Error::Images(image_sets::Error::Unclear { path, problem, options })) =
        failure
    else {
        return failure.to_string();
    };
    let (mut words, mut command) = (std::env::args_os().skip(1), String::from("explain"));
    while let Some(word) = words.next() {
        if word != "--exclude"
            && word != "--set"
            && options.split(' ').any(|option| option.starts_with("--") && word == option)
        {
            words.next();
        } else {
            command += &format!(" {}", explain::shell_word(word.as_ref()).replacen("./-", "-", 1));
        }
    }
    format!("{}: {problem}, as in: {command} {options}", path.display())
}

fn execute(Arguments { command, run, threads, yes }: Arguments) -> Result<(), Failure> {
    if command.is_some() && run != RunArguments::default() {
        return Err(Error::Config("put the options after the command's name".into()).into());
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from));
    let refuse =
        |cause| Error::Config(format!("cannot start the threads: {cause}; lower --threads"));
    pool.build_global().map_err(refuse)?;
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
