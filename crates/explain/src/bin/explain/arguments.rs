//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use explain::{Cautions, Precision, Rule};

/// Classifies images and says why, in words.
#[derive(Parser)]
#[command(version, arg_required_else_help = true, after_help = include_str!("examples.txt"))]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub run: RunArguments,
    /// Threads to compute on [default: one per core]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Allow downloads above 2 GB without asking
    #[arg(long, global = true)]
    pub yes: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Embed, code, train and write a report (the default command)
    Run(RunArguments),
    /// Explain pictures with a trained model
    Predict(PredictArguments),
    /// Judge a trained model on labelled pictures, alone or against another
    Evaluate(EvaluateArguments),
    /// Inspect a run in a browser, or serve a model's predictions
    Serve(ServeArguments),
    /// Look for shortcuts, wrong labels and near-copies in a run's pictures
    Audit(AuditArguments),
    /// Make a run again, with marks ignored, concepts banned or added, or labels changed
    Fix(FixArguments),
    /// Write unit-norm embeddings of pictures or texts
    Embed(EmbedArguments),
    /// Sparse-code the rows of one array on the rows of another
    Code(CodeArguments),
    /// Review a concept list against the data, and give a reason for each drop
    Concepts(RunArguments),
    /// Show the size of the embedding cache, or clear it
    Cache {
        #[command(subcommand)]
        action: Option<CacheAction>,
    },
    /// Repeat one of the paper's experiments
    #[command(subcommand)]
    Reproduce(Experiment),
    /// Print a script that completes commands and options in a shell
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct ServeArguments {
    /// A run's folder, to inspect
    #[arg(value_name = "RUN_DIR", required_unless_present = "model", conflicts_with_all = ["model", "host",  "queue", "max_error", "min_recall", "false_alarms", "all_classes"])]
    pub folder: Option<PathBuf>,
    /// A model.safetensors or its folder, to answer POST /api/predict with
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// The address to listen on, which needs a token [default: 127.0.0.1]
    #[arg(long, value_name = "IP")]
    pub host: Option<std::net::IpAddr>,
    /// What clients must send as "Authorization: Bearer". EXPLAIN_TOKEN keeps it out of the process list
    /// [default: a random one for the inspector]
    #[arg(long, value_name = "TEXT")]
    pub token: Option<String>,
    /// The most requests in hand; more get 503 [default: 32]
    #[arg(long, value_name = "N")]
    pub queue: Option<std::num::NonZeroU16>,
    #[command(flatten)]
    pub cautions: Cautions,
    /// The port, or 0 for any free one
    #[arg(long, default_value = "7878", value_name = "N")]
    pub port: u16,
    /// The encoder for uploads, if it has moved or the model was trained on ready embeddings
    #[arg(long, value_name = "ID_OR_DIR")]
    pub encoder: Option<String>,
}

#[derive(Args)]
pub struct EvaluateArguments {
    /// A run's folder, or a model.safetensors
    #[arg(long, value_name = "RUN")]
    pub model: PathBuf,
    /// Labelled pictures, as --images takes them; of several splits, the test split
    #[arg(value_name = "PATH")]
    pub path: PathBuf,
    /// Another model to compare with
    #[arg(long, value_name = "RUN")]
    pub versus: Option<PathBuf>,
    /// Print the measures as JSON
    #[arg(long)]
    pub json: bool,
    /// Also write a report, and a folder that the inspector opens
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub data: DataArguments,
    #[command(flatten)]
    pub cautions: Cautions,
    /// The encoder, if it has moved or the model was trained on ready embeddings
    #[arg(long, value_name = "ID_OR_DIR")]
    pub encoder: Option<String>,
}

#[derive(Subcommand)]
pub enum CacheAction {
    /// Remove all embeddings; datasets and models stay
    #[command(long_flag = "clear")]
    Clear,
}

