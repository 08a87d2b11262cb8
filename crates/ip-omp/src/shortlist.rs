//! One signal's pursuit among a few candidate atoms, whose coefficients can be kept positive.

use std::hint::select_unpredictable;

use crate::params::{BLOCKING, TOLERANCES, span_guard};
use crate::{Dictionary, Pursuit, Real, Rule, SparseCode, Step, Stop};

/// A signal to code, with the atoms that it may use.
pub(crate) struct Query<'a, T> {
    /// This is the signal scaled to unit norm.
    pub unit: &'a [T],
    /// This is the norm that the signal had.
    pub norm: T,
    /// These are the dictionary rows of the candidate atoms.
    pub shortlist: &'a [usize],
}

/// The signs that a code's coefficients may have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sign {
    /// A coefficient may be positive or negative.
    Any,
    /// Every coefficient is positive. The refit is non-negative least squares, and an atom that it
    /// sets to zero leaves the code, which frees its place for another.
    Positive,
}

/// A signal's code in the atoms of its shortlist.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Selection<T> {
    /// The atoms that stayed in the code, in the order chosen, with their coefficients.
    pub code: SparseCode<T>,
    /// The steps that those atoms would have made, had no other atom come and gone between them.
    pub steps: Vec<Step<T>>,
    /// The reason why no further atom was added.
    pub stop: Stop,
}

/// A candidate that is in the code.
#[derive(Clone, Copy)]
struct Chosen {
    candidate: usize,
    /// This is the signal's component along the direction that the candidate added to the span.
    component: f64,
}

/// The first weight to reach zero on the way from the current weights to the least-squares ones.
struct Blocker {
    step: usize,
    /// The weight is zero at this fraction of the way.
    fraction: f64,
}

/// The state of one unit signal's pursuit, in `f64`. A *candidate* is an index into the shortlist.
pub(crate) struct ShortlistSearch<'a, G> {
    pursuit: Pursuit,
    sign: Sign,
    /// This appends to a vector the dot products of one candidate with all the candidates.
    append_gram_row: G,
    /// This holds each candidate's dot product with the signal.
    products: &'a [f64],
    /// This holds each candidate's dot product with the residual.
    correlations: Vec<f64>,
    /// This holds each candidate's squared norm outside the span of the chosen atoms.
    outside: Vec<f64>,
    /// This has a row for each step, with every candidate's component along that step's direction.
    directions: Vec<f64>,
    chosen: Vec<Chosen>,
    /// These are the current coefficients of the chosen atoms.
    weights: Vec<f64>,
    /// These are their unconstrained least-squares coefficients, which may be negative.
    least_squares: Vec<f64>,
    /// This counts the atoms that have been added, including those that left again.
    rounds: usize,
}

impl<'a, G: Fn(usize, &mut Vec<f64>)> ShortlistSearch<'a, G> {
    pub(crate) fn new(
        pursuit: Pursuit,
        sign: Sign,
        append_gram_row: G,
        products: &'a [f64],
    ) -> Self {
        let candidates = products.len();
        let max_steps = pursuit.sparsity.min(candidates);

        Self {
            pursuit,
            sign,
            append_gram_row,
            products,
            correlations: products.to_vec(),
            outside: vec![1.0; candidates],
            directions: Vec::with_capacity(candidates * max_steps.min(BLOCKING.reserved_steps)),
            chosen: Vec::with_capacity(max_steps),
            weights: Vec::with_capacity(max_steps),
            least_squares: Vec::with_capacity(max_steps),
            rounds: 0,
        }
    }

    /// Takes any remaining steps, and scales the code back to the original signal and atoms.
    pub(crate) fn finish<T: Real>(
        mut self,
        query: &Query<T>,
        dictionary: &Dictionary<T>,
    ) -> Selection<T> {
        let stop = loop {
            match self.next_candidate(query.norm) {
                Ok(candidate) => self.advance(candidate),
                Err(stop) => break stop,
            }
        };

        let mut code = SparseCode::with_capacity(self.chosen.len());
        let mut steps = Vec::with_capacity(self.chosen.len());
        let mut before = 1.0;
        for (&Chosen { candidate, component }, &weight) in self.chosen.iter().zip(&self.weights) {
            let atom = query.shortlist[candidate];
            code.add(atom, T::narrow(weight) * query.norm / dictionary.norm(atom));

            let after = f64::max(before * before - component * component, 0.0).sqrt();
            steps.push(Step::new(atom, T::narrow(before), T::narrow(after), query.norm));
            before = after;
        }
        Selection { code, steps, stop }
    }

    /// Returns the candidate of the next step, or the reason why there is none.
    pub(crate) fn next_candidate<T: Real>(&self, signal_norm: T) -> Result<usize, Stop> {
        // The products were computed in `T`, so their rounding error is that of `T`.
        let rounding = TOLERANCES.rounding_epsilons * T::epsilon().into();
        let tolerance = self.pursuit.tolerance / signal_norm.into();

        let explained: f64 = self.chosen.iter().map(|step| step.component * step.component).sum();
        let residual_square = 1.0 - explained;

        if signal_norm <= T::zero() || residual_square <= rounding {
            return Err(Stop::ExactFit);
        }
        if residual_square <= tolerance * tolerance {
            return Err(Stop::Tolerance);
        }
        if self.chosen.len() == self.pursuit.sparsity {
            return Err(Stop::Sparsity);
        }

        let candidate = self.best_candidate(span_guard::<T>().into()).ok_or(Stop::Rank)?;
        let extra_rounds = TOLERANCES.extra_rounds_per_candidate * self.products.len();
        let may_be_cycling = self.rounds >= self.pursuit.sparsity.saturating_add(extra_rounds);
        if may_be_cycling || self.usable_correlation(candidate) <= rounding {
            return Err(Stop::NoAtomHelps);
        }
        Ok(candidate)
    }

