use std::sync::OnceLock;

use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;

use crate::gram::Packed;
use crate::kernel::padded;
use crate::norm::normalise;
use crate::search::{LOCKSTEP_BYTES, Search, depth};
use crate::select::{Ask, Selector};
use crate::{Dictionary, Error, Path, Pursuit, Real, Selection, Sign};

/// Signals per matrix product.
const BLOCK: usize = 120;

/// A dictionary with checked settings. It keeps the Gram matrix from one batch to the next.
#[derive(Debug)]
pub struct Coder<T: Real> {
    dictionary: Dictionary<T>,
    packed: Packed<T>,
    pursuit: Pursuit,
    gram: OnceLock<Array2<T>>,
}

impl<T: Real> Coder<T> {
    /// Checks the settings. The Gram matrix is formed by the first batch that is worth it.
    pub fn new(dictionary: Dictionary<T>, pursuit: Pursuit) -> Result<Self, Error> {
        Ok(Self {
            packed: Packed::new(dictionary.atoms()),
            dictionary,
            pursuit: pursuit.check()?,
            gram: OnceLock::new(),
        })
    }

    /// Changes the settings, and keeps the Gram matrix.
    pub fn set_pursuit(&mut self, pursuit: Pursuit) -> Result<(), Error> {
        pursuit.check().map(|checked| self.pursuit = checked)
    }

    /// Forms the Gram matrix now, if the budget allows, for a caller with many small batches.
    pub fn store_gram(&self) {
        self.gram_for(usize::MAX);
    }

    /// Codes each row of `signals`. A signal's path does not depend on the rest of the batch.
    pub fn code(&self, signals: ArrayView2<T>) -> Result<Vec<Path<T>>, Error> {
        let gram = self.gram_for(signals.nrows());
        let size = if gram.is_some() { BLOCK } else { self.lockstep_size() };
        self.by_blocks(signals, size, |units, norms| {
            Ok(match gram {
                Some(gram) => self.code_in_turn(units, norms, gram),
                None => self.code_in_lockstep(units, norms),
            })
        })
    }

    /// Codes each row of `signals` with only some of the atoms. `shortlist` is given blocks of the
    /// signals at unit norm, and returns the rows of the atoms that each one may use.
    pub fn code_among(
        &self,
        signals: ArrayView2<T>,
        sign: Sign,
        shortlist: impl Fn(ArrayView2<T>) -> Vec<Vec<usize>> + Sync,
    ) -> Result<Vec<Selection<T>>, Error> {
        let gram = self.gram_for(signals.nrows());
        self.by_blocks(signals, BLOCK, |units, norms| {
            let lists = shortlist(units.view());
            let is_atom = |&row: &usize| row < self.dictionary.atoms().nrows();
            if lists.len() != norms.len() || !lists.iter().flatten().all(is_atom) {
                return Err(Error::BadShortlist);
            }
            let asks = lists.iter().enumerate().map(|(signal, list)| Ask {
                unit: row(units, signal),
                norm: norms[signal],
                list,
            });
            let Self { dictionary, packed, pursuit, .. } = self;
            Ok(Selector { dictionary, packed, pursuit: *pursuit, sign, gram }
                .select(&Vec::from_iter(asks)))
        })
    }

    /// Runs `code` on blocks of unit signals and their norms, in parallel.
    fn by_blocks<R: Send>(
        &self,
        signals: ArrayView2<T>,
        size: usize,
        code: impl Fn(&Array2<T>, &[T]) -> Result<Vec<R>, Error> + Sync,
    ) -> Result<Vec<R>, Error> {
        let dimensions = self.dictionary.atoms().ncols();
        if signals.ncols() != dimensions {
            return Err(Error::DimensionMismatch { atoms: dimensions, signals: signals.ncols() });
        }
        let blocks: Vec<_> = signals.axis_chunks_iter(Axis(0), size).enumerate().collect();
        let code = |(index, block)| {
            unit_rows(block, index * size).and_then(|(units, norms)| code(&units, &norms))
        };
        let coded: Vec<_> = blocks.into_par_iter().with_max_len(1).map(code).collect();
        let mut results = Vec::with_capacity(signals.nrows());
        for block in coded {
            results.extend(block?);
        }
        Ok(results)
    }

