//! The ways in which numbers are written for people, so that every view rounds them alike.

/// Writes a share from 0 to 1 as a percentage. A share below 1 is never rounded up to 100%.
pub fn percent(share: f64) -> String {
    if (0.9995..1.0).contains(&share) {
        format!("{:.2}%", (1e4 * share).floor() / 100.0)
    } else {
        format!("{:.1}%", 100.0 * share)
    }
}

/// Writes a predicted probability as a percentage. It never shows 100%, because no prediction is
/// certain, although a 32-bit probability may round to 1.
pub fn chance(probability: f64) -> String {
    percent(probability.min(0.999_95))
}

/// Writes a number with its sign. The minus is the typographic one, which is as wide as the plus.
/// A number that rounds to zero gets no sign.
pub fn signed(value: f64, decimals: usize) -> String {
    let digits = format!("{:.decimals$}", value.abs());
    if digits.parse() == Ok(0.0) {
        return digits;
    }

    let sign = if value < 0.0 { "−" } else { "+" };
    format!("{sign}{digits}")
}
