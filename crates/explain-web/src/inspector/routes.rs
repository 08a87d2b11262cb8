//! Lists the inspector's addresses.

use std::io;

use axum::Router;
use axum::routing::MethodFilter;
use minijinja::{Value, context};

use super::overview::{overview, overview_for_pages};
use super::state::InspectorState;
use super::{
    audit, classes, concepts, files, fix, image, images, search, teach, training, uploads,
};
use crate::http::Refusal;
use crate::site::routing::{
    Section, Slot, UPLOAD_PATH, View, api, file, page, scripts, with_scripts, with_views,
};
use crate::views::fill;

const SCRIPTS: &[(&str, &str)] = scripts!["inspector":
    "box.js",
    "edit_controls.js",
    "edits.js",
    "refit.js",
    "script.js",
    "signs.js",
    "teach.js",
    "uploads.js",
    "what_if.js",
];

const VIEWS: [(&str, &str, View<InspectorState>); 11] = [
    ("/images", "images", images::list),
    ("/images/{image}", "image", image::view),
    ("/classes", "classes", classes::list),
    ("/classes/{class}", "class", classes::view),
    ("/concepts", "concepts", concepts::list),
    ("/concepts/{concept}", "concept", concepts::view),
    ("/training", "training", training::list),
    ("/training/{number}", "training_picture", training::view),
    ("/search", "search", search::view),
    ("/fix", "fix", fix::view),
    ("/teach", "teach", teach::view),
];

/// Returns all the inspector's routes, but for that of `/`.
pub(crate) fn routes(slot: Slot<InspectorState>) -> Router {
    with_views(&VIEWS)
        .route("/uploads", page("uploads", uploads::list))
        .route("/audit", page("audit", audit::view))
        .route("/report", file(files::report))
        .route("/api/audit", api(MethodFilter::GET, audit::findings))
        .route("/api/run", api(MethodFilter::GET, |state, _| Ok(overview(state))))
        .route(UPLOAD_PATH, api(MethodFilter::POST, uploads::add))
        .route("/api/refit", api(MethodFilter::POST, fix::refit))
        .route("/api/save", api(MethodFilter::POST, fix::save))
        .route("/api/teach/next", api(MethodFilter::POST, teach::progress))
        .route("/images/{image}/{file}", file(files::of_image))
        .route("/training/{number}/{file}", file(files::of_training_picture))
        .route("/concepts/{concept}/anchors/{anchor}", file(files::of_anchor))
        .fallback(page("refusal", |_, _| Err(Refusal::not_found("page"))))
        .with_state(slot)
        .merge(with_scripts(SCRIPTS))
}

/// Returns the route of `/`, for a server that has only the inspector.
pub(super) fn home(slot: Slot<InspectorState>) -> Router {
    Router::new().route("/", page("images", images::list)).with_state(slot)
}

impl Section for InspectorState {
    fn id(&self) -> &str {
        &self.id
    }

    /// A page also gets the run's overview, as `run`.
    fn render(&self, template: &str, view: Value) -> io::Result<String> {
        let values = context! { run => overview_for_pages(self), template, ..view };
        fill(&format!("inspector/{template}.html"), values)
    }
}
