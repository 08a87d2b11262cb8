//! Test accuracy against sparsity, for every method.

use std::path::PathBuf;

use ip_omp::{Coder, Dictionary};
use ndarray::ArrayView2;
use serde::Serialize;

use super::results::Results;
use crate::evaluation::{counted_rows, linear_probe, zero_shot};
use crate::files::digest;
use crate::model::{
    Classifier, Code, Codebook, CodingSettings, MethodName, Settings, TrainingSet, fit_classifier,
};
use crate::numeric::{mean, parallel, random_atoms, share, wilson};
use crate::run::Prepared;
use crate::views::plot::{Look, Plot, Point, Scale, Stroke};
use crate::{Config, Context, Destination, MethodScore, Result, Rule};

#[derive(Default, Serialize)]
struct Row {
    method: &'static str,
    sparsity: Option<usize>,
    accuracy: f64,
    accuracy_low: f64,
    accuracy_high: f64,
    mean_concepts: Option<f64>,
    concept_precision: Option<f64>,
}

impl Row {
    fn new(method: &'static str, accuracy: f64, prepared: &Prepared) -> Self {
        let [accuracy_low, accuracy_high] = wilson(accuracy, prepared.inputs.dataset.test.len());
        Self { method, accuracy, accuracy_low, accuracy_high, ..Self::default() }
    }
}

/// Sweeps the sparsity from 1 to `most`, writes the table, the plot and a page, and returns the page's path.
pub fn reproduce_accuracy(
    config: &Config,
    most: usize,
    destination: &Destination,
    context: &Context,
) -> Result<PathBuf> {
    let results = Results { destination, name: "accuracy", made_from: digest((config, most)) };
    results.check(["accuracy".into()], &config.inputs())?;
    let (mut config, grounded) = (config.clone(), MethodName::default_for(false));
    let method = config.coding.method.filter(|method| !method.needs_regions).unwrap_or(grounded);
    (config.coding.method, config.classifier.l2) = (None, None);
    let mut prepared = Prepared::new(&config, context)?;
    // Of several folds, the sweep tests on the first.
    let first = prepared.inputs.dataset.parts().next().map(|(_, part)| part);
    prepared.inputs.dataset = first.unwrap_or(prepared.inputs.dataset);
    let dataset = &mut prepared.inputs.dataset;
    dataset.test =
        dataset.test.subset(&counted_rows(&dataset.leaks(), config.data.official().is_some()));
    let prepared = &prepared;
    let (dataset, concepts) = (&prepared.inputs.dataset, prepared.inputs.dictionary.atoms());
    let random = random_atoms(concepts.dim(), config.seed);
    let mut curves = vec![
        ("grounded", grounded, Rule::IpOmp, concepts),
        ("ip-omp", MethodName::PAPER, Rule::IpOmp, concepts),
        ("omp", MethodName::PAPER, Rule::Omp, concepts),
        ("random dictionary", method, Rule::IpOmp, random.view()),
    ];
    let default = prepared.inputs.method.name;
    if default.needs_regions {
        curves.insert(0, (default.name, default, Rule::IpOmp, concepts));
    }
    let points = curves.iter().map(|curve| sparsities(curve.1, most).count()).sum();
    let (stage, mut rows) = (context.stage("sweeping the sparsity", points), Vec::new());
    for (name, method, rule, atoms) in curves {
        let coding = CodingSettings { rule, sparsity: most, tolerance: None };
        let (mut settings, advance) =
            (Settings { coding, ..config.settings() }, || stage.advance(1));
        if method.needs_regions {
            // It stands for our defaults, even in a config with the paper's recipe.
            settings.classifier = Default::default();
        }
        // Hundreds of short fits would drown the sweep's own progress.
        rows.extend(sweep(prepared, (name, method, atoms), &settings, &context.silent(), advance)?);
    }
    for (name, accuracy) in [
        (
            "linear probe",
            linear_probe(dataset, config.seed, context).map(|hits| share(hits.into_iter())),
        ),
        ("zero-shot", zero_shot(dataset)),
    ] {
        rows.extend(accuracy.map(|accuracy| Row::new(name, accuracy, prepared)));
    }
    let (data, method) = (&dataset.description, method.name);
    let about = format!("{data}. The random dictionary is coded by the {method} method.");
    results.save(&about, &rows, &[plot(&rows, most)])
}

