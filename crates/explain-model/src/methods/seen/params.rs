//! The tuned numbers of the seen method.

pub(super) struct SeenParams {
    /// Atoms are learnt from a sample of at most this many pictures.
    pub max_pictures: usize,
    /// The sample is cut into this many folds, so that each training picture can be coded with
    /// atoms that were learnt without it.
    pub folds: usize,
    /// A word is anchored on at most this many pictures.
    pub max_anchor_pictures: usize,
    /// For cropped pictures, the threshold for seeing a word rises by this much. An enlarged crop
    /// has more look-alikes than the photographs that the threshold was set on.
    pub crop_margin: f32,
    /// Whitening hardly shrinks a direction that has less than this share of the spread within
    /// classes.
    pub whitening_floor: f32,
    /// A class gets at most one pattern for this many of its groups, so that no pattern stands for
    /// a single patient or part.
    pub groups_per_pattern: usize,
    /// A pattern is known by this many example pictures.
    pub pattern_examples: usize,
    /// A pattern's description has at most this many words.
    pub description_words: usize,
    /// Each of them is seen in at least this share of the pattern's pictures.
    pub description_share: f32,
    /// A pursuit chooses from this many of the seen words for each entry that words may take.
    pub word_candidates_per_entry: f32,
    /// It chooses from this many patterns for each entry of the code.
    pub pattern_candidates_per_entry: usize,
}

pub(super) const PARAMS: SeenParams = SeenParams {
    max_pictures: 20_000,
    folds: 5,
    max_anchor_pictures: 60,
    crop_margin: 0.02,
    whitening_floor: 0.004,
    groups_per_pattern: 8,
    pattern_examples: 12,
    description_words: 2,
    description_share: 0.66,
    word_candidates_per_entry: 1.75,
    pattern_candidates_per_entry: 4,
};
