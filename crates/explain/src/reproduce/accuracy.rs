//! Test accuracy against sparsity, for every method.

use std::path::{Path, PathBuf};

use ip_omp::{Coder, Dictionary};
use ndarray::ArrayView2;
use serde::Serialize;

use super::estimate::Estimate;
use super::results::Results;
use crate::gather::Inputs;
use crate::judge::{Outcome, baselines, mean_concepts, probe};
use crate::model::{Code, Codebook, CodingSettings, MethodName, Training};
use crate::numeric::parallel;
use crate::numeric::sampling::random_atoms;
use crate::run::gather;
use crate::views::plot::{Look, Plot, Scale, Stroke};
use crate::{Config, Context, Error, MethodScore, Rule};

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
    let results = Results { folder, name: "accuracy", columns: "method,sparsity," };
    results.check(["accuracy".into()], &config.inputs())?;
    // The sweep is over the methods that code whole embeddings.
    let method =
        config.coding.method.filter(|&own| own != MethodName::Seen).unwrap_or(MethodName::Grounded);
    let mut config = config.clone();
    config.coding.method = Some(method);
    let inputs = gather(&config, context)?;
    // Hundreds of short fits would drown the sweep's own progress.
    let quiet = context.clone().on_event(|_| {});
    let mut training =
        inputs.data.train.training(inputs.data.classes.names.len(), config.settings(), &quiet);
    training.settings.classifier.l2 = None;
    let (concepts, random) =
        (inputs.dictionary.atoms(), random_atoms(inputs.dictionary.atoms().dim(), config.seed));
    let settings = |method, rule| CodingSettings { method, rule, sparsity: most, tolerance: None };
    let curves = [
        ("grounded", settings(MethodName::Grounded, Rule::IpOmp), concepts),
        ("ip-omp", settings(MethodName::Paper, Rule::IpOmp), concepts),
        ("omp", settings(MethodName::Paper, Rule::Omp), concepts),
        ("random dictionary", settings(method, Rule::IpOmp), random.view()),
    ];
    let stage = context.stage("sweeping the sparsity", curves.len() * most);
    let mut rows = Vec::new();
    for (name, settings, atoms) in curves {
        training.settings.coding = settings;
        rows.extend(sweep(&training, &inputs, name, atoms, || stage.advance(1))?);
    }
    let levels = [
        ("linear probe", probe::linear_probe(&inputs.data, config.seed, context)),
        ("zero-shot", baselines::zero_shot(&inputs.data)),
    ];
    rows.extend(
        levels.into_iter().filter_map(|(name, accuracy)| Some(Row::new(name, accuracy?, &inputs))),
    );
    let about = format!(
        "{}. The random dictionary is coded by the {} method.",
        inputs.data.description,
        method.name()
    );
    results.save(&about, &rows, &[plot(&rows, most)])
}

fn sweep(
    training: &Training,
    inputs: &Inputs,
    name: &'static str,
    atoms: ArrayView2<f32>,
    advance: impl Fn() -> Result<(), Error>,
) -> Result<Vec<Row>, Error> {
    let (settings, test) = (training.settings.coding, &inputs.data.test);
    let splits = [training.pictures.embeddings.reborrow(), test.embeddings.view()];
    let (mut codebook, _) = Codebook::fit(
        &training.settings,
        atoms.into(),
        training.pictures,
        training.classes,
        training.context,
    )?;
    // One pursuit holds the code at every sparsity, unless a gate makes it depend on the sparsity.
    let paths = if settings.method == MethodName::Paper {
        let coder = Coder::new(Dictionary::new(atoms)?, settings.pursuit())?;
        Some([coder.code(splits[0])?, coder.code(splits[1])?])
    } else {
        None
    };
    let point = |sparsity| {
        codebook.settings.sparsity = sparsity;
        let codes = |split: usize| match &paths {
            Some(paths) => Ok(parallel::map(&paths[split], |path| Code::from_path(path, sparsity))),
            None => codebook.code(splits[split].into(), &|_| training.context.go_on()),
        };
        let classifier = training.fit_codes(&codebook, &codes(0)?, name)?.classifier;
        let labelled = codes(1)?.into_iter().zip(&test.labels);
        let outcomes: Vec<_> =
            labelled.map(|(code, &label)| Outcome::new(code, label, &classifier)).collect();
        let MethodScore { accuracy, concept_precision } =
            MethodScore::of(&outcomes, inputs.relevance.as_ref());
        let mean_concepts = Some(mean_concepts(&outcomes));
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