    fn gram_for(&self, signals: usize) -> Option<&Array2<T>> {
        let atoms = self.dictionary.atoms().nrows();
        let bytes = atoms.saturating_mul(padded(atoms) * size_of::<T>());
        let worth_it = signals.saturating_mul(self.pursuit.sparsity) >= atoms / 2;
        if self.gram.get().is_none() && bytes <= self.pursuit.gram_budget && worth_it {
            // Not `get_or_init`: a rayon thread that waits inside it may steal a call to it.
            let _ = self.gram.set(self.packed.gram(self.dictionary.atoms()));
        }
        self.gram.get()
    }

    fn lockstep_size(&self) -> usize {
        let row = padded(self.dictionary.atoms().nrows()) * size_of::<T>();
        (LOCKSTEP_BYTES / (row * (depth(&self.dictionary, self.pursuit) + 4))).clamp(1, BLOCK)
    }

    fn code_in_turn(&self, units: &Array2<T>, norms: &[T], gram: &Array2<T>) -> Vec<Path<T>> {
        let correlations = self.packed.correlate(units.view());
        let mut search = Search::new(&self.dictionary, self.pursuit);
        let code = |(signal, &norm)| {
            search.start(row(&correlations, signal), norm);
            while let Some(atom) = search.wanted() {
                search.advance(atom, row(gram, atom), units.row(signal));
            }
            search.finish()
        };
        norms.iter().enumerate().map(code).collect()
    }

    /// Without a Gram matrix, one product gives the rows that the whole block needs for a step.
    fn code_in_lockstep(&self, units: &Array2<T>, norms: &[T]) -> Vec<Path<T>> {
        let atoms = self.dictionary.atoms();
        let correlations = self.packed.correlate(units.view());
        let mut searches = Vec::with_capacity(norms.len());
        for (signal, &norm) in norms.iter().enumerate() {
            let mut search = Search::new(&self.dictionary, self.pursuit);
            search.start(row(&correlations, signal), norm);
            searches.push(search);
        }
        loop {
            let wishes = searches.iter_mut().enumerate();
            let (signals, wanted): (Vec<_>, Vec<_>) =
                wishes.filter_map(|(signal, search)| Some((signal, search.wanted()?))).unzip();
            if wanted.is_empty() {
                return searches.iter_mut().map(Search::finish).collect();
            }
            let rows = self.packed.correlate(atoms.select(Axis(0), &wanted).view());
            for (index, (signal, atom)) in signals.into_iter().zip(wanted).enumerate() {
                searches[signal].advance(atom, row(&rows, index), units.row(signal));
            }
        }
    }
}

fn row<T>(matrix: &Array2<T>, index: usize) -> &[T] {
    matrix.row(index).to_slice().expect("products are stored row by row")
}

fn unit_rows<T: Real>(
    block: ArrayView2<T>,
    first_row: usize,
) -> Result<(Array2<T>, Vec<T>), Error> {
    let mut units = block.as_standard_layout().into_owned();
    let norms = units.outer_iter_mut().enumerate().map(|(index, unit)| {
        unit.into_slice().and_then(normalise).ok_or(Error::NonFiniteSignal(first_row + index))
    });
    let norms = norms.collect::<Result<_, _>>()?;
    Ok((units, norms))
}

impl Pursuit {
    /// Codes each row of `signals`. To code several batches, keep a [`Coder`].
    pub fn code<T: Real>(
        self,
        dictionary: &Dictionary<T>,
        signals: ArrayView2<T>,
    ) -> Result<Vec<Path<T>>, Error> {
        Coder::new(dictionary.clone(), self)?.code(signals)
    }
}
