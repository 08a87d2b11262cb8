//! Tests every trait on every class, and describes the pairs that stand out.

use std::collections::HashSet;

use explain_base::Result;
use explain_base::files::digest;
use explain_model::{IgnoredTrait, Prepared};
use explain_numeric::{
    Feature, OneRule, OneVersusRest, SIGNIFICANCE_LEVEL, Separation, parallel, select,
};
use itertools::Itertools;

use super::columns::column_traits;
use super::description::{by_class, describe};
use super::embedding::probe;
use super::finding::{Origin, TraitKind};
use super::params::PARAMS;
use super::reliance::Reliance;
use super::sample::Sample;
use super::traits::{Readings, Trait, blind_scores, picture_traits};
use crate::dataset::Inputs;

/// Hexadecimal digits in a finding's id.
const ID_LENGTH: usize = 6;

/// A run, as the search needs it.
pub(crate) struct OriginSearch<'a> {
    pub inputs: &'a Inputs,
    pub prepared: &'a Prepared,
    /// The rows of the test pictures that the run's measures count.
    pub counted: &'a [usize],
    /// Says whether the model's answer about a class was right, given a test row and the class.
    pub is_right: &'a (dyn Fn(usize, usize) -> bool + Sync),
}

/// What the search found, and how far it could look.
pub(crate) struct Origins {
    /// The findings, with the highest balanced accuracy first.
    pub found: Vec<Origin>,
    /// The names of the traits that pick out some class, whether or not `found` has room for them.
    pub telling: Vec<(TraitKind, String)>,
    /// The names of all the traits that were tested.
    pub tested: Vec<(TraitKind, String)>,
    /// The classes with too few independent pictures for any finding to be significant.
    pub untestable_classes: Vec<String>,
    /// Whether every class is such a one.
    pub tested_no_class: bool,
    /// The titles of the table's columns that were not tested.
    pub untested_columns: Vec<String>,
}

/// A trait that tells a class.
struct Hit<'a> {
    class: usize,
    /// Its place in the list of traits.
    rank: usize,
    tested: &'a Trait,
    feature: Feature,
    rule: OneRule,
    separation: Separation,
}

/// Each class against the rest, and the p-value below which a result is significant.
struct Contests<'a> {
    sample: &'a Sample,
    by_class: Vec<(usize, OneVersusRest)>,
    level: f64,
    /// These are reported whenever they tell their class, so that they can be tested again.
    ignored: &'a [IgnoredTrait],
}

