//! Whether a run's pictures are still as they were, and which are not.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::{Prepared, Run};
use crate::evaluation::warnings::naming_some;
use crate::{Config, Result, Unusable};

impl Run {
    /// Fails unless `prepared`, which is made from `config`, has the pictures that the run had.
    pub(super) fn check_unchanged(
        &self,
        Prepared { inputs, .. }: &Prepared,
        config: &Config,
    ) -> Result<()> {
        let (dataset, contents) = (&inputs.dataset, self.metrics.provenance.contents.as_ref());
        let now = [&dataset.train, &dataset.test].into_iter().zip([false, true]).flat_map(
            |(split, is_test)| {
                (0..split.len()).map(move |row| {
                    (
                        &split.names[row],
                        (split.contents[row], &dataset.classes.names[split.labels[row]], is_test),
                    )
                })
            },
        );
        let trained = self.training.iter().flatten().enumerate().map(|(row, (name, label, _))| {
            (name, (contents.and_then(|all| all.train(row)), self.model.classes.get(*label), false))
        });
        let tested = self.outcomes.iter().enumerate().map(|(row, outcome)| {
            (
                &outcome.why.image,
                (contents.and_then(|all| all.test(row)), outcome.why.label.as_ref(), true),
            )
        });
        let (now, then) = (BTreeMap::from_iter(now), BTreeMap::from_iter(trained.chain(tested)));
        let fixes = [&config.fixes, &self.config.fixes].into_iter();
        let fixed: HashSet<_> =
            fixes.flat_map(|fixes| fixes.leave_out.iter().chain(fixes.relabel.keys())).collect();
        // Runs of earlier releases know their training pictures by their hashes alone, or not at all.
        let hashes = contents.filter(|_| self.training.is_none()).map(|all| all.training());
        let (mut changed, mut new, mut moved) = (Vec::new(), Vec::new(), Vec::new());
        for (&name, &(hash, label, is_test)) in &now {
            let list = match (then.get(name), &hashes) {
                (Some((Some(earlier), ..)), _) if *earlier != hash => &mut changed,
                _ if fixed.contains(name) => continue,
                (Some(&(_, class, side)), _) if (class, side) != (Some(label), is_test) => {
                    &mut moved
                }
                (None, Some(hashes)) if !hashes.contains(&hash) => &mut changed,
                (None, _) if self.training.is_some() => &mut new,
                _ => continue,
            };
            list.push(name.clone());
        }
        let gone = then
            .keys()
            .filter(|name| !now.contains_key(*name) && !config.fixes.leave_out.contains(name));
        let gone = gone.map(|&name| name.clone()).collect();
        let lists = [("gone or unreadable:", gone), ("changed:", changed), ("new:", new)];
        let mut found = lists.into_iter().filter_map(|(kind, names)| naming_some(kind, names));
        let is_short =
            hashes.is_some() && contents.is_some_and(|all| !all.has_digest(inputs.digest));
        let problem = Some(found.join("; "))
            .filter(|text| !text.is_empty())
            .or_else(|| naming_some("in another class or split:", moved))
            .or((is_short || dataset.classes.names != self.model.classes)
                .then(|| "a training picture is gone, or a class has changed".into()));
        if contents.is_none() {
            inputs.context.warn("whether a picture has changed since the run was not checked: the run keeps no hashes");
        }
        problem.map_or(Ok(()), |problem| Err(Unusable::Changed(problem).into()))
    }
}
