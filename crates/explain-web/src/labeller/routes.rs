//! Lists the addresses of the labelling pages.

use std::io;
use std::sync::Arc;

use axum::Router;
use axum::routing::MethodFilter;
use minijinja::{Value, context};

use super::state::LabellerState;
use super::{changes, grid, next, progress, training};
use crate::inspector;
use crate::site::routing::{
    Section, View, api, file, page, scripts, slot_with, with_scripts, with_views,
};
use crate::site::sync::locked;
use crate::views::fill;

const SCRIPTS: &[(&str, &str)] = scripts!["labeller":
    "answers.js",
    "class_forms.js",
    "grid.js",
    "label.js",
    "next.js",
];

const VIEWS: [(&str, &str, View<LabellerState>); 3] = [
    ("/label", "next", next::view),
    ("/label/grid", "grid", grid::view),
    ("/label/classes", "classes", progress::view),
];

/// Returns the labelling routes, together with the inspector's, which answer once there is a model.
pub(super) fn routes(state: Arc<LabellerState>) -> Router {
    let inspector = inspector::routes(state.inspector.clone());

    with_views(&VIEWS)
        .route("/", page("next", next::view))
        .route("/label/pictures/{picture}/{file}", file(grid::picture))
        .route("/api/label/answers", api(MethodFilter::POST, changes::answers))
        .route("/api/label/classes", api(MethodFilter::POST, changes::classes))
        .route("/api/label/lost", api(MethodFilter::POST, changes::lost))
        .route("/api/label/train", api(MethodFilter::POST, training::train))
        .with_state(slot_with(state))
        .merge(with_scripts(SCRIPTS))
        .merge(inspector)
}

impl Section for LabellerState {
    fn id(&self) -> &str {
        &self.id
    }

    fn render(&self, template: &str, view: Value) -> io::Result<String> {
        let folder = self.collection.folder();
        let site = context! {
            id => self.id,
            name => folder.file_name().unwrap_or(folder.as_os_str()).to_string_lossy(),
            has_model => locked(&self.inspector).is_some(),
        };
        fill(&format!("labeller/{template}.html"), context! { site, template, ..view })
    }
}
