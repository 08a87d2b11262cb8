//! CIFAR's binary layout: records of label bytes, then three planes of 32 × 32 pixels.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use crate::picture::RECORD_PIXELS;
use crate::{Dataset, Error, Picture, Split, read_text};

/// Reads the folder `cifar-10-batches-bin`. A sample in the same layout may have
/// fewer training batches and shorter ones.
pub fn cifar10(root: &Path) -> Result<Dataset, Error> {
    let batch = |number| format!("data_batch_{number}.bin");
    let last = (2..=5).rfind(|&number| root.join(batch(number)).exists()).unwrap_or(1);
    read(root, "batches.meta.txt", &(1..=last).map(batch).collect::<Vec<_>>(), "test_batch.bin", 1)
}

pub(crate) fn cifar100(root: &Path) -> Result<Dataset, Error> {
    read(root, "fine_label_names.txt", &["train.bin".into()], "test.bin", 2)
}

fn read(
    root: &Path,
    names: &str,
    train: &[String],
    test: &str,
    label_bytes: usize,
) -> Result<Dataset, Error> {
    let mut dataset = Dataset::of(read_text(&root.join(names))?.split_whitespace());
    for batch in train {
        append(&mut dataset.train, root, batch, label_bytes, dataset.classes.len())?;
    }
    append(&mut dataset.test, root, test, label_bytes, dataset.classes.len())?;
    Ok(dataset)
}

fn append(
    split: &mut Split,
    root: &Path,
    batch: &str,
    label_bytes: usize,
    classes: usize,
) -> Result<(), Error> {
    let path: Arc<Path> = root.join(batch).into();
    let file = File::open(&path).map_err(Error::io(&path))?;
    let size = file.metadata().map_err(Error::io(&path))?.len();
    let mut record = vec![0; label_bytes + RECORD_PIXELS];
    let record_size = record.len() as u64;
    if size == 0 || size % record_size != 0 {
        return Err(Error::layout(
            &path,
            "it does not hold whole CIFAR records; fetch the binary version again",
        ));
    }
    let mut reader = BufReader::new(file);
    for index in 0..size / record_size {
        reader.read_exact(&mut record).map_err(Error::io(&path))?;
        let label = usize::from(record[label_bytes - 1]);
        if label >= classes {
            let problem = format!(
                "record {index} has label {label}, but {classes} classes are named; fetch the dataset again"
            );
            return Err(Error::layout(&path, problem));
        }
        let offset = index * record_size + label_bytes as u64;
        split.push(Picture::record(format!("{batch}#{index}"), path.clone(), offset), label);
    }
    Ok(())
}
