//! What a view is asked.

use std::collections::HashMap;
use std::str::FromStr;

use axum::body::Bytes;
use image_sets::Edges;

use crate::web::{Refusal, Reply};

const PAGE_IMAGES: usize = 48;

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

    /// Boxes in percent, as `left,top,right,bottom`, with a `;` between two.
    pub(super) fn boxes(&self, name: &str) -> Reply<Vec<Edges>> {
        let parse = |text: &str| {
            let edges: Vec<u8> =
                text.split(',').map(|edge| edge.parse().ok()).collect::<Option<_>>()?;
            let edges @ [left, top, right, bottom] = <[u8; 4]>::try_from(edges).ok()?;
            (left < right && top < bottom && right.max(bottom) <= 100)
                .then(|| edges.map(|edge| f32::from(edge) / 100.0))
        };
        let problem = || {
            Refusal::wrong(format!(
                "{name} must be left, top, right and bottom from 0 to 100, with left under right and top under bottom"
            ))
        };
        self.text(name)
            .into_iter()
            .flat_map(|all| all.split(';'))
            .map(|text| parse(text).ok_or_else(problem))
            .collect()
    }

    /// An index in `items`, if one is named.
    pub(super) fn index<T>(&self, name: &str, items: &[T]) -> Reply<Option<usize>> {
        let find = |text: &str| text.parse().ok().filter(|&index| index < items.len());
        self.text(name).map(|text| find(text).ok_or_else(|| Refusal::missing(name))).transpose()
    }

    /// The page that is asked for, the number of pages, and that page's items.
    pub(super) fn page_of<'a>(&self, items: &'a [usize]) -> Reply<(usize, usize, &'a [usize])> {
        let pages = items.len().div_ceil(PAGE_IMAGES).max(1);
        let page = self.value("page")?.unwrap_or(1_usize).clamp(1, pages);
        Ok((page, pages, items.chunks(PAGE_IMAGES).nth(page - 1).unwrap_or_default()))
    }

    pub(super) fn required_index<T>(&self, name: &str, items: &[T]) -> Reply<usize> {
        self.index(name, items)?.ok_or_else(|| Refusal::missing(name))
    }
}
