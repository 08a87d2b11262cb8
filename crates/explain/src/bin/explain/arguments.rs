//! The command line's top level: the list of commands, and the options that they all take.
//!
//! The doc comments here and on each command's arguments are the text of `--help`. `-h` shows only
//! their first paragraphs. Clap does not wrap them, so `verbatim_doc_comment` keeps our own breaks.

use std::num::NonZeroUsize;

use clap::{CommandFactory, Parser, Subcommand};
use explain::Context;

use crate::commands::{
    audit, cache, code, completions, concepts, embed, evaluate, fix, key, label, predict,
    reproduce, run, search, serve,
};
use crate::failure::Failure;

/// An image classifier that says why, in words
///
/// It learns from your labelled pictures, and explains each prediction as a sum of a few
/// concepts. A concept is a word or phrase, such as "a hull", or an unnamed pattern that
/// recurs in the training pictures.
///
/// Without a command, explain trains a model and tests it, as "explain run" does.
#[derive(Parser)]
#[command(version, arg_required_else_help = true, verbatim_doc_comment)]
#[command(after_help = include_str!("examples.txt"))]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// The number of threads [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<NonZeroUsize>,

    /// Allow downloads of more than 2 GB without asking
    #[arg(long, global = true)]
    pub yes: bool,

    #[command(flatten)]
    pub run: run::RunArguments,
}

/// The commands. Each variant's doc comment is that command's description in `--help`.
#[derive(Subcommand)]
pub enum Command {
    /// Train a model, test it and write a report (the default command)
    ///
    /// Name your labelled pictures with --images, or a config file with --config. The model,
    /// its test results and its report are saved in one folder, which is called a run.
    #[command(verbatim_doc_comment)]
    Run(run::RunArguments),

    /// Label a folder of pictures in a browser, and train a model on them
    ///
    /// The page asks about the pictures that teach the most, and guesses at each. One picture
    /// in five is drawn at random, to measure the guesses on. Every answer is saved at once in
    /// a table, which "explain --images" can train on.
    #[command(verbatim_doc_comment)]
    Label(label::LabelArguments),

    /// Find pictures by a few words, or by their likeness to one picture
    Search(search::SearchArguments),

    /// Classify new pictures with a trained model, and explain each prediction
    ///
    /// An explanation has a bar for each concept, which shows how much that concept speaks
    /// for the predicted class or against it. With the class's bias, the bars add up to the
    /// logit, which is the score from which the class's probability is computed.
    #[command(verbatim_doc_comment)]
    Predict(predict::PredictArguments),

    /// Test a trained model on labelled pictures, or compare two models
    Evaluate(evaluate::EvaluateArguments),

    /// Browse a run in the inspector, or serve a model's predictions over HTTP
    ///
    /// With a run's folder, this starts the inspector, a local web application in which you
    /// can browse the explanations and correct the model. With --model, it starts a service
    /// that classifies each picture that is sent to POST /api/predict.
    #[command(verbatim_doc_comment)]
    Serve(serve::ServeArguments),

    /// Look for shortcuts, wrong labels and near-copies in a run's pictures
    ///
    /// A shortcut gives a class away without being part of it. It may be a typical background,
    /// or a mark such as a watermark or a frame. Use "explain fix" to act on the findings.
    #[command(verbatim_doc_comment)]
    Audit(audit::AuditArguments),

    /// Train a run again, with corrections to its concepts, labels or pictures
    ///
    /// The new run keeps the earlier fixes of the old one. You may give each option of a
    /// correction several times.
    #[command(verbatim_doc_comment)]
    Fix(fix::FixArguments),

    /// Print a model's questions as an identification key
    ///
    /// The key leads from one question to the next, and ends in a class. A person can follow
    /// it on paper. Each end says how many test pictures come there, and how many are right.
    #[command(verbatim_doc_comment)]
    Key(key::KeyArguments),

    /// Write the embeddings of pictures or texts as a NumPy array
    ///
    /// The array has a row for each picture or text, and each row has a norm of 1.
    #[command(verbatim_doc_comment)]
    Embed(embed::EmbedArguments),

    /// Compute sparse codes of the rows of a NumPy array
    ///
    /// Each signal is approximated as a weighted sum of a few atoms, which are the rows of the
    /// dictionary. The weights are the signal's code.
    #[command(verbatim_doc_comment)]
    Code(code::CodeArguments),

    /// Check a list of concepts against your pictures, and say which to drop
    ///
    /// This writes the concepts that are worth keeping to kept.txt. It writes the others to
    /// dropped.csv, each with the reason.
    #[command(verbatim_doc_comment)]
    Concepts(run::RunArguments),

    /// Show the size of the cache of embeddings, or clear it
    Cache {
        #[command(subcommand)]
        action: Option<cache::CacheAction>,
    },

    /// Repeat one of the experiments of the CLIP-IP-OMP paper
    #[command(subcommand)]
    Reproduce(reproduce::Experiment),

    /// Print a script that gives your shell tab completion for explain
    Completions {
        /// The shell that the script is for
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// Carries the command out.
    pub fn execute(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Run(arguments) => run::run(&arguments, context),
            Self::Label(arguments) => label::label(&arguments, context),
            Self::Search(arguments) => search::search(&arguments, context),
            Self::Predict(arguments) => predict::predict(arguments, context),
            Self::Evaluate(arguments) => evaluate::evaluate(&arguments, context),
            Self::Serve(arguments) => serve::serve(arguments, context),
            Self::Audit(arguments) => audit::audit(&arguments, context),
            Self::Fix(arguments) => fix::fix(arguments, context),
            Self::Key(arguments) => key::key(&arguments, context),
            Self::Embed(arguments) => embed::embed(&arguments, context),
            Self::Code(arguments) => code::code(&arguments, context),
            Self::Concepts(arguments) => concepts::concepts(&arguments, context),
            Self::Cache { action } => cache::cache(action, context),
            Self::Reproduce(experiment) => reproduce::reproduce(&experiment, context),
            Self::Completions { shell } => completions::completions(shell, Arguments::command()),
        }
    }
}
