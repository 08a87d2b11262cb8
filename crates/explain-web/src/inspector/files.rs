//! Serves pictures, and explanations as files to download.

use axum::response::Response;
use explain_run::REPORT_FILE;
use image_sets::{Picture, WHOLE};

use super::state::InspectorState;
use super::what_if::Asked;
use crate::http::{Refusal, Reply, json, with_media_type};
use crate::site::request::Request;
use crate::site::thumbnails::{PICTURE_SIDE, TILE_SIDE, picture_or_sign, side_asked_for};
use crate::views::painter::Painter;
use crate::views::to_svg;

const SVG: &str = "image/svg+xml";

/// Serves a test picture or an upload, or its explanation as JSON, SVG or PNG.
pub(super) fn of_image(state: &InspectorState, request: &Request) -> Reply<Response> {
    let asked = Asked::find(state, request)?;

    match request.text("file") {
        Some("explanation.json") => Ok(json(&asked.edited_answer(request)?)),
        Some("explanation.svg") => Ok(with_media_type(SVG, figure(state, &asked, request)?)),
        Some("explanation.png") => {
            let svg = figure(state, &asked, request)?;
            let painter = state.painter.get_or_init(|| Painter::new(&state.context));
            Ok(with_media_type("image/png", painter.png(&svg).map_err(Refusal::internal)?))
        }
        _ => {
            let case = &asked.case;
            let side = side_asked_for(request)?;
            picture_or_sign(state.draw(case.picture.as_ref(), case.file_hash, case.why.edges, side))
        }
    }
}

/// Serves one of the training pictures that a concept was anchored to.
pub(super) fn of_anchor(state: &InspectorState, request: &Request) -> Reply<Response> {
    let run = &state.run;
    let anchors = &run.metrics.provenance.anchors;

    let names = &anchors[request.required_index("concept", anchors.len())?].images;
    let name = &names[request.required_index("anchor", names.len())?];

    let box_of = run.training_boxes();
    picture_or_sign(state.draw(run.pictures.get(name), None, box_of(name), TILE_SIDE))
}

/// Serves a picture by its number in the dataset. The audit also asks for test pictures this way.
pub(super) fn of_training_picture(state: &InspectorState, request: &Request) -> Reply<Response> {
    let side = side_asked_for(request)?;
    let prepared = state.prepared()?;
    let dataset = prepared.dataset();

    let picture_count = dataset.train.len() + dataset.test.len();
    let number = request.value("number")?.filter(|&number: &usize| number < picture_count);
    let number = number.ok_or_else(|| Refusal::not_found("picture"))?;
    let (split, row) = dataset.numbered(number);

    let edges = if number < dataset.train.len() {
        prepared.training_box(row)
    } else {
        state.run.trials.all().get(row).map_or(WHOLE, |trial| trial.why.edges)
    };
    let file_hash = split.contents.get(row).copied();

    picture_or_sign(state.draw(split.pictures.get(row), file_hash, edges, side))
}

/// Draws an explanation as SVG. The figure has no picture if the file is gone or has changed.
fn figure(state: &InspectorState, asked: &Asked, request: &Request) -> Reply<String> {
    let why = asked.edited_answer(request)?;
    let (_, examples) = state.run.source_of(&why);

    // The figure outlines the box by itself.
    let case = &asked.case;
    let drawing = state.draw(case.picture.as_ref(), case.file_hash, WHOLE, PICTURE_SIDE).ok();
    let picture = drawing.map(|drawing| Picture::from_bytes(&why.image, &drawing.bytes));

    Ok(to_svg(&why, picture.as_ref(), examples))
}

/// Serves the report that the run has saved.
pub(super) fn report(state: &InspectorState, _: &Request) -> Reply<Response> {
    let page = std::fs::read(state.folder.join(REPORT_FILE));
    Ok(with_media_type("text/html", page.map_err(|_| Refusal::not_found("report"))?))
}
