//! The tuned numbers of Information Pursuit.

pub(crate) struct InquiryParams {
    /// Unless `coding.tolerance` says otherwise, the questions end once all other classes together
    /// are at most this likely.
    pub tolerance: f64,
    /// A question that would give fewer bits than this is not asked.
    pub min_bits: f32,
    /// A cluster of less than this probability is left out when a question's bits are computed.
    pub negligible: f32,
    /// A training picture that disagrees with a sign's answer keeps this share of its weight.
    pub sign_floor: f32,
    /// The same for a likeness. It is lower, since those answers are smoothed already.
    pub word_floor: f32,
    /// The encoder's errors go together, so one of its answers may count as less than a whole one.
    /// A fit takes the first of these at which the held-out pictures bear out its probabilities.
    pub trusts: [f32; 6],
    /// They do so if the mean probability of the answers is at most this far above the accuracy.
    pub max_overconfidence: f64,
    /// A class gets one cluster for about this many pictures, if the questions are about signs.
    pub pictures_per_sign_cluster: usize,
    /// The same for likenesses. There are far more of those, so small clusters would fit noise.
    pub pictures_per_word_cluster: usize,
    /// No class gets more clusters than this.
    pub max_clusters: usize,
    /// Nor does it get so many that the table of all clusters and answers is larger than this. The
    /// time to choose a question grows with that size.
    pub max_table_cells: usize,
    /// The distribution is learnt from at most this many pictures in all.
    pub max_pictures: usize,
    /// The clusters of one class are found among at most this many pictures.
    pub max_class_pictures: usize,
    /// A class without a training picture counts as this much of one, so that its score is finite.
    pub empty_class_size: f32,
    /// A picture is like a word if their cosine is this many standard deviations above its mean
    /// over the training pictures.
    pub like_from: f32,
    /// It is unlike the word below this many. In between, the encoder cannot tell.
    pub unlike_below: f32,
    /// A training picture near a threshold counts partly for both answers. This is the width of
    /// that logistic step, as a share of the distance between the two thresholds.
    pub smoothing: f32,
}

pub(crate) const PARAMS: InquiryParams = InquiryParams {
    tolerance: 0.05,
    min_bits: 0.01,
    negligible: 1e-7,
    sign_floor: 0.03,
    word_floor: 0.01,
    trusts: [1.0, 0.85, 0.7, 0.6, 0.5, 0.4],
    max_overconfidence: 0.03,
    pictures_per_sign_cluster: 8,
    pictures_per_word_cluster: 12,
    max_clusters: 24,
    max_table_cells: 2_000_000,
    max_pictures: 30_000,
    max_class_pictures: 1000,
    empty_class_size: 0.01,
    like_from: 1.0,
    unlike_below: 0.0,
    smoothing: 0.18,
};
