use std::path::{Path, PathBuf};

/// Why a command failed. Each message names the place, the cause and the fix.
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
    /// A failure with no kind of its own. This crate returns none.
    #[error("{0}")]
    Data(String),
    /// The pictures, labels and concepts cannot be used together.
    #[error(transparent)]
    Unusable(#[from] Unusable),
    /// An output would replace a file that must stay.
    #[error("the output would replace {}{}, {reason}; name another place, or move it away", if *is_picture { "the picture " } else { "" }, path.display())]
    #[non_exhaustive]
    WouldReplace {
        /// The file.
        path: PathBuf,
        /// Whether it is a picture that the command reads.
        is_picture: bool,
        /// Why it must stay.
        reason: &'static str,
    },
    /// The inspector cannot listen or serve.
    #[error("cannot listen on port {port}: {cause}; give --port another, or 0 for any")]
    #[non_exhaustive]
    Server {
        /// The port that was asked for.
        port: u16,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The work was ended through [`Context::stop_on`](crate::Context::stop_on).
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

/// Why inputs that are each sound do not go together.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Unusable {
    /// This dataset has one class or none.
    #[error("{0} has fewer than two classes; a classifier needs at least two")]
    TooFewClasses(String),
    /// The labels given in memory name one class.
    #[error("there is only one class; a classifier needs at least two")]
    OneClass,
    /// A class has nothing to learn from.
    #[error(
        "the class \"{class}\" of {dataset} has no readable training images; add some, raise data.train_limit, or remove the class"
    )]
    #[non_exhaustive]
    UntrainedClass {
        /// Its name.
        class: String,
        /// Where it is listed.
        dataset: String,
    },
    /// The labels do not fit the rows or the classes.
    #[error("each image needs a label below the number of classes, and each class an image")]
    Labels,
    /// This named dataset lacks its test split.
    #[error("this copy of {0} has no test images; fetch it again")]
    NoTestSplit(&'static str),
    /// Every picture that could be held out is unreadable or a copy.
    #[error("no readable picture is left to test on; add more pictures")]
    NothingToTest,
    /// A strict run met an unreadable picture, with this message.
    #[error("{0}")]
    UnreadablePicture(String),
    /// Embeddings do not have this shape.
    #[error("the embeddings must have the shape {0:?}, with a row per picture")]
    Shape((usize, usize)),
    /// Two sets of embeddings differ in length.
    #[error("{} {} dimensions, but {} {}; embed both with one encoder", sources[0], dimensions[0], sources[1], dimensions[1])]
    #[non_exhaustive]
    Dimensions {
        /// What each set is.
        sources: [String; 2],
        /// Their lengths.
        dimensions: [usize; 2],
    },
    /// A model was given another encoder than its own.
    #[error(
        "{given} is not the encoder that this model was trained with; give --encoder a copy of {own} as it was then, or train again"
    )]
    #[non_exhaustive]
    WrongEncoder {
        /// The encoder that was given.
        given: String,
        /// The model's own.
        own: String,
    },
    /// Rows were not made by the encoder that they are used with.
    #[error("{count} of the embeddings are not from {}, so predictions from them would be nonsense; embed everything with that encoder", own.as_deref().unwrap_or("the encoder that made the training embeddings"))]
    #[non_exhaustive]
    ForeignRows {
        /// How many.
        count: usize,
        /// The encoder that they should be from, if it is known.
        own: Option<String>,
    },
    /// The pictures show nothing of the general vocabulary.
    #[error(
        "the training images match no concept of the general vocabulary; add pictures that differ, or give a concept list"
    )]
    NoConceptMatches,
    /// A refit met other inputs than its run did.
    #[error(
        "the pictures or the concept list have changed since this run, so the two cannot be compared; make the run again"
    )]
    Changed,
    /// Marks cannot be looked for or ignored.
    #[error(
        "marks need the pictures themselves, and a SigLIP or SigLIP 2 encoder; train with those"
    )]
    NoMarks,
    /// None of the pictures that show an ignored mark is left.
    #[error("no training picture that shows the mark is left; remove it from fixes.ignore")]
    MarkIsGone,
    /// There is nothing to compare a marked picture with.
    #[error(
        "the other classes' pictures show that mark too, so it cannot be ignored; draw a tighter box"
    )]
    MarkIsEverywhere,
    /// linfa's optimiser gave up, with this message.
    #[error("linfa's fit failed: {0}; try a larger classifier.l2, or the sparse solver")]
    Fit(String),
    /// Bytes are not a model, for this reason.
    #[error("the model: {0}")]
    ModelBytes(String),
}

impl Error {
    pub(crate) fn file(path: &Path, problem: impl ToString) -> Self {
        Self::File { path: path.to_owned(), problem: problem.to_string() }
    }

    pub(crate) fn reading(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::file(path, format!("cannot read it: {cause}; check the path"))
    }

    pub(crate) fn writing(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| {
            Self::file(
                path,
                format!("cannot write it: {cause}; check the folder and its free space"),
            )
        }
    }
}
