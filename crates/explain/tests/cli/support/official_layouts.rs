//! Tiny copies of the paper's datasets, each in the layout in which it is published.
//!
//! Every copy has 16 plain grey pictures, of which the first 12 are for training. The even ones
//! are dark and of the class "night owl". The odd ones are bright and of the class "swan".

use std::io::Cursor;
use std::ops::Range;

use image::{ImageFormat, Rgb, RgbImage};

use super::sandbox::Sandbox;

const ALL: Range<usize> = 0..16;
const TRAINING: Range<usize> = 0..12;
const TEST: Range<usize> = 12..16;

fn class_of(index: usize) -> usize {
    index % 2
}

fn shade_of(index: usize) -> u8 {
    (200 * class_of(index) + index) as u8
}

/// Returns a picture's file. It is a PNG whatever its name, so that its shade is exact.
fn picture_file(index: usize) -> Vec<u8> {
    let picture = RgbImage::from_pixel(9, 7, Rgb([shade_of(index); 3]));

    let mut file = Cursor::new(Vec::new());
    picture.write_to(&mut file, ImageFormat::Png).unwrap();
    file.into_inner()
}

/// Returns a binary batch of CIFAR. Only CIFAR-100 has a coarse label before each fine one.
fn cifar_batch(indices: Range<usize>, coarse_label: Option<u8>) -> Vec<u8> {
    let mut batch = Vec::new();
    for index in indices {
        batch.extend(coarse_label);
        batch.push(class_of(index) as u8);
        batch.extend([shade_of(index); 32 * 32 * 3]);
    }
    batch
}

impl Sandbox {
    /// Adds the folders `cifar10`, `cifar100`, `cub`, `places365`, `imagenet` and `kaggle`. The
    /// last is ImageNet as Kaggle publishes it.
    pub fn with_official_layouts(self) -> Self {
        self.write_cifar10();
        self.write_cifar100();
        self.write_cub();
        self.write_places365();
        self.write_imagenet();
        self.write_kaggle_imagenet();
        self
    }

    fn write_cifar10(&self) {
        let folder = "cifar10/cifar-10-batches-bin";
        for (number, indices) in (1..).zip([0..2, 2..4, 4..6, 6..8, 8..12]) {
            self.write(&format!("{folder}/data_batch_{number}.bin"), cifar_batch(indices, None));
        }
        self.write(&format!("{folder}/test_batch.bin"), cifar_batch(TEST, None));
        self.write(&format!("{folder}/batches.meta.txt"), "night_owl\nswan\n\n");
    }

    fn write_cifar100(&self) {
        let folder = "cifar100/cifar-100-binary";
        self.write(&format!("{folder}/train.bin"), cifar_batch(TRAINING, Some(19)));
        self.write(&format!("{folder}/test.bin"), cifar_batch(TEST, Some(19)));
        self.write(&format!("{folder}/fine_label_names.txt"), "night_owl\nswan\n");
    }

    fn write_cub(&self) {
        let folder = "cub/CUB_200_2011";
        let mut files = Vec::new();
        let mut labels = Vec::new();
        let mut splits = Vec::new();

        for index in ALL {
            self.write(&format!("{folder}/images/birds/{index}.jpg"), picture_file(index));

            // CUB numbers its pictures and its classes from 1.
            let id = index + 1;
            files.push(format!("{id} birds/{index}.jpg"));
            labels.push(format!("{id} {}", class_of(index) + 1));
            splits.push(format!("{id} {}", u8::from(TRAINING.contains(&index))));
        }

        self.write(&format!("{folder}/classes.txt"), "1 001.night_owl\n2 002.swan\n");
        self.write_lines(&format!("{folder}/images.txt"), files);
        self.write_lines(&format!("{folder}/image_class_labels.txt"), labels);
        self.write_lines(&format!("{folder}/train_test_split.txt"), splits);
    }

    fn write_places365(&self) {
        self.write("places365/categories_places365.txt", "/n/night_owl 0\n/s/swan 1");

        for index in TRAINING {
            self.write(&format!("places365/data_256/a/{index}.jpg"), picture_file(index));
        }
        let lines = TRAINING.map(|index| format!("/a/{index}.jpg {}", class_of(index)));
        self.write_lines("places365/places365_train_standard.txt", lines);

        for index in TEST {
            self.write(&format!("places365/val_256/{index}.jpg"), picture_file(index));
        }
        let lines = TEST.map(|index| format!("{index}.jpg {}", class_of(index)));
        self.write_lines("places365/places365_val.txt", lines);
    }

    fn write_imagenet(&self) {
        for index in ALL {
            let split = if TRAINING.contains(&index) { "train" } else { "val" };
            let name = format!("imagenet/{split}/n0{}/{index}.JPEG", class_of(index));
            self.write(&name, picture_file(index));
        }

        // A hidden folder is not a class.
        self.write("imagenet/train/.ipynb_checkpoints/a.JPEG", "");
    }

    fn write_kaggle_imagenet(&self) {
        let folder = "kaggle/ILSVRC/Data/CLS-LOC";
        for index in TRAINING {
            let name = format!("{folder}/train/n0{}/{index}.JPEG", class_of(index));
            self.write(&name, picture_file(index));
        }

        let mut solution = vec!["ImageId,PredictionString".to_owned()];
        for index in TEST {
            self.write(&format!("{folder}/val/v{index}.JPEG"), picture_file(index));
            solution.push(format!("v{index},n0{} 1 2 3 4", class_of(index)));
        }

        self.write_lines("kaggle/LOC_val_solution.csv", solution);
        self.write("kaggle/LOC_synset_mapping.txt", "n01 swan\nn00 night owl, Strix\n");
    }
}
