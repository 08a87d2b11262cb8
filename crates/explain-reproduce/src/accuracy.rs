//! The sweep: test accuracy against sparsity, for every method.

use std::path::PathBuf;

use explain_base::files::digest;
use explain_base::output::Destination;
use explain_base::{Result, Stage};
use explain_model::{Detail, MethodName, Recipe, fit_each_sparsity};
use explain_numeric::parallel;
use explain_run::{ComparisonSplit, Config, Context, Inputs, Tally, Trial};
use explain_web::plot::{Look, Plot, Point, Scale, Stroke};
use ip_omp::Rule;
use serde::Serialize;

use crate::results::Results;

/// A method that learns patterns is fitted afresh at each sparsity, which is slow. So it is tried
/// at each sparsity up to this one, and from there on only at multiples of `COARSE_STEP`.
const LAST_FINE_SPARSITY: usize = 3;
const COARSE_STEP: usize = 5;

/// One line of the plot.
struct Curve {
    name: &'static str,
    method: MethodName,
    rule: Rule,
    /// Whether random atoms replace the words.
    is_random: bool,
    sparsities: Vec<usize>,
    /// The results at each of those sparsities.
    tallies: Vec<Tally>,
}

/// One row of the table. A classifier that uses no concepts has no sparsity.
#[derive(Serialize)]
struct Row {
    method: &'static str,
    sparsity: Option<usize>,
    accuracy: f64,
    accuracy_low: f64,
    accuracy_high: f64,
    mean_concepts: Option<f64>,
    concept_precision: Option<f64>,
    /// Only a multi-label task has this column.
    #[serde(skip_serializing_if = "Option::is_none")]
    mean_average_precision: Option<Option<f64>>,
}

/// Sweeps the sparsity from 1 to `max_sparsity`. It writes a table, a plot and a page, and returns
/// the page's path. In a cross-validation, each point pools all the folds.
pub fn reproduce_accuracy(
    config: &Config,
    max_sparsity: usize,
    destination: &Destination,
    context: &Context,
) -> Result<PathBuf> {
    let made_from = digest((config, max_sparsity));
    let results = Results { destination, name: "accuracy", made_from };
    results.check(["accuracy".into()], &config.inputs())?;

    // The sweep includes the best method that the data allows, whichever the config names.
    let mut with_default_method = config.clone();
    with_default_method.coding.method = None;
    let inputs = Inputs::load(&with_default_method, context)?;

    let named = config.coding.method.filter(|method| !method.needs_regions && !method.asks);
    let random_method = named.unwrap_or(MethodName::default_for(false));
    let rows = sweep(curves(inputs.recipe.method, random_method, max_sparsity), &inputs)?;

    let about = format!(
        "{}. For ip, which is Information Pursuit, the sparsity is the number of questions. The \
         random dictionary is coded by the {} method.",
        inputs.fixed.description, random_method.name
    );
    results.save(&about, &rows, &[plot(&rows, max_sparsity)])
}

fn curves(best_method: MethodName, random_method: MethodName, max_sparsity: usize) -> Vec<Curve> {
    let curve = |name, method, rule| Curve::new(name, method, rule, max_sparsity);

    let mut curves = Vec::new();
    if best_method.needs_regions {
        curves.push(curve(best_method.name, best_method, Rule::IpOmp));
    }
    curves.push(curve("grounded", MethodName::default_for(false), Rule::IpOmp));
    curves.push(curve("ip-omp", MethodName::PAPER, Rule::IpOmp));
    curves.push(curve("omp", MethodName::PAPER, Rule::Omp));
    curves.push(curve("ip", MethodName::IP, Rule::IpOmp));
    curves
        .push(Curve { is_random: true, ..curve("random dictionary", random_method, Rule::IpOmp) });
    curves
}

/// Measures each curve and the two classifiers without concepts, on every fold.
fn sweep(mut curves: Vec<Curve>, inputs: &Inputs) -> Result<Vec<Row>> {
    let design = inputs.dataset.design();
    let point_count: usize = curves.iter().map(|curve| curve.sparsities.len()).sum();
    let stage =
        inputs.context.stage("sweeping the sparsity", point_count * design.folds.unwrap_or(1));

    let mut probe = Tally::new(design);
    let mut zero_shot = Some(Tally::new(design));
    for split in ComparisonSplit::each(inputs) {
        let split = split?;
        for curve in &mut curves {
            curve.add(&split, inputs, &stage)?;
        }
        split.add_probe(&mut probe, &inputs.context)?;
        zero_shot.take_if(|tally| !split.add_zero_shot(tally));
    }

    let is_multi_label = inputs.dataset.task().is_multi_label();
    let mut rows = Vec::new();
    for curve in &curves {
        for (&sparsity, tally) in curve.sparsities.iter().zip(&curve.tallies) {
            rows.push(Row::new(curve.name, Some(sparsity), tally, is_multi_label));
        }
    }
    rows.push(Row::new("linear probe", None, &probe, is_multi_label));
    rows.extend(zero_shot.map(|tally| Row::new("zero-shot", None, &tally, is_multi_label)));
    Ok(rows)
}

