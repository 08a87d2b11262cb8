//! What a user asks of predictions: which of them a person should look at.

use explain_base::files::some_of;
use explain_base::{Error, Progress, Result};
use explain_numeric::top;

use crate::abstention::Abstention;
use crate::explanation::{ClassProbability, Explanation};
use crate::model::Model;

/// Which predictions a person should look at, and what they are given to judge by.
#[derive(Debug, Clone, Default)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct Cautions {
    /// Mark unsure pictures for review, to keep the others' error rate below RATE
    #[cfg_attr(feature = "clap", arg(long, value_name = "RATE"))]
    pub max_error: Option<f64>,
    /// Mark pictures for review, so that the recall of CLASS is at least R
    #[cfg_attr(feature = "clap", arg(long, value_name = "CLASS=R", value_parser = class_and_share))]
    pub min_recall: Vec<(String, f64)>,
    /// The share of ordinary pictures to flag as unfamiliar, on average [default: 0.01]
    #[cfg_attr(feature = "clap", arg(long, value_name = "RATE"))]
    pub false_alarms: Option<f64>,
    /// Give the probability of every class, and not only the top five
    #[cfg_attr(feature = "clap", arg(long))]
    pub all_classes: bool,
}

#[cfg(feature = "clap")]
fn class_and_share(text: &str) -> Result<(String, f64), &'static str> {
    let advice = "write a class, = and a share, such as crack=0.95";
    let (class, share) = text.rsplit_once('=').ok_or(advice)?;
    let share = share.trim().parse().map_err(|_| advice)?;
    Ok((class.trim().into(), share))
}

impl Cautions {
    /// Fails if the model cannot do what is asked. If it only has too few training pictures for a
    /// promise, this warns, and the model then marks pictures for review to be safe.
    pub fn check(&self, model: &Model, progress: &Progress) -> Result<()> {
        self.check_rates()?;

        if let Some(rate) = self.false_alarms {
            check_false_alarms(rate, model, progress)?;
        }
        if let Some(max_error) = self.max_error {
            check_max_error(max_error, model, progress)?;
        }
        for (class, recall) in &self.min_recall {
            check_recall(class, *recall, model, progress)?;
        }
        Ok(())
    }

    fn check_rates(&self) -> Result<()> {
        let recalls = self.min_recall.iter().map(|(_, recall)| ("--min-recall", Some(*recall)));
        let others = [("--max-error", self.max_error), ("--false-alarms", self.false_alarms)];

        for (flag, rate) in recalls.chain(others) {
            if rate.is_some_and(|rate| !(rate > 0.0 && rate < 1.0)) {
                let problem = format!("{flag} must be between 0 and 1, such as 0.02 for 2%");
                return Err(Error::Config(problem));
            }
        }
        Ok(())
    }

    /// Adds what was asked for to one of the model's own explanations.
    pub fn apply(&self, model: &Model, mut why: Explanation) -> Explanation {
        if let (Some(rate), Some(novelty)) = (self.false_alarms, why.novelty) {
            let is_unfamiliar = novelty > (1.0 - rate) as f32;
            why.edit(|part| part.unfamiliar = Some(is_unfamiliar));
        }

        let review = self.needs_review(model, &why);
        why.edit(|part| part.review = review);

        // An explanation of several labels lists them all anyway.
        if self.all_classes && !model.task().is_multi_label() {
            let chances = model.class_probabilities(&why);
            let named = |class: usize| ClassProbability {
                class: model.classes()[class].clone(),
                probability: chances[class],
            };
            why.probabilities = top(&chances, chances.len()).into_iter().map(named).collect();
        }
        why
    }

    /// Whether any promise needs this picture to be reviewed, or nothing if none was asked for.
    fn needs_review(&self, model: &Model, why: &Explanation) -> Option<bool> {
        let is_unsure = |max_error| {
            let threshold = model.abstention().threshold(max_error);
            Abstention::needs_review(threshold, why)
        };
        let might_miss = |(name, recall): &(String, f64)| {
            let class = model.task().class_named(name);
            class.is_some_and(|class| model.might_miss(class, *recall, why))
        };

        let for_recall = self.min_recall.iter().map(might_miss);
        for_recall.chain(self.max_error.map(is_unsure)).max()
    }
}

