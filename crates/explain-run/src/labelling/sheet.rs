//! The text of a table of labels. A row that is not changed keeps every byte that it had.

use std::ops::Range;

use image_sets::class_key;

/// A new table has these titles. One that has been through a spreadsheet may have more.
const TITLES: [&str; 3] = ["image", "label", "split"];

/// Spreadsheets write semicolons where decimals are written with a comma.
const DELIMITERS: [u8; 3] = [b',', b';', b'\t'];

/// One of the columns that labelling needs.
#[derive(Clone, Copy)]
pub(super) enum Column {
    Image,
    Label,
    Split,
}

/// A table's text, divided into rows.
#[derive(Clone)]
pub(super) struct Sheet {
    /// The text up to the end of the titles.
    head: String,
    delimiter: u8,
    line_end: &'static str,
    /// The index of each [`Column`].
    columns: [usize; 3],
    width: usize,
    pub rows: Vec<Row>,
    /// The text after the last row, which is only line ends.
    tail: String,
}

#[derive(Clone)]
pub(super) struct Row {
    /// The row as it is written, after the line ends that come before it.
    text: String,
    cells: Vec<String>,
    /// The picture that it is about, if that is in the collection.
    pub picture: Option<usize>,
}

impl Sheet {
    /// Reads a table, or starts one if the text is blank. An error says what is wrong with it.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.trim_start_matches('\u{feff}').trim().is_empty() {
            return Self::parse(&format!("{}\n", TITLES.join(",")));
        }

        let mut parses = DELIMITERS.into_iter().filter_map(|it| Self::with_delimiter(text, it));
        let sheet = parses.next().ok_or(
            "it is not a table of labels that this command can add to, since its first row lacks \
             the titles image, label and split; name a new file, or add those titles",
        )?;

        // An open quote would swallow every row that is added after it.
        let open = sheet.rows.iter().position(|row| sheet.has_open_quote(row));
        match open {
            Some(index) => Err(format!("row {} opens a quote and never ends; close it", index + 2)),
            None => Ok(sheet),
        }
    }

    fn with_delimiter(text: &str, delimiter: u8) -> Option<Self> {
        let mut records = records(text, delimiter).into_iter();
        let (head, titles) = records.next()?;

        let position = |title: &str| titles.iter().position(|own| class_key(own) == title);
        let [image, label, split] = TITLES.map(position);
        let columns = [image?, label?, split?];

        let mut end = head.end;
        let mut rows = Vec::new();
        for (range, cells) in records {
            end = range.end;
            rows.push(Row { text: text[range].into(), cells, picture: None });
        }

        let line_end = ["\r\n", "\r"].into_iter().find(|it| text[head.end..].starts_with(it));
        let line_end = line_end.unwrap_or("\n");
        Some(Self {
            head: text[head].into(),
            delimiter,
            line_end,
            columns,
            width: titles.len(),
            rows,
            tail: if end == text.len() { line_end } else { &text[end..] }.into(),
        })
    }

    fn has_open_quote(&self, row: &Row) -> bool {
        row.text.contains('"') && records(&format!("{}\nnext", row.text), self.delimiter).len() < 2
    }

    /// Returns the table as it is to be saved.
    pub fn text(&self) -> String {
        let mut text = self.head.clone();
        for row in &self.rows {
            text.push_str(&row.text);
        }
        text + &self.tail
    }

    /// Returns a cell without the spaces round it. A short row has blanks at its end.
    pub fn cell(&self, row: usize, column: Column) -> &str {
        self.rows[row].cells.get(self.columns[column as usize]).map_or("", |cell| cell.trim())
    }

    /// Whether a row holds anything that a user added in other columns.
    pub fn has_other_cells(&self, row: usize) -> bool {
        let mut cells = self.rows[row].cells.iter().enumerate();
        cells.any(|(index, cell)| !self.columns.contains(&index) && !cell.is_empty())
    }

    /// Adds a row that only names a picture, and returns its index.
    pub fn push(&mut self, picture: usize, image: &str) -> usize {
        self.rows.push(Row { text: String::new(), cells: Vec::new(), picture: Some(picture) });
        self.set(self.rows.len() - 1, Column::Image, image);
        self.rows.len() - 1
    }

    /// Changes one cell.
    pub fn set(&mut self, row: usize, column: Column, value: &str) {
        let row = &mut self.rows[row];
        row.cells.resize(row.cells.len().max(self.width), String::new());
        row.cells[self.columns[column as usize]] = value.into();

        let mut writer =
            csv::WriterBuilder::new().delimiter(self.delimiter).from_writer(Vec::new());
        writer.write_record(&row.cells).expect("memory can be written to");
        let line = writer.into_inner().expect("memory can be written to");
        let line = String::from_utf8_lossy(&line);
        row.text = format!("{}{}", self.line_end, line.trim_end_matches('\n'));
    }
}

/// Returns each record's cells, with its place in the text. Each place starts where the one before
/// ended, and stops short of its own line end.
fn records(text: &str, delimiter: u8) -> Vec<(Range<usize>, Vec<String>)> {
    let mut settings = csv::ReaderBuilder::new();
    settings.delimiter(delimiter).has_headers(false).flexible(true);
    let mut reader = settings.from_reader(text.as_bytes());

    let mut records = Vec::new();
    let mut record = csv::StringRecord::new();
    let mut start = 0;
    while reader.read_record(&mut record).unwrap_or(false) {
        let read_so_far = &text[..reader.position().byte() as usize];
        let end = read_so_far.trim_end_matches(['\r', '\n']).len().max(start);
        records.push((start..end, record.iter().map(String::from).collect()));
        start = end;
    }
    records
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn table_from_a_spreadsheet_keeps_its_form_and_its_other_rows() {
        let text =
            "\u{feff}Label;note;Image;split\r\n cat ;\"a;\r\nb\";a.jpg;test\r\n\r\n;;b.jpg\r\n";
        let mut sheet = Sheet::parse(text).unwrap();
        assert_eq!(sheet.text(), text);
        assert_eq!(sheet.cell(0, Column::Label), "cat");
        assert_eq!(sheet.cell(1, Column::Split), "");

        let row = sheet.push(0, "c;d.jpg");
        sheet.set(row, Column::Label, "dog");
        assert_eq!(sheet.text(), format!("{text}dog;;\"c;d.jpg\";\r\n"));
    }

    #[test]
    fn row_is_never_joined_to_the_one_before() {
        let mut sheet = Sheet::parse("image,label,split\na.jpg,cat,train").unwrap();
        sheet.push(0, "b.jpg");
        assert_eq!(sheet.text(), "image,label,split\na.jpg,cat,train\nb.jpg,,\n");

        let refusal = Sheet::parse("image,label,split\na.jpg,\"cat,train\n").err().unwrap();
        assert!(refusal.starts_with("row 2 opens a quote"));
    }
}
