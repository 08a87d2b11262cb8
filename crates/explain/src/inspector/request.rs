//! What a view is asked.

use std::collections::HashMap;
use std::str::FromStr;

use axum::body::Bytes;

use crate::web::{Refusal, Reply};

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
