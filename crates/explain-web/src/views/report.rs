//! Writes a run's report. Each section has a limit, so that the file's size does not grow with the
//! data's.

use std::cmp::Reverse;
use std::io;
use std::path::PathBuf;

use explain_base::Result;
use explain_base::output::Destination;
use explain_model::Explanation;
use explain_numeric::parallel;
use explain_pixels::thumbnail;
use explain_run::Run;
use image_sets::WHOLE;
use itertools::Itertools;
use minijinja::{Value, context};

use super::comparison::{about_method, contenders};
use super::confusion::Confusion;
use super::origins::origin_cards;
use super::preview::Preview;
use super::sentence::sentence;
use super::strengths::main_contributors;
use super::templates::fill;
use super::turns::take_turns;
use super::verdict::{self, verdict};
use super::{anchors, coverage};

/// How much each section shows. The sides of pictures are in pixels.
struct ReportParams {
    /// At most this many classes get a row in the table, and a card of their concepts.
    max_classes: usize,
    concepts_per_class: usize,
    max_patterns: usize,
    /// At most this many classes get a card about their origin.
    max_origin_classes: usize,
    /// This many test pictures show what the model crops to.
    cropped_pictures: usize,
    cropped_picture_side: u32,
    /// This many right predictions are explained in full, and this many wrong ones.
    right_predictions: usize,
    wrong_predictions: usize,
    explained_picture_side: u32,
    /// A copy of an explained picture lies under each of its maps, so the copy is small.
    backdrop_side: u32,
}

const PARAMS: ReportParams = ReportParams {
    max_classes: 200,
    concepts_per_class: 6,
    max_patterns: 60,
    max_origin_classes: 4,
    cropped_pictures: 16,
    cropped_picture_side: 200,
    right_predictions: 10,
    wrong_predictions: 8,
    explained_picture_side: 320,
    backdrop_side: 112,
};

/// Writes a run's files and its report, and returns their folder.
///
/// No file of an earlier run is replaced until all the new ones are on disk.
pub fn save_run(run: &Run, destination: &Destination) -> Result<PathBuf> {
    run.write(destination, |file| file.write_all(report(run)?.as_bytes()))
}

fn report(run: &Run) -> io::Result<String> {
    let model = &run.model;
    let task = model.task();
    let counted = run.trials.counted();

    let values = context! {
        description => run.description,
        config => run.config,
        metrics => run.metrics,
        fixes => run.fixes(),
        version => env!("CARGO_PKG_VERSION"),

        encoder => model.preprocessing().encoder,
        method => model.method().name,
        about_method => about_method(model.method()),
        l2 => model.l2(),
        sees => model.sees(),
        word_count => model.words().len(),
        classes => model.classes(),
        is_multi_label => task.is_multi_label(),

        urgent => verdict::origins(&run.metrics),
        verdict => verdict(&run.metrics),
        checks => verdict::checks(&run.metrics).ok(),
        origins => origins(run),
        preview => Preview::of_run(run),
        subject => cropped_pictures(run),
        tested_count => counted.len(),
        contenders => contenders(run),
        baselines_are_sampled => baselines_are_sampled(run),
        confusion => Confusion::of(&counted, task),
        is_train_chosen => model.abstention().is_of_random_sample(),
        coverage => coverage::plot(&counted)?,

        cards => class_cards(run),
        has_more_classes => task.named_classes().len() > PARAMS.max_classes,
        patterns => pattern_cards(run),
        anchors => anchors::section(run),
        right => gallery(run, true, PARAMS.right_predictions),
        wrong => gallery(run, false, PARAMS.wrong_predictions),
    };
    fill("report.html", values)
}

/// Describes the classes that a blind baseline can tell, with pictures for the first few.
fn origins(run: &Run) -> Vec<Vec<Value>> {
    let Some(audit) = &run.metrics.audit else { return Vec::new() };
    let show = |name: &String| {
        let address = thumbnail::data_url(run.pictures.get(name)?, WHOLE, PARAMS.backdrop_side)?;
        Some(context! { name, address })
    };

    let classes = audit.origins.iter().map(|origin| &origin.class).unique();
    let shown_classes = classes.take(PARAMS.max_origin_classes).collect_vec();
    let shown = audit.origins.iter().filter(|origin| shown_classes.contains(&&origin.class));
    origin_cards(&shown.cloned().collect_vec(), 1, show)
}

/// Says whether the baselines learned from fewer pictures than the model did.
fn baselines_are_sampled(run: &Run) -> bool {
    let learned_from = run.metrics.measures.baselines.baseline_images;
    learned_from.is_some_and(|count| count < run.metrics.provenance.train_images)
}

/// Gives each class, or each label, its measures and its strongest concepts.
fn class_cards(run: &Run) -> Vec<Value> {
    let card = |class: usize| {
        context! {
            measures => run.metrics.measures.classes[class],
            threshold => run.model.threshold_of(class),
            concepts => main_contributors(run, class, PARAMS.concepts_per_class),
        }
    };

    let classes = run.model.task().named_classes();
    classes.into_iter().take(PARAMS.max_classes).map(card).collect()
}

/// Lists the patterns that the test pictures use most, with the example pictures of each.
fn pattern_cards(run: &Run) -> Vec<Value> {
    let texts = run.model.concepts();

    // Most answers of a multi-label model are a plain no, and their patterns would come first.
    let mut uses = vec![0_usize; texts.len()];
    for answer in run.trials.answers().filter(|answer| !answer.is_plain_no()) {
        for (atom, _) in answer.shared_concepts() {
            uses[atom] += 1;
        }
    }

    let mut atoms = (run.model.first_pattern()..texts.len()).collect_vec();
    atoms.sort_by_key(|&atom| Reverse(uses[atom]));
    atoms.truncate(PARAMS.max_patterns);

    let card = |atom: usize| context! { text => texts[atom], examples => run.examples.of(atom) };
    atoms.into_iter().map(card).collect()
}

/// Draws a few test pictures with their boxes, if the model has cropped any.
fn cropped_pictures(run: &Run) -> Vec<String> {
    if run.trials.all().iter().all(|trial| trial.why.edges == image_sets::WHOLE) {
        return Vec::new();
    }

    let mut trials = run.trials.all().iter().collect_vec();
    take_turns(&mut trials, |trial| trial.truth.clone());
    trials.truncate(PARAMS.cropped_pictures);

    let drawn = parallel::map(trials, |trial| draw(run, &trial.why, PARAMS.cropped_picture_side));
    drawn.into_iter().flatten().collect()
}

/// Explains some right answers, or some wrong ones. They are the first of each class, so that none
/// is picked for its looks.
fn gallery(run: &Run, is_right: bool, count: usize) -> Vec<Value> {
    let mut answers = run.trials.answers().collect_vec();
    answers.retain(|answer| answer.is_right() == is_right && !answer.is_plain_no());
    take_turns(&mut answers, |answer| answer.label);
    answers.truncate(count);

    parallel::map(answers, |answer| gallery_entry(run, answer.why))
}

fn gallery_entry(run: &Run, why: &Explanation) -> Value {
    let (_, examples) = run.source_of(why);
    let backdrop = if run.model.sees() { draw(run, why, PARAMS.backdrop_side) } else { None };

    context! {
        why,
        examples,
        backdrop,
        sentence => sentence(why),
        picture => draw(run, why, PARAMS.explained_picture_side),
    }
}

/// Draws an explanation's picture with its box, as a `data:` address.
fn draw(run: &Run, why: &Explanation, side: u32) -> Option<String> {
    thumbnail::data_url(run.pictures.get(&why.image)?, why.edges, side)
}
