//! `report.html`. Each section has a limit, so that its size does not follow the data's.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use minijinja::{Value, context};

use super::comparison::contenders;
use super::{Confusion, anchors, carriers, coverage, fill, sentence, verdict};
use crate::evaluation::Outcome;
use crate::numeric::parallel;
use crate::run::{REPORT_FILE, thumbnail};
use crate::{Destination, Explanation, Result, Run};

const LISTED_CLASSES: usize = 200;
const LISTED_PATTERNS: usize = 60;
const CONCEPTS_PER_CLASS: usize = 6;
const STRIP: usize = 16;
const GALLERY_RIGHT: usize = 10;
const GALLERY_WRONG: usize = 8;

impl Run {
    /// Writes the run's files and its report into `folder`, and returns the report's path. No file of an
    /// earlier run is replaced until all the new ones are on disk.
    pub fn save(&self, folder: &Path) -> Result<PathBuf> {
        Ok(self.save_to(&Destination::Named(folder.into()))?.join(REPORT_FILE))
    }

    /// As [`save`](Self::save), but returns the folder.
    pub fn save_to(&self, destination: &Destination) -> Result<PathBuf> {
        self.write(destination, |file| file.write_all(report(self)?.as_bytes()))
    }
}

fn report(
    run @ Run { description, config, model, metrics, examples, .. }: &Run,
) -> io::Result<String> {
    let counted = &run.counted();
    let (uses, words) = (run.uses(), model.words().len());
    let mut patterns = Vec::from_iter(model.first_pattern()..uses.len());
    patterns.sort_by_key(|&atom| std::cmp::Reverse(uses[atom]));
    patterns.truncate(LISTED_PATTERNS);
    let patterns = patterns.iter().map(|&atom| (&model.concepts[atom], examples.of(atom)));
    let classes = metrics.measures.classes.iter().take(LISTED_CLASSES).enumerate();
    let classes =
        classes.filter(|(class, _)| model.preprocessing.labels.is_none() || class % 2 == 1);
    let cards = classes.map(|(label, class)| (class, carriers(run, label, CONCEPTS_PER_CLASS)));
    let values = context! {
               description, config, metrics, examples,
               version => env!("CARGO_PKG_VERSION"),
               encoder => model.preprocessing.encoder, method => model.codebook.name, l2 => model.l2,
               sees => model.sees(), concept_count => words, classes => model.classes, has_several => model.labels().is_some(),
               verdict => verdict::verdict(metrics),
               contenders => contenders(run),
               coverage => coverage::plot(counted)?,
               confusion => Confusion::of(counted, model.classes.len()),
               preview => super::Preview::of_run(run),
    cards => Vec::from_iter(cards),
               patterns => Vec::from_iter(patterns),
               anchors => anchors::section(run),
               subject => subject_strip(run),
       right => gallery(run, true, GALLERY_RIGHT),
               wrong => gallery(run, false, GALLERY_WRONG),
               fixes => run.fixes(),
           };
    fill("report.html", values)
}

/// Orders test pictures so that each class shows its first, then each its second, and so on.
pub(crate) fn take_turns(images: &mut [usize], outcomes: &[Outcome]) {
    let mut turns = HashMap::new();
    images.sort_by_cached_key(|&image| {
        *turns.entry(outcomes[image].label).and_modify(|turn| *turn += 1).or_insert(0)
    });
}

/// A few test pictures with their boxes, if they are cropped.
fn subject_strip(Run { outcomes, pictures, model, .. }: &Run) -> Vec<String> {
    let mut turns =
        Vec::from_iter((0..outcomes.len()).filter(|_| model.preprocessing.subject.is_some()));
    take_turns(&mut turns, outcomes);
    let draw = |why: &Explanation| thumbnail::data_url(pictures.get(&why.image)?, why.edges, 200);
    parallel::map(turns.iter().take(STRIP).map(|&index| &outcomes[index].why), draw)
        .into_iter()
        .flatten()
        .collect()
}

/// The first test pictures of each class in turn, so that nothing is picked for its looks.
fn gallery(run @ Run { outcomes, .. }: &Run, right: bool, limit: usize) -> Vec<Value> {
    let mut turns =
        Vec::from_iter((0..outcomes.len()).filter(|&index| {
            outcomes[index].is_right() == right && !outcomes[index].is_plain_no()
        }));
    take_turns(&mut turns, outcomes);
    parallel::map(turns.iter().take(limit).map(|&index| &outcomes[index].why), |why| {
        let drawn = |side| thumbnail::data_url(run.pictures.get(&why.image)?, why.edges, side);
        // A smaller copy lies under each map.
        context! { why, examples => run.source_of(why).1, sentence => sentence(why), picture => drawn(320), backdrop => run.model.sees().then(|| drawn(112)).flatten() }
    })
}
