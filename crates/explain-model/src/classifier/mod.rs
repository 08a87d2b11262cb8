//! From codes to classes: multinomial logistic regression.

mod dense;
mod lbfgs;
mod linear;
mod linfa_solver;
mod loss;
mod per_label;
mod preconditioner;
mod problem;
mod sgd;
mod sparse;
mod validation;

pub(crate) use self::dense::DenseRegression;
pub(crate) use self::linear::{Classifier, argmax, probabilities};
pub(crate) use self::per_label::train_per_label;
pub(crate) use self::problem::{Problem, Ties};
pub(crate) use self::validation::{
    ENOUGH_HELD_OUT, FittedClassifier, held_out_loss, train, validation_folds,
};

#[cfg(test)]
mod tests;