impl OriginSearch<'_> {
    pub fn run(&self) -> Result<Origins> {
        let sample = Sample::draw(self.inputs, self.counted)?;
        let mut traits = picture_traits(&sample.traits);
        let (columns, untested_columns) = column_traits(&sample, &self.inputs.fixed.table);
        traits.extend(columns);

        let ignored = &self.inputs.recipe.fixes.ignore_traits;
        let mut contests = Contests::new(&sample, traits.len(), ignored);
        let untestable = contests.drop_untestable();

        let hits = parallel::map(traits.iter().enumerate(), |(rank, it)| contests.hits(it, rank));
        let mut hits = hits.into_iter().flatten().collect_vec();
        hits.sort_by(|a, b| b.accuracy().total_cmp(&a.accuracy()).then(a.rank.cmp(&b.rank)));

        let label = |tested: &Trait| (tested.kind, tested.name.clone());
        let telling = hits.iter().map(|hit| label(hit.tested)).unique().collect();

        let distinct = hits.into_iter().unique_by(|hit| (hit.class, hit.tested.name.clone()));
        let mut listed = distinct.collect_vec();
        contests.keep_first(&mut listed);

        Ok(Origins {
            found: parallel::map(listed, |hit| self.describe(&hit, &sample)),
            telling,
            tested: traits.iter().map(label).unique().collect(),
            untestable_classes: select(sample.truth.task().classes(), &untestable),
            tested_no_class: contests.by_class.is_empty(),
            untested_columns,
        })
    }

    fn describe(&self, hit: &Hit, sample: &Sample) -> Origin {
        let task = sample.truth.task();
        let head = task.head_of(hit.class);
        let answers = sample.truth.answers(head);
        let rows = 0..sample.names.len();
        let is_inside = rows.map(|row| hit.rule.contains(hit.feature.value(row))).collect_vec();

        let is_known = |&row: &usize| sample.truth.is_known(row, head);
        let sides = Sides::new(hit, sample, &is_inside);
        let (against, along): (Vec<_>, Vec<_>) = sample
            .training()
            .filter(is_known)
            .partition(|&row| sides.goes_against(answers[row], is_inside[row]));
        let examples = along.into_iter().filter(|&row| sample.truth.has(row, hit.class));
        let names_of = |rows: Vec<usize>| select(&sample.names, &rows);

        let outcomes = sample.testing().filter(is_known).map(|row| {
            let is_against = sides.goes_against(answers[row], is_inside[row]);
            (is_against, (self.is_right)(sample.split_rows[row], hit.class))
        });
        let reliance = Reliance::of(outcomes);
        let can_be_ignored = sides.exception_count() >= PARAMS.min_exceptions;
        // In a cross-validation, the test pictures are the training pictures again.
        let in_test =
            if self.inputs.fixed.folds.is_some() { 0 } else { reliance.test_images_against };
        let is_inseparable = !can_be_ignored && against.len() + in_test < PARAMS.min_tested;
        let (with, without) = sample.training().partition(|&row| is_inside[row]);

        let id = hit.id(sample);
        Origin {
            is_ignored: self.inputs.recipe.fixes.ignore_traits.iter().any(|it| it.id == id),
            id,
            class: task.classes()[hit.class].clone(),
            name: hit.tested.name.clone(),
            kind: hit.tested.kind,
            is_source: hit.tested.is_source,
            balanced_accuracy: hit.accuracy(),
            p_value: hit.separation.p_value,
            description: describe(hit.tested, hit.class, sample, &is_inside),
            by_class: by_class(hit.tested, hit.class, sample, &is_inside),
            examples: names_of(examples.take(PARAMS.named_pictures).collect()),
            images_against: against.len(),
            against: names_of(against.into_iter().take(PARAMS.named_pictures).collect()),
            embedding: probe(self.prepared, head, sample, &is_inside),
            is_inseparable,
            can_be_ignored,
            reliance,
            sides: [with, without].map(names_of),
        }
    }
}

impl Hit<'_> {
    fn accuracy(&self) -> f64 {
        self.separation.balanced_accuracy
    }

    /// The id depends only on the class and the trait, so a finding keeps it after a fix.
    fn id(&self, sample: &Sample) -> String {
        let class = &sample.truth.task().classes()[self.class];
        digest((class, &self.tested.name))[..ID_LENGTH].to_owned()
    }
}

impl<'a> Contests<'a> {
    fn new(sample: &'a Sample, trait_count: usize, ignored: &'a [IgnoredTrait]) -> Self {
        let classes = sample.truth.task().named_classes();

        // This is Bonferroni's correction, so that a run has a false finding one time in twenty.
        let level = SIGNIFICANCE_LEVEL / (classes.len() * trait_count).max(1) as f64;
        let by_class = parallel::map(classes, |class| {
            let head = sample.truth.task().head_of(class);
            let known = sample.training().filter(|&row| sample.truth.is_known(row, head));
            let training = known.collect_vec();
            (class, OneVersusRest::new(&sample.truth.rows_of(class), &training, &sample.groups))
        });
        Self { sample, by_class, level, ignored }
    }

    /// Drops the classes that not even a perfect trait could be shown to tell, and returns them.
    fn drop_untestable(&mut self) -> Vec<usize> {
        let level = self.level;
        let dropped = self.by_class.extract_if(.., |(_, it)| it.least_p_value() >= level);
        dropped.map(|(class, _)| class).collect()
    }

