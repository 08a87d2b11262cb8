//! `explain evaluate`.

use std::io::{self, Write};
use std::path::Path;

use explain::{Context, Evaluation};

use crate::arguments::EvaluateArguments;
use crate::commands::{Failure, where_to_look};
use crate::progress::say;

pub fn evaluate(arguments: &EvaluateArguments, context: &Context) -> Result<(), Failure> {
    let EvaluateArguments { model, path, versus, json, out, data, cautions, encoder } = arguments;
    out.as_deref().map(Evaluation::check_destination).transpose()?;
    let evaluation =
        Evaluation::new(model, encoder.as_deref(), context)?.with_cautions(cautions.clone())?;
    // The other may have an encoder of its own.
    let open_other = |other: &Path| {
        Evaluation::new(other, None, context)
            .or_else(|_| Evaluation::new(other, encoder.as_deref(), context))
    };
    let other = versus.as_deref().map(open_other).transpose()?;
    let run = evaluation.judge(path, &data.overrides(), other.as_ref())?;
    let saved =
        out.as_deref().map(|folder| run.save(folder).map(|_| where_to_look(folder))).transpose()?;
    if !json {
        let lines = saved.map_or(String::new(), |lines| format!("\n\n{lines}"));
        return Ok(writeln!(io::stdout(), "{}{lines}", run.summary())?);
    }
    saved.iter().flat_map(|lines| lines.lines()).for_each(say);
    let mut measures = serde_json::to_value(run.metrics()).map_err(io::Error::from)?;
    measures.as_object_mut().and_then(|fields| fields.remove("contents"));
    Ok(writeln!(io::stdout(), "{measures:#}")?)
}
