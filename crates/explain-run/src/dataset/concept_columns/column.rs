//! Reads and checks one column that is to teach concepts.

use std::collections::{BTreeMap, HashMap};

use explain_base::files::some_of;
use explain_base::{Error, Result};
use explain_model::Lesson;
use image_sets::{NotYesNo, YesNo, class_key, describe_cell};
use itertools::Itertools;

/// The thresholds by which a column is refused, or gets a note.
struct ConceptColumnParams {
    /// Each value becomes a concept. A column with more values holds something else, such as ids.
    max_values: usize,
    /// In a column of yes and no, other words are taken for slips if they fill at most this
    /// percentage of the cells. A commoner word, such as "partly", is a value of its own.
    slip_percent: usize,
    /// A column follows the label if this percentage of its cells have their class's usual value.
    following_percent: usize,
    /// That is only judged with more cells per class than this, since fewer agree by chance.
    few_cells_per_class: usize,
    /// Nor is it judged if this percentage of all cells are equal, since a nearly constant column
    /// agrees with any label.
    constant_percent: usize,
}

const PARAMS: ConceptColumnParams = ConceptColumnParams {
    max_values: 16,
    slip_percent: 10,
    following_percent: 99,
    few_cells_per_class: 2,
    constant_percent: 98,
};

const NO: usize = 0;
const YES: usize = 1;

/// A column, with the meaning of each of its cells.
pub(super) struct ConceptColumn<'a> {
    pub title: &'a str,
    cells: &'a [String],
    yes_no: Result<YesNo, NotYesNo>,
    /// The names of the distinct values, in lower case and sorted.
    values: Vec<String>,
    /// Each row's value, as an index into `values`. It is `None` if nobody judged the picture.
    row_values: Vec<Option<usize>>,
}

impl<'a> ConceptColumn<'a> {
    pub fn new(title: &'a str, cells: &'a [String]) -> Self {
        let yes_no = YesNo::of(cells.iter().map(String::as_str));
        let mut column = Self { title, cells, yes_no, values: Vec::new(), row_values: Vec::new() };

        if let Ok(reading) = &column.yes_no {
            let value_of = |cell: &String| Some(if reading.answer(cell)? { YES } else { NO });
            column.values = vec!["no".into(), "yes".into()];
            column.row_values = cells.iter().map(value_of).collect();
        } else {
            column.read_categories();
        }
        column
    }

    /// Sets the values of a column such as "colour". Spellings of one value are joined.
    fn read_categories(&mut self) {
        let mut index_by_key = HashMap::new();
        let mut index_by_cell = HashMap::new();

        for cell in self.cells.iter().unique().sorted_by_cached_key(|cell| cell.to_lowercase()) {
            let key = class_key(cell);
            if key.is_empty() || YesNo::says_unknown(cell) {
                continue;
            }

            let index = *index_by_key.entry(key).or_insert(self.values.len());
            if index == self.values.len() {
                self.values.push(cell.to_lowercase());
            }
            index_by_cell.insert(cell, index);
        }
        self.row_values = self.cells.iter().map(|cell| index_by_cell.get(cell).copied()).collect();
    }

    /// Returns whether this is a column of yes and no in which both occur.
    pub fn has_yes_and_no(&self) -> bool {
        self.yes_no.as_ref().is_ok_and(|cells| cells.has_answer(true) && cells.has_answer(false))
    }

    /// Returns the number of distinct values, not counting those that say that it is not known.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// Lists the first few values as they were typed, for a message. Ids are only counted.
    pub fn list_values(&self) -> String {
        if self.values.len() > PARAMS.max_values {
            return format!("{} values", self.values.len());
        }

        let distinct = self.cells.iter().unique().sorted();
        some_of(&distinct.map(|cell| describe_cell(cell)).collect_vec())
    }

    /// Describes how values such as `-1` and `?` were read, if there are any.
    pub fn describe_choices(&self) -> Option<String> {
        if let Ok(reading) = &self.yes_no {
            return reading.describe_choices();
        }

        let unknown = self.cells.iter().unique().filter(|cell| YesNo::says_unknown(cell));
        let names = unknown.sorted().map(|cell| describe_cell(cell)).join(" or ");
        (!names.is_empty()).then(|| format!("{names} is read as not known"))
    }

