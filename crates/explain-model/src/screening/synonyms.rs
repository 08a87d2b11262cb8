//! Finds the words that are a class in disguise, as "a parasol" is for umbrellas.
//!
//! Such a word is seen in most pictures of one class and in few of any other, and it lies on all of
//! the subject. That tells it from a part, such as "a saddle", or a setting, such as "a snowfield".

use explain_base::Result;
use explain_numeric::{centred, map_products, mean_row, parallel, quantile, select, share, unit};
use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView1, Axis};
use serde::{Deserialize, Serialize};

use super::survey::Survey;
use crate::anonymity::FEWEST_AVERAGED;
use crate::grounding::heat;

struct SynonymParams {
    /// A class is judged by at most this many of its pictures.
    max_pictures_per_class: usize,
    /// A synonym passes the threshold in at least this share of its class's pictures. Rivals are
    /// not counted here, since two synonyms of one class take pictures from each other.
    min_share_in_class: f64,
    /// In any other class, it does so at most this many times as often.
    max_ratio_in_others: f64,
    /// Its map covers at least this share of the map of the class's mean picture.
    min_coverage: f32,
    /// If the class has a name, a synonym's centred embedding has at least this cosine to it. Most
    /// metal waste is "a tin can", and yet that is a reason for the class and not its name.
    min_cosine_to_name: f32,
}

const PARAMS: SynonymParams = SynonymParams {
    max_pictures_per_class: 60,
    min_share_in_class: 0.5,
    max_ratio_in_others: 0.34,
    min_coverage: 0.7,
    min_cosine_to_name: 0.33,
};

/// A word that is another name for a class.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ClassSynonym {
    /// The word.
    pub text: String,
    /// Its index among the model's concepts.
    pub atom: usize,
    /// The class that it names.
    pub class: String,
}

/// Returns the synonyms, in the order of the words.
pub(super) fn class_synonyms(survey: &Survey) -> Result<Vec<ClassSynonym>> {
    let words = candidates(survey);
    if words.is_empty() {
        return Ok(Vec::new());
    }

    let search = Search::new(survey, &words)?;
    let classes = parallel::try_map(0..words.len(), |column| search.class_named_by(column))?;

    let class_names = survey.training.truth.task().classes();
    let synonym = |(atom, class): (usize, Option<usize>)| {
        let text = survey.training.words[atom].clone();
        Some(ClassSynonym { text, atom, class: class_names[class?].clone() })
    };
    Ok(words.iter().copied().zip(classes).filter_map(synonym).collect())
}

/// Lists the words that are worth testing: those near a class's name in meaning, or else all that
/// are ever seen. A synonym need not be seen, since the name itself may always explain it away.
fn candidates(survey: &Survey) -> Vec<usize> {
    let names = &survey.training.class_names.embeddings;
    if names.is_empty() {
        return survey.seen_words();
    }

    let names = centred(names.view(), survey.calibration.text_mean.view());
    let is_near = map_products(survey.detector.directions.view(), names.view(), |_, cosines| {
        cosines.iter().any(|&cosine| cosine >= PARAMS.min_cosine_to_name)
    });
    is_near.into_iter().positions(|is_near| is_near).collect()
}

/// Which of the candidates pass the threshold in which classes.
struct Search<'a> {
    survey: &'a Survey<'a>,
    words: &'a [usize],
    /// The pictures by which each class is judged.
    members: Vec<Vec<usize>>,
    /// The pictures of all classes, in ascending order.
    pictures: Vec<usize>,
    /// For each of those pictures and each word, whether the word passes the threshold.
    passes: Array2<bool>,
}

