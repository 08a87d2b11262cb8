//! Reads one picture from a Parquet file, by decompressing only the page that holds it.
//!
//! A page holds up to about a thousand pictures. The last few pages are kept, so reading rows in
//! their order decompresses each page once.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use parquet::basic::Encoding;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{FileReader, RowGroupReader};

use super::parquet::{ParquetFile, guarded, open, picture_column};

/// Older pages are dropped until they take less than this, before another is read.
const MAX_KEPT_BYTES: usize = 48 << 20;
/// A page that claims more rows than this is damaged.
const MAX_PAGE_ROWS: usize = 1 << 24;

/// The pages that were read last, of all files together, with the newest first.
static KEPT: Mutex<VecDeque<DecodedPage>> = Mutex::new(VecDeque::new());
static NEXT_FILE_ID: AtomicUsize = AtomicUsize::new(0);

struct DecodedPage {
    file_id: usize,
    rows: Range<usize>,
    /// Each row's picture, if it has one. These share the page's bytes.
    pictures: Vec<Option<ByteArray>>,
    bytes: usize,
}

/// The column of pictures of one open file.
pub(super) struct PictureColumn {
    file_id: usize,
    file: ParquetFile,
    column: usize,
}

impl PictureColumn {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let file = open(path)?;
        let column = picture_column(&file).ok_or(io::Error::other("no column holds pictures"))?;
        Ok(Self { file_id: NEXT_FILE_ID.fetch_add(1, Relaxed), file, column })
    }

    /// Returns the picture in a row, if there is one.
    pub(super) fn read(&self, row: usize) -> io::Result<Option<Vec<u8>>> {
        // Holding the lock while a page is read keeps the memory bounded on any number of threads.
        let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        let holds_row =
            |page: &DecodedPage| page.file_id == self.file_id && page.rows.contains(&row);

        if !kept.iter().any(holds_row) {
            while kept.iter().map(|page| page.bytes).sum::<usize>() > MAX_KEPT_BYTES {
                kept.pop_back();
            }
            let Some(page) = guarded(|| self.page_with(row))? else { return Ok(None) };
            kept.push_front(page);
        }

        let page = kept.iter().find(|page| holds_row(page));
        let picture = page.and_then(|page| page.pictures.get(row - page.rows.start)?.as_ref());
        Ok(picture.map(|picture| picture.data().to_vec()))
    }

    fn page_with(&self, row: usize) -> Result<Option<DecodedPage>> {
        let mut first_row: usize = 0;
        for (index, group) in self.file.metadata().row_groups().iter().enumerate() {
            let end = first_row.saturating_add(group.num_rows().try_into()?);
            if row < end {
                return self.page_in_group(&*self.file.get_row_group(index)?, first_row, row);
            }
            first_row = end;
        }
        Ok(None)
    }

    /// Skips from header to header through a group that starts at `first_row`.
    fn page_in_group(
        &self,
        group: &dyn RowGroupReader,
        mut first_row: usize,
        row: usize,
    ) -> Result<Option<DecodedPage>> {
        let mut pages = group.get_column_page_reader(self.column)?;

        while let Some(header) = pages.peek_next_page()? {
            // The column is not repeated, so each level is one row. A dictionary has neither.
            let row_count = header.num_levels.or(header.num_rows).unwrap_or(0);
            if row_count > MAX_PAGE_ROWS {
                return Err(ParquetError::General("a page claims too many rows".into()));
            }

            let rows = first_row..first_row + row_count;
            if rows.contains(&row) {
                let page = pages.get_next_page()?;
                return page.map(|page| self.decode(page, rows, group)).transpose();
            }
            first_row = rows.end;
            pages.skip_next_page()?;
        }
        Ok(None)
    }

    fn decode(
        &self,
        page: Page,
        rows: Range<usize>,
        group: &dyn RowGroupReader,
    ) -> Result<DecodedPage> {
        // The dictionary is as large as any page, so it is read only for a page that refers to it.
        let mut pages = VecDeque::new();
        if matches!(page.encoding(), Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY) {
            pages.extend(group.get_column_page_reader(self.column)?.get_next_page()?);
        }
        pages.push_back(page);
        let bytes = pages.iter().map(|page| page.buffer().len()).sum();

        let column = group.metadata().schema_descr().column(self.column);
        let present_level = column.max_def_level();
        let mut reader = ColumnReaderImpl::<ByteArrayType>::new(column, Box::new(ReadPages(pages)));

        let mut levels = Vec::new();
        let mut values = Vec::new();
        reader.read_records(rows.len(), Some(&mut levels), None, &mut values)?;

        // A column that cannot be empty has no levels.
        levels.resize(rows.len(), 0);
        let mut values = values.into_iter();
        let picture = |level: i16| if level == present_level { values.next() } else { None };
        let pictures = levels.into_iter().map(picture).collect();
        Ok(DecodedPage { file_id: self.file_id, rows, pictures, bytes })
    }
}

/// Hands pages that have been read already to the library's decoder.
struct ReadPages(VecDeque<Page>);

impl Iterator for ReadPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.pop_front().map(Ok)
    }
}

impl PageReader for ReadPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        Ok(self.0.pop_front())
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        Ok(self.0.front().map(|page| PageMetadata {
            num_rows: None,
            num_levels: Some(page.num_values() as usize),
            is_dict: page.is_dictionary_page(),
        }))
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.0.pop_front();
        Ok(())
    }
}
