//! What the model would have said of a shorter or a changed code.

use ip_omp::{Coder, Dictionary, Sign};
use ndarray::{Array1, Axis};

use crate::classifier::argmax;
use crate::coding::{Code, Entry};
use crate::{Error, Model, Rule};

impl Model {
    /// The code when only its first `steps` concepts had been asked, refitted as the pursuit does.
    pub(crate) fn code_so_far(&self, code: &Code, steps: usize) -> Result<Code, Error> {
        if steps >= code.entries.len() {
            return Ok(code.clone());
        }
        let mut entries = code.entries[..steps].to_vec();
        if steps > 0 && self.codebook.settings.rule != Rule::Mp {
            // What the whole code leaves out is orthogonal to its atoms, so their sum stands in for the image.
            let rows: Vec<usize> = code.entries.iter().map(|entry| entry.atom).collect();
            let atoms = self.codebook.atoms.select(Axis(0), &rows).mapv(f64::from);
            let coefficients: Array1<f64> =
                code.entries.iter().map(|entry| entry.coefficient.into()).collect();
            let signal = coefficients.dot(&atoms).insert_axis(Axis(0));
            let sign =
                self.codebook.grounding.as_ref().map_or(Sign::Any, |grounding| grounding.sign());
            let coder =
                Coder::new(Dictionary::new(atoms.view())?, Rule::IpOmp.pursuit(steps, None))?;
            let refits = coder.code_among(signal.view(), sign, |_| vec![(0..steps).collect()])?;
            entries.iter_mut().for_each(|entry| entry.coefficient = 0.0);
            for (&step, &coefficient) in
                refits[0].code.atoms().iter().zip(refits[0].code.coefficients())
            {
                entries[step].coefficient = coefficient as f32;
            }
        }
        let bits: f32 = entries.iter().map(|entry| entry.bits).sum();
        Ok(Code { entries, unexplained: (-2.0 * bits).exp2(), stop: code.stop })
    }

    /// How much more an entry adds to `class`'s logit than to `rival`'s.
    pub(crate) fn lead(&self, entry: &Entry, class: usize, rival: usize) -> f32 {
        let weights = self.classifier.weights.row(entry.atom);
        entry.coefficient * (weights[class] - weights[rival])
    }

    /// The fewest atoms whose removal changes the prediction, and the prediction without them.
    /// Against any one rival, the best to remove are those with the largest leads, so this is exact.
    pub(crate) fn smallest_flip(&self, code: &Code) -> Option<(Vec<usize>, usize)> {
        let logits = self.classifier.logits(code);
        let class = argmax(logits.view());
        let against = |rival: usize| {
            let mut leads: Vec<_> = code
                .entries
                .iter()
                .map(|entry| (self.lead(entry, class, rival), entry.atom))
                .collect();
            leads.sort_by(|a, b| b.0.total_cmp(&a.0));
            let mut margin = logits[class] - logits[rival];
            let last = leads.iter().position(|(lead, _)| {
                margin -= lead;
                margin < 0.0
            })?;
            Some((leads[..=last].iter().map(|(_, atom)| *atom).collect::<Vec<_>>(), margin))
        };
        let flips = (0..logits.len()).filter_map(against);
        let (atoms, _) =
            flips.min_by(|a, b| a.0.len().cmp(&b.0.len()).then(a.1.total_cmp(&b.1)))?;
        let mut without = code.clone();
        without.entries.retain(|entry| !atoms.contains(&entry.atom));
        Some((atoms, argmax(self.classifier.logits(&without).view())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::baselines::random_atoms;
    use crate::classifier::Classifier;
    use crate::coding::Codebook;
    use crate::config::{CodingConfig, Method};

    fn paper_model(sparsity: usize) -> Model {
        let settings = CodingConfig { method: Method::Paper, sparsity, ..Default::default() };
        Model {
            encoder: None,
            concepts: Vec::new(),
            classes: Vec::new(),
            codebook: Codebook { settings, atoms: random_atoms((30, 12), 0), grounding: None },
            classifier: Classifier {
                weights: random_atoms((30, 4), 1),
                bias: ndarray::array![0.2, 0.0, -0.1, -0.1],
            },
            familiar: None,
        }
    }

    fn codes(sparsity: usize) -> Vec<Code> {
        paper_model(sparsity).codebook.code(random_atoms((60, 12), 2).view(), |_| Ok(())).unwrap()
    }

    #[test]
    fn code_so_far_is_that_of_a_pursuit_that_stopped_there() {
        let model = paper_model(6);
        for steps in 1..=6 {
            for (whole, stopped) in codes(6).iter().zip(codes(steps)) {
                let found = model.code_so_far(whole, steps).unwrap();
                assert!((found.unexplained - stopped.unexplained).abs() < 1e-4);
                for (a, b) in found.entries.iter().zip(&stopped.entries) {
                    assert!(a.atom == b.atom && (a.coefficient - b.coefficient).abs() < 1e-4);
                }
            }
        }
    }

    #[test]
    fn smallest_flip_is_as_small_as_the_best_of_all_subsets() {
        let (model, mut sizes) = (paper_model(4), std::collections::HashSet::new());
        for code in codes(4) {
            let without = |mask: u32| {
                let kept =
                    (0..4).filter(|place| mask >> place & 1 == 0).map(|place| code.entries[place]);
                argmax(
                    model
                        .classifier
                        .logits(&Code { entries: kept.collect(), ..code.clone() })
                        .view(),
                )
            };
            let fewest =
                (1..16).filter(|&mask| without(mask) != without(0)).map(u32::count_ones).min();
            let found = model.smallest_flip(&code);
            assert_eq!(found.as_ref().map(|(atoms, _)| atoms.len() as u32), fewest);
            assert!(found.is_none_or(|(_, class)| class != without(0)));
            sizes.insert(fewest);
        }
        assert!([None, Some(1), Some(2)].iter().all(|size| sizes.contains(size)));
    }
}
