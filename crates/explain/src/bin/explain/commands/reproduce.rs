//! `explain reproduce`, which repeats the paper's experiments.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use explain::{Context, RecoveryConfig};

use super::run::RunArguments;
use crate::failure::Failure;
use crate::options::destination;
use crate::terminal::{print, shown};

/// The most trials that `--quick` runs at each point of the grid.
const QUICK_TRIALS: usize = 25;

/// The experiments that `explain reproduce` can repeat.
#[derive(Subcommand)]
pub enum Experiment {
    /// Simulate how often OMP and IP-OMP recover a sparse signal
    Recovery(RecoveryArguments),

    /// Plot each method's accuracy against the number of concepts in a code
    Accuracy(Box<AccuracyArguments>),
}

/// The arguments of `explain reproduce recovery`.
#[derive(Args)]
pub struct RecoveryArguments {
    /// The problems to simulate, as in configs/recovery.toml [default: the paper's]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// The folder to write [default: runs/recovery]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Run at most 25 trials of each problem
    #[arg(long)]
    quick: bool,

    /// Also run plain matching pursuit (MP)
    #[arg(long)]
    mp: bool,
}

/// The arguments of `explain reproduce accuracy`.
#[derive(Args)]
pub struct AccuracyArguments {
    /// The largest number of concepts to try
    #[arg(long, default_value = "50", value_name = "K")]
    max_sparsity: NonZeroUsize,

    #[command(flatten)]
    run: RunArguments,
}

/// Runs one experiment, and says where its table and its plots are.
pub fn reproduce(experiment: &Experiment, context: &Context) -> Result<(), Failure> {
    let page = match experiment {
        Experiment::Recovery(arguments) => recovery(arguments, context)?,
        Experiment::Accuracy(arguments) => accuracy(arguments, context)?,
    };

    print(format!("Table: {}", shown(&page.with_extension("csv"))))?;
    print(format!("Plots: {}", shown(&page)))
}

/// Runs the simulations, and returns the path of their page of plots.
fn recovery(arguments: &RecoveryArguments, context: &Context) -> Result<PathBuf, Failure> {
    let mut config = RecoveryConfig::load(arguments.config.as_deref())?;
    if arguments.mp {
        config.mp = true;
    }
    if arguments.quick {
        config.trials = config.trials.min(QUICK_TRIALS);
    }

    let destination = destination(arguments.out.as_deref(), "recovery");
    Ok(explain::reproduce_recovery(&config, &destination, context)?)
}

/// Runs the sweep over sparsities, and returns the path of its page of plots.
fn accuracy(arguments: &AccuracyArguments, context: &Context) -> Result<PathBuf, Failure> {
    arguments.run.refuse_dry_run()?;

    let config = arguments.run.config(context)?;
    let destination = arguments.run.destination("-accuracy");
    let max_sparsity = arguments.max_sparsity.get();

    Ok(explain::reproduce_accuracy(&config, max_sparsity, &destination, context)?)
}
