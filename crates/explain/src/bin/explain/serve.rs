//! `explain serve`: the inspector, or the service.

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
    let token = token.or_else(|| std::env::var("EXPLAIN_TOKEN").ok());
    if model.is_none() && !is_lone_model {
        let inspector =
            Inspector::open(&path, port, token.as_deref(), encoder.as_deref(), context)?;
        writeln!(io::stdout(), "Open {} in a browser. Ctrl-C ends it.", inspector.url())?;
        return Ok(inspector.serve()?);
    }

    let options =
        ServiceOptions { host, port, token, queue: queue.map_or(32, u16::from), encoder, cautions };
    let service = Service::open(&path, options, context)?;
    let (address, post) = (service.address(), "or POST a picture to /api/predict");
    writeln!(io::stdout(), "Open http://{address}/ in a browser, {post}. Ctrl-C ends it.")?;
    Ok(service.serve()?)
}
