//! `explain serve`, which starts the inspector for a run, or the prediction service for a model.

use std::net::IpAddr;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use clap::Args;
use explain::{Cautions, Context, Inspector, Service, ServiceOptions};
use explain_model::MODEL_FILE;

use crate::failure::Failure;
use crate::options::heading::INPUT;
use crate::options::{ModelEncoder, ServerArguments};
use crate::terminal::print;

const SERVICE: &str = "Only with --model";

/// The length of the service's queue, unless `--queue` is given.
const DEFAULT_QUEUE: u16 = 32;

/// The options that only the service takes, by their fields' names.
const SERVICE_OPTIONS: [&str; 7] =
    ["model", "host", "queue", "max_error", "min_recall", "false_alarms", "all_classes"];

/// The arguments of `explain serve`.
#[derive(Args)]
pub struct ServeArguments {
    /// The folder of a run to open in the inspector
    #[arg(value_name = "RUN")]
    #[arg(required_unless_present = "model", conflicts_with_all = SERVICE_OPTIONS)]
    folder: Option<PathBuf>,

    /// The model to serve: a run's folder, or its model.safetensors
    #[arg(long, value_name = "FILE", help_heading = INPUT)]
    model: Option<PathBuf>,

    #[command(flatten)]
    encoder: ModelEncoder,

    #[command(flatten)]
    server: ServerArguments,

    /// The address to listen on; giving one needs a token [default: 127.0.0.1]
    #[arg(long, value_name = "IP", help_heading = SERVICE)]
    host: Option<IpAddr>,

    /// The most requests to accept at a time [default: 32]
    ///
    /// Any further request is answered with the HTTP status 503.
    #[arg(long, value_name = "N", help_heading = SERVICE, verbatim_doc_comment)]
    queue: Option<NonZeroU16>,

    #[command(flatten, next_help_heading = SERVICE)]
    cautions: Cautions,
}

/// Answers requests until the user stops the program.
pub fn serve(mut arguments: ServeArguments, context: &Context) -> Result<(), Failure> {
    if let Some(model) = arguments.model.take() {
        return start_service(&model, arguments, context);
    }

    // Clap has checked that there is a folder when there is no model.
    let folder = arguments.folder.take().unwrap_or_default();
    if is_model_without_run(&folder) {
        return start_service(&folder, arguments, context);
    }
    start_inspector(&folder, &arguments, context)
}

/// Whether `path` is a model's file, or a folder that has one but no test results to inspect.
fn is_model_without_run(path: &Path) -> bool {
    let has_model = path.join(MODEL_FILE).is_file();
    let has_results =
        ["metrics.json", "explanations.jsonl"].iter().any(|it| path.join(it).exists());

    path.is_file() || (has_model && !has_results)
}

fn start_inspector(
    folder: &Path,
    arguments: &ServeArguments,
    context: &Context,
) -> Result<(), Failure> {
    let token = arguments.server.token();
    let encoder = arguments.encoder.location();
    let inspector =
        Inspector::open(folder, arguments.server.port, token.as_deref(), encoder, context)?;

    print(format!("Open {} in a browser. Press Ctrl-C to stop.", inspector.url()))?;
    Ok(inspector.serve()?)
}

fn start_service(
    model: &Path,
    arguments: ServeArguments,
    context: &Context,
) -> Result<(), Failure> {
    let options = ServiceOptions {
        host: arguments.host,
        port: arguments.server.port,
        token: arguments.server.token(),
        queue: arguments.queue.map_or(DEFAULT_QUEUE, u16::from),
        encoder: arguments.encoder.location().map(String::from),
        cautions: arguments.cautions,
    };
    let service = Service::open(model, options, context)?;

    print(format!(
        "Open http://{}/ in a browser, or POST a picture to /api/predict. Press Ctrl-C to stop.",
        service.address()
    ))?;
    Ok(service.serve()?)
}
