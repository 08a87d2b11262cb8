//! The tuned numbers of the audit for marks. A mark's gap is how much better it matches the
//! pictures of its class than the others, as a difference of cosines.

pub(crate) struct MarkAuditParams {
    /// A class with fewer pictures than this is not searched.
    pub min_class_size: usize,
    /// A class is searched through at most this many of its pictures.
    pub class_sample: usize,
    /// It is compared with a sample of this many pictures of all classes.
    pub pool_sample: usize,
    /// Each class puts forward at most this many candidates.
    pub candidates_per_class: usize,
    /// An audit lists at most this many marks.
    pub max_marks: usize,
    /// A candidate with a narrower gap than this is not listed.
    pub min_gap: f32,
    /// A candidate with a gap this wide is mentioned in a run's report, without a full audit.
    pub strong_gap: f32,
    /// A patch counts as showing something, and not as empty ground, above this detail.
    pub min_detail: f32,
    /// A mark is described by words that are seen in this many of its clearest pictures.
    pub described_pictures: usize,
    /// The description has at most this many words.
    pub description_words: usize,
    /// A mark is pasted on this many test pictures of other classes.
    pub hosts: usize,
    /// A model still leans on a mark that turns more than this share of those into its class. Any
    /// pasted patch can turn a smaller share by chance.
    pub max_chance_leaning: f64,
    /// Whether a mark is the class's own thing is judged on this many of the class's pictures.
    pub own_thing_pictures: usize,
    /// Below this cosine, a class's name means nothing to the encoder, and its best region is
    /// random.
    pub min_name_cosine: f32,
    /// A mark is the class's own thing if it resembles the class's name at least this share as much
    /// as the picture's best region does.
    pub own_thing_share: f32,
}

pub(crate) const MARKS: MarkAuditParams = MarkAuditParams {
    min_class_size: 4,
    class_sample: 60,
    pool_sample: 600,
    candidates_per_class: 4,
    max_marks: 7,
    min_gap: 0.25,
    strong_gap: 0.5,
    min_detail: 0.9,
    described_pictures: 12,
    description_words: 3,
    hosts: 16,
    max_chance_leaning: 0.15,
    own_thing_pictures: 40,
    min_name_cosine: 0.12,
    own_thing_share: 0.55,
};
