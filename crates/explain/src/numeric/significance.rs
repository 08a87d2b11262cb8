//! Confidence intervals, and tests of whether a difference is chance.

/// The normal quantile of a 95% interval.
pub(crate) const Z: f64 = 1.959_963_984_540_054;

/// Wilson's 95% interval for a `share` of `count` trials.
pub(crate) fn wilson(share: f64, count: usize) -> [f64; 2] {
    if count == 0 {
        return [0.0, 1.0];
    }
    let pad = Z * Z / count as f64;
    let (centre, half) =
        (share + pad / 2.0, (pad * share * (1.0 - share) + pad * pad / 4.0).sqrt());
    [
        ((centre - half) / (1.0 + pad)).clamp(0.0, share),
        ((centre + half) / (1.0 + pad)).clamp(share, 1.0),
    ]
}

/// The exact McNemar test: the chance that fair coins part `a + b` ways at least this unevenly.
pub(crate) fn mcnemar(a: usize, b: usize) -> f64 {
    let count = (a + b) as f64;
    let (mut log_term, mut tail) = (-count * std::f64::consts::LN_2, 0.0);
    for heads in (0..=a.min(b)).map(|heads| heads as f64) {
        tail += log_term.exp();
        log_term += ((count - heads) / (heads + 1.0)).ln();
    }
    f64::min(1.0, 2.0 * tail)
}