#[derive(Args)]
pub struct AuditArguments {
    /// A run's folder
    #[arg(value_name = "RUN")]
    pub folder: PathBuf,
    /// Print every finding as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct FixArguments {
    /// A run's folder, which stays as it is
    #[arg(value_name = "RUN")]
    pub folder: PathBuf,
    /// Ignore a mark that the run's audit lists
    #[arg(long, value_name = "MARK_ID")]
    pub ignore: Vec<String>,
    /// Leave a concept out
    #[arg(long, value_name = "TEXT")]
    pub ban: Vec<String>,
    /// Add a concept
    #[arg(long, value_name = "TEXT")]
    pub add: Vec<String>,
    /// Give a training picture another class
    #[arg(long, num_args = 2, value_names = ["PICTURE", "CLASS"])]
    pub relabel: Vec<String>,
    /// Leave a training picture out
    #[arg(long, value_name = "PICTURE")]
    pub leave_out: Vec<String>,
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
}

#[derive(Subcommand)]
pub enum Experiment {
    /// Simulate sparse recovery by OMP and IP-OMP
    Recovery(RecoveryArguments),
    /// Sweep accuracy against sparsity, for every method
    Accuracy {
        #[command(flatten)]
        run: Box<RunArguments>,
        /// Where the sweep ends
        #[arg(long, default_value = "50", value_name = "K")]
        max_sparsity: NonZeroUsize,
    },
}

#[derive(Args)]
pub struct RecoveryArguments {
    /// A grid laid out as configs/recovery.toml [default: the paper's]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The folder to write [default: runs/recovery]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// At most 25 trials a point
    #[arg(long)]
    pub quick: bool,
    /// Also run matching pursuit
    #[arg(long)]
    pub mp: bool,
}

#[derive(Args, Default, PartialEq)]
pub struct RunArguments {
    /// A config: a path, a name in configs/, or a built-in name such as cifar10.toml
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// In place of a config: labelled pictures, as a folder, a table or an archive
    #[arg(long, conflicts_with = "config", value_name = "DIR")]
    pub images: Option<PathBuf>,
    /// A concept list [default: the config's, or a pick from the general vocabulary]
    #[arg(long, value_name = "FILE")]
    pub concepts: Option<PathBuf>,
    /// Learn a concept from each of these columns of the table, or from all that hold 0 and 1
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    pub concept_columns: Vec<String>,
    /// Learn a concept from each folder of pictures in this folder
    #[arg(long, value_name = "DIR")]
    pub concept_examples: Option<PathBuf>,
    /// Predict from the taught concepts alone
    #[arg(long)]
    pub only_taught: bool,
    /// siglip2, siglip, a hub id or a folder [default: the config's, or siglip2]
    #[arg(long, value_name = "ID_OR_DIR")]
    pub encoder: Option<String>,
    /// What to crop each picture to: auto, whole, or words such as "a bird" [default: auto]
    #[arg(long, value_name = "WORDS")]
    pub subject: Option<String>,
    #[command(flatten)]
    pub data: DataArguments,
    /// Test on every picture, each by a model that never saw its group, and train the saved model on all
    #[arg(long, value_name = "N")]
    pub folds: Option<usize>,
    /// Only say how the data is read, and draw some pictures of each class; needs no encoder
    #[arg(long)]
    pub dry_run: bool,
    /// Stop at an unreadable picture, which is otherwise skipped
    #[arg(long)]
    pub strict: bool,
    /// The folder to write [default: under runs/, named after the config or the images]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Change one key of the config, such as coding.sparsity=5
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub overrides: Vec<String>,
}

/// How labelled pictures are read.
#[derive(Args, Default, PartialEq)]
pub struct DataArguments {
    /// A table's column of pictures [default: one with a usual title]
    #[arg(long, value_name = "COLUMN")]
    pub image_column: Option<String>,
    /// Its column of labels
    #[arg(long, value_name = "COLUMN")]
    pub label_column: Option<String>,
    /// Its columns of 0 and 1, one for each label
    #[arg(long, conflicts_with = "label_column", value_delimiter = ',', value_name = "A,B")]
    pub label_columns: Vec<String>,
    /// Its column of splits, or none
    #[arg(long, value_name = "COLUMN")]
    pub split_column: Option<String>,
    /// What stands between a picture's labels in one cell, such as ';' or space, or none [default: what the cells suggest]
    #[arg(long, value_name = "MARK")]
    pub label_separator: Option<String>,
    /// Leave out the files or folders that match, such as '*_mask.png'
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// Lines of "id name", for classes that are only ids
    #[arg(long, value_name = "FILE")]
    pub names: Option<PathBuf>,
    /// The column that says which pictures belong together, such as a patient's, or none [default: one that looks so]
    #[arg(long, value_name = "COLUMN")]
    pub group: Option<String>,
    /// Take each picture's group from its path, by this expression's first capture
    #[arg(long, conflicts_with = "group", value_name = "REGEX")]
    pub group_pattern: Option<String>,
}

