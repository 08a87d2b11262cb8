//! Codes batches of signals in parallel, with or without a stored Gram matrix.

use std::sync::OnceLock;

use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;

use crate::gram::PackedAtoms;
use crate::kernel::padded;
use crate::norm::normalise;
use crate::params::BLOCKING;
use crate::search::{Search, max_directions};
use crate::select::Selector;
use crate::shortlist::Query;
use crate::{Dictionary, Error, Path, Pursuit, Real, Selection, Sign};

/// A dictionary with checked settings, for coding many batches of signals.
///
/// It keeps the Gram matrix (the atoms' dot products with each other) from one batch to the next.
#[derive(Debug)]
pub struct Coder<T: Real> {
    dictionary: Dictionary<T>,
    packed: PackedAtoms<T>,
    pursuit: Pursuit,
    gram: OnceLock<Array2<T>>,
}

impl<T: Real> Coder<T> {
    /// Checks the settings. The Gram matrix is formed later, by the first batch that is large
    /// enough to repay its cost.
    pub fn new(dictionary: Dictionary<T>, pursuit: Pursuit) -> Result<Self, Error> {
        let pursuit = pursuit.check()?;
        let packed = PackedAtoms::new(dictionary.atoms());
        Ok(Self { dictionary, packed, pursuit, gram: OnceLock::new() })
    }

    /// Changes the settings, and keeps the Gram matrix.
    pub fn set_pursuit(&mut self, pursuit: Pursuit) -> Result<(), Error> {
        self.pursuit = pursuit.check()?;
        Ok(())
    }

    /// Forms the Gram matrix now, if the budget allows it. This helps a caller with many small
    /// batches, none of which would form it alone.
    pub fn store_gram(&self) {
        self.gram_for_batch(usize::MAX);
    }

    /// Codes each row of `signals`. A signal's path does not depend on the rest of the batch.
    pub fn code(&self, signals: ArrayView2<T>) -> Result<Vec<Path<T>>, Error> {
        let gram = self.gram_for_batch(signals.nrows());
        let block_size =
            if gram.is_some() { BLOCKING.signals_per_block } else { self.lockstep_block_size() };

        self.map_blocks(signals, block_size, |block| {
            Ok(match gram {
                Some(gram) => self.code_with_gram(block, gram),
                None => self.code_in_lockstep(block),
            })
        })
    }

    /// Codes each row of `signals` with only the atoms on its own shortlist.
    ///
    /// `shortlist` is called with blocks of signals that have been scaled to unit norm. For each
    /// signal, it returns the dictionary rows of the atoms that the signal may use.
    pub fn code_among(
        &self,
        signals: ArrayView2<T>,
        sign: Sign,
        shortlist: impl Fn(ArrayView2<T>) -> Vec<Vec<usize>> + Sync,
    ) -> Result<Vec<Selection<T>>, Error> {
        let selector = Selector {
            dictionary: &self.dictionary,
            packed: &self.packed,
            pursuit: self.pursuit,
            sign,
            gram: self.gram_for_batch(signals.nrows()),
        };

        self.map_blocks(signals, BLOCKING.signals_per_block, |block| {
            let shortlists = shortlist(block.units.view());
            let queries = block.queries(&shortlists, self.atom_count())?;
            Ok(selector.select(&queries))
        })
    }

    fn atom_count(&self) -> usize {
        self.dictionary.atoms().nrows()
    }

    /// Cuts the signals into blocks, runs `code` on them in parallel, and joins the results. If
    /// several blocks fail, the error is that of the earliest.
    fn map_blocks<R: Send>(
        &self,
        signals: ArrayView2<T>,
        block_size: usize,
        code: impl Fn(&Block<T>) -> Result<Vec<R>, Error> + Sync,
    ) -> Result<Vec<R>, Error> {
        let dimensions = self.dictionary.atoms().ncols();
        if signals.ncols() != dimensions {
            return Err(Error::DimensionMismatch { atoms: dimensions, signals: signals.ncols() });
        }

        let blocks: Vec<_> = signals.axis_chunks_iter(Axis(0), block_size).enumerate().collect();
        let coded: Vec<_> = blocks
            .into_par_iter()
            .with_max_len(1)
            .map(|(index, rows)| code(&Block::new(rows, index * block_size)?))
            .collect();

        let mut results = Vec::with_capacity(signals.nrows());
        for block in coded {
            results.extend(block?);
        }
        Ok(results)
    }

