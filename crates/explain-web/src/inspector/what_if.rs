//! Finds the picture that a request names, and applies the user's what-if changes to it.
//!
//! The request's `box` and `cover` change the picture, which must then be embedded again. Its
//! `signs` change the concepts of every answer, and its `step` and `set` those of one. Its `check`
//! changes nothing, but has each word painted over.

use std::sync::Arc;

use explain_model::{Code, Explanation, Model};
use explain_run::Run;
use image_sets::{Edges, Picture, WHOLE};

use super::case::{Case, ImageId};
use super::state::InspectorState;
use super::{signs, uploads};
use crate::http::{Refusal, Reply};
use crate::site::request::Request;
use crate::site::thumbnails::PICTURE_SIDE;

/// This is far above any coefficient of a unit embedding, and far below an overflow.
pub(super) const MAX_COEFFICIENT: f32 = 1000.0;

/// The picture and the answer that a request asks about.
pub(super) struct Asked<'a> {
    pub id: ImageId<'a>,
    /// This is the case as the model explained it by itself.
    pub original: Arc<Case>,
    /// This is the case with the user's box and covers. Without any, it is the original.
    pub case: Arc<Case>,
    /// This explains that case, with the signs that the user has set.
    pub why: Explanation,
    /// With several labels, this is the head that the id names, or else the likeliest label's.
    pub head: usize,
    /// This model explained the case. In a cross-validated run, it is that of the picture's fold.
    pub model: &'a Arc<Model>,
}

impl<'a> Asked<'a> {
    pub(super) fn find(state: &'a InspectorState, request: &'a Request) -> Reply<Self> {
        let no_image = || Refusal::not_found("image");
        let id = request.text("image").and_then(ImageId::parse).ok_or_else(no_image)?;

        let original = if id.is_upload() {
            let forgotten = || Refusal::not_found("upload any more; drop the picture again");
            state.uploads.get(id.picture).ok_or_else(forgotten)?
        } else {
            Arc::new(test_case(&state.run, id.picture).ok_or_else(no_image)?)
        };

        let head = id.head.unwrap_or(original.why.head());
        if head >= original.why.answers().len() {
            return Err(no_image());
        }

        let model = match original.trial {
            Some(index) => &state.run.trials.all()[index].model,
            None => &state.run.model,
        };
        let why = Explanation::default();
        let mut asked = Self { id, case: original.clone(), why, original, head, model };

        // Painting over a part must not move the box too, or two things would change at once.
        let own_edges = asked.original.why.edges;
        let typed = request.boxes("box")?.pop();
        let edges = typed.filter(|&typed| !is_typed_as(typed, own_edges)).unwrap_or(own_edges);
        let covers = request.boxes("cover")?;
        if edges != own_edges || !covers.is_empty() {
            asked.case = asked.with_changed_picture(state, edges, &covers)?;
        } else if request.text("check").is_some() {
            asked.case = asked.with_checked_words(state)?;
        }

        asked.why = model.consult(&asked.case.why).explanation(&signs::given(request)?)?;
        Ok(asked)
    }

    /// Returns the answer with all its concepts, as the model chose them after the user's signs.
    pub(super) fn answer(&self) -> &Explanation {
        &self.why.answers()[self.head]
    }

    /// Returns the answer as it was at the request's `step`, with the coefficients of its `set`.
    pub(super) fn edited_answer(&self, request: &Request) -> Reply<Explanation> {
        let answer = self.answer();
        let full_code = answer.code();

        let steps = request.value("step")?.unwrap_or(usize::MAX);
        let code_at_step = self.model.code_so_far(&full_code, steps)?;

        let mut code = code_at_step.clone();
        if let Some(changes) = request.text("set") {
            for change in changes.split(',') {
                set_coefficient(&mut code, change, &full_code)?;
            }
        }
        code.unexplained = self.model.unexplained_by(&code, &code_at_step);

        let what_if = answer.what_if || code.entries != full_code.entries;
        let mut edited = self.model.explain_code(&code, Explanation { what_if, ..answer.clone() });
        if !what_if {
            edited.concepts = answer.concepts.clone();
        }
        Ok(edited)
    }

