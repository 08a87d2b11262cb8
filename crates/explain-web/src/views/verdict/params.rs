//! The tuned numbers of the verdict.

/// The thresholds that decide which findings are mentioned, and how strongly.
pub(super) struct VerdictParams {
    /// With fewer test pictures than this, the accuracy's interval is wide enough that
    /// cross-validation is worth its time.
    pub few_test_pictures: usize,
    /// Groups that the run found by itself get a warning if there are fewer than this many for
    /// each test picture. A few stray copies stay above it.
    pub min_groups_per_picture: f64,
    /// The accuracy is called untrustworthy if it falls by more than this once similar pictures
    /// are kept on one side of the split.
    pub max_harmless_drop: f64,
    /// A gap of fewer percentage points than this would be written as 0.0, so it is called a tie.
    pub min_gap_points: f64,
    /// A longer list of accuracies would not fit in a sentence.
    pub max_correction_steps: usize,
    /// At most this many classes get a paragraph about their source.
    pub max_origins: usize,
}

pub(super) const PARAMS: VerdictParams = VerdictParams {
    few_test_pictures: 200,
    min_groups_per_picture: 2.0 / 3.0,
    max_harmless_drop: 0.02,
    min_gap_points: 0.05,
    max_correction_steps: 13,
    max_origins: 3,
};