/// A method that learns patterns is fitted anew at each sparsity, so it visits fewer.
fn sparsities(method: MethodName, most: usize) -> impl Iterator<Item = usize> {
    (1..=most).filter(move |&at| !method.needs_regions || at <= 3 || at % 5 == 0 || at == most)
}

fn sweep(
    prepared @ Prepared { inputs, relevance, .. }: &Prepared,
    (name, method, atoms): (&'static str, MethodName, ArrayView2<f32>),
    settings: &Settings,
    context: &Context,
    advance: impl Fn() -> Result<()>,
) -> Result<Vec<Row>> {
    let splits @ [train, test] = &[&inputs.dataset.train, &inputs.dataset.test]
        .map(|split| if method.needs_regions { split.clone() } else { split.whole() });
    if inputs.dataset.labels.is_some() {
        return Err(crate::Unusable::SeveralLabels("this sweep").into());
    }
    let training = TrainingSet {
        settings,
        context,
        lessons: &[],
        only_taught: false,
        ..inputs.training_set(train)
    };
    let fit_once = || Codebook::fit(method, &training, atoms).map(|(codebook, _)| codebook);
    let shared = (!method.needs_regions).then(fit_once).transpose()?;
    // One pursuit holds the code at every sparsity, unless a gate makes it depend on the sparsity.
    let mut paths = Vec::new();
    for split in splits.iter().filter(|_| method.name == MethodName::PAPER.name) {
        let coder = Coder::new(Dictionary::new(atoms)?, settings.coding.pursuit())?;
        paths.push(coder.code(split.signals.embeddings.view())?);
    }
    let point = |sparsity| {
        let coding = CodingSettings { sparsity, ..settings.coding };
        let training =
            TrainingSet { settings: &Settings { coding, ..settings.clone() }, ..training };
        let (codebook, learned) = match &shared {
            Some(shared) => (Codebook { settings: coding, ..shared.clone() }, None),
            None => Codebook::fit(method, &training, atoms)
                .map(|(codebook, learned)| (codebook, learned.codes))?,
        };
        let codes = |split: usize, classifier: Option<&Classifier>| match paths.get(split) {
            Some(paths) => Ok(parallel::map(paths, |path| Code::from_path(path, sparsity))),
            None => codebook.code(&splits[split].signals, classifier, &|_| context.go_on()),
        };
        let learned = learned.map_or_else(|| codes(0, None), Ok)?;
        let classifier = fit_classifier(&training, &codebook, &learned, name, 0)?.classifier;
        let tested = codes(1, Some(&classifier))?;
        let MethodScore { accuracy, concept_precision } =
            MethodScore::of(&tested, &test.labels, &classifier, relevance.as_ref());
        let mean_concepts = Some(mean(tested.iter().map(|code| code.entries.len() as f64)));
        advance()?;
        let row = Row::new(name, accuracy, prepared);
        Ok(Row { sparsity: Some(sparsity), mean_concepts, concept_precision, ..row })
    };
    sparsities(method, settings.coding.sparsity).map(point).collect()
}

fn plot(rows: &[Row], most: usize) -> Plot {
    let (title, labels) = ("Accuracy against sparsity".into(), ["Sparsity", "Test accuracy"]);
    let mut plot = Plot::new("accuracy".into(), title, labels, Scale::FittedShare);
    for (colour, rows) in rows.chunk_by(|a, b| a.method == b.method).enumerate() {
        let point = |row: &Row, x| Point {
            x: x as f64,
            y: row.accuracy,
            low: row.accuracy_low,
            high: row.accuracy_high,
        };
        let (points, stroke) = match rows[0].sparsity {
            Some(_) => (
                rows.iter().filter_map(|row| Some(point(row, row.sparsity?))).collect(),
                Stroke::Solid,
            ),
            None => (vec![point(&rows[0], 1), point(&rows[0], most)], Stroke::Dashed),
        };
        let look = Look { colour: Some(colour), stroke };
        plot.add_line(points, look);
        plot.add_key(rows[0].method.into(), look);
    }
    plot
}
