//! `explain predict`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use explain::{Context, Error, Figures, Model, OutputKind, Predictor};
use image_sets::Picture;

use crate::arguments::PredictArguments;
use crate::commands::{Failure, pictures, tell_of};
use crate::progress::say;

pub fn predict(arguments: PredictArguments, context: &Context) -> Result<(), Failure> {
    let PredictArguments {
        model,
        mut paths,
        json,
        mut csv,
        strict,
        figure,
        encoder,
        cautions,
        codes,
    } = arguments;
    let has_pictures = !paths.is_empty();
    // In `--csv photos/`, what follows the flag is not its value.
    let is_table = |path: &PathBuf| {
        let is_stream =
            path.starts_with("/dev") || path.exists() && !path.is_file() && !path.is_dir();
        path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("csv"))
            || is_stream && has_pictures
    };
    paths.splice(..0, csv.as_mut().and_then(|file| file.take_if(|path| !is_table(path))));
    if paths.is_empty() {
        return Err(Error::Config("name pictures to explain, or a folder of them".into()).into());
    }
    let (model, examples) = match figure {
        Some(_) => Model::load_with_examples(&model)?,
        None => (Model::load(&model)?, Default::default()),
    };
    let (sees, mut pictures) = (model.sees(), model.adapt(&pictures(&paths)?));
    csv.iter().flatten().try_for_each(|file| check_table(file))?;
    codes.iter().try_for_each(|file| explain::check_codes(&model, file))?;
    let is_named = |picture: &Picture| paths.iter().any(|named| picture.path() == Some(named));
    let figures =
        figure.map(|folder| Figures::new(&folder, &mut pictures, is_named)).transpose()?;
    let classes = if cautions.all_classes {
        model.labels().unwrap_or(model.classes().into())
    } else {
        Vec::new()
    };
    let model = std::sync::Arc::new(model);
    let predictor =
        Predictor::new(model.clone(), encoder.as_deref(), context)?.with_cautions(cautions)?;

    let (mut explained, mut must_fail) = (Vec::new(), false);
    for (picture, result) in pictures.iter().zip(predictor.explain(&pictures)?) {
        explained.push(match result {
            Ok(why) => Some(why),
            Err(error) if strict || pictures.len() == 1 => return Err(error.into()),
            Err(error) => {
                say(&format!("warning: skipped: {error}"));
                must_fail |= is_named(picture);
                None
            }
        });
    }
    if let Some(figures) = figures {
        let pairs = pictures.iter().zip(explained.iter().map(Option::as_ref));
        figures.save(pairs, &examples, context)?;
    }
    let explanations = Vec::from_iter(explained.into_iter().flatten());
    if let Some(file) = codes.filter(|_| !explanations.is_empty()) {
        explain::save_codes(&model, &explanations, &file)?;
        say(&format!("{}: {} rows", file.display(), explanations.len()));
    }
    if !sees && !json && csv.is_none() {
        say("This model's words are resemblances: they need not be in the picture.");
    }
    let mut out = io::stdout().lock();
    match csv {
        Some(Some(file)) if !explanations.is_empty() => {
            explain::save_table(&explanations, &classes, &file)?;
            tell_of(&file, &format!("{} rows", explanations.len()))?;
        }
        Some(None) => explain::write_table(&explanations, &classes, &mut out)?,
        _ if json => explanations
            .iter()
            .try_for_each(|why| writeln!(out, "{}", serde_json::to_string(why)?))?,
        _ => explanations.iter().try_for_each(|why| writeln!(out, "{why}\n"))?,
    }
    let skipped = Failure::Unreadable(pictures.len() - explanations.len(), pictures.len());
    if must_fail || explanations.is_empty() {
        return Err(skipped);
    }
    if explanations.len() < pictures.len() {
        say(&skipped.to_string());
    }
    Ok(())
}

/// `--images` reads a CSV file, so a list of labels is easily named here by mistake.
fn check_table(file: &Path) -> Result<(), Error> {
    explain::check_output(file, OutputKind::Predictions, &[]).map_err(|error| match error {
        Error::WouldReplace { .. } => Error::Config(error.to_string()),
        other => other,
    })
}
