//! What a view is asked, and how it says no.

use std::collections::HashMap;
use std::fmt::Display;
use std::str::FromStr;

use axum::body::Bytes;
use axum::http::StatusCode;

use crate::Error;

pub(super) type Reply<T> = Result<T, Refusal>;

pub(super) struct Refusal(pub StatusCode, pub String);

impl Refusal {
    pub(super) fn wrong(problem: impl Display) -> Self {
        Self(StatusCode::BAD_REQUEST, problem.to_string())
    }

    pub(super) fn missing(thing: &str) -> Self {
        Self(StatusCode::NOT_FOUND, format!("there is no such {thing}"))
    }

    pub(super) fn failure(cause: impl Display) -> Self {
        Self(StatusCode::INTERNAL_SERVER_ERROR, cause.to_string())
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(StatusCode::UNPROCESSABLE_ENTITY, error.to_string())
    }
}

pub(super) struct Request {
    /// The path's variable parts and the query, by name.
    pub values: HashMap<String, String>,
    pub body: Bytes,
}

impl Request {
    /// A form sends its blank fields too, and they count as absent.
    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str).filter(|text| !text.is_empty())
    }

    pub(super) fn value<T: FromStr>(&self, name: &str) -> Reply<Option<T>> {
        let parse = |text: &str| {
            text.parse().map_err(|_| Refusal::wrong(format!("{name} cannot be \"{text}\"")))
        };
        self.text(name).map(parse).transpose()
    }

    /// A place in `items`, if one is named.
    pub(super) fn place<T>(&self, name: &str, items: &[T]) -> Reply<Option<usize>> {
        let place = |text: &str| {
            text.parse()
                .ok()
                .filter(|&place| place < items.len())
                .ok_or_else(|| Refusal::missing(name))
        };
        self.text(name).map(place).transpose()
    }

    pub(super) fn required_place<T>(&self, name: &str, items: &[T]) -> Reply<usize> {
        self.place(name, items)?.ok_or_else(|| Refusal::missing(name))
    }
}
