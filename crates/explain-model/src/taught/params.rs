//! The tuned numbers of teaching a concept.

pub(super) struct TeachingParams {
    /// A concept learns from at most this many training pictures.
    pub max_pictures: usize,
    /// A concept is named in a picture from this evidence on, where it is likelier than not.
    pub min_evidence: f32,
    /// A value of a sign is named only if its evidence is above this. Information Pursuit takes a
    /// yes or a no only at this probability too, and otherwise hears that the encoder cannot tell.
    pub sure_evidence: f32,
    /// The values of a sign are graded by a cross-validation with this many folds.
    pub folds: usize,
    /// This share of the scores' mean variance is added to each, since they always sum to zero.
    pub shrinkage: f64,
    /// A sign counts as seen if it tells the pictures of one class apart by this many standard
    /// errors. Otherwise it is only guessed from the class.
    pub seen_standard_errors: f64,
    /// A concept that is taught interactively is graded once the pictures that were drawn at random
    /// hold this many with it, and this many without. With fewer, a good one would often fail.
    pub min_random_examples: usize,
    /// The random draw is taken to end where this many pictures in a row have no answer. A shorter
    /// gap is one of skipped pictures.
    pub max_skipped_in_a_row: usize,
    /// Unjudged pictures that serve as counterexamples may have the concept too. And a small
    /// random draw may miss it by chance. In both cases it is taken to be at least this common.
    pub min_assumed_share: f64,
    /// A concept from a column of the data is used only if its AUROC beats chance by this many
    /// standard errors. The bar is high because held-out scores stray 1.4 times as far as
    /// independent ones.
    pub column_standard_errors: f64,
    /// The same bar for a concept that is taught by examples. Those are fewer, and were picked
    /// because they show something.
    pub example_standard_errors: f64,
    /// The ridge that keeps the whitening of few examples stable.
    pub whitening_ridge: f64,
    /// A smaller variance of the scores is raised to this, to avoid dividing by zero.
    pub min_variance: f64,
    /// A smaller slope of the log odds is raised to this, so that evidence rises with the score.
    pub min_slope: f64,
    /// A concept is credited with at most this share of a picture, so that its bits stay finite.
    pub max_explained: f32,
}

pub(super) const PARAMS: TeachingParams = TeachingParams {
    max_pictures: 5000,
    min_evidence: 0.5,
    sure_evidence: 0.8,
    folds: 5,
    shrinkage: 1e-3,
    seen_standard_errors: 3.0,
    min_random_examples: 12,
    max_skipped_in_a_row: 4,
    min_assumed_share: 0.25,
    column_standard_errors: 3.0,
    example_standard_errors: 2.0,
    whitening_ridge: 1e-4,
    min_variance: 1e-9,
    min_slope: 1e-3,
    max_explained: 0.999,
};
