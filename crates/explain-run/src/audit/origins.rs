//! Lends a run to the search for its classes' origins.

use explain_base::Result;

use crate::marks::MarkAudit;
use crate::origins::{OriginSearch, Origins};

pub(crate) fn find_origins(run: &MarkAudit) -> Result<Origins> {
    let trials = run.trials;
    let is_right =
        |row: usize, class: usize| trials[row].answer_about(class).is_none_or(|it| it.is_right());

    let MarkAudit { inputs, prepared, counted, .. } = *run;
    OriginSearch { inputs, prepared, counted, is_right: &is_right }.run()
}
