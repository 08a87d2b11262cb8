//! What a user asks of predictions: which of them a person should look at.

use itertools::Itertools;

use super::{Abstention, ClassProbability, Explanation, Model};
use explain_base::files::some_of;
use explain_numeric::top;
use crate::{Progress, Error, Result};

/// Which predictions a person should look at, and what they are given to judge by.
#[derive(Debug, Clone, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Cautions {
    /// Mark pictures for review, so that at most this share of the others is wrong
    #[cfg_attr(feature = "cli", arg(long, value_name = "RATE"))]
    pub max_error: Option<f64>,
    /// Mark for review what might be this class, so that at least this share of it is predicted or marked
    #[cfg_attr(feature = "cli", arg(long, value_name = "CLASS=R", value_parser = class_and_share))]
    pub min_recall: Vec<(String, f64)>,
    /// The share of ordinary pictures to flag as unfamiliar [default: 0.01]
    #[cfg_attr(feature = "cli", arg(long, value_name = "RATE"))]
    pub false_alarms: Option<f64>,
    /// Give every class's probability, and not only the five likeliest
    #[cfg_attr(feature = "cli", arg(long))]
    pub all_classes: bool,
}

fn class_and_share(text: &str) -> Result<(String, f64), &'static str> {
    let parts = text
        .rsplit_once('=')
        .and_then(|(class, share)| Some((class.trim().into(), share.trim().parse().ok()?)));
    parts.ok_or("write a class, = and a share, such as crack=0.95")
}

impl Cautions {
    /// Where the training pictures cannot support what is asked, it warns, and pictures are marked to be safe.
    pub fn check(&self, model: &Model, progress: &Progress) -> Result<()> {
        let (abstention, refuse) =
            (&model.abstention, |problem: &str| Err(Error::Config(problem.into())));
        let recalls = self.min_recall.iter().map(|(_, recall)| ("--min-recall", Some(*recall)));
        for (flag, rate) in
            recalls.chain([("--max-error", self.max_error), ("--false-alarms", self.false_alarms)])
        {
            if rate.is_some_and(|rate| !(rate > 0.0 && rate < 1.0)) {
                return refuse(&format!("{flag} must be between 0 and 1, such as 0.02 for 2%"));
            }
        }
        if self.max_error.is_some() && model.novelty.is_none() {
            progress.warn("whether a picture is unfamiliar is not checked: this model keeps no statistics for that; train it again");
        }
        if self.false_alarms.is_some()
            && !model.novelty.as_ref().is_some_and(|novelty| novelty.has_scale())
        {
            return refuse(
                "this model keeps no scores for novelty, which --false-alarms needs; train it again",
            );
        }
        let untried = |flag: &str| {
            refuse(&format!(
                "this model keeps no held-out predictions, which {flag} needs; train it again, with another solver than sgd"
            ))
        };
        if let Some(max_error) = self.max_error.filter(|&rate| abstention.threshold(rate).is_none())
        {
            let (held_out @ 1.., fewest) =
                (abstention.pictures(), Abstention::fewest_for(max_error))
            else {
                return untried("--max-error");
            };
            let which = if held_out < fewest { "" } else { " that were both sure and right" };
            progress.warn(&format!("there are too few pictures{which} to support an error of {max_error}: that takes {fewest} with no mistake, and {held_out} were held out, counting a group as one. So every picture is marked for review; allow more error, or train on more pictures"));
        }
        for (name, recall) in &self.min_recall {
            let Some(class) = model.label_of(name) else {
                return refuse(&format!(
                    "--min-recall names \"{name}\", which is not one of this model's classes: {}",
                    some_of(&model.classes)
                ));
            };
            let Some(held_out) = abstention.pictures_of(class) else {
                return untried("--min-recall");
            };
            if abstention.recall_threshold(class, *recall).is_none() {
                let fewest = Abstention::fewest_for(1.0 - recall);
                progress.warn(&format!("there are too few pictures of {name} to promise a recall of {recall}: that takes {fewest}, and there were {held_out}, counting a group as one. So every picture that is taken for another class is marked for review; ask for less, or train on more"));
            }
        }
        Ok(())
    }

    /// `why` is one of this model's explanations.
    pub fn apply(&self, model: &Model, mut why: Explanation) -> Explanation {
        if !why.decisions.is_empty() {
            return Explanation::of_decisions(
                why.decisions.into_iter().map(|why| self.apply(model, why)).collect(),
                &model.classes,
            );
        }
        if let Some((rate, novelty)) = self.false_alarms.zip(why.novelty) {
            why.unfamiliar = Some(novelty > (1.0 - rate) as f32);
        }
        let chances = model.probabilities(&why);
        let is_unsure = |rate| Abstention::needs_review(model.abstention.threshold(rate), &why);
        let might_be = |(name, recall): &(String, f64)| {
            model
                .label_of(name)
                .is_some_and(|class| model.might_miss((class, *recall), &why, chances[class]))
        };
        why.review = self
            .max_error
            .map(is_unsure)
            .into_iter()
            .chain(self.min_recall.iter().map(might_be))
            .max();
        if self.all_classes && why.label_index.is_none() {
            let named = |class: usize| ClassProbability {
                class: model.classes[class].clone(),
                probability: chances[class],
            };
            why.probabilities = top(&chances, chances.len()).into_iter().map(named).collect_vec();
        }
        why
    }
}
