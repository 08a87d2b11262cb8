//! Reads cells that answer yes or no, in the ways in which people and their tools write them.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::spelling::{class_key, is_missing};

/// What a cell says by itself, before the other cells settle what that means.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    Yes,
    No,
    /// A tick means yes, and makes a cross beside it mean no.
    Tick,
    /// A cross is how most people tick a box.
    Cross,
    /// This is -1 or a dash.
    Minus,
    Blank,
    Unknown,
}

impl Mark {
    fn of(cell: &str) -> Option<Self> {
        let key = class_key(cell);
        if key.is_empty() {
            return Some(Self::Blank);
        }
        if is_missing(cell) {
            return Some(Self::Unknown);
        }

        // A spreadsheet may write 1 as "1,0", and -1 with a true minus sign.
        let number = key.replace(',', ".").replace('−', "-").parse::<f64>().ok();
        match (key.trim_end_matches('\u{fe0f}'), number) {
            (_, Some(1.0)) | ("yes" | "y" | "true" | "t" | "+", _) => Some(Self::Yes),
            (_, Some(0.0)) | ("no" | "n" | "false" | "f", _) => Some(Self::No),
            (_, Some(-1.0)) | ("-" | "−" | "–" | "—", _) => Some(Self::Minus),
            ("✓" | "✔" | "☑" | "✅", _) => Some(Self::Tick),
            ("x" | "×" | "✗" | "✘" | "❌", _) => Some(Self::Cross),
            ("?" | "??" | "???" | "." | "na" | "n/a" | "nan" | "null", _) => Some(Self::Unknown),
            ("unknown" | "unsure" | "uncertain" | "unclear", _) => Some(Self::Unknown),
            ("maybe" | "cannot tell", _) => Some(Self::Unknown),
            _ => None,
        }
    }

    /// Returns the answer that this mark gives among all the `marks` that are in use.
    fn answer(self, marks: &BTreeSet<Self>) -> Option<bool> {
        let has_ticks = marks.contains(&Self::Tick);
        let crosses_mean_no = has_ticks && marks.contains(&Self::Cross);
        let has_no = marks.contains(&Self::No) || crosses_mean_no;
        let has_yes = has_ticks || marks.contains(&Self::Yes) || marks.contains(&Self::Cross);

        match self {
            Self::Yes | Self::Tick => Some(true),
            Self::No => Some(false),
            Self::Cross => Some(!has_ticks),
            // Beside 0 and 1, datasets use -1 for "uncertain".
            Self::Minus if !has_no => Some(false),
            // Somebody who never wrote a no has marked only the pictures that have the thing.
            Self::Blank if has_yes && !has_no && !marks.contains(&Self::Minus) => Some(false),
            Self::Minus | Self::Blank | Self::Unknown => None,
        }
    }
}

/// Why some cells cannot be read as answers of yes or no.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NotYesNo {
    /// Some cells hold other values, such as `red` or `2`.
    OtherValues,
    /// There is an `x` beside another way to write yes, so it could mean yes, no or not known.
    AmbiguousCross,
}

/// What each value means in cells that answer yes or no, such as `1` and `-1`, or `x` and blanks.
#[derive(Debug, Clone)]
pub struct YesNo {
    /// This has each distinct cell. `None` says that the answer is not known.
    answers: BTreeMap<String, Option<bool>>,
}

