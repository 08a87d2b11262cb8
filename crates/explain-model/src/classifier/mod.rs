//! From codes to classes: multinomial logistic regression.
//!
//! [`train`] is the way in. It chooses the L2 penalty on validation folds, fits the weights with
//! one of three solvers, and calibrates the probabilities.

mod dense;
mod lbfgs;
mod linear;
mod linfa_solver;
mod logit_scale;
mod loss;
mod preconditioner;
mod problem;
mod sgd;
mod solve;
mod sparse;
mod training;
mod validation;

pub use self::dense::DenseRegression;
pub use self::linear::{Classifier, argmax, probabilities};
pub use self::logit_scale::held_out_loss;
pub use self::problem::{Bystander, Problem, Ties};
pub use self::training::{FittedClassifier, HeldOut, bystanders_by_fold, train};
pub use self::validation::{ENOUGH_HELD_OUT, validation_folds};

#[cfg(test)]
mod tests;
