//! `explain key`, which prints a model's questions as an identification key.

use std::path::PathBuf;

use clap::Args;
use explain::{Context, OutputKind, Run, check_output};

use crate::failure::Failure;
use crate::terminal::{print, say, shown};

/// The arguments of `explain key`.
#[derive(Args)]
pub struct KeyArguments {
    /// The folder of a run that was trained with --set coding.method=ip
    #[arg(value_name = "RUN")]
    folder: PathBuf,

    /// Also save the key as a page to print, with example pictures
    #[arg(long, value_name = "FILE.html")]
    out: Option<PathBuf>,
}

/// Prints a run's key, and saves its page if that is asked for.
pub fn key(arguments: &KeyArguments, context: &Context) -> Result<(), Failure> {
    if let Some(path) = &arguments.out {
        check_output(path, OutputKind::Key, &[])?;
    }
    let key = Run::open(&arguments.folder, context)?.key(context)?;

    // The page goes first, so that a reader that stops early, such as `head`, does not lose it.
    if let Some(path) = &arguments.out {
        key.save(path)?;
        say(&format!("Saved the key, which shows training pictures, as {}", shown(path)));
    }
    print(key)
}