impl YesNo {
    /// Works out the meanings from all the cells together, since `-1` means no beside `1` alone,
    /// but "not known" beside `0` and `1`.
    pub fn of<'a>(cells: impl IntoIterator<Item = &'a str>) -> Result<Self, NotYesNo> {
        let mut mark_by_cell = BTreeMap::new();
        for cell in cells.into_iter().unique() {
            mark_by_cell.insert(cell, Mark::of(cell).ok_or(NotYesNo::OtherValues)?);
        }

        let marks: BTreeSet<Mark> = mark_by_cell.values().copied().collect();
        if marks.contains(&Mark::Cross) && marks.contains(&Mark::Yes) {
            return Err(NotYesNo::AmbiguousCross);
        }

        let mut answers = BTreeMap::new();
        for (cell, mark) in mark_by_cell {
            answers.insert(cell.to_owned(), mark.answer(&marks));
        }
        Ok(Self { answers })
    }

    /// Does what [`of`](Self::of) does for columns of findings, in which a blank says that the
    /// finding was not reported, and so means no. `given` returns any answer that the user set.
    pub(crate) fn of_findings<'a>(
        cells: impl IntoIterator<Item = &'a str>,
        given: impl Fn(&str) -> Option<Option<bool>>,
    ) -> Result<Self, NotYesNo> {
        let (set, open): (Vec<&str>, Vec<&str>) =
            cells.into_iter().partition(|cell| given(cell).is_some());
        let (blanks, mut filled): (Vec<&str>, Vec<&str>) =
            open.into_iter().partition(|cell| Mark::of(cell) == Some(Mark::Blank));

        // Once there is a way to write no, a -1 is not one.
        let has_no = !blanks.is_empty() || set.iter().any(|cell| given(cell) == Some(Some(false)));
        let needs_a_no = has_no && !filled.contains(&"0");
        filled.extend(needs_a_no.then_some("0"));

        let mut reading = Self::of(filled)?;
        reading.answers.extend(blanks.into_iter().map(|cell| (cell.into(), Some(false))));
        reading.answers.extend(set.into_iter().map(|cell| (cell.into(), given(cell).flatten())));
        Ok(reading)
    }

    /// Returns whether a cell is one of those that were read.
    pub(crate) fn has_read(&self, cell: &str) -> bool {
        self.answers.contains_key(cell)
    }

    /// Returns the answer in one of those cells, or `None` if it is not known.
    pub fn answer(&self, cell: &str) -> Option<bool> {
        self.answers.get(cell).copied().flatten()
    }

    /// Returns whether any of those cells gives this answer.
    pub fn has_answer(&self, answer: bool) -> bool {
        self.answers.values().contains(&Some(answer))
    }

    /// Describes the readings that were a choice, as in `"x" is read as yes, and a blank as no`.
    /// There is none for plain cells, such as `0`, `1`, and blanks that are not known.
    pub fn describe_choices(&self) -> Option<String> {
        let mut clauses = Vec::new();
        for (answer, meaning) in [(Some(true), "yes"), (Some(false), "no"), (None, "not known")] {
            let cells = self.answers.keys().filter(|cell| self.answer(cell) == answer);
            let chosen = cells.filter(|cell| is_a_choice(cell, answer));

            let names = chosen.map(|cell| describe_cell(cell)).unique().join(" or ");
            if !names.is_empty() {
                let verb = if clauses.is_empty() { "is read as" } else { "as" };
                clauses.push(format!("{names} {verb} {meaning}"));
            }
        }
        (!clauses.is_empty()).then(|| clauses.join(", and "))
    }

    /// Returns whether a cell is a usual way to write yes, no or not known.
    pub fn recognises(cell: &str) -> bool {
        Mark::of(cell).is_some()
    }

    /// Returns whether a cell only says that its value is not known, as `?` and `NA` do.
    pub fn says_unknown(cell: &str) -> bool {
        Mark::of(cell) == Some(Mark::Unknown)
    }
}

/// Returns whether somebody could have meant another `answer` by this cell.
fn is_a_choice(cell: &str, answer: Option<bool>) -> bool {
    match Mark::of(cell) {
        Some(Mark::Yes | Mark::Tick) => answer != Some(true),
        Some(Mark::No) => answer != Some(false),
        Some(Mark::Blank) => answer.is_some(),
        _ => true,
    }
}

/// Names a cell's value in a message.
pub fn describe_cell(cell: &str) -> String {
    if cell.trim().is_empty() { "a blank".into() } else { format!("\"{cell}\"") }
}

/// Reads a cell that means yes or no whatever the other cells hold, such as `1` or `False`.
pub(crate) fn plain_answer(cell: &str) -> Option<bool> {
    match Mark::of(cell)? {
        Mark::Yes => Some(true),
        Mark::No => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads cells that are separated by bars, and writes a letter or `?` for each answer.
    fn answers(cells: &str) -> String {
        let reading = YesNo::of(cells.split('|')).unwrap();
        let letter = |cell| match reading.answer(cell) {
            Some(true) => 'y',
            Some(false) => 'n',
            None => '?',
        };
        cells.split('|').map(letter).collect()
    }

    fn choices(cells: &str) -> Option<String> {
        YesNo::of(cells.split('|')).unwrap().describe_choices()
    }

    #[test]
    fn cells_are_read_as_people_mean_them() {
        for (cells, expected) in [
            ("1|0|", "yn?"),
            ("1.00|0,0|TRUE|No|Y|f", "ynynyn"),
            ("1|0|?|NA|n/a|Unsure|-", "yn?????"),
            ("1|-1|-1.0|", "ynn?"),
            ("1|0|-1", "yn?"),
            ("x|X||NA", "yyn?"),
            ("1|", "yn"),
            ("x|0|", "yn?"),
            ("x|-|", "yn?"),
            ("✓|✗|", "yn?"),
            ("+|-", "yn"),
            ("0|", "n?"),
            ("|NA", "??"),
        ] {
            assert_eq!(answers(cells), expected, "{cells}");
        }
    }

    #[test]
    fn only_a_reading_that_was_a_choice_is_described() {
        assert_eq!(choices("1|0|yes|"), None);
        assert_eq!(choices("1|-1").unwrap(), "\"-1\" is read as no");
        assert_eq!(choices("1|0|-1|?").unwrap(), "\"-1\" or \"?\" is read as not known");
        assert_eq!(choices("x|").unwrap(), "\"x\" is read as yes, and a blank as no");
    }

    #[test]
    fn other_values_and_a_cross_beside_a_yes_are_not_guessed_at() {
        assert_eq!(YesNo::of(["1", "0", "2"]).unwrap_err(), NotYesNo::OtherValues);
        assert_eq!(YesNo::of(["1", "0", "x"]).unwrap_err(), NotYesNo::AmbiguousCross);
    }
}
