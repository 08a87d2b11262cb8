//! A pursuit among a few candidate atoms per signal, whose coefficients can be kept positive.

use std::hint::select_unpredictable;

use crate::kernel::span_guard;
use crate::{Pursuit, Real, Rule, SparseCode, Step, Stop};

/// The coefficients that a code may have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sign {
    /// Positive or negative.
    Any,
    /// Positive only. The refit is non-negative least squares, and an atom that it sets to zero
    /// leaves the code and frees its place.
    Positive,
}

/// A signal's code among its candidates.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Selection<T> {
    /// The atoms that stayed, in the order chosen, with their coefficients.
    pub code: SparseCode<T>,
    /// The steps that the atoms that stayed would have made on their own.
    pub steps: Vec<Step<T>>,
    /// Why there is no further atom.
    pub stop: Stop,
}

/// One unit signal's pursuit, in f64. Atoms are known by their place among the candidates.
pub(crate) struct Shortlist<'a, G> {
    pursuit: Pursuit,
    sign: Sign,
    /// Appends a candidate's products with all the candidates.
    gram: G,
    products: &'a [f64],
    correlations: Vec<f64>,
    outside: Vec<f64>,
    directions: Vec<f64>,
    /// Per step, the candidate and the signal's component along the step's direction.
    steps: Vec<(usize, f64)>,
    weights: Vec<f64>,
    /// The least-squares weights, which may be negative.
    target: Vec<f64>,
    rounds: usize,
}

impl<'a, G: Fn(usize, &mut Vec<f64>)> Shortlist<'a, G> {
    pub(crate) fn new(pursuit: Pursuit, sign: Sign, gram: G, products: &'a [f64]) -> Self {
        let (count, depth) = (products.len(), pursuit.sparsity.min(products.len()));
        Self {
            pursuit,
            sign,
            gram,
            products,
            correlations: products.to_vec(),
            outside: vec![1.0; count],
            directions: Vec::with_capacity(count * depth.min(64)),
            steps: Vec::with_capacity(depth),
            weights: Vec::with_capacity(depth),
            target: Vec::with_capacity(depth),
            rounds: 0,
        }
    }

    /// Runs to the end. `atom` gives a candidate's row and norm, and `norm` is the signal's.
    pub(crate) fn run<T: Real>(
        mut self,
        norm: T,
        atom: impl Fn(usize) -> (usize, T),
    ) -> Selection<T> {
        let stop = loop {
            match self.wanted(norm) {
                Ok(candidate) => self.advance(candidate),
                Err(stop) => break stop,
            }
        };
        let mut selection = Selection {
            code: SparseCode::with_capacity(self.steps.len()),
            steps: Vec::with_capacity(self.steps.len()),
            stop,
        };
        let mut before = 1.0;
        for (&(candidate, component), &weight) in self.steps.iter().zip(&self.weights) {
            let ((row, atom_norm), after) =
                (atom(candidate), f64::max(before * before - component * component, 0.0).sqrt());
            selection.code.add(row, T::narrow(weight) * norm / atom_norm);
            selection.steps.push(Step::new(row, T::narrow(before), T::narrow(after), norm));
            before = after;
        }
        selection
    }

    /// The candidate of the next step, or why there is none.
    pub(crate) fn wanted<T: Real>(&self, norm: T) -> Result<usize, Stop> {
        let (guard, rounding) = (span_guard::<T>().into(), 32.0 * T::epsilon().into());
        let tolerance = self.pursuit.tolerance / norm.into();
        let square =
            1.0 - self.steps.iter().map(|(_, component)| component * component).sum::<f64>();
        // Each round shrinks the residual, so no set of atoms returns. The bound guards against rounding.
        let is_endless =
            self.rounds >= self.pursuit.sparsity.saturating_add(4 * self.products.len());
        match self.best(guard) {
            _ if norm <= T::zero() || square <= rounding => Err(Stop::ExactFit),
            _ if square <= tolerance * tolerance => Err(Stop::Tolerance),
            _ if self.steps.len() == self.pursuit.sparsity => Err(Stop::Sparsity),
            None => Err(Stop::Rank),
            Some(candidate) if is_endless || self.pull(candidate) <= rounding => {
                Err(Stop::NoAtomHelps)
            }
            Some(candidate) => Ok(candidate),
        }
    }