#[derive(Args)]
pub struct PredictArguments {
    /// A run's model.safetensors, or its folder
    #[arg(long, value_name = "FILE")]
    pub model: PathBuf,
    /// Pictures, or folders of them
    #[arg(required_unless_present = "csv", value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Print one JSON explanation per line
    #[arg(long)]
    pub json: bool,
    /// Print a table, or save it in a file whose name ends in .csv
    #[arg(long, num_args = 0..=1, conflicts_with = "json", value_name = "X.csv")]
    pub csv: Option<Option<PathBuf>>,
    /// Also save a table with a row per picture and a column per concept
    #[arg(long, value_name = "X.csv")]
    pub codes: Option<PathBuf>,
    /// Fail if any picture is unreadable, which in a folder is otherwise skipped
    #[arg(long)]
    pub strict: bool,
    #[command(flatten)]
    pub cautions: Cautions,
    /// Also save each picture's three-panel figure here, as SVG and PNG
    #[arg(long, value_name = "DIR")]
    pub figure: Option<PathBuf>,
    /// The encoder, if it has moved or the model was trained on ready embeddings
    #[arg(long, value_name = "ID_OR_DIR")]
    pub encoder: Option<String>,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("input").required(true))]
pub struct EmbedArguments {
    /// Pictures, or folders of them, which are read in sorted order
    #[arg(long, group = "input", num_args = 1.., value_name = "PATH")]
    pub images: Vec<PathBuf>,
    /// A file with one text a line; blank lines and those that start with "# " give no row
    #[arg(long, group = "input", value_name = "FILE")]
    pub texts: Option<PathBuf>,
    /// The array to write, with one row per input
    #[arg(long, value_name = "X.npy")]
    pub out: PathBuf,
    /// Also write the pictures' regions here, which the seen method needs
    #[arg(long, conflicts_with = "texts", value_name = "R.npy")]
    pub regions: Option<PathBuf>,
    /// siglip2, siglip, a hub id or a folder [default: siglip2]
    #[arg(long, value_name = "ID_OR_DIR")]
    pub encoder: Option<String>,
    /// auto, f32, bf16 or int8
    #[arg(long, default_value = "auto", value_parser = named::<Precision>, value_name = "P")]
    pub precision: Precision,
    /// auto, or candle for candle-transformers' models
    #[arg(long, default_value = "auto", value_parser = named::<explain::Backend>, value_name = "B")]
    pub backend: explain::Backend,
    /// The value of white in pictures of over 8 bits, such as 4095 for 12 bits
    #[arg(long, conflicts_with = "texts", value_name = "N")]
    pub white: Option<f32>,
    /// The value of black in them [default: 0]
    #[arg(long, requires = "white", allow_negative_numbers = true, value_name = "N")]
    pub black: Option<f32>,
    /// Neither read nor write the embedding cache
    #[arg(long)]
    pub no_cache: bool,
}

#[derive(Args)]
pub struct CodeArguments {
    /// Atoms, one per row
    #[arg(long, value_name = "D.npy")]
    pub dictionary: PathBuf,
    /// Signals, one per row
    #[arg(long, value_name = "X.npy")]
    pub signals: PathBuf,
    /// The most atoms per signal
    #[arg(long, value_name = "K")]
    pub sparsity: usize,
    /// How the next atom is chosen
    #[arg(long, default_value = "ip-omp")]
    pub rule: Rule,
    /// Also stop at this residual norm
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    pub tolerance: Option<f64>,
    /// The matrix to write, which scipy.sparse.load_npz opens
    #[arg(long, value_name = "C.npz")]
    pub out: PathBuf,
}

/// Reads a value by the name that it has in a config.
fn named<T: serde::de::DeserializeOwned>(name: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(name.into())
}
