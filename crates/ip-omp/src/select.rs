//! Where the pursuits among shortlists get their candidates' products with each other.

use std::cell::RefCell;
use std::collections::HashMap;

use ndarray::{Array2, Axis};

use crate::gram::Packed;
use crate::kernel::dot;
use crate::search::LOCKSTEP_BYTES;
use crate::shortlist::Shortlist;
use crate::{Dictionary, Pursuit, Real, Selection, Sign};

/// A list up to this long gets a Gram matrix of its own, when the dictionary has none.
const SHORT_LIST: usize = 128;
/// Atoms that stay in the cache while all the signals pass them.
const CACHED_ATOMS: usize = 128;

/// A signal at unit norm, the norm that it had, and the atoms that it may use.
pub(crate) struct Ask<'a, T> {
    pub unit: &'a [T],
    pub norm: T,
    pub list: &'a [usize],
}

pub(crate) struct Selector<'a, T: Real> {
    pub dictionary: &'a Dictionary<T>,
    pub packed: &'a Packed<T>,
    pub pursuit: Pursuit,
    pub sign: Sign,
    pub gram: Option<&'a Array2<T>>,
}

impl<T: Real> Selector<'_, T> {
    pub(crate) fn select(&self, asks: &[Ask<T>]) -> Vec<Selection<T>> {
        let longest = asks.iter().map(|ask| ask.list.len()).max().unwrap_or(0);
        let (atoms, steps) = (self.dictionary.atoms().nrows(), self.pursuit.sparsity.min(longest));
        // A list's own Gram matrix may be less work than a row of the whole one for each step.
        if self.gram.is_some()
            || longest.saturating_mul(longest) <= atoms.saturating_mul(steps)
            || longest <= SHORT_LIST
        {
            return asks.iter().map(|ask| self.alone(ask)).collect();
        }
        let state = longest * size_of::<f64>() * (steps + 4) + atoms * size_of::<T>() * steps;
        asks.chunks((LOCKSTEP_BYTES / 2 / state).max(1))
            .flat_map(|group| self.in_lockstep(group))
            .collect()
    }

    fn product(&self, ask: &Ask<T>, atom: usize) -> f64 {
        dot(self.dictionary.atom(atom), ask.unit).into()
    }

    fn finish(
        &self,
        pursuit: Shortlist<impl Fn(usize, &mut Vec<f64>)>,
        ask: &Ask<T>,
    ) -> Selection<T> {
        pursuit.run(ask.norm, |candidate| {
            (ask.list[candidate], self.dictionary.norm(ask.list[candidate]))
        })
    }

    fn alone(&self, ask: &Ask<T>) -> Selection<T> {
        let products = Vec::from_iter(ask.list.iter().map(|&atom| self.product(ask, atom)));
        if let Some(gram) = self.gram {
            let row = |chosen: usize, row: &mut Vec<f64>| {
                row.extend(ask.list.iter().map(|&other| gram[[ask.list[chosen], other]].into()))
            };
            return self.finish(Shortlist::new(self.pursuit, self.sign, row, &products), ask);
        }
        let listed = self.dictionary.atoms().select(Axis(0), ask.list);
        let gram = Packed::new(listed.view()).correlate(listed.view());
        let row = |chosen, row: &mut Vec<f64>| {
            row.extend((0..ask.list.len()).map(|other| gram[[chosen, other]].into()))
        };
        self.finish(Shortlist::new(self.pursuit, self.sign, row, &products), ask)
    }

    /// One product gives the rows of the Gram matrix that all these signals need for a step.
    fn in_lockstep(&self, asks: &[Ask<T>]) -> Vec<Selection<T>> {
        let mut products = vec![Vec::new(); asks.len()];
        for first in
            (0..asks.iter().map(|ask| ask.list.len()).max().unwrap_or(0)).step_by(CACHED_ATOMS)
        {
            for (row, ask) in products.iter_mut().zip(asks) {
                row.extend(
                    ask.list
                        .iter()
                        .skip(first)
                        .take(CACHED_ATOMS)
                        .map(|&atom| self.product(ask, atom)),
                );
            }
        }
        let known = &RefCell::new(HashMap::<usize, Vec<T>>::new());
        let mut pursuits = Vec::from_iter(asks.iter().zip(&products).map(|(ask, products)| {
            let row = move |chosen: usize, row: &mut Vec<f64>| {
                let whole = &known.borrow()[&ask.list[chosen]];
                row.extend(ask.list.iter().map(|&other| whole[other].into()));
            };
            (Shortlist::new(self.pursuit, self.sign, row, products), ask)
        }));
        loop {
            let wishes = Vec::from_iter(pursuits.iter_mut().filter_map(|(pursuit, ask)| {
                pursuit
                    .wanted(ask.norm)
                    .ok()
                    .map(|candidate| (pursuit, candidate, ask.list[candidate]))
            }));
            if wishes.is_empty() {
                return pursuits
                    .into_iter()
                    .map(|(pursuit, ask)| self.finish(pursuit, ask))
                    .collect();
            }
            let atoms = Vec::from_iter(wishes.iter().map(|&(_, _, atom)| atom));
            let rows =
                self.packed.correlate(self.dictionary.atoms().select(Axis(0), &atoms).view());
            known
                .borrow_mut()
                .extend(atoms.into_iter().zip(rows.outer_iter().map(|row| row.to_vec())));
            wishes.into_iter().for_each(|(pursuit, candidate, _)| pursuit.advance(candidate));
        }
    }
}
