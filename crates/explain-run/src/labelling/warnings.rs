//! Points out likely mistakes in a table that a user has edited.

use explain_base::files::{naming_some, some_quoted};
use itertools::Itertools;

use super::sheet::Column;
use super::table::{LabelTable, labels_in};

impl LabelTable {
    /// Describes what in the table is likely to be a mistake, though labelling can go on.
    pub fn warnings(&self) -> Vec<String> {
        let sheet = &self.sheet;
        let labelled =
            (0..sheet.rows.len()).filter(|&it| !sheet.cell(it, Column::Label).is_empty());
        let labelled = labelled.collect_vec();
        let image = |&row: &usize| sheet.cell(row, Column::Image).to_owned();

        let unmatched = naming_some(
            "some labelled pictures are not in the folder, so the guesses do without them; write \
             the path from the table's folder for",
            labelled.iter().filter(|&&row| sheet.rows[row].picture.is_none()).map(image),
        );
        let without_split = naming_some(
            "some rows have a label but no split, which explain --images needs; write train for",
            labelled.iter().filter(|&&row| sheet.cell(row, Column::Split).is_empty()).map(image),
        );

        let is_misspelt = |&&row: &&usize| {
            let class = sheet.rows[row].picture.and_then(|it| self.entry(it)?.label.as_ref());
            class.is_some_and(|class| class != sheet.cell(row, Column::Label))
        };
        let misspelt = naming_some(
            "some labels differ from their class in capitals or spacing, which explain --images \
             may refuse; mend the label of",
            labelled.iter().filter(is_misspelt).map(image),
        );

        let warnings = [unmatched, without_split, misspelt, self.warning_of_old_names()];
        warnings.into_iter().flatten().collect()
    }

    /// A user who has renamed a class is likely to start again with the same command.
    fn warning_of_old_names(&self) -> Option<String> {
        let others = self.classes().iter().filter(|class| !self.named.contains(class));
        let others = others.cloned().collect_vec();
        if others.is_empty() {
            return None;
        }

        let used = labels_in(self.entries.iter().flatten());
        let problem = format!(
            "the table has the class {}, which --classes does not name. If that is a new name for \
             another class, remove the old one. No picture has been labelled",
            some_quoted(&others)
        );
        naming_some(&problem, self.named.iter().filter(|it| !used.contains(it)).cloned())
    }
}