impl Curve {
    fn new(name: &'static str, method: MethodName, rule: Rule, max_sparsity: usize) -> Self {
        let is_tried = |&sparsity: &usize| {
            !method.needs_regions
                || sparsity <= LAST_FINE_SPARSITY
                || sparsity.is_multiple_of(COARSE_STEP)
                || sparsity == max_sparsity
        };
        let sparsities = Vec::from_iter((1..=max_sparsity).filter(is_tried));
        Self { name, method, rule, is_random: false, sparsities, tallies: Vec::new() }
    }

    /// Fits and tests a model at each sparsity, on one split.
    fn add(&mut self, split: &ComparisonSplit, inputs: &Inputs, stage: &Stage) -> Result<()> {
        let recipe = self.recipe(split)?;

        // Hundreds of short fits would drown the sweep's own progress.
        let silent = &inputs.context.silent();
        let (train, test) = split.sides(&recipe, silent)?;

        self.tallies.resize_with(self.sparsities.len(), || Tally::new(inputs.dataset.design()));
        let mut tallies = self.tallies.iter_mut();
        let mut add_point = |trials: &[Trial]| {
            if let Some(tally) = tallies.next() {
                tally.add(trials, inputs.relevance.as_ref());
            }
            stage.advance(1)
        };
        let test = |model| ComparisonSplit::trials(model, &test, Detail::Full, silent);

        if !self.method.asks {
            return fit_each_sparsity(&train, &recipe, &self.sparsities, silent, |model| {
                add_point(&test(model)?)
            });
        }

        // A shorter chain of questions is the start of a longer one, so one model serves for all.
        let longest = &self.sparsities[self.sparsities.len().saturating_sub(1)..];
        fit_each_sparsity(&train, &recipe, longest, silent, |model| {
            let trials = test(model)?;
            for &count in &self.sparsities {
                add_point(&parallel::try_map(&trials, |trial| trial.so_far(count))?)?;
            }
            Ok(())
        })
    }

    fn recipe(&self, split: &ComparisonSplit) -> Result<Recipe> {
        let mut recipe = if self.is_random {
            split.random_recipe(self.method)?
        } else {
            split.recipe(self.method, self.name)
        };

        recipe.settings.coding.rule = self.rule;
        // Questions would otherwise end once a class is sure, and not at the sparsity.
        recipe.settings.coding.tolerance = self.method.asks.then_some(0.0);
        if self.method.needs_regions {
            // This curve stands for our defaults, even if the config has the paper's classifier.
            recipe.settings.classifier = Default::default();
        }
        Ok(recipe)
    }
}

impl Row {
    fn new(
        method: &'static str,
        sparsity: Option<usize>,
        tally: &Tally,
        is_multi_label: bool,
    ) -> Self {
        let [accuracy_low, accuracy_high] = tally.accuracy_interval();
        Self {
            method,
            sparsity,
            accuracy: tally.accuracy(),
            accuracy_low,
            accuracy_high,
            mean_concepts: tally.mean_concepts(),
            concept_precision: tally.concept_precision(),
            mean_average_precision: is_multi_label.then(|| tally.mean_average_precision()),
        }
    }

    fn point_at(&self, sparsity: usize) -> Point {
        Point {
            x: sparsity as f64,
            y: self.accuracy,
            low: self.accuracy_low,
            high: self.accuracy_high,
        }
    }
}

/// Draws each method as a curve, and each classifier without concepts as a level dashed line.
fn plot(rows: &[Row], max_sparsity: usize) -> Plot {
    let title = "Accuracy against sparsity".into();
    let axes = ["Sparsity", "Test accuracy"];
    let mut plot = Plot::new("accuracy".into(), title, axes, Scale::FittedShare);

    for (colour, rows) in rows.chunk_by(|a, b| a.method == b.method).enumerate() {
        let first = &rows[0];
        let is_level = first.sparsity.is_none();
        let points = if is_level {
            vec![first.point_at(1), first.point_at(max_sparsity)]
        } else {
            rows.iter().filter_map(|row| Some(row.point_at(row.sparsity?))).collect()
        };

        let stroke = if is_level { Stroke::Dashed } else { Stroke::Solid };
        let look = Look { colour: Some(colour), stroke };
        plot.add_line(points, look);
        plot.add_key(first.method.into(), look);
    }
    plot
}