    /// Adds a candidate to the code and updates the weights, which may make other atoms leave.
    pub(crate) fn advance(&mut self, candidate: usize) {
        self.rounds += 1;
        let component = self.add_direction(candidate);

        if self.pursuit.rule.refits() {
            self.weights.push(0.0);
            self.refit();
        } else {
            self.weights.push(component);
        }
    }

    /// Returns the size of a candidate's correlation, or zero if it has a sign that is not allowed.
    fn usable_correlation(&self, candidate: usize) -> f64 {
        let correlation = self.correlations[candidate];
        if self.sign == Sign::Positive { correlation.max(0.0) } else { correlation.abs() }
    }

    /// Returns the first of the best candidates whose `outside` is above `min_outside`.
    fn best_candidate(&self, min_outside: f64) -> Option<usize> {
        let mut best = 0;
        let mut best_score: f64 = -1.0;

        for (candidate, &outside) in self.outside.iter().enumerate() {
            let divisor = if self.pursuit.rule == Rule::IpOmp { outside } else { 1.0 };
            let score = self.usable_correlation(candidate).powi(2) / divisor;

            // A branch here would often be mispredicted. The score is selected as an integer so
            // that the compiler uses a conditional move for it too.
            let is_better = (outside > min_outside) & (score > best_score);
            best = select_unpredictable(is_better, candidate, best);
            let bits = select_unpredictable(is_better, score.to_bits(), best_score.to_bits());
            best_score = f64::from_bits(bits);
        }
        (best_score >= 0.0).then_some(best)
    }

    /// Extends the span by one candidate, as in Gram-Schmidt, and returns the signal's component
    /// along the new direction.
    fn add_direction(&mut self, candidate: usize) -> f64 {
        let inverse_norm = self.outside[candidate].sqrt().recip();
        let component = self.correlations[candidate] * inverse_norm;

        // The new row starts as the Gram row, less what the earlier directions account for.
        let earlier_length = self.directions.len();
        (self.append_gram_row)(candidate, &mut self.directions);
        let (earlier, direction) = self.directions.split_at_mut(earlier_length);
        for row in earlier.chunks_exact(self.products.len()) {
            let overlap = row[candidate];
            for (value, along_earlier) in direction.iter_mut().zip(row) {
                *value -= overlap * along_earlier;
            }
        }

        for (along, correlation) in direction.iter_mut().zip(&mut self.correlations) {
            *along *= inverse_norm;
            *correlation -= component * *along;
        }

        if self.pursuit.rule.refits() {
            for (outside, along) in self.outside.iter_mut().zip(direction) {
                *outside -= *along * *along;
            }
        } else {
            // MP never orthogonalises against earlier atoms, so it keeps no directions.
            self.directions.clear();
        }

        self.chosen.push(Chosen { candidate, component });
        component
    }

    /// Refits the weights by least squares, keeping them positive if they must be.
    ///
    /// This is the inner loop of Lawson and Hanson's NNLS. It moves the weights toward the
    /// least-squares ones, and drops the first atom that reaches zero, until none does.
    fn refit(&mut self) {
        self.solve_least_squares();

        while let Some(blocker) = self.first_blocker() {
            for (weight, target) in self.weights.iter_mut().zip(&self.least_squares) {
                *weight += blocker.fraction * (target - *weight);
            }
            self.remove_step(blocker.step);
            self.solve_least_squares();
        }

        self.weights.copy_from_slice(&self.least_squares);
    }

    /// Returns the weight that would turn negative first, if that is not allowed and any would.
    fn first_blocker(&self) -> Option<Blocker> {
        if self.sign != Sign::Positive {
            return None;
        }

        let blocked = (0..self.least_squares.len()).filter(|&step| self.least_squares[step] <= 0.0);
        let blockers = blocked.map(|step| {
            let distance = (self.weights[step] - self.least_squares[step]).max(f64::MIN_POSITIVE);
            Blocker { step, fraction: self.weights[step] / distance }
        });
        blockers.min_by(|a, b| a.fraction.total_cmp(&b.fraction))
    }

    /// Takes an atom out of the code. The later directions depend on it, so all are rebuilt.
    fn remove_step(&mut self, step: usize) {
        self.weights.remove(step);
        self.chosen.remove(step);

        self.correlations.copy_from_slice(self.products);
        self.outside.fill(1.0);
        self.directions.clear();
        for remaining in std::mem::take(&mut self.chosen) {
            self.add_direction(remaining.candidate);
        }
    }

    /// Solves for the least-squares weights by back-substitution. The system is triangular, since
    /// an atom has no component along any direction that was added after it.
    fn solve_least_squares(&mut self) {
        let Self { chosen, directions, least_squares, products, .. } = self;
        least_squares.resize(chosen.len(), 0.0);

        for step in (0..chosen.len()).rev() {
            let direction = &directions[step * products.len()..];
            let later = chosen[step + 1..].iter().zip(&least_squares[step + 1..]);
            let explained: f64 =
                later.map(|(atom, weight)| direction[atom.candidate] * weight).sum();

            let Chosen { candidate, component } = chosen[step];
            least_squares[step] = (component - explained) / direction[candidate];
        }
    }
}
