//! Test accuracy against sparsity, for every method.

use std::path::{Path, PathBuf};

use ip_omp::{Coder, Dictionary};
use ndarray::ArrayView2;
use rayon::prelude::*;
use serde::Serialize;

use super::estimate::Estimate;
use super::save;
use crate::coding::{Code, Codebook};
use crate::config::{CodingConfig, Method};
use crate::inputs::Inputs;
use crate::study::{Codes, Study};
use crate::views::plot::{Look, Plot, Scale, Stroke};
use crate::{Config, Context, Error, MethodScore, Rule, baselines, metrics};

#[derive(Serialize)]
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
    fn new(method: &'static str, accuracy: f64, inputs: &Inputs) -> Self {
        let Estimate { low, high, .. } = Estimate::share(accuracy, inputs.data.test.labels.len());
        Self {
            method,
            sparsity: None,
            accuracy,
            accuracy_low: low,
            accuracy_high: high,
            mean_concepts: None,
            concept_precision: None,
        }
    }
}

/// Sweeps the sparsity from 1 to `most`, writes the table, plot and page into `folder`, and returns the page's path.
pub fn reproduce_accuracy(
    config: &Config,
    most: usize,
    folder: &Path,
    context: &Context,
) -> Result<PathBuf, Error> {
    let inputs = Inputs::gather(config, context)?;
    // Hundreds of short fits would drown the sweep's own progress.
    let quiet = context.clone().on_event(|_| {});
    let study = Study::of(&inputs.data, config, &quiet);
    let (concepts, random) = (
        inputs.dictionary.atoms(),
        baselines::random_atoms(inputs.dictionary.atoms().dim(), config.seed),
    );
    let settings = |method, rule| CodingConfig { method, rule, sparsity: most, tolerance: None };
    let curves = [
        ("grounded", settings(Method::Grounded, Rule::IpOmp), concepts),
        ("ip-omp", settings(Method::Paper, Rule::IpOmp), concepts),
        ("omp", settings(Method::Paper, Rule::Omp), concepts),
        ("random dictionary", settings(config.coding.method, Rule::IpOmp), random.view()),
    ];
    let stage = context.stage("sweeping the sparsity", curves.len() * most);
    let mut rows = Vec::new();
    for (name, settings, atoms) in curves {
        rows.extend(sweep(study, &inputs, name, settings, atoms, || stage.advance(1))?);
    }
    let levels = [
        ("linear probe", baselines::linear_probe(&inputs.data, config.seed, context)),
        ("zero-shot", baselines::zero_shot(&inputs.data)),
    ];
    rows.extend(
        levels.into_iter().filter_map(|(name, accuracy)| Some(Row::new(name, accuracy?, &inputs))),
    );
    let about = format!(
        "{}. The random dictionary is coded by the {} method.",
        inputs.data.description,
        config.coding.method.name()
    );
    save(folder, "accuracy", &about, &rows, &[plot(&rows, most)])
}

fn sweep(
    study: Study,
    inputs: &Inputs,
    name: &'static str,
    settings: CodingConfig,
    atoms: ArrayView2<f32>,
    advance: impl Fn() -> Result<(), Error>,
) -> Result<Vec<Row>, Error> {
    let (codebook, _) = study.codebook(settings, atoms);
    // One pursuit holds the code at every sparsity, unless a gate makes it depend on the sparsity.
    let paths = if settings.method == Method::Paper {
        let coder =
            Coder::new(Dictionary::new(atoms)?, settings.rule.pursuit(settings.sparsity, None))?;
        Some([
            coder.code(study.train.embeddings.view())?,
            coder.code(study.test.embeddings.view())?,
        ])
    } else {
        None
    };
    let point = |sparsity| {
        let codebook =
            Codebook { settings: CodingConfig { sparsity, ..settings }, ..codebook.clone() };
        let cut = |paths: &[ip_omp::Path<f32>]| {
            paths.par_iter().map(|path| Code::from_path(path, sparsity)).collect()
        };
        let codes = match &paths {
            Some([train, test]) => Codes { train: cut(train), test: cut(test) },
            None => study.code(&codebook, name)?,
        };
        let (_, outcomes) = study.fit(codes, &codebook, None, name)?;
        let MethodScore { accuracy, concept_precision } =
            MethodScore::of(&outcomes, inputs.relevance.as_ref());
        let mean_concepts = Some(metrics::mean_concepts(&outcomes));
        advance()?;
        Ok(Row {
            sparsity: Some(sparsity),
            mean_concepts,
            concept_precision,
            ..Row::new(name, accuracy, inputs)
        })
    };
    (1..=settings.sparsity).map(point).collect()
}

fn plot(rows: &[Row], most: usize) -> Plot {
    let mut plot = Plot::new(
        "accuracy".into(),
        "Accuracy against sparsity".into(),
        ["Sparsity", "Test accuracy"],
        Scale::FittedShare,
    );
    for (colour, rows) in rows.chunk_by(|a, b| a.method == b.method).enumerate() {
        let point = |row: &Row, x| {
            Estimate { value: row.accuracy, low: row.accuracy_low, high: row.accuracy_high }.at(x)
        };
        let (points, stroke) = match rows[0].sparsity {
            Some(_) => {
                (rows.iter().zip(1..).map(|(row, x)| point(row, x)).collect(), Stroke::Solid)
            }
            None => (vec![point(&rows[0], 1), point(&rows[0], most)], Stroke::Dashed),
        };
        let look = Look { colour: Some(colour), stroke };
        plot.add_line(points, look);
        plot.add_key(rows[0].method.into(), look);
    }
    plot
}
