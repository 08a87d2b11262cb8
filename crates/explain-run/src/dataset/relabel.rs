//! Gives training pictures other labels, or leaves them out, after the split is drawn.

use std::collections::HashSet;

use super::Dataset;
use crate::{Config, Context, Error, Result};

impl Dataset {
    pub fn relabelled(mut self, config: &Config, context: &Context) -> Result<Self> {
        let (fixes, names) = (&config.fixes, self.train.names.clone());
        if fixes.relabel.is_empty() && fixes.leave_out.is_empty() {
            return Ok(self);
        }
        let known: HashSet<_> = names.iter().collect();
        for image in
            fixes.relabel.keys().chain(&fixes.leave_out).filter(|image| !known.contains(image))
        {
            context.warn(&format!(
                "the fix for {image} is not used, since that is not a training picture any more"
            ));
        }
        for (label, name) in self.train.labels.iter_mut().zip(&*names) {
            for class in fixes.relabel.get(name).into_iter().flat_map(|classes| classes.lines()) {
                let unknown = format!(
                    "fixes.relabel names \"{class}\", which is not a class; check its spelling"
                );
                let found = self.classes.names.iter().position(|name| name == class);
                let found = found.ok_or(Error::Config(unknown.clone()))?;
                // With several labels, it answers only the question that it is a class of.
                if self.labels.is_none() || found / 2 == *label / 2 {
                    *label = found;
                }
            }
        }
        let gone: HashSet<_> =
            fixes.leave_out.iter().filter(|image| known.contains(image)).collect();
        self.train = self
            .train
            .keep(&Vec::from_iter((0..names.len()).filter(|&row| !gone.contains(&names[row]))));
        if !gone.is_empty() {
            self.description += &format!(", less {} left out", gone.len());
        }
        if let Some(groups) = &mut self.copies {
            groups.iter_mut().for_each(|group| group.retain(|name| !gone.contains(name)));
            groups.retain(|group| group.len() > 1);
        }
        self.classes.check_trained(&self.train.labels, config).map(|()| self)
    }
}
