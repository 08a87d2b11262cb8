//! From codes to classes: multinomial logistic regression.

mod curvature;
mod dense;
mod descent;
mod linear;
mod loss;
mod problem;
mod sgd;
mod solve;
mod sparse;
mod validation;
mod whole;

pub(crate) use self::linear::{Classifier, argmax, probabilities, verdict};
pub(crate) use self::problem::{Problem, Ties};
pub(crate) use self::validation::{ENOUGH_HELD_OUT, Trained, folds, held_out_loss, train};
pub(crate) use self::whole::Regression;

#[cfg(test)]
mod tests;