    fn hits<'t>(&self, tested: &'t Trait, rank: usize) -> Vec<Hit<'t>> {
        let task = self.sample.truth.task();
        let mut hits = Vec::new();

        for of_head in self.by_class.chunk_by(|a, b| task.head_of(a.0) == task.head_of(b.0)) {
            let head = task.head_of(of_head[0].0);
            let mut scores = None;

            for &(class, ref contest) in of_head {
                let feature = match &tested.readings {
                    Readings::Values { feature, .. } => feature.clone(),
                    Readings::Pixels { rows, .. } => {
                        let scores =
                            scores.get_or_insert_with(|| blind_scores(rows, self.sample, head));
                        Feature::of_scores(scores.column(class - task.classes_of(head).start))
                    }
                };

                let separation = contest.cross_validate(&feature, &self.sample.folds);
                if self.is_telling(separation, tested) {
                    let rule = contest.fit(&feature);
                    hits.push(Hit { class, rank, tested, feature, rule, separation });
                }
            }
        }
        self.without_echoes(hits)
    }

    fn is_ignored(&self, hit: &Hit) -> bool {
        self.ignored.iter().any(|ignored| ignored.id == hit.id(self.sample))
    }

    /// Keeps the first hits. Those about a source have their own room, or a dataset of colourful
    /// classes would crowd them out.
    fn keep_first(&self, hits: &mut Vec<Hit>) {
        let mut counts = [0; 2];
        hits.retain(|hit| {
            let count = &mut counts[usize::from(hit.tested.is_source)];
            *count += 1;
            *count <= PARAMS.max_findings || self.is_ignored(hit)
        });
    }

    fn is_telling(&self, separation: Separation, tested: &Trait) -> bool {
        separation.p_value < self.level && separation.balanced_accuracy >= tested.min_accuracy()
    }

    /// If only one class has small files, every other class can be told a little by its large ones.
    /// So a hit stays only if it holds without the pictures of the stronger hits' classes.
    fn without_echoes<'t>(&self, mut hits: Vec<Hit<'t>>) -> Vec<Hit<'t>> {
        let truth = &self.sample.truth;
        let mut rows = self.sample.training().collect_vec();
        hits.sort_by(|a, b| b.accuracy().total_cmp(&a.accuracy()));
        self.keep_first(&mut hits);

        hits.retain(|hit| {
            let members = truth.rows_of(hit.class);
            let contest = OneVersusRest::new(&members, &rows, &self.sample.groups);
            let apart = contest.cross_validate(&hit.feature, &self.sample.folds);

            let stays = hit.accuracy() >= PARAMS.sure_accuracy
                || self.is_ignored(hit)
                || self.is_telling(apart, hit.tested);
            if stays {
                let members: HashSet<usize> = members.into_iter().collect();
                rows.retain(|row| !members.contains(row));
            }
            stays
        });
        hits
    }
}

/// On which side of a rule the training pictures of each of a head's classes lie.
struct Sides {
    /// For each class, the number of its groups with a picture outside the rule's region, and
    /// inside.
    counts: Vec<[usize; 2]>,
    /// The position of the finding's class in its head.
    answer: usize,
    class_is_inside: bool,
}

impl Sides {
    fn new(hit: &Hit, sample: &Sample, is_inside: &[bool]) -> Self {
        let task = sample.truth.task();
        let head = task.head_of(hit.class);

        let mut counts = vec![[0; 2]; task.classes_per_head()];
        let place =
            |row: usize| (sample.truth.answers(head)[row], is_inside[row], sample.groups[row]);
        for (answer, is_inside, _) in sample.training().map(place).unique() {
            counts[answer][usize::from(is_inside)] += 1;
        }
        let answer = hit.class - task.classes_of(head).start;
        Self { counts, answer, class_is_inside: hit.rule.class_is_inside }
    }

    /// A picture goes against a finding if it is of the class and lacks its trait, or has that
    /// trait although its own class mostly does not. A class that shares the trait is no exception.
    fn goes_against(&self, answer: usize, is_inside: bool) -> bool {
        let has_trait = is_inside == self.class_is_inside;
        if answer == self.answer {
            return !has_trait;
        }

        let counts = self.counts[answer];
        has_trait && counts[usize::from(is_inside)] <= counts[usize::from(!is_inside)]
    }

    /// The number of independent pictures from which the trait can be learnt within a class.
    fn exception_count(&self) -> usize {
        self.counts.iter().map(|[outside, inside]| outside.min(inside)).sum()
    }
}
