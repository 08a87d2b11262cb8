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

pub use self::dense::DenseRegression;
pub use self::linear::{Classifier, argmax, probabilities};
pub use self::per_label::train_per_label;
pub use self::problem::{Problem, Ties};
pub use self::validation::{
    ENOUGH_HELD_OUT, FittedClassifier, held_out_loss, train, validation_folds,
};

#[cfg(test)]
mod tests;
