//! The errors of every `explain` crate.

use std::path::{Path, PathBuf};

/// The result type of the `explain` crates.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a command failed. Each message names the file, the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The config or the call is wrong.
    #[error("{0}")]
    Config(String),
    /// A file cannot be read or written, or holds something unusable.
    #[error("{}: {problem}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong, and how to fix it.
        problem: String,
    },
    /// The pictures, labels and concepts cannot be used together.
    #[error(transparent)]
    Unusable(#[from] Unusable),
    /// An output would replace a file that must stay.
    #[error(
        "the output would replace {}, {reason}; write somewhere else, or move it away",
        path.display()
    )]
    WouldReplace {
        /// The file.
        path: PathBuf,
        /// Why it must stay.
        reason: String,
    },
    /// The inspector cannot listen or serve.
    #[error("cannot listen on port {port}: {cause}; give --port another, or 0 for any")]
    Server {
        /// The port that was asked for.
        port: u16,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The work was ended through [`Progress::stop_on`](crate::Progress::stop_on).
    #[error("stopped")]
    Stopped,
    /// The encoder cannot be fetched, loaded or run.
    #[error(transparent)]
    Encoder(#[from] clip_embed::Error),
    /// A dataset or a picture cannot be read.
    #[error(transparent)]
    Images(#[from] image_sets::Error),
    /// The concepts cannot be used.
    #[error(transparent)]
    Concepts(#[from] concept_dict::Error),
    /// The sparse coder refused its input.
    #[error(transparent)]
    Coding(#[from] ip_omp::Error),
}

/// Why inputs that are each valid cannot be used together.
#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    /// This dataset has one class or none.
    #[error("{0} has only one class, or none; a classifier needs at least two")]
    TooFewClasses(String),
    /// A class has nothing to learn from.
    #[error(
        "the class \"{class}\" of {dataset} has no readable training images; add some, raise \
         data.train_limit, remove the class, or pool the splits with --folds 5"
    )]
    UntrainedClass {
        /// The class's name.
        class: String,
        /// The dataset that lists the class.
        dataset: String,
    },
    /// A model that gives each picture one class met a picture that has several labels, or none.
    #[error(
        "this model needs one label a picture, and these have several; keep one each, or make each \
         cell one class with --label-separator none"
    )]
    SeveralLabels,
    /// There are more pictures times labels than this.
    #[error(
        "the pictures times the labels are past the limit of {0}; take fewer at a time, as with \
         data.train_limit"
    )]
    TooManyQuestions(usize),
    /// The labels do not fit the rows or the classes.
    #[error("each image needs a label below the number of classes, and each class an image")]
    Labels,
    /// The built-in dataset of this name lacks its test split.
    #[error("this copy of {0} has no test images; fetch it again")]
    NoTestSplit(&'static str),
    /// Every picture that could be held out is unreadable or a copy.
    #[error(
        "each class has only one readable picture, which leaves none to test on; add more \
         pictures to the classes, or give a test split"
    )]
    NothingToTest,
    /// A strict run met an unreadable picture, with this message.
    #[error("{0}")]
    UnreadablePicture(String),
    /// The embeddings do not have the required shape, which is given here.
    #[error("the embeddings must have the shape {0:?}, with a row per picture")]
    Shape((usize, usize)),
    /// Two sets of embeddings differ in length.
    #[error(
        "{} {} dimensions, but {} {}; embed both with one encoder",
        sources[0], dimensions[0], sources[1], dimensions[1]
    )]
    Dimensions {
        /// The words that introduce each set in the message, up to and including their verb.
        sources: [String; 2],
        /// The length of each set's embeddings.
        dimensions: [usize; 2],
    },
    /// A model was given a different encoder from the one that it was trained with.
    #[error(
        "{given} is not the encoder that this model was trained with; give --encoder a copy of \
         {expected} as it was then, or train again"
    )]
    WrongEncoder {
        /// The encoder that was given.
        given: String,
        /// The encoder that the model was trained with.
        expected: String,
    },
    /// Some embeddings were not made by the encoder that they are used with.
    #[error(
        "{count} of the embeddings are not from {expected}, so predictions from them would be \
         nonsense; {}",
        foreign_rows_advice(*fitting)
    )]
    ForeignRows {
        /// The number of such embeddings.
        count: usize,
        /// The encoder that they should be from.
        expected: String,
        /// The short name of an encoder that they do fit.
        fitting: Option<&'static str>,
    },
    /// A model that looks at parts of a picture was given whole embeddings.
    #[error(
        "this model uses the seen method, and nothing can be seen in a whole embedding; give it \
         the pictures, or their regions too, or train a model with the method \"grounded\""
    )]
    NeedsRegions,
    /// A model that crops pictures was given embeddings.
    #[error(
        "this model crops each picture to its subject, which no embedding allows, nor its \
         regions; give it the pictures, or train a model with seen.subject = \"whole\" or the \
         method \"grounded\""
    )]
    NeedsPictures,
    /// The pictures show nothing of the general vocabulary.
    #[error(
        "the training images match no concept of the general vocabulary; add pictures that \
         differ, or give a concept list"
    )]
    NoConceptMatches,
    /// A run is being refitted, but its inputs have changed in the way that is described here.
    #[error("the data is not as it was in this run ({0}); put it back, or make the run again")]
    Changed(String),
    /// Marks, such as watermarks, cannot be found or ignored with these inputs or this encoder.
    #[error(
        "marks need the pictures themselves, and a SigLIP or SigLIP 2 encoder; train with those"
    )]
    NoMarks,
    /// None of the pictures that show an ignored mark is left.
    #[error("no training picture that shows the mark is left; remove it from fixes.ignore")]
    MarkIsGone,
    /// Every class shows the mark, so there are no unmarked pictures to compare with.
    #[error(
        "the other classes' pictures show that mark too, so it cannot be ignored; draw a tighter \
         box"
    )]
    MarkIsEverywhere,
    /// linfa's optimiser gave up, with this message.
    #[error("linfa's fit failed: {0}; try a larger classifier.l2, or the sparse solver")]
    Fit(String),
    /// The bytes that were given are not a valid model, for this reason.
    #[error("the model: {0}")]
    ModelBytes(String),
}

/// Says how to fix embeddings from the wrong encoder, given any known encoder that they do fit.
fn foreign_rows_advice(fitting: Option<&str>) -> String {
    match fitting {
        Some(name) => format!(
            "they fit {name}, so name it with --encoder {name} or encoder.model, or embed \
             everything again"
        ),
        None => "embed everything with that encoder".into(),
    }
}

impl Error {
    /// Makes an error about a file. `problem` should say what is wrong, and then how to fix it.
    pub fn file(path: &Path, problem: impl ToString) -> Self {
        Self::File { path: path.to_owned(), problem: problem.to_string() }
    }

    /// Makes the refusal to overwrite a file. `reason` is a clause that starts with "which".
    pub fn would_replace(path: PathBuf, reason: &str) -> Self {
        Self::WouldReplace { path, reason: reason.into() }
    }

    /// Returns a function for `map_err` that reports a failure to read `path`.
    pub fn reading(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::file(path, format!("cannot read it: {cause}; check the path"))
    }

    /// Returns a function for `map_err` that reports a failure to write `path`.
    pub fn writing(path: &Path) -> impl Fn(std::io::Error) -> Self {
        let advice = "check the folder and its free space";
        move |cause| Self::file(path, format!("cannot write it: {cause}; {advice}"))
    }
}
