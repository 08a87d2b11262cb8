//! The review of a concept list, as the command `explain concepts` shows and saves it.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};
use std::path::PathBuf;

use explain_base::Result;
use explain_base::files::{cell, digest, printable};
use explain_base::output::Destination;
use explain_model::{Rejection, VocabularyReview};

use super::prepared::PreparedRun;
use crate::config::Config;
use crate::context::Context;

const KEPT_FILE: &str = "kept.txt";
const DROPPED_FILE: &str = "dropped.csv";

/// A concept list, judged against the training pictures.
pub struct Review {
    verdicts: VocabularyReview,
    /// A hash of the config's data section.
    made_from: String,
}

/// Judges the concept list that `config` names, or else the general vocabulary, against its
/// pictures.
pub fn review(config: &Config, context: &Context) -> Result<Review> {
    let run = PreparedRun::new(config, context)?;
    let verdicts = VocabularyReview::of(run.prepared.examples(), &run.inputs.recipe, context)?;
    Ok(Review { verdicts, made_from: digest(&config.data) })
}

impl Review {
    /// Fails if a review of `config` could not be [saved](Self::save) there.
    pub fn check_destination(destination: &Destination, config: &Config) -> Result<()> {
        destination.check(&[KEPT_FILE, DROPPED_FILE], &config.inputs())
    }

    /// Writes `kept.txt` and `dropped.csv`, and returns their paths. It does not replace a
    /// `kept.txt` that the user has edited.
    pub fn save(&self, destination: &Destination) -> Result<[PathBuf; 2]> {
        let mut folder = destination.open(&self.made_from)?;
        folder.add(KEPT_FILE, |file| self.write_kept(file))?;
        folder.add(DROPPED_FILE, |file| self.write_dropped(file))?;

        let folder = folder.commit()?;
        Ok([folder.join(KEPT_FILE), folder.join(DROPPED_FILE)])
    }

    fn write_kept(&self, file: &mut dyn Write) -> io::Result<()> {
        for row in self.verdicts.kept_rows() {
            writeln!(file, "{}", self.verdicts.concepts[row])?;
        }
        Ok(())
    }

    fn write_dropped(&self, file: &mut dyn Write) -> io::Result<()> {
        let mut table = csv::Writer::from_writer(file);
        table.write_record(["concept", "reason", "resembles", "cosine"])?;

        for (text, rejection) in self.dropped() {
            let cosine = rejection.cosine.map_or(String::new(), |cosine| format!("{cosine:.3}"));
            let resembles = cell(&rejection.resembles);
            table.write_record([&cell(text), rejection.reason, &resembles, &cosine])?;
        }
        table.flush()
    }

    fn dropped(&self) -> impl Iterator<Item = (&String, &Rejection)> {
        let judged = self.verdicts.concepts.iter().zip(&self.verdicts.rejections);
        judged.filter_map(|(text, rejection)| Some((text, rejection.as_ref()?)))
    }
}

/// Says how many concepts stay, and how many are dropped for each reason, with an example.
impl fmt::Display for Review {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kept_count = self.verdicts.kept_rows().len();
        write!(out, "Kept {kept_count} of {} concepts.", self.verdicts.concepts.len())?;

        let mut texts_by_reason = BTreeMap::<_, Vec<_>>::new();
        for (text, rejection) in self.dropped() {
            texts_by_reason.entry(rejection.reason).or_default().push(text);
        }
        for (reason, texts) in texts_by_reason {
            write!(out, "\n{:>7}  {reason}, such as \"{}\"", texts.len(), printable(texts[0]))?;
        }
        Ok(())
    }
}
