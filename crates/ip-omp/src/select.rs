//! Runs pursuits on shortlists, and supplies their Gram rows in whichever way is cheapest.

use std::cell::RefCell;
use std::collections::HashMap;

use ndarray::{Array2, Axis};

use crate::dot::dot;
use crate::gram::PackedAtoms;
use crate::params::BLOCKING;
use crate::shortlist::{Query, ShortlistSearch};
use crate::{Dictionary, Pursuit, Real, Selection, Sign};

/// Everything that the queries of one batch share.
pub(crate) struct Selector<'a, T: Real> {
    pub dictionary: &'a Dictionary<T>,
    pub packed: &'a PackedAtoms<T>,
    pub pursuit: Pursuit,
    pub sign: Sign,
    /// This is the whole dictionary's Gram matrix, if it is stored.
    pub gram: Option<&'a Array2<T>>,
}

/// Rows of the whole Gram matrix that have been computed so far, by their atoms. The searches read
/// them through shared references, between the rounds in which more are added.
type GramRows<T> = RefCell<HashMap<usize, Vec<T>>>;

impl<T: Real> Selector<'_, T> {
    /// Codes each query. The results are the same whichever way the Gram rows are supplied.
    pub(crate) fn select(&self, queries: &[Query<T>]) -> Vec<Selection<T>> {
        if let Some(gram) = self.gram {
            return queries.iter().map(|query| self.select_with_gram(query, gram)).collect();
        }

        let atoms = self.dictionary.atoms().nrows();
        let longest = longest_shortlist(queries);
        let steps = self.pursuit.sparsity.min(longest);

        // A shortlist's own Gram matrix may cost less than one row of the whole matrix per step.
        let own_gram_is_cheaper = longest.saturating_mul(longest) <= atoms.saturating_mul(steps);
        if own_gram_is_cheaper || longest <= BLOCKING.max_short_list {
            return queries.iter().map(|query| self.select_with_own_gram(query)).collect();
        }

        let search_bytes = longest * size_of::<f64>() * (steps + 4);
        let gram_row_bytes = atoms * size_of::<T>() * steps;
        // Half of the limit is left spare, since atoms that leave a code cost extra rows.
        let group_size = (BLOCKING.lockstep_bytes / 2 / (search_bytes + gram_row_bytes)).max(1);
        queries.chunks(group_size).flat_map(|group| self.select_in_lockstep(group)).collect()
    }

    /// Codes one query with rows of the dictionary's stored Gram matrix.
    fn select_with_gram(&self, query: &Query<T>, gram: &Array2<T>) -> Selection<T> {
        let shortlist = query.shortlist;
        self.select_one(query, |chosen, row| {
            row.extend(shortlist.iter().map(|&other| gram[[shortlist[chosen], other]].into()));
        })
    }

    /// Codes one query after forming the Gram matrix of its shortlist alone.
    fn select_with_own_gram(&self, query: &Query<T>) -> Selection<T> {
        let candidates = self.dictionary.atoms().select(Axis(0), query.shortlist);
        let gram = PackedAtoms::new(candidates.view()).correlate(candidates.view());

        self.select_one(query, |chosen, row| {
            row.extend((0..query.shortlist.len()).map(|other| gram[[chosen, other]].into()));
        })
    }

    fn select_one(
        &self,
        query: &Query<T>,
        append_gram_row: impl Fn(usize, &mut Vec<f64>),
    ) -> Selection<T> {
        let products =
            Vec::from_iter(query.shortlist.iter().map(|&atom| self.product(query, atom)));
        let search = ShortlistSearch::new(self.pursuit, self.sign, append_gram_row, &products);
        search.finish(query, self.dictionary)
    }

    /// Codes queries that all take each step together, so that one matrix product computes the
    /// Gram rows that all of them need.
    fn select_in_lockstep(&self, queries: &[Query<T>]) -> Vec<Selection<T>> {
        let products = self.products_for_all(queries);
        let gram_rows = &GramRows::<T>::default();

        let mut searches = Vec::with_capacity(queries.len());
        for (query, products) in queries.iter().zip(&products) {
            let append_gram_row = move |chosen: usize, row: &mut Vec<f64>| {
                let whole_row = &gram_rows.borrow()[&query.shortlist[chosen]];
                row.extend(query.shortlist.iter().map(|&other| whole_row[other].into()));
            };
            searches.push(ShortlistSearch::new(self.pursuit, self.sign, append_gram_row, products));
        }

        while self.advance_all(&mut searches, queries, gram_rows) {}

        let finished = searches.into_iter().zip(queries);
        finished.map(|(search, query)| search.finish(query, self.dictionary)).collect()
    }

    /// Takes one step in each search that has not ended, and returns whether there was any.
    fn advance_all(
        &self,
        searches: &mut [ShortlistSearch<impl Fn(usize, &mut Vec<f64>)>],
        queries: &[Query<T>],
        gram_rows: &GramRows<T>,
    ) -> bool {
        let mut pending = Vec::new();
        let mut atoms = Vec::new();
        for (search, query) in searches.iter_mut().zip(queries) {
            if let Ok(candidate) = search.next_candidate(query.norm) {
                pending.push((search, candidate));
                atoms.push(query.shortlist[candidate]);
            }
        }
        if pending.is_empty() {
            return false;
        }

        let chosen = self.dictionary.atoms().select(Axis(0), &atoms);
        let products = self.packed.correlate(chosen.view());
        let new_rows = products.outer_iter().map(|row| row.to_vec());
        gram_rows.borrow_mut().extend(atoms.into_iter().zip(new_rows));

        for (search, candidate) in pending {
            search.advance(candidate);
        }
        true
    }

    /// Returns each query's dot products with the atoms on its shortlist.
    ///
    /// Long shortlists tend to be alike, so all the queries visit one stretch of their lists before
    /// any goes on, while its atoms are still in the CPU's cache.
    fn products_for_all(&self, queries: &[Query<T>]) -> Vec<Vec<f64>> {
        let mut products = vec![Vec::new(); queries.len()];

        for first in (0..longest_shortlist(queries)).step_by(BLOCKING.cached_atoms) {
            for (row, query) in products.iter_mut().zip(queries) {
                let atoms = query.shortlist.iter().skip(first).take(BLOCKING.cached_atoms);
                row.extend(atoms.map(|&atom| self.product(query, atom)));
            }
        }
        products
    }

    fn product(&self, query: &Query<T>, atom: usize) -> f64 {
        dot(self.dictionary.atom(atom), query.unit).into()
    }
}

fn longest_shortlist<T>(queries: &[Query<T>]) -> usize {
    queries.iter().map(|query| query.shortlist.len()).max().unwrap_or(0)
}
