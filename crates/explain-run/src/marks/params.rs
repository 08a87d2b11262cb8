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
    /// Each candidate is pasted on this many test pictures of other classes, to see which of them
    /// are parts of one mark. A class's own thing is tested on no more.
    pub first_hosts: usize,
    /// Any other mark that can only be copied roughly is then pasted on this many.
    rough_hosts: usize,
    /// One that can be pasted as it is gets this many, which gives its effect to within 8 points.
    identical_hosts: usize,
    /// An ignored mark is also pasted on this many test pictures of its own class.
    pub own_class_hosts: usize,
    /// A fix is not said to have worked on the evidence of fewer hosts than this.
    pub min_telling_hosts: usize,
    /// A model still leans on a mark that turns more than this share of its hosts into its class.
    max_leaning: f64,
    /// A rough copy hides some of its host, and so can turn this share by chance.
    max_rough_leaning: f64,
    /// A model also leans on a mark that raises the recall of the mark's own class by more than
    /// this.
    pub max_harmless_gain: f64,
    /// Whether a mark is the class's own thing is judged on this many of the class's pictures.
    pub own_thing_pictures: usize,
    /// Below this cosine, a class's name means nothing to the encoder, and its best region is
    /// random.
    pub min_name_cosine: f32,
    /// A mark is the class's own thing if it resembles the class's name at least this share as much
    /// as the picture's best region does.
    pub own_thing_share: f32,
}

impl MarkAuditParams {
    pub fn host_count(&self, is_identical: bool) -> usize {
        if is_identical { self.identical_hosts } else { self.rough_hosts }
    }

    pub fn max_harmless_leaning(&self, is_identical: bool) -> f64 {
        if is_identical { self.max_leaning } else { self.max_rough_leaning }
    }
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
    first_hosts: 16,
    rough_hosts: 32,
    identical_hosts: 150,
    own_class_hosts: 40,
    min_telling_hosts: 20,
    max_leaning: 0.04,
    max_rough_leaning: 0.15,
    max_harmless_gain: 0.1,
    own_thing_pictures: 40,
    min_name_cosine: 0.12,
    own_thing_share: 0.55,
};
