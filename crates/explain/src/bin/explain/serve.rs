use std::io::{self, Write};

use explain::{Context, Inspector, Service, ServiceOptions};

use crate::arguments::ServeArguments;
use crate::commands::Failure;

pub fn serve(arguments: ServeArguments, context: &Context) -> Result<(), Failure> {
    let ServeArguments { folder, model, host, token, queue, cautions, port, encoder } = arguments;
    let path = model.clone().or(folder).unwrap_or_default();
    let is_lone_model = path.is_file()
        || path.join("model.safetensors").is_file()
            && !["metrics.json", "explanations.jsonl"].iter().any(|name| path.join(name).exists());
    if model.is_none() && !is_lone_model {
        let inspector = Inspector::open(&path, port, encoder.as_deref(), context)?;
        writeln!(
            io::stdout(),
            "Open http://{}/ in a browser. Ctrl-C ends it.",
            inspector.address()
        )?;
        return Ok(inspector.serve()?);
    }
    let mut options = ServiceOptions::default();
    (options.host, options.port, options.encoder) = (host, port, encoder);
    (options.max_error, options.false_alarms) = (cautions.max_error, cautions.false_alarms);
    options.token = token.or_else(|| std::env::var("EXPLAIN_TOKEN").ok());
    options.queue = queue.map_or(options.queue, u16::from);
    let service = Service::open(&path, &options, context)?;
    writeln!(
        io::stdout(),
        "Open http://{}/ in a browser, or POST a picture to /api/predict. Ctrl-C ends it.",
        service.address()
    )?;
    Ok(service.serve()?)
}