    /// Explains the picture again, with the `covers` painted over, and within the box `edges`.
    fn with_changed_picture(
        &self,
        state: &InspectorState,
        edges: Edges,
        covers: &[Edges],
    ) -> Reply<Arc<Case>> {
        let key = format!("{} {edges:?} {covers:?}", self.id.picture);
        if let Some(known) = state.what_ifs.get(&key) {
            return Ok(known);
        }

        let original = &self.original;
        let mut picture = self.unchanged_picture(state)?;
        for &cover in covers {
            picture = picture.covered(cover);
        }

        let mut case = uploads::explain(state, self.model, &picture, Some(edges))?;
        case.trial = original.trial;
        case.why.edit(|answer| {
            answer.what_if = true;
            answer.fold = original.why.fold;
            answer.label = original.why.answers()[answer.head()].label.clone();
        });

        let case = Arc::new(case);
        state.what_ifs.insert(key, case.clone());
        Ok(case)
    }

    /// Gives each word of the answer that is asked about its fall.
    fn with_checked_words(&self, state: &InspectorState) -> Reply<Arc<Case>> {
        let key = format!("{} checked {}", self.id.picture, self.head);
        if let Some(known) = state.what_ifs.get(&key) {
            return Ok(known);
        }

        let picture = self.unchanged_picture(state)?;
        let checked =
            uploads::check(state, self.model, &picture, &self.original.why.answers()[self.head])?;

        let mut case = Case::clone(&self.original);
        case.why.edit(|answer| {
            if answer.head() == self.head {
                answer.concepts = checked.concepts.clone();
            }
        });

        let case = Arc::new(case);
        state.what_ifs.insert(key, case.clone());
        Ok(case)
    }

    /// Returns the case's picture, if it is still the one that was explained.
    pub(super) fn unchanged_picture(&self, state: &InspectorState) -> Reply<Picture> {
        let original = &self.original;
        if let Some(upload) = &original.upload {
            return Ok(upload.picture.clone());
        }

        let drawn = state.draw(original.picture.as_ref(), original.file_hash, WHOLE, PICTURE_SIDE);

        match (&original.picture, drawn) {
            (Some(picture), Ok(_)) => Ok(picture.clone()),
            _ => Err(Refusal::bad_request(
                "this picture has changed or gone since the run, so it cannot be looked at again",
            )),
        }
    }
}

/// Writes a box in percent, to the tenth, as the page shows it and takes it back.
pub(super) fn as_typed(edges: Edges) -> [f64; 4] {
    edges.map(|edge| (1000.0 * f64::from(edge)).round() / 10.0)
}

fn is_typed_as(typed: Edges, edges: Edges) -> bool {
    as_typed(typed) == as_typed(edges)
}

/// Returns the test picture whose index is written in `id`.
fn test_case(run: &Run, id: &str) -> Option<Case> {
    let index = id.parse().ok()?;
    let why = run.explanation(index)?;
    let hashes = run.metrics.provenance.contents.as_ref();

    Some(Case {
        picture: run.pictures.get(&why.image).cloned(),
        file_hash: hashes.and_then(|hashes| hashes.test(index)),
        upload: None,
        trial: Some(index),
        why,
    })
}

/// Applies a change that is written `CONCEPT:VALUE`. The concept must be in `full_code`. If it is
/// chosen only after the steps that `code` holds, the change does nothing.
fn set_coefficient(code: &mut Code, change: &str, full_code: &Code) -> Reply<()> {
    let is_chosen = |atom: usize| full_code.entries.iter().any(|entry| entry.atom == atom);

    match parse_change(change) {
        Some((atom, value)) if is_chosen(atom) && value.abs() <= MAX_COEFFICIENT => {
            for entry in code.entries.iter_mut().filter(|entry| entry.atom == atom) {
                entry.coefficient = value;
            }
            Ok(())
        }
        _ => Err(Refusal::bad_request(format!(
            "cannot set \"{change}\"; write one of this image's concept ids, a colon, and a number \
             within ±{MAX_COEFFICIENT}"
        ))),
    }
}

fn parse_change(change: &str) -> Option<(usize, f32)> {
    let (atom, value) = change.split_once(':')?;
    Some((atom.parse().ok()?, value.parse().ok()?))
}
