//! Shows how a dataset is read: the size of each class in each split, and a few of its pictures.

use std::fmt;
use std::path::PathBuf;

use explain_base::Result;
use explain_base::files::printable;
use explain_base::output::Destination;
use explain_model::Task;
use explain_numeric::parallel;
use explain_pixels::thumbnail;
use explain_run::{Context, Listing, PREVIEWED_PER_CLASS, Run};
use image_sets::{Edges, Picture, WHOLE};
use minijinja::context;
use serde::Serialize;

use super::templates::fill;

const FILE: &str = "preview.html";
const MAX_SHOWN_CLASSES: usize = 40;
const PICTURE_SIDE: u32 = 112;

/// A summary of a dataset, by which a user can check that it is read as they meant.
///
/// Its `Display` is a table of the counts, and [`save`](Self::save) writes a page with pictures.
#[derive(Serialize)]
pub struct Preview {
    /// With several labels, these are the labels, and a picture is in each label that it has.
    classes: Vec<ClassPreview>,
    is_multi_label: bool,
    /// These totals count each picture once. In a cross-validation, all count as training pictures.
    train: usize,
    test: usize,
    /// Only this many classes, from the first, have pictures.
    shown_classes: usize,
}

#[derive(Serialize)]
struct ClassPreview {
    name: String,
    train: usize,
    test: usize,
    /// Each picture is a `data:` address.
    pictures: Vec<String>,
}

/// One picture of the dataset.
struct Row {
    /// This has the picture's true class in each head.
    classes: Vec<usize>,
    is_trained: bool,
    /// A run keeps only those training pictures that it shows.
    picture: Option<Picture>,
}

/// A function that is told why a picture cannot be read.
type Warn<'a> = &'a (dyn Fn(&str) + Sync);

impl Preview {
    /// Previews data that has not been embedded. It warns if a picture to show cannot be read.
    pub fn of(listing: &Listing, context: &Context) -> Result<Self> {
        let plan = listing.plan(context)?;

        let mut rows = Vec::new();
        for (row, picture) in listing.pictures().iter().enumerate() {
            rows.push(Row {
                classes: plan.truth.classes(row),
                is_trained: plan.is_trained[row],
                picture: Some(picture.clone()),
            });
        }
        Ok(Self::new(plan.truth.task(), &rows, &|problem| context.warn(problem)))
    }

    /// Previews a run's data. The pictures are cropped as the model saw them.
    pub(super) fn of_run(run: &Run) -> Self {
        let cropped = |name: &str, edges: Edges| Some(run.pictures.get(name)?.cropped(edges));
        let mut rows = Vec::new();

        for trained in run.training.iter().flatten() {
            let picture = cropped(&trained.name, trained.edges);
            rows.push(Row { classes: trained.classes.clone(), is_trained: true, picture });
        }

        // In a cross-validation, the test pictures are the training pictures again.
        if run.metrics.provenance.folds.is_none() {
            for trial in run.trials.all() {
                let picture = cropped(&trial.why.image, trial.why.edges);
                rows.push(Row { classes: trial.true_classes(), is_trained: false, picture });
            }
        }

        // The run has warned of its unreadable pictures already.
        Self::new(run.model.task(), &rows, &|_| {})
    }

    fn new(task: &Task, rows: &[Row], warn: Warn) -> Self {
        let mut members = vec![Vec::new(); task.classes().len()];
        for row in rows {
            for &class in &row.classes {
                members[class].push(row);
            }
        }

        let listed = task.named_classes().into_iter().enumerate();
        let classes = parallel::map(listed, |(position, class)| {
            let shown_count = if position < MAX_SHOWN_CLASSES { PREVIEWED_PER_CLASS } else { 0 };
            ClassPreview::new(&task.classes()[class], &members[class], shown_count, warn)
        });

        let train = rows.iter().filter(|row| row.is_trained).count();
        Self {
            classes,
            is_multi_label: task.is_multi_label(),
            train,
            test: rows.len() - train,
            shown_classes: MAX_SHOWN_CLASSES,
        }
    }

    /// Writes the preview as a page, and returns that page's path.
    pub fn save(&self, destination: &Destination) -> Result<PathBuf> {
        let mut folder = destination.open(FILE)?;

        folder.add(FILE, |file| {
            let page = fill(FILE, context! { preview => self })?;
            file.write_all(page.as_bytes())
        })?;
        Ok(folder.commit()?.join(FILE))
    }
}

impl ClassPreview {
    fn new(name: &str, members: &[&Row], shown_count: usize, warn: Warn) -> Self {
        let train = members.iter().filter(|row| row.is_trained).count();
        let shown = members.iter().filter_map(|row| row.picture.as_ref()).take(shown_count);

        Self {
            name: name.into(),
            train,
            test: members.len() - train,
            pictures: shown.filter_map(|picture| draw(picture, warn)).collect(),
        }
    }
}

fn draw(picture: &Picture, warn: Warn) -> Option<String> {
    let drawn = thumbnail::data_url(picture, WHOLE, PICTURE_SIDE);

    // A thumbnail does not say why it failed, so the picture is read again to find the cause.
    if drawn.is_none()
        && let Err(cause) = picture.read().and_then(|content| content.decode_reduced(1))
    {
        warn(&cause.to_string());
    }
    drawn
}

impl fmt::Display for Preview {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { classes, train, test, .. } = self;

        let noun = if self.is_multi_label { "labels" } else { "classes" };
        let split = if *test == 0 {
            format!("{train} pictures in folds")
        } else {
            format!("{train} training and {test} test pictures")
        };
        writeln!(out, "{} {noun}, with {split}", classes.len())?;

        writeln!(out, "\n  train   test")?;
        for class in classes {
            writeln!(out, "{:>7}{:>7}  {}", class.train, class.test, printable(&class.name))?;
        }
        Ok(())
    }
}
