//! Why the program ends early, and the message and exit code that go with each reason.

use std::io;
use std::process::ExitCode;

use explain::{Error, shell_word};

/// The exit code for a wrong command line or config. It is the one that clap uses too.
const USAGE_EXIT_CODE: u8 = 2;

/// The options that add to a list, so that a second use does not replace the first.
const REPEATABLE_OPTIONS: [&str; 3] = ["--exclude", "--label-values", "--set"];

/// Why the program ends early.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The library refused the input, or could not do the work.
    #[error(transparent)]
    Library(#[from] Error),
    /// The results could not be printed.
    #[error("cannot write to standard output: {0}")]
    Output(#[from] io::Error),
    /// Some of the pictures to explain could not be read.
    #[error("skipped as unreadable: {skipped} of {total}")]
    Unreadable {
        /// The number of pictures that could not be read.
        skipped: usize,
        /// The number of pictures that were asked for.
        total: usize,
    },
}

impl Failure {
    /// Makes the failure for a mistake on the command line.
    pub fn usage(problem: impl Into<String>) -> Self {
        Error::Config(problem.into()).into()
    }

    /// Returns 2 if the command line or the config is wrong, and 1 for anything else.
    pub fn exit_code(&self) -> ExitCode {
        match self {
            Self::Library(
                Error::Config(_) | Error::Encoder(clip_embed::Error::CandlePrecision),
            ) => ExitCode::from(USAGE_EXIT_CODE),
            _ => ExitCode::FAILURE,
        }
    }

    /// Describes the failure. If more options would settle it, this ends with a command to copy.
    pub fn message(&self) -> String {
        let Self::Library(Error::Images(cause)) = self else { return self.to_string() };
        let image_sets::Error::Unclear { path, problem, options } = cause else {
            return self.to_string();
        };

        format!("{}: {problem}, as in: {}", path.display(), this_command_with(options))
    }
}

/// Returns the command that the user typed, with `new_options` in place of any of the same names.
fn this_command_with(new_options: &str) -> String {
    let new_names = new_options.split(' ').filter(|word| word.starts_with("--"));
    let replaced: Vec<_> = new_names.filter(|name| !REPEATABLE_OPTIONS.contains(name)).collect();

    let mut command = vec!["explain".to_owned()];
    let mut typed = std::env::args_os().skip(1);

    while let Some(word) = typed.next() {
        if replaced.iter().any(|name| word == *name) {
            // The option's value goes with it.
            typed.next();
            continue;
        }

        // `shell_word` is meant for paths, and puts "./" before a dash. An option must not have it.
        command.push(shell_word(word.as_ref()).replacen("./-", "-", 1));
    }

    command.push(new_options.to_owned());
    command.join(" ")
}
