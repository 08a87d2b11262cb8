//! A linear probe that starts from the classes' names, and so can guess before any label is given.
//!
//! Each name's embedding is one more training example of its class (Lin et al., 2023). Pictures and
//! texts lie in different cones, so each kind is centred on its own mean.

use explain_base::{Progress, Result};
use explain_numeric::{centred, map_products, mean_row, top};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, concatenate};

use crate::classifier::DenseRegression;

struct GuesserParams {
    /// The L2 penalty. There are too few labels to choose one by validation.
    penalty: f64,
    /// A fit ends when its gradient has shrunk to this share of its size at the start.
    tolerance: f64,
    /// A picture that is nearer to the centre than this counts as being this far from it.
    min_distance: f32,
}

const PARAMS: GuesserParams = GuesserParams { penalty: 0.02, tolerance: 1e-3, min_distance: 1e-3 };

/// The likeliest class of a picture.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Guess {
    /// The index of the class.
    pub class: usize,
    /// The lead of that class's logit over the next best one.
    pub margin: f32,
}

/// A fitted probe.
pub struct Guesser {
    /// There is a row of weights for each class. The last row is the pictures' centre.
    rows: Array2<f32>,
    /// The product of each row with that centre.
    at_centre: Array1<f32>,
    bias: Array1<f32>,
}

impl Guesser {
    /// Learns from the embedding of each class's name, and from any labelled `pictures`. `centre`
    /// is the mean of all the pictures, labelled or not. There must be at least two names.
    pub fn fit(
        names: ArrayView2<f32>,
        centre: ArrayView1<f32>,
        pictures: ArrayView2<f32>,
        labels: &[usize],
        progress: &Progress,
    ) -> Result<Self> {
        let class_count = names.nrows();
        let names = centred(names, mean_row(names).view());
        let examples = concatenate![Axis(0), centred(pictures, centre), names];
        let labels = labels.iter().copied().chain(0..class_count).collect();

        let mut regression = DenseRegression::new(examples.view(), labels, class_count);
        let fitted = regression.fit(PARAMS.penalty, PARAMS.tolerance, progress)?;
        let (weights, bias) = fitted.view().split_at(Axis(0), centre.len());

        let rows = concatenate![Axis(0), weights.t(), centre.insert_axis(Axis(0))];
        Ok(Self { at_centre: rows.dot(&centre), rows, bias: bias.row(0).to_owned() })
    }

    /// Guesses the class of each row of unit norm.
    pub fn guess(&self, pictures: ArrayView2<f32>) -> Vec<Guess> {
        map_products(pictures, self.rows.view(), |_, products| self.guess_one(products))
    }

    /// Centres a picture by way of its products, since a centred copy of all would take long.
    fn guess_one(&self, products: &mut [f32]) -> Guess {
        let class_count = self.bias.len();
        let squared_distance = 1.0 - 2.0 * products[class_count] + self.at_centre[class_count];
        let distance = squared_distance.max(0.0).sqrt().max(PARAMS.min_distance);

        let logits = &mut products[..class_count];
        for (class, logit) in logits.iter_mut().enumerate() {
            *logit = (*logit - self.at_centre[class]) / distance + self.bias[class];
        }

        match top(logits, 2)[..] {
            [best, second] => Guess { class: best, margin: logits[best] - logits[second] },
            _ => Guess { class: 0, margin: 0.0 },
        }
    }
}

#[cfg(test)]
mod tests {
    use explain_numeric::{random_atoms, unit};
    use ndarray::s;

    use super::*;
    use crate::classifier::argmax;

    /// Returns three names, and 60 pictures in another cone, each of which leans toward one name.
    fn specimens() -> (Array2<f32>, Array2<f32>, Vec<usize>) {
        let meanings = random_atoms((3, 64), 0);
        let labels = Vec::from_iter((0..60).map(|row| row % 3));
        let cones = random_atoms((2, 64), 1) * 3.0;

        let noise = random_atoms((60, 64), 2) * 0.5;
        let pictures = meanings.select(Axis(0), &labels) + noise + cones.row(0);
        (unit(meanings + cones.row(1)), unit(pictures), labels)
    }

    fn fitted(names: &Array2<f32>, pictures: &Array2<f32>, labels: &[usize]) -> Guesser {
        let centre = mean_row(pictures.view());
        let labelled = pictures.slice(s![..labels.len(), ..]);
        Guesser::fit(names.view(), centre.view(), labelled, labels, &Progress::default()).unwrap()
    }

    #[test]
    fn names_guess_alone_and_labels_overrule_them() {
        let (names, pictures, labels) = specimens();
        let classes = |guesser: Guesser| {
            Vec::from_iter(guesser.guess(pictures.view()).iter().map(|guess| guess.class))
        };
        assert_eq!(classes(fitted(&names, &pictures, &[])), labels);

        let others = Vec::from_iter(labels.iter().map(|label| (label + 1) % 3));
        let guessed = classes(fitted(&names, &pictures, &others[..30]));
        assert_eq!(guessed[..30], others[..30]);

        // Each name stays among the examples, so one that contradicts the labels costs a little.
        let following = (30..60).filter(|&row| guessed[row] == others[row]);
        assert!(following.count() >= 25);
    }

    #[test]
    fn guesses_are_those_of_the_centred_pictures() {
        let (names, pictures, labels) = specimens();
        let guesser = fitted(&names, &pictures, &labels[..7]);

        let rows = centred(pictures.view(), mean_row(pictures.view()).view());
        let logits = rows.dot(&guesser.rows.slice(s![..3, ..]).t()) + &guesser.bias;
        for (guess, logits) in guesser.guess(pictures.view()).iter().zip(logits.outer_iter()) {
            let mut sorted = logits.to_vec();
            sorted.sort_by(f32::total_cmp);
            assert_eq!(guess.class, argmax(logits));
            assert!((guess.margin - (sorted[2] - sorted[1])).abs() < 1e-3);
        }
    }
}
