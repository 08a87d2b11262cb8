use std::io::{self, Write};
use std::path::{Path, PathBuf};

use explain::{Context, Error, Figures, Model, Predictor};

use crate::arguments::PredictArguments;
use crate::commands::{Failure, pictures, shown};
use crate::progress::say;

pub fn predict(arguments: PredictArguments, context: &Context) -> Result<(), Failure> {
    let PredictArguments { model, mut paths, json, mut csv, strict, figure, encoder } = arguments;
    // In `--csv photos/`, what follows the flag is not its value.
    let is_table =
        |path: &PathBuf| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("csv"));
    paths.splice(..0, csv.as_mut().and_then(|file| file.take_if(|path| !is_table(path))));
    if paths.is_empty() {
        return Err(
            Error::Config("name the pictures to explain, or a folder of them".into()).into()
        );
    }
    csv.iter().flatten().try_for_each(|file| check_replaceable(file))?;
    let (model, pictures) = (Model::load(&model)?, pictures(&paths)?);
    let results = Predictor::new(model, encoder.as_deref(), context)?.explain(&pictures)?;

    let mut figures = figure.map(|folder| Figures::new(&folder, context));
    let (mut explanations, mut must_fail) = (Vec::new(), false);
    for (picture, result) in pictures.iter().zip(results) {
        match result {
            Ok(why) => {
                figures.iter_mut().try_for_each(|figures| figures.save(picture, &why))?;
                explanations.push(why);
            }
            Err(error) if strict || pictures.len() == 1 => return Err(error.into()),
            Err(error) => {
                say(&format!("warning: skipped: {error}"));
                must_fail |= paths.iter().any(|named| picture.path() == Some(named));
            }
        }
    }
    let mut out = io::stdout().lock();
    match csv {
        Some(Some(file)) if !explanations.is_empty() => {
            explain::save_table(&explanations, &file)?;
            writeln!(out, "{}: {} rows", shown(&file), explanations.len())?;
        }
        Some(None) => explain::write_table(&explanations, &mut out)?,
        _ if json => explanations
            .iter()
            .try_for_each(|why| writeln!(out, "{}", serde_json::to_string(why)?))?,
        _ => explanations.iter().try_for_each(|why| writeln!(out, "{why}\n"))?,
    }
    let skipped = format!(
        "skipped as unreadable: {} of {}",
        pictures.len() - explanations.len(),
        pictures.len()
    );
    if must_fail || explanations.is_empty() {
        return Err(Error::Data(skipped).into());
    }
    if explanations.len() < pictures.len() {
        say(&skipped);
    }
    Ok(())
}

/// `--images` reads a CSV file, so a list of labels is easily named here by mistake.
fn check_replaceable(file: &Path) -> Result<(), Error> {
    if std::fs::read(file)
        .is_ok_and(|old| !old.is_empty() && !old.starts_with(b"image,prediction,"))
    {
        return Err(Error::Config(format!(
            "--csv would replace {}, which predict did not write; name another file",
            file.display()
        )));
    }
    explain::check_writable(file)
}
