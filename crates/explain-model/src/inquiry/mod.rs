//! Information Pursuit (Geman and Jedynak, 1996): ask the question that tells most about the class,
//! hear the answer, and ask the next, until one class is sure.
//!
//! `questions` lists what can be asked, and `fitted` has the encoder answer it. `joint` is the
//! distribution of the answers and the class, which `survey` learns from the training pictures.
//! `pursuit` chooses the questions.

mod clusters;
mod fitted;
mod joint;
mod likenesses;
mod params;
mod pursuit;
mod questions;
mod survey;

pub(crate) use self::fitted::Inquiry;
pub(crate) use self::joint::{Belief, Joint, Respondent};
pub(crate) use self::params::PARAMS as INQUIRY;
pub use self::questions::{Question, Reply, Topic};
pub(crate) use self::survey::Survey;

#[cfg(test)]
mod tests;