fn no_held_out_predictions(flag: &str) -> Error {
    Error::Config(format!(
        "this model keeps no held-out predictions of the kind that {flag} needs; train it again, \
         with another solver than sgd"
    ))
}

fn check_max_error(max_error: f64, model: &Model, progress: &Progress) -> Result<()> {
    if !model.knows_novelty() {
        progress.warn(
            "whether a picture is unfamiliar is not checked: this model keeps no statistics for \
             that; train it again",
        );
    }
    if model.abstention().threshold(max_error).is_some() {
        return Ok(());
    }

    let held_out = model.abstention().pictures();
    if held_out == 0 && !model.abstention().is_of_random_sample() {
        return Err(no_held_out_predictions("--max-error"));
    }

    let fewest = Abstention::fewest_for(max_error);
    let cause = if held_out < fewest {
        format!(
            "there are too few pictures to support an error of {max_error}: that takes {fewest} \
             with no mistake, and {held_out} were held out, counting a group as one"
        )
    } else {
        format!(
            "the held-out pictures do not support an error of {max_error}: even among \
             those that the model was surest of, too many were wrong"
        )
    };
    progress.warn(&format!(
        "{cause}. So every picture is marked for review; allow more error, or train on more \
         pictures{}{}",
        about_fixes(model),
        about_sample(model)
    ));
    Ok(())
}

/// Explains why the user's fixes have not made a promise easier to keep, if there were any.
fn about_fixes(model: &Model) -> String {
    let count = model.abstention().changed_pictures();
    if count == 0 {
        return String::new();
    }
    format!(
        ". Your fixes relabelled or left out {count} pictures, and those still count as mistakes \
         wherever the model disagrees with their old or new labels. If a person has checked each \
         of them, write the true labels into the dataset itself, and train on that with no fixes"
    )
}

/// Explains why only a few of the labelled pictures count, if the others were chosen.
fn about_sample(model: &Model) -> &'static str {
    if !model.abstention().is_of_random_sample() {
        return "";
    }
    ". The training pictures were chosen and not drawn at random, so only the test split counts"
}

/// The flag's threshold lies among the scores of the held-out pictures, so it takes enough of
/// those.
fn check_false_alarms(rate: f64, model: &Model, progress: &Progress) -> Result<()> {
    let Some(scored) = model.novelty_scale_size() else {
        let problem = "this model keeps no scores for novelty, which --false-alarms needs";
        return Err(Error::Config(format!("{problem}; train it again")));
    };

    // The pictures of one group have like scores, so a group counts as one here too.
    let in_groups = model.abstention().pictures();
    let knows_groups = in_groups > 0 || model.abstention().is_of_random_sample();
    let independent = if knows_groups { scored.min(in_groups) } else { scored };
    let fewest = (1.0 / rate).ceil() as usize;
    if independent < fewest {
        progress.warn(&format!(
            "there are too few pictures to keep false alarms at {rate}: that takes {fewest}, and \
             {independent} were held out, counting a group as one. So more ordinary pictures than \
             that may be flagged as unfamiliar; allow more false alarms, or train on more \
             pictures{}",
            about_sample(model)
        ));
    }
    Ok(())
}

fn check_recall(name: &str, recall: f64, model: &Model, progress: &Progress) -> Result<()> {
    let Some(class) = model.task().class_named(name) else {
        return Err(Error::Config(format!(
            "--min-recall names \"{name}\", which is not one of this model's classes: {}",
            some_of(&model.task().names())
        )));
    };
    let Some(held_out) = model.abstention().pictures_of(class) else {
        return Err(no_held_out_predictions("--min-recall"));
    };

    if model.abstention().recall_threshold(class, recall).is_none() {
        let fewest = Abstention::fewest_for(1.0 - recall);
        progress.warn(&format!(
            "there are too few pictures of {name} to promise a recall of {recall}: that takes \
             {fewest}, and there were {held_out}, counting a group as one. So every picture that \
             is taken for another class is marked for review; ask for less, or train on more{}",
            about_sample(model)
        ));
    } else if model.abstention().changed_pictures() > 0 {
        progress.note(&format!(
            "To keep the recall of {name}, more pictures may be marked than you expect{}",
            about_fixes(model)
        ));
    }
    Ok(())
}
