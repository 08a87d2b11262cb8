//! Reads CIFAR's binary layout. Each record has its label bytes, then the red, green and blue
//! planes of a picture of 32 × 32 pixels.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use crate::picture::RECORD_PIXEL_BYTES;
use crate::{Dataset, Error, Picture, Split, read_text};

/// The files of one of the two CIFAR datasets.
struct CifarFiles {
    class_names: &'static str,
    train_batches: Vec<String>,
    test_batch: &'static str,
    /// A record starts with this many labels. The last is the finest, and is the one that is used.
    label_bytes: usize,
}

/// Reads CIFAR-10 from its folder `cifar-10-batches-bin`. A sample in the same layout may have
/// fewer training batches, and shorter ones.
pub fn cifar10(root: &Path) -> Result<Dataset, Error> {
    let batch_name = |number| format!("data_batch_{number}.bin");
    let last = (2..=5).rfind(|&number| root.join(batch_name(number)).exists()).unwrap_or(1);

    let files = CifarFiles {
        class_names: "batches.meta.txt",
        train_batches: (1..=last).map(batch_name).collect(),
        test_batch: "test_batch.bin",
        label_bytes: 1,
    };
    files.read(root)
}

/// Reads CIFAR-100, with its 100 fine labels, from its folder `cifar-100-binary`.
pub(crate) fn cifar100(root: &Path) -> Result<Dataset, Error> {
    let files = CifarFiles {
        class_names: "fine_label_names.txt",
        train_batches: vec!["train.bin".into()],
        test_batch: "test.bin",
        label_bytes: 2,
    };
    files.read(root)
}

impl CifarFiles {
    fn read(&self, root: &Path) -> Result<Dataset, Error> {
        let names = read_text(&root.join(self.class_names))?;
        let mut dataset = Dataset::with_official_names(names.split_whitespace());
        let class_count = dataset.classes.len();

        for batch in &self.train_batches {
            self.append_batch(&mut dataset.train, root, batch, class_count)?;
        }
        self.append_batch(&mut dataset.test, root, self.test_batch, class_count)?;
        Ok(dataset)
    }

    /// Adds a batch file's records to `split`. Only each picture's offset is kept, not its pixels.
    fn append_batch(
        &self,
        split: &mut Split,
        root: &Path,
        batch: &str,
        class_count: usize,
    ) -> Result<(), Error> {
        let path: Arc<Path> = root.join(batch).into();
        let file = File::open(&path).map_err(Error::io(&path))?;
        let file_size = file.metadata().map_err(Error::io(&path))?.len();

        let mut record = vec![0; self.label_bytes + RECORD_PIXEL_BYTES];
        let record_size = record.len() as u64;
        if file_size == 0 || file_size % record_size != 0 {
            let problem = "it does not hold whole CIFAR records; fetch the binary version again";
            return Err(Error::layout(&path, problem));
        }

        let mut reader = BufReader::new(file);
        for index in 0..file_size / record_size {
            reader.read_exact(&mut record).map_err(Error::io(&path))?;

            let label = usize::from(record[self.label_bytes - 1]);
            if label >= class_count {
                let problem = format!(
                    "record {index} has label {label}, but {class_count} classes are named; \
                     fetch the dataset again"
                );
                return Err(Error::layout(&path, problem));
            }

            let offset = index * record_size + self.label_bytes as u64;
            split.push(Picture::record(format!("{batch}#{index}"), path.clone(), offset), label);
        }
        Ok(())
    }
}
