//! The page that finds many like pictures, so that they can be labelled at once.

use axum::response::Response;
use image_sets::WHOLE;
use itertools::Itertools;
use minijinja::{Value, context};

use super::progress::progress;
use super::state::{Desk, LabellerState};
use crate::http::{Refusal, Reply};
use crate::site::request::{PICTURES_PER_PAGE, Request};
use crate::site::sync::on_own_threads;
use crate::site::thumbnails::{picture_or_sign, side_asked_for};

/// The request gives the `words` to search for, or a picture that the others should be `like`, or
/// else a list to `show`: `guessed-CLASS`, `labelled-CLASS` or `skipped`.
pub(super) fn view(state: &LabellerState, request: &Request) -> Reply<Value> {
    let like = request.index("like", state.collection.pictures().len())?;
    let words = request.text("words");
    let found = search(state, words, like)?;
    let show = request.text("show").unwrap_or("guessed-0");

    state.update(|desk| {
        let progress = progress(state, desk);
        let show = found.is_none().then_some(show);
        let pictures = match show {
            Some(show) => listed(show, desk)?,
            None => found.unwrap_or_default(),
        };

        let (paging, shown) = request.page_of(&pictures)?;
        let tiles = shown.iter().map(|&picture| tile(picture, desk)).collect_vec();
        let list = context! { words, like, show, tiles, paging };
        Ok(context! { ..list, ..progress })
    })
}

/// Returns the best matches, if the request is a search.
fn search(
    state: &LabellerState,
    words: Option<&str>,
    like: Option<usize>,
) -> Reply<Option<Vec<usize>>> {
    /// A user who has labelled the first page of matches goes on to the next.
    const PAGES: usize = 10;
    let collection = &state.collection;

    let query = match (words, like) {
        (Some(words), _) => on_own_threads(|| collection.encoder().search_words(words))?,
        (None, Some(picture)) => {
            collection.embedding(picture).ok_or_else(|| Refusal::not_found("embedded picture"))?
        }
        (None, None) => return Ok(None),
    };

    let found = on_own_threads(|| Ok(collection.search(query.view(), PAGES * PICTURES_PER_PAGE)))?;
    Ok(Some(found.iter().map(|found| found.picture).collect()))
}

fn listed(show: &str, desk: &Desk) -> Reply<Vec<usize>> {
    let table = &desk.table;
    let (list, class) = show.split_once('-').unwrap_or((show, ""));
    let class = class.parse().ok().filter(|&class: &usize| class < table.classes().len());

    match (list, class) {
        ("guessed", Some(class)) => {
            let mut pictures = desk.advice.surest(&table.classes()[class]);
            pictures.retain(|&picture| table.entry(picture).is_none());
            Ok(pictures)
        }
        ("labelled", Some(_)) | ("skipped", None) => Ok(table.answers().pictures_of(class)),
        _ => Err(Refusal::not_found("list of pictures")),
    }
}

/// A picture that is kept for testing is labelled only when it is drawn, and is then corrected
/// here.
fn tile(picture: usize, desk: &Desk) -> Value {
    let entry = desk.table.entry(picture);
    context! {
        picture,
        image => desk.table.image(picture),
        entry,
        guess => desk.advice.guess(picture),
        may_label => entry.is_some() || desk.advice.may_choose(picture),
    }
}

/// Serves one of the pictures.
pub(super) fn picture(state: &LabellerState, request: &Request) -> Reply<Response> {
    let pictures = state.collection.pictures();
    let picture = &pictures[request.required_index("picture", pictures.len())?];
    picture_or_sign(state.thumbnails.draw(picture, None, WHOLE, side_asked_for(request)?))
}