    /// Fails if the column cannot teach useful concepts.
    pub fn check(&self) -> Result<()> {
        self.check_clarity()?;

        if self.values.len() > PARAMS.max_values {
            return Err(Error::Config(format!(
                "the column \"{}\" has {} values, and a concept's column may have {}; leave it out \
                 of the concept columns",
                self.title,
                self.values.len(),
                PARAMS.max_values
            )));
        }
        Ok(())
    }

    /// Fails if the column is meant to hold yes and no, but some of its cells cannot be read so.
    pub fn check_clarity(&self) -> Result<()> {
        let problem = match self.yes_no {
            Ok(_) => return Ok(()),
            Err(NotYesNo::AmbiguousCross) => {
                format!("holds {}, among which x could mean yes or no", self.list_values())
            }
            Err(NotYesNo::OtherValues) => match &self.slips()[..] {
                [] => return Ok(()),
                slips => format!("holds yes and no, but also {}", some_of(slips)),
            },
        };
        Err(Error::Config(format!(
            "the column \"{}\" {problem}; write 1 for yes, 0 for no and ? for not known, or name \
             only other columns in concepts.columns",
            self.title
        )))
    }

    /// Names the few words that keep the column from being one of yes and no, if there are such.
    fn slips(&self) -> Vec<String> {
        let mut answers = Vec::new();
        let mut strays = BTreeMap::new();
        for (cell, count) in self.cells.iter().counts() {
            if YesNo::recognises(cell) {
                answers.push(cell.as_str());
            } else {
                strays.insert(cell, count);
            }
        }

        let judged = self.row_values.iter().flatten().count();
        let are_few = 100 * strays.values().sum::<usize>() <= PARAMS.slip_percent * judged;
        // Other numbers beside 0 and 1 are grades or counts.
        let are_numbers = strays.keys().all(|cell| cell.parse::<f64>().is_ok());
        let rest_answers = YesNo::of(answers)
            .is_ok_and(|reading| reading.has_answer(true) && reading.has_answer(false));

        if !are_few || are_numbers || !rest_answers {
            return Vec::new();
        }
        strays.into_keys().map(|cell| describe_cell(cell)).collect()
    }

    /// Returns whether a picture's class nearly always decides its cell.
    pub fn follows_the_label(&self, classes: &[usize]) -> bool {
        let judged = classes.iter().zip(&self.row_values);
        let judged = judged.filter_map(|(class, value)| Some((class, (*value)?)));
        let values_by_class = judged.into_group_map();
        let class_count = values_by_class.len();
        let filled = self.row_values.iter().flatten().count();

        let can_be_judged = !self.row_values.iter().flatten().all_equal()
            && class_count > 1
            && filled > PARAMS.few_cells_per_class * class_count
            && !self.is_nearly_constant();
        if !can_be_judged {
            return false;
        }

        let mut with_usual_value = 0;
        for values in values_by_class.values() {
            with_usual_value += values.iter().counts().into_values().max().unwrap_or(0);
        }
        100 * with_usual_value >= PARAMS.following_percent * filled
    }

    fn is_nearly_constant(&self) -> bool {
        let commonest = self.row_values.iter().counts().into_values().max().unwrap_or(0);
        100 * commonest >= PARAMS.constant_percent * self.cells.len()
    }

    /// Returns the column's lessons. `names` are the pictures of its rows.
    pub fn lessons(&self, names: &[String]) -> Vec<Lesson> {
        if self.yes_no.is_ok() {
            return vec![self.lesson(self.title.to_owned(), names, YES)];
        }

        let mut lessons = Vec::new();
        for (index, value) in self.values.iter().enumerate() {
            let lesson = self.lesson(format!("{}: {value}", self.title), names, index);
            lessons.push(Lesson { sign: Some(self.title.into()), ..lesson });
        }
        lessons
    }

    /// Makes the lesson of the concept `text`, which the pictures with this `value` show.
    fn lesson(&self, text: String, names: &[String], value: usize) -> Lesson {
        let mut answers = HashMap::new();
        for (name, row_value) in names.iter().zip(&self.row_values) {
            if let Some(row_value) = row_value {
                // A picture that is listed twice shows the concept if either row says so.
                *answers.entry(name.clone()).or_insert(false) |= *row_value == value;
            }
        }
        Lesson { text, answers, is_column: true, ..Lesson::default() }
    }
}