    /// Returns the stored Gram matrix, after forming it if a batch of this size repays its cost.
    fn gram_for_batch(&self, signal_count: usize) -> Option<&Array2<T>> {
        let atoms = self.atom_count();
        let bytes = atoms.saturating_mul(padded(atoms) * size_of::<T>());
        let fits_budget = bytes <= self.pursuit.gram_budget;

        // Each step needs one row, and by symmetry the whole matrix costs half of its rows.
        let rows_needed = signal_count.saturating_mul(self.pursuit.sparsity);
        let saves_work = rows_needed >= atoms / 2;

        if self.gram.get().is_none() && fits_budget && saves_work {
            // `get_or_init` could deadlock here, because a rayon thread that waits inside it may
            // pick up a task that calls it again.
            let _ = self.gram.set(self.packed.gram(self.dictionary.atoms()));
        }
        self.gram.get()
    }

    /// Returns how many searches a thread can hold at once within its memory limit.
    fn lockstep_block_size(&self) -> usize {
        // Beside its directions, a search has two rows of state and two rows of products.
        let rows_per_search = max_directions(&self.dictionary, self.pursuit) + 4;
        let row_bytes = padded(self.atom_count()) * size_of::<T>();

        let searches = BLOCKING.lockstep_bytes / (row_bytes * rows_per_search);
        searches.clamp(1, BLOCKING.signals_per_block)
    }

    /// Codes the signals one after another, reading each step's row from the Gram matrix.
    fn code_with_gram(&self, block: &Block<T>, gram: &Array2<T>) -> Vec<Path<T>> {
        let correlations = self.packed.correlate(block.units.view());
        let mut search = Search::new(&self.dictionary, self.pursuit);

        let mut paths = Vec::with_capacity(block.norms.len());
        for (signal, &norm) in block.norms.iter().enumerate() {
            search.start(row(&correlations, signal), norm);
            while let Some(atom) = search.next_atom() {
                search.advance(atom, row(gram, atom), block.units.row(signal));
            }
            paths.push(search.finish());
        }
        paths
    }

    /// Codes the signals without a Gram matrix. They all take each step together, so that one
    /// matrix product computes the Gram rows that all of them need.
    fn code_in_lockstep(&self, block: &Block<T>) -> Vec<Path<T>> {
        let correlations = self.packed.correlate(block.units.view());

        let mut searches = Vec::with_capacity(block.norms.len());
        for (signal, &norm) in block.norms.iter().enumerate() {
            let mut search = Search::new(&self.dictionary, self.pursuit);
            search.start(row(&correlations, signal), norm);
            searches.push(search);
        }

        loop {
            let (active_signals, next_atoms): (Vec<usize>, Vec<usize>) = searches
                .iter_mut()
                .enumerate()
                .filter_map(|(signal, search)| Some((signal, search.next_atom()?)))
                .unzip();
            if active_signals.is_empty() {
                return searches.iter_mut().map(Search::finish).collect();
            }

            let chosen = self.dictionary.atoms().select(Axis(0), &next_atoms);
            let gram_rows = self.packed.correlate(chosen.view());

            for (index, signal) in active_signals.into_iter().enumerate() {
                let gram_row = row(&gram_rows, index);
                searches[signal].advance(next_atoms[index], gram_row, block.units.row(signal));
            }
        }
    }
}

/// Signals that are coded together, scaled to unit norm.
struct Block<T> {
    units: Array2<T>,
    /// These are the norms that the signals had.
    norms: Vec<T>,
}

impl<T: Real> Block<T> {
    /// Normalises `signals`. An error counts their rows from `first_row`, their place in the batch.
    fn new(signals: ArrayView2<T>, first_row: usize) -> Result<Self, Error> {
        let mut units = signals.as_standard_layout().into_owned();

        let mut norms = Vec::with_capacity(units.nrows());
        for (index, unit) in units.outer_iter_mut().enumerate() {
            let norm = unit.into_slice().and_then(normalise);
            norms.push(norm.ok_or(Error::NonFiniteSignal(first_row + index))?);
        }
        Ok(Self { units, norms })
    }

    /// Pairs each signal with its shortlist, after checking that the lists name only real atoms.
    fn queries<'a>(
        &'a self,
        shortlists: &'a [Vec<usize>],
        atom_count: usize,
    ) -> Result<Vec<Query<'a, T>>, Error> {
        let all_exist = shortlists.iter().flatten().all(|&atom| atom < atom_count);
        if shortlists.len() != self.norms.len() || !all_exist {
            return Err(Error::BadShortlist);
        }

        let queries = shortlists.iter().enumerate().map(|(signal, shortlist)| Query {
            unit: row(&self.units, signal),
            norm: self.norms[signal],
            shortlist,
        });
        Ok(queries.collect())
    }
}

fn row<T>(matrix: &Array2<T>, index: usize) -> &[T] {
    matrix.row(index).to_slice().expect("products are stored row by row")
}

impl Pursuit {
    /// Codes each row of `signals`. To code several batches, keep a [`Coder`] instead.
    pub fn code<T: Real>(
        self,
        dictionary: &Dictionary<T>,
        signals: ArrayView2<T>,
    ) -> Result<Vec<Path<T>>, Error> {
        Coder::new(dictionary.clone(), self)?.code(signals)
    }
}
