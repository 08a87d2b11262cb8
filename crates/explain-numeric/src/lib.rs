#![doc = include_str!("../README.md")]

mod entropy;
mod grid;
mod k_means;
mod kinship;
mod linear_algebra;
mod near_groups;
mod neighbours;
mod one_rule;
mod packed;
pub mod parallel;
mod products;
mod ranking;
mod ridge;
mod rows;
mod sampling;
mod shrink;
mod significance;
mod splitter;
mod spread;
mod statistics;
mod top_k;

pub use self::entropy::add_entropy_terms;
pub use self::grid::{box_of_largest_cluster, middle_of, steps};
pub use self::k_means::k_means;
pub use self::kinship::Kinship;
pub use self::linear_algebra::{cholesky, isometry, principal_directions, scatter, whitener};
pub use self::near_groups::{MOST_NEAR_ROWS, near_groups};
pub use self::neighbours::neighbours;
pub use self::one_rule::{Feature, OneRule, OneVersusRest, Scale, Separation};
pub use self::packed::Packed;
pub use self::products::{Scorer, best_matches, map_products, row_products};
pub use self::ranking::Ranking;
pub use self::ridge::Ridge;
pub use self::rows::{
    accept_row, centred, fingerprint, floats_from_bytes, keep_rows, mean_row, permute_rows,
    project_out, unit,
};
pub use self::sampling::{random_atoms, rng, select, shuffled_classes, stratified};
pub use self::shrink::shrink;
pub use self::significance::{
    FEWEST_GROUPS_TO_COMPARE, SIGNIFICANCE_LEVEL, TestDesign, Z, effective_groups, wilson,
    wilson_of,
};
pub use self::splitter::{Fold, Splitter};
pub use self::spread::Spread;
pub use self::statistics::{mean, quantile, share};
pub use self::top_k::{best_of, top};

/// Returns how many classes or groups there are, if `ids` numbers them from 0.
fn id_count(ids: &[usize]) -> usize {
    ids.iter().max().map_or(0, |last| last + 1)
}
