//! The tuned numbers of testing a word's credit.

pub(super) struct CreditParams {
    /// A word is named only if it earns at least this much of a logit, for or against. Painting
    /// moves a score by about that much wherever it is, so a word that claims less is not tested.
    pub min_credit: f32,
    /// Without the encoder, a patch is hidden if at least this share of it lies in the word's
    /// place.
    pub min_patch_cover: f32,
    /// Without the encoder, a region is hidden if over this share of it comes from hidden patches.
    pub min_region_cover: f32,
    /// Without the encoder, at most this share of a region is taken out of the embedding, so that
    /// some embedding is always left.
    pub max_removed_share: f32,
    /// Words are tested for about this many answers at a time, which bounds the memory that it
    /// takes. A picture has an answer from each head.
    pub answers_at_once: usize,
    /// This many words are painted over between two reports of progress.
    pub words_at_once: usize,
}

pub(super) const PARAMS: CreditParams = CreditParams {
    min_credit: 0.5,
    min_patch_cover: 0.5,
    min_region_cover: 0.5,
    max_removed_share: 0.95,
    answers_at_once: 2000,
    words_at_once: 100,
};
