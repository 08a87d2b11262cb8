//! What the search for marks is given.

use explain_model::{Model, Prepared};

use crate::dataset::Inputs;
use crate::evaluation::Trial;

/// A run, as an audit needs it.
pub(crate) struct MarkAudit<'a> {
    pub inputs: &'a Inputs,
    pub prepared: &'a Prepared,
    pub model: &'a Model,
    /// A trial for each test picture.
    pub trials: &'a [Trial],
    /// The rows of those that the run's measures count.
    pub counted: &'a [usize],
}