    pub(crate) fn advance(&mut self, candidate: usize) {
        self.rounds += 1;
        self.step(candidate);
        if self.pursuit.rule == Rule::Mp {
            self.weights.extend(self.steps.last().map(|(_, component)| component));
        } else {
            self.weights.push(0.0);
            self.refit();
        }
    }

    fn pull(&self, candidate: usize) -> f64 {
        let correlation = self.correlations[candidate];
        if self.sign == Sign::Positive { correlation.max(0.0) } else { correlation.abs() }
    }

    fn best(&self, guard: f64) -> Option<usize> {
        let (mut peak, mut best) = (-1.0, 0);
        for (candidate, &outside) in self.outside.iter().enumerate() {
            let score = self.pull(candidate).powi(2)
                / if self.pursuit.rule == Rule::IpOmp { outside } else { 1.0 };
            let is_better = (outside > guard) & (score > peak);
            best = select_unpredictable(is_better, candidate, best);
            peak = f64::from_bits(select_unpredictable(is_better, score.to_bits(), peak.to_bits()));
        }
        (peak >= 0.0).then_some(best)
    }

    fn step(&mut self, chosen: usize) {
        let (count, inverse) = (self.products.len(), self.outside[chosen].sqrt().recip());
        let (component, held) = (self.correlations[chosen] * inverse, self.directions.len());
        (self.gram)(chosen, &mut self.directions);
        let (earlier, direction) = self.directions.split_at_mut(held);
        for row in earlier.chunks_exact(count) {
            let overlap = row[chosen];
            direction.iter_mut().zip(row).for_each(|(value, along)| *value -= overlap * along);
        }
        for (value, correlation) in direction.iter_mut().zip(&mut self.correlations) {
            *value *= inverse;
            *correlation -= component * *value;
        }
        if self.pursuit.rule == Rule::Mp {
            self.directions.clear();
        } else {
            self.outside
                .iter_mut()
                .zip(direction)
                .for_each(|(outside, value)| *outside -= *value * *value);
        }
        self.steps.push((chosen, component));
    }

    /// Lawson and Hanson's inner loop: walk toward the least-squares weights, and drop the first atom
    /// to reach zero on the way, until all are positive.
    fn refit(&mut self) {
        loop {
            self.solve_least_squares();
            let target = &self.target;
            let blocked = (0..target.len())
                .filter(|&step| self.sign == Sign::Positive && target[step] <= 0.0);
            let reach = |step: usize| {
                self.weights[step] / (self.weights[step] - target[step]).max(f64::MIN_POSITIVE)
            };
            let Some((share, leaving)) =
                blocked.map(|step| (reach(step), step)).min_by(|a, b| a.0.total_cmp(&b.0))
            else {
                self.weights.copy_from_slice(target);
                return;
            };
            self.weights
                .iter_mut()
                .zip(target)
                .for_each(|(weight, target)| *weight += share * (target - *weight));
            self.weights.remove(leaving);
            self.steps.remove(leaving);
            self.correlations.copy_from_slice(self.products);
            self.outside.fill(1.0);
            self.directions.clear();
            std::mem::take(&mut self.steps)
                .into_iter()
                .for_each(|(candidate, _)| self.step(candidate));
        }
    }

    fn solve_least_squares(&mut self) {
        let Self { steps, directions, target, products, .. } = self;
        target.resize(steps.len(), 0.0);
        for step in (0..steps.len()).rev() {
            let direction = &directions[step * products.len()..];
            let later = steps[step + 1..].iter().zip(&target[step + 1..]);
            let explained: f64 =
                later.map(|(&(candidate, _), weight)| direction[candidate] * weight).sum();
            let (candidate, component) = steps[step];
            target[step] = (component - explained) / direction[candidate];
        }
    }
}
