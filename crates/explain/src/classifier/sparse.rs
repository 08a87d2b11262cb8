//! The fit on sparse rows, by L-BFGS.

use std::cell::{Cell, RefCell};

use argmin::core::{CostFunction, Executor, Gradient};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use super::Problem;
use super::loss::Table;

/// The line search has no limit of its own, and would never leave a NaN.
const MAX_EVALUATIONS: usize = 1000;

/// Examples are summed in at most this many parts, whatever the thread count, so results repeat.
const SHARDS: usize = 8;

/// A flattened matrix with a column per class: the rows of `U`, then the bias, then the rows of `V`.
type Point = Array1<f64>;

struct Evaluation {
    point: Point,
    cost: f64,
    gradient: Point,
}

struct Objective<'a> {
    problem: &'a Problem<'a>,
    scale: f64,
    l2: f64,
    /// The bias is stored divided by this, so that it curves about as much as a weight does.
    bias_scale: f64,
    /// The optimiser asks for a point's cost and gradient in separate calls.
    latest: RefCell<Option<Evaluation>>,
    lowest: RefCell<(f64, Point)>,
    evaluations: Cell<usize>,
}

/// Ends when the gradient is the share `tolerance` of its first size.
pub(super) fn fit(
    problem: &Problem,
    scale: f64,
    l2: f64,
    tolerance: f64,
) -> (Array2<f64>, Array1<f64>) {
    // The examples of one class use like concepts, whose rows then stay in the cache.
    let mut problem = problem.clone();
    problem.examples.sort_by_key(|(_, label)| *label);
    let problem = &problem;
    let start =
        Point::zeros((problem.atoms + 1 + problem.ties.map_or(0, Array2::ncols)) * problem.classes);
    let lowest = RefCell::new((f64::INFINITY, start.clone()));
    let bias_scale =
        3.0 * (l2.max(0.01) * problem.classes as f64 / problem.examples.len() as f64).sqrt();
    let objective = Objective {
        problem,
        scale,
        l2,
        bias_scale,
        latest: RefCell::new(None),
        lowest,
        evaluations: Cell::new(0),
    };
    let tolerance = tolerance * objective.at(&start, |found| found.gradient.pow2().sum().sqrt());
    // A line search fails once rounding hides all progress. The lowest point seen stands either way.
    let _ = LBFGS::new(MoreThuenteLineSearch::new(), 5).with_tolerance_grad(tolerance).and_then(
        |solver| Executor::new(&objective, solver).configure(|state| state.param(start)).run(),
    );
    objective.unfold(&objective.lowest.borrow().1)
}

impl Objective<'_> {
    fn matrix<'p>(&self, point: &'p Point) -> ArrayView2<'p, f64> {
        let classes = self.problem.classes;
        point
            .view()
            .into_shape_with_order((point.len() / classes, classes))
            .expect("a point is whole rows")
    }

    fn unfold(&self, point: &Point) -> (Array2<f64>, Array1<f64>) {
        let (atoms, point) = (self.problem.atoms, self.matrix(point));
        let mut weights = point.slice(s![..atoms, ..]).to_owned();
        if let Some(ties) = self.problem.ties {
            general_mat_mul(1.0, ties, &point.slice(s![atoms + 1.., ..]), 1.0, &mut weights);
        }
        (weights, &point.row(atoms) * self.bias_scale)
    }

    fn at<T>(&self, point: &Point, read: impl FnOnce(&Evaluation) -> T) -> T {
        let mut latest = self.latest.borrow_mut();
        latest.take_if(|latest| latest.point != point);
        read(latest.get_or_insert_with(|| self.evaluate(point)))
    }

    fn evaluate(&self, point: &Point) -> Evaluation {
        let (Problem { examples, atoms, ties, .. }, scale) = (self.problem, self.scale);
        self.evaluations.set(self.evaluations.get() + 1);
        let (weights, bias) = self.unfold(point);
        let shard = examples.len().div_ceil(SHARDS).max(4 * atoms).max(1024);
        let table = Table::new(weights.view(), bias.view());
        let shards: Vec<_> =
            examples.par_chunks(shard).map(|shard| table.loss(shard, scale)).collect();

        let mut gradient = &self.matrix(point) * self.l2;
        gradient.row_mut(*atoms).fill(0.0);
        let penalty =
            0.5 * gradient.iter().zip(point).map(|(pull, value)| pull * value).sum::<f64>();
        let cost = penalty + shards.iter().map(|(loss, _)| loss).sum::<f64>();
        if let Some(mut slopes) =
            shards.into_iter().map(|(_, slopes)| slopes).reduce(|sum, slopes| sum + slopes)
        {
            slopes.row_mut(*atoms).mapv_inplace(|slope| slope * self.bias_scale);
            let (mut direct, mut tied) = gradient.view_mut().split_at(Axis(0), atoms + 1);
            direct += &slopes;
            if let Some(ties) = ties {
                general_mat_mul(1.0, &ties.t(), &slopes.slice(s![..*atoms, ..]), 1.0, &mut tied);
            }
        }
        if cost < self.lowest.borrow().0 {
            self.lowest.replace((cost, point.clone()));
        }
        Evaluation { point: point.clone(), cost, gradient: gradient.into_flat() }
    }
}

impl CostFunction for &Objective<'_> {
    type Param = Point;
    type Output = f64;

    fn cost(&self, point: &Point) -> Result<f64, argmin::core::Error> {
        let cost = self.at(point, |found| found.cost);
        let may_go_on =
            self.evaluations.get() <= MAX_EVALUATIONS && self.problem.context.go_on().is_ok();
        if cost.is_finite() && may_go_on {
            Ok(cost)
        } else {
            Err(argmin::core::Error::msg("the search is over"))
        }
    }
}

impl Gradient for &Objective<'_> {
    type Param = Point;
    type Gradient = Point;

    fn gradient(&self, point: &Point) -> Result<Point, argmin::core::Error> {
        Ok(self.at(point, |found| found.gradient.clone()))
    }
}