impl<'a> Search<'a> {
    fn new(survey: &'a Survey<'a>, words: &'a [usize]) -> Result<Self> {
        let truth = survey.training.truth;
        let mut members = vec![Vec::new(); truth.task().classes().len()];
        for (picture, &row) in survey.rows.iter().enumerate() {
            for class in truth.known_classes(row).into_iter().flatten() {
                members[class].push(picture);
            }
        }
        for of_class in &mut members {
            let step = of_class.len().div_ceil(PARAMS.max_pictures_per_class).max(1);
            *of_class = of_class.iter().copied().step_by(step).collect();
        }

        let pictures = members.iter().flatten().copied().sorted().dedup().collect_vec();
        let evidence = survey.evidence(&survey.detector.of_words(words), &pictures)?;
        let passes = evidence.mapv(|evidence| evidence > survey.detector.threshold);
        Ok(Self { survey, words, members, pictures, passes })
    }

    /// Returns the class that the word in this column is another name for, if there is one.
    fn class_named_by(&self, column: usize) -> Result<Option<usize>> {
        let task = self.survey.training.truth.task();
        let direction = self.survey.detector.directions.row(self.words[column]);

        let share_in =
            |members: &Vec<usize>| share(members.iter().map(|&it| self.passes_in(it, column)));
        let shares = self.members.iter().map(share_in).collect_vec();

        for class in task.named_classes() {
            let is_in_most = self.members[class].len() >= FEWEST_AVERAGED
                && shares[class] >= PARAMS.min_share_in_class;
            if !is_in_most {
                continue;
            }

            let mut others = task.classes_of(task.head_of(class)).filter(|&other| other != class);
            let limit = PARAMS.max_ratio_in_others * shares[class];
            let is_shared = others.any(|other| shares[other] > limit);

            if !is_shared
                && self.could_be_name(direction, class)
                && self.coverage(column, class)? >= PARAMS.min_coverage
            {
                return Ok(Some(class));
            }
        }
        Ok(None)
    }

    fn passes_in(&self, picture: usize, column: usize) -> bool {
        self.passes[[self.pictures.partition_point(|&other| other < picture), column]]
    }

    /// Whether a word is close in meaning to one of the class's names, or the class has none.
    fn could_be_name(&self, direction: ArrayView1<f32>, class: usize) -> bool {
        let names = self.survey.training.class_names;
        let own = names.classes.iter().positions(|&of| of == class).collect_vec();
        if own.is_empty() {
            return true;
        }

        let own = names.embeddings.select(Axis(0), &own);
        let cosines = centred(own.view(), self.survey.calibration.text_mean.view()).dot(&direction);
        cosines.iter().any(|&cosine| cosine >= PARAMS.min_cosine_to_name)
    }

    /// The share of the subject's map that the word's map covers, in the median picture.
    fn coverage(&self, column: usize, class: usize) -> Result<f32> {
        let survey = self.survey;
        let word = survey.detector.directions.row(self.words[column]);
        let subject = self.class_direction(class);

        let showing =
            self.members[class].iter().filter(|&&picture| self.passes_in(picture, column));
        let mut coverages = Vec::new();
        for &picture in showing {
            let regions = survey.training.signals.regions()?.get(survey.rows[picture])?;
            let rows = centred(regions.embeddings().view(), survey.detector.region_mean.view());
            let traces = regions.traces();

            let of_word = heat(&regions, traces.as_ref(), &rows.dot(&word).to_vec());
            let of_subject = heat(&regions, traces.as_ref(), &rows.dot(&subject).to_vec());
            let shared: f32 = of_word.iter().zip(&of_subject).map(|(a, b)| a.min(*b)).sum();
            coverages.push(shared / of_subject.iter().sum::<f32>());
        }
        Ok(quantile(coverages, 0.5))
    }

    /// The unit direction in which a class's pictures differ from the others, as its head sees
    /// them.
    fn class_direction(&self, class: usize) -> Array1<f32> {
        let training = self.survey.training;
        let view = training.views.of_head(training.truth.task().head_of(class));
        let mean_of = |pictures: &[usize]| {
            mean_row(view.select(Axis(0), &select(self.survey.rows, pictures)).view())
        };

        let difference = mean_of(&self.members[class]) - mean_of(&self.pictures);
        unit(difference.insert_axis(Axis(0))).remove_axis(Axis(0))
    }
}
