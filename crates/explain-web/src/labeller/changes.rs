//! Takes the user's answers and changes to the classes. Each is saved before it is confirmed.

use explain_run::{LabelChange, NextPicture};
use minijinja::{Value, context};
use serde::Deserialize;

use super::state::LabellerState;
use crate::http::Reply;
use crate::site::request::Request;

/// A change to the classes.
#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase", deny_unknown_fields)]
enum ClassChange {
    Add { name: String },
    Rename { class: String, name: String },
    Remove { class: String },
}

/// Applies the list of changes in the request's body.
pub(super) fn answers(state: &LabellerState, request: &Request) -> Reply<Value> {
    let changes: Vec<LabelChange> = request.json()?;

    state.update(|desk| {
        desk.table.change(&changes)?;

        // A user who takes one answer back wants to give another.
        if let [LabelChange { picture, before: Some(before), after: None }] = &changes[..] {
            let next = NextPicture { picture: *picture, split: before.split };
            desk.seats.ask_again(request.text("tab"), next);
        }
        Ok(context! { saved => changes.len() })
    })
}

/// Adds, renames or removes a class.
pub(super) fn classes(state: &LabellerState, request: &Request) -> Reply<Value> {
    let change: ClassChange = request.json()?;

    state.update(|desk| {
        match change {
            ClassChange::Add { name } => desk.table.add_class(&name)?,
            ClassChange::Rename { class, name } => desk.table.rename_class(&class, &name)?,
            ClassChange::Remove { class } => desk.table.remove_class(&class)?,
        }
        Ok(context! { classes => desk.table.classes() })
    })
}

/// Puts back the labels that another program has removed if the body is `true`, or else forgets
/// them.
pub(super) fn lost(state: &LabellerState, request: &Request) -> Reply<Value> {
    let is_wanted: bool = request.json()?;

    state.update(|desk| {
        if is_wanted {
            desk.table.restore_lost()?;
        }
        desk.table.forget_lost();
        Ok(Value::from(()))
    })
}
