//! The tuned numbers of the search for a class's origin.

pub(super) struct OriginParams {
    /// About this many pictures of each split are examined in all.
    pub max_pictures: usize,
    /// Each class gives at least the first and at most the second of these, if it has as many.
    pub pictures_per_class: [usize; 2],
    /// The baselines are cross-validated in this many folds, unless the run has folds of its own.
    pub folds: usize,
    /// A trait of the source is reported from this balanced accuracy. It reaches that if it is in
    /// 30% of one class's pictures, and in no other.
    pub min_source_accuracy: f64,
    /// A trait that may be a real sign of the class is reported from this one.
    pub min_sign_accuracy: f64,
    /// From this one, a finding stands even if another class's finding could explain it.
    pub sure_accuracy: f64,
    /// At most this many findings about a source are listed, and as many others.
    pub max_findings: usize,
    /// At most this many of a table's columns are tested.
    pub max_columns: usize,
    /// A column of numbers is ordered if it has more distinct values than this. With fewer, they
    /// may be the codes of sites.
    pub max_coded_values: usize,
    /// A column with one of these words in its title says where a picture came from.
    pub source_words: [&'static str; 24],
    /// A column with one of these probably restates the label, and is not tested.
    pub label_words: [&'static str; 5],
    /// A trait can be learnt apart from the class if this many independent training pictures go
    /// against it.
    pub min_exceptions: usize,
    /// The model's accuracy is telling if it is measured on this many test pictures.
    pub min_tested: usize,
    /// A fix has worked if the accuracy against the trait is surely within this of that with it.
    pub max_harmless_gap: f64,
    /// The embedding is probed on at most this many pictures with the trait, and as many without.
    pub probed_pictures: usize,
    /// A finding names at most this many pictures of each kind.
    pub named_pictures: usize,
    /// Its plot has at most this many classes, and then a bar for all the rest.
    pub plotted_classes: usize,
}

pub(super) const PARAMS: OriginParams = OriginParams {
    max_pictures: 10_000,
    pictures_per_class: [20, 300],
    folds: 5,
    min_source_accuracy: 0.65,
    min_sign_accuracy: 0.75,
    sure_accuracy: 0.95,
    max_findings: 20,
    max_columns: 40,
    max_coded_values: 20,
    source_words: [
        "site",
        "source",
        "origin",
        "dataset",
        "hospital",
        "clinic",
        "centre",
        "center",
        "institution",
        "lab",
        "laboratory",
        "device",
        "scanner",
        "camera",
        "machine",
        "manufacturer",
        "vendor",
        "operator",
        "photographer",
        "batch",
        "session",
        "date",
        "time",
        "timestamp",
    ],
    label_words: ["label", "labels", "class", "target", "category"],
    min_exceptions: 10,
    min_tested: 5,
    max_harmless_gap: 0.2,
    probed_pictures: 150,
    named_pictures: 24,
    plotted_classes: 12,
};
