//! Tells labels from other things that a column may hold, such as measurements and captions.

use itertools::Itertools;

use super::row::Rows;
use crate::Error;

struct PlausibilityParams {
    /// A scale with fractions, such as 0, 0.5, 1, 2 and 3, has at most this many grades.
    max_fractional_grades: usize,
    /// A scale of whole numbers that does not start at 0 or 1 has at most this many grades.
    max_whole_grades: usize,
    /// Measured whole numbers fill at least one in this many of the numbers in their range. The
    /// ids of some classes of a larger set are further apart.
    max_spacing: f64,
    /// Values that never repeat are suspect from this many rows on.
    min_unique_rows: usize,
}

const PARAMS: PlausibilityParams = PlausibilityParams {
    max_fractional_grades: 5,
    max_whole_grades: 7,
    max_spacing: 3.0,
    min_unique_rows: 8,
};

/// Says why some values, one for each picture, cannot be classes. It is `None` if they can be.
pub(crate) fn why_not_classes(values: &[&str]) -> Option<String> {
    let distinct = values.iter().copied().unique().collect_vec();
    let example = distinct.first()?;

    if distinct.iter().any(|value| is_json(value)) {
        return Some("hold JSON, and not the names of classes".into());
    }
    if let Some([least, most]) = range_of_measurements(&distinct) {
        let count = distinct.len();
        return Some(format!("are measurements: {count} different numbers from {least} to {most}"));
    }

    let never_repeat = values.len() >= PARAMS.min_unique_rows && distinct.len() == values.len();
    never_repeat.then(|| format!("never repeat, like names or captions (one is \"{example}\")"))
}

fn is_json(value: &str) -> bool {
    value.trim_start_matches(['[', ' ']).starts_with('{') && value.contains(':')
}

/// Returns the least and the greatest of the values, if all are numbers that seem to be measured.
fn range_of_measurements(distinct: &[&str]) -> Option<[f64; 2]> {
    let number = |value: &&str| value.replace(',', ".").parse::<f64>().ok();
    let mut numbers: Vec<f64> = distinct.iter().map(number).collect::<Option<_>>()?;
    numbers.sort_by(f64::total_cmp);
    numbers.dedup();
    let range = [*numbers.first()?, *numbers.last()?];
    let [least, most] = range;

    let is_measured = if numbers.iter().any(|number| number.fract() != 0.0) {
        numbers.len() > PARAMS.max_fractional_grades
    } else {
        let is_dense = most - least <= PARAMS.max_spacing * numbers.len() as f64;
        numbers.len() > PARAMS.max_whole_grades && least > 1.0 && is_dense
    };
    is_measured.then_some(range)
}

impl Rows {
    /// Refuses labels that cannot be classes.
    pub(crate) fn check_labels(&self) -> Result<(), Error> {
        let labels = self.labels().map(String::as_str).collect_vec();
        let Some(cause) = why_not_classes(&labels) else { return Ok(()) };

        let problem = format!(
            "its labels {cause}. This program learns classes, so put the pictures into a few \
             named groups, or name another column with --label-column. If each value is a class, \
             say so"
        );
        Err(Error::unclear(&self.source, problem, "--label-values classes"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause(values: &str) -> Option<String> {
        let values = values.split(' ').collect_vec();
        why_not_classes(&[&values[..], &values[..]].concat())
    }

    #[test]
    fn grades_and_ids_are_classes_and_measurements_are_not() {
        for classes in
            ["0 0.5 1 2 3", "0 1 2 3 4 5 6 7 8 9", "3 4 5 6", "7 40 95 130 200 310 420 800"]
        {
            assert_eq!(cause(classes), None, "{classes}");
        }
        for measured in ["20.5 22 23.5 25 26.5 28", "1,5 2,5 3 4 5 6", "20 21 23 24 27 30 31 33"] {
            assert!(cause(measured).unwrap().contains("measurements"), "{measured}");
        }
    }
}
