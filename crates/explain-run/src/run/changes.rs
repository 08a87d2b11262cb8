//! Checks that a run's pictures are still as they were, and says which are not.

use std::collections::{BTreeMap, HashSet};

use explain_base::files::naming_some;
use explain_base::{Result, Unusable};
use itertools::Itertools;

use super::record::Run;
use crate::config::Config;
use crate::dataset::{Dataset, Inputs};

/// What is known of one picture, either now or from when the run was made.
#[derive(PartialEq)]
struct State {
    /// The hash of its file, if that was recorded.
    content: Option<u64>,
    /// The name of its class in each head.
    classes: Vec<String>,
    is_test: bool,
}

type States<'a> = BTreeMap<&'a String, State>;

/// The names of the pictures that differ, by how they do.
#[derive(Default)]
struct Differences {
    gone: Vec<String>,
    changed: Vec<String>,
    new: Vec<String>,
    /// These are in another class or split.
    moved: Vec<String>,
}

impl Run {
    /// Fails unless `inputs`, which were loaded from `config`, have the pictures that this run had.
    pub(super) fn check_unchanged(&self, inputs: &Inputs, config: &Config) -> Result<()> {
        let contents = self.metrics.provenance.contents.as_ref();
        if contents.is_none() {
            inputs.context.warn(
                "whether a picture has changed since the run was not checked: the run keeps no \
                 hashes",
            );
        }

        if let Some(problem) = self.differences(&inputs.fixed, config).describe() {
            return Err(Unusable::Changed(problem).into());
        }

        // A run that did not record its training pictures can miss one only through this hash.
        let has_other_digest = contents.is_some_and(|all| !all.has_digest(inputs.digest));
        let has_other_classes = inputs.fixed.task() != self.model.task();
        if (self.training.is_none() && has_other_digest) || has_other_classes {
            let problem = "a training picture is gone, or a class has changed";
            return Err(Unusable::Changed(problem.into()).into());
        }
        Ok(())
    }

    fn differences(&self, dataset: &Dataset, config: &Config) -> Differences {
        let now = current_states(dataset);
        let then = self.recorded_states();
        let mut found = Differences::default();

        // A fix, or the undoing of one, is meant to move a picture or to bring it back.
        let fixes = [&config.fixes, &self.config.fixes].into_iter();
        let fixed: HashSet<_> =
            fixes.flat_map(|fixes| fixes.leave_out.iter().chain(fixes.relabel.keys())).collect();
        let training_hashes = self.metrics.provenance.contents.as_ref().map(|all| all.training());

        for (&name, state) in &now {
            let earlier = then.get(name);
            if earlier.is_some_and(|it| it.content.is_some() && it.content != state.content) {
                found.changed.push(name.clone());
            } else if fixed.contains(name) {
                continue;
            } else if let Some(earlier) = earlier {
                if earlier.classes != state.classes || earlier.is_test != state.is_test {
                    found.moved.push(name.clone());
                }
            } else if self.training.is_some() {
                found.new.push(name.clone());
            } else if let (Some(hashes), Some(content)) = (&training_hashes, state.content)
                && !hashes.contains(&content)
            {
                // This run knows its training pictures only by their hashes.
                found.changed.push(name.clone());
            }
        }

        let is_gone =
            |name: &&String| !now.contains_key(name) && !config.fixes.leave_out.contains(name);
        found.gone = then.keys().copied().filter(is_gone).cloned().collect();
        found
    }

    /// A picture that is both trained and tested on, as in a cross-validation, counts as tested.
    fn recorded_states(&self) -> States<'_> {
        let contents = self.metrics.provenance.contents.as_ref();
        let names_of = |classes: &[usize]| {
            classes.iter().filter_map(|&class| self.model.classes().get(class).cloned()).collect()
        };
        let mut states = States::new();

        for (row, picture) in self.training.iter().flatten().enumerate() {
            let content = contents.and_then(|all| all.train(row));
            let classes = names_of(&picture.classes);
            states.insert(&picture.name, State { content, classes, is_test: false });
        }
        for (row, trial) in self.trials.all().iter().enumerate() {
            let content = contents.and_then(|all| all.test(row));
            let classes = names_of(&trial.true_classes());
            states.insert(&trial.why.image, State { content, classes, is_test: true });
        }
        states
    }
}

fn current_states(dataset: &Dataset) -> States<'_> {
    let mut states = States::new();
    for (split, is_test) in [(&dataset.train, false), (&dataset.test, true)] {
        for (row, name) in split.names.iter().enumerate() {
            let classes = explain_numeric::select(
                dataset.task().classes(),
                &split.truth.known_classes(row).into_iter().flatten().collect_vec(),
            );
            states.insert(name, State { content: Some(split.contents[row]), classes, is_test });
        }
    }
    states
}

impl Differences {
    /// Says what differs, if anything does. A picture that comes or goes can move many others to
    /// the other split, so moves are named only when nothing else explains them.
    fn describe(self) -> Option<String> {
        let causes = [
            naming_some("gone or unreadable:", self.gone),
            naming_some("changed:", self.changed),
            naming_some("new:", self.new),
        ];
        let causes = causes.into_iter().flatten().join("; ");
        if causes.is_empty() {
            return naming_some("in another class or split:", self.moved);
        }
        Some(causes)
    }
}
