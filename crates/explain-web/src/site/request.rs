//! Reads the values of a request, and refuses those that make no sense.

use std::collections::HashMap;
use std::str::FromStr;

use axum::body::Bytes;
use image_sets::Edges;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::http::{Refusal, Reply};

pub(crate) const PICTURES_PER_PAGE: usize = 48;

/// A request whose body has arrived in full.
pub(crate) struct Request {
    /// This holds the variable parts of the path and the values of the query, by name.
    pub values: HashMap<String, String>,
    pub body: Bytes,
}

/// The place of one page in a long list. Pages are counted from 1.
#[derive(Serialize)]
pub(crate) struct Paging {
    /// This is the number of items on all the pages together.
    count: usize,
    page: usize,
    pages: usize,
}

impl Request {
    /// Returns a value as text. A form also sends its blank fields, and those count as absent.
    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str).filter(|text| !text.is_empty())
    }

    /// Parses a value, if the request has it.
    pub(crate) fn value<T: FromStr>(&self, name: &str) -> Reply<Option<T>> {
        let Some(text) = self.text(name) else { return Ok(None) };

        match text.parse() {
            Ok(value) => Ok(Some(value)),
            Err(_) => Err(Refusal::bad_request(format!("{name} cannot be \"{text}\""))),
        }
    }

    /// Parses an index that must be below `count`, if the request has it.
    pub(crate) fn index(&self, name: &str, count: usize) -> Reply<Option<usize>> {
        let Some(text) = self.text(name) else { return Ok(None) };

        match text.parse() {
            Ok(index) if index < count => Ok(Some(index)),
            _ => Err(Refusal::not_found(name)),
        }
    }

    /// Parses an index that must be there, and must be below `count`.
    pub(crate) fn required_index(&self, name: &str, count: usize) -> Reply<usize> {
        self.index(name, count)?.ok_or_else(|| Refusal::not_found(name))
    }

    /// Parses boxes that are written in percent as `left,top,right,bottom`, with `;` between them.
    pub(crate) fn boxes(&self, name: &str) -> Reply<Vec<Edges>> {
        let Some(text) = self.text(name) else { return Ok(Vec::new()) };

        let boxes: Option<Vec<Edges>> = text.split(';').map(parse_box).collect();
        boxes.ok_or_else(|| {
            Refusal::bad_request(format!(
                "{name} must be left, top, right and bottom from 0 to 100, with left less than \
                 right and top less than bottom"
            ))
        })
    }

    /// Parses the body as JSON.
    pub(crate) fn json<T: DeserializeOwned>(&self) -> Reply<T> {
        serde_json::from_slice(&self.body).map_err(Refusal::bad_request)
    }

    /// Cuts out the page of `items` that the request asks for, or the nearest page that exists.
    pub(crate) fn page_of<'a, T>(&self, items: &'a [T]) -> Reply<(Paging, &'a [T])> {
        let pages = items.len().div_ceil(PICTURES_PER_PAGE).max(1);
        let page = self.value("page")?.unwrap_or(1_usize).clamp(1, pages);
        let shown = items.chunks(PICTURES_PER_PAGE).nth(page - 1).unwrap_or_default();

        Ok((Paging { count: items.len(), page, pages }, shown))
    }
}

fn parse_box(text: &str) -> Option<Edges> {
    let numbers: Vec<f32> = text.split(',').map(|edge| edge.parse().ok()).collect::<Option<_>>()?;
    let percents = <[f32; 4]>::try_from(numbers).ok()?;

    let [left, top, right, bottom] = percents;
    let has_area = left < right && top < bottom;
    let is_inside = percents.iter().all(|edge| (0.0..=100.0).contains(edge));

    (has_area && is_inside).then(|| percents.map(|edge| edge / 100.0))
}
