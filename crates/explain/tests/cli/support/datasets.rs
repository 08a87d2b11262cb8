//! Made-up datasets, tiny encoders and a calibration, each as a step in building a sandbox.

use image::RgbImage;
use itertools::Itertools;
use ndarray::{Array1, Array2, Axis};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::Value;

use super::checks::string;
use super::sandbox::{Sandbox, golden, repository};

/// The options for a small run with the grounded method, in a sandbox
/// [`with_photos`](Sandbox::with_photos).
pub const GROUNDED: &str =
    "--concepts concepts.txt --encoder tiny --set coding.method=grounded --set coding.sparsity=3";

/// The options for a run with the default method, which is the seen method, in a sandbox
/// [`with_calibration`](Sandbox::with_calibration). They name no method, as most users do not.
pub const SEEN: &str = "--concepts concepts.txt --encoder tiny --set seen.calibration=tiny.cal";

/// The options of both methods, for a test that must hold for each.
pub const BOTH_METHODS: [&str; 2] = [SEEN, GROUNDED];

/// The classes of [`with_photos`](Sandbox::with_photos), in the order in which a run lists them.
pub const COLOURS: [&str; 3] = ["blue", "green", "red"];

/// Returns the name of a picture of [`with_photos`](Sandbox::with_photos).
pub fn photo(colour: &str, index: usize) -> String {
    format!("photos/{colour}/{index:03}.png")
}

/// Returns the group of an explanation's photo, if each colour has groups of `group_size`.
pub fn photo_group(explanation: &Value, group_size: usize) -> (&str, usize) {
    let path = string(&explanation["image"]);
    let (file_name, colour) = path.rsplit(['/', '\\']).next_tuple().unwrap();

    let index: usize = file_name.trim_end_matches(".png").parse().unwrap();
    (colour, index / group_size)
}

/// Returns a random generator that gives the same numbers on every machine.
pub fn seeded(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// Returns a matrix of standard normal values.
pub fn gaussian(seed: u64, shape: (usize, usize)) -> Array2<f32> {
    let mut rng = seeded(seed);
    Array2::from_shape_simple_fn(shape, || rng.sample(rand_distr::StandardNormal))
}

/// Returns the first `count` test pictures of the repository's sample of CIFAR-10.
pub fn cifar10_pictures(count: usize) -> Vec<RgbImage> {
    let sample = image_sets::cifar10(&repository("data/cifar10-sample")).unwrap();
    let pictures = &sample.test.pictures[..count];
    pictures.iter().map(|picture| picture.read().unwrap().decode().unwrap()).collect()
}

impl Sandbox {
    /// Adds the tiny checkpoint `checkpoint` as the folder `name`. Its weights are random.
    pub fn with_checkpoint(self, checkpoint: &str, name: &str) -> Self {
        self.import(&golden(checkpoint), name);
        self
    }

    /// Adds the encoder `tiny` and the list `concepts.txt`, which [`GROUNDED`] and [`SEEN`] name.
    pub fn with_encoder_and_concepts(self) -> Self {
        let concepts = "fur\nwings\na long tail\nwheels\nwater\nthe sky\ngrass\nmetal\n";
        self.write("concepts.txt", concepts);
        self.with_checkpoint("siglip", "tiny")
    }

    /// Adds `photos/`, with `count` noisy pictures in each of three colours, and also the encoder
    /// and the concepts.
    pub fn with_photos(self, count: usize) -> Self {
        let mut rng = seeded(0);
        for (colour, bright_channel) in COLOURS.into_iter().zip([2, 1, 0]) {
            for index in 0..count {
                let mut picture = RgbImage::new(8, 8);
                for pixel in picture.pixels_mut() {
                    pixel.0 = [(); 3].map(|()| rng.random_range(0..60));
                    pixel[bright_channel] += 190;
                }
                self.save_picture(&photo(colour, index), &picture);
            }
        }
        self.with_encoder_and_concepts()
    }

    /// Trains the grounded method on `photos/`, into the folder `run`.
    pub fn with_grounded_run(self) -> Self {
        self.run(&format!("--images photos {GROUNDED} --out run"));
        self
    }

    /// Adds `arrays.toml` and the ready embeddings that it names. Row `i` is of class `i % 3`, and
    /// a row of class `c` shows the concepts `2c` and `2c + 1`.
    pub fn with_arrays(self) -> Self {
        let atoms = gaussian(0, (12, 32));

        for (seed, split, count) in [(1, "train", 90), (2, "test", 30)] {
            let mut rows = gaussian(seed, (count, 32)) * 0.5;
            for (index, mut row) in rows.outer_iter_mut().enumerate() {
                let class = index % 3;
                row += &(&atoms.row(2 * class) + &atoms.row(2 * class + 1));
            }

            self.save_rows(&format!("{split}.npy"), &rows);
            self.save_labels(&format!("{split}_labels.npy"), (0..count).map(|index| index % 3));
        }

        self.save_rows("atoms.npy", &atoms);
        self.save_rows("prompts.npy", &atoms.select(Axis(0), &[0, 2, 4]));
        self.write("classes.txt", "ant\nbee\ncow\n");
        self.write_lines("concepts.txt", (0..12).map(|atom| format!("c{atom}")));
        self.write(
            "relevant.json",
            r#"{"ant": ["c0", "c1"], "bee": ["c2", "c3"], "cow": ["c4", "c5"]}"#,
        );
        self.write("arrays.toml", include_str!("arrays.toml"));
        self
    }

    /// Adds `tiny.cal`, the calibration without which the tiny encoder cannot use the seen method.
    /// It comes after [`with_photos`](Self::with_photos).
    ///
    /// Its general vocabulary has two words. "sand" lies where the regions of red pictures do, and
    /// "snow" lies where those of blue pictures do.
    pub fn with_calibration(self) -> Self {
        let model = self.path("tiny").display().to_string();
        let config = explain::EncoderConfig { model, ..Default::default() };
        let context = self.context();
        let encoder = explain::CachedEncoder::uncached(&config, &context).unwrap();

        let red = self.mean_region(&encoder, &photo("red", 0));
        let green = self.mean_region(&encoder, &photo("green", 0));
        let blue = self.mean_region(&encoder, &photo("blue", 0));
        let centre = (&red + &green + &blue) / 3.0;

        let concepts = explain::read_texts(&self.path("concepts.txt")).unwrap();
        let text_mean = encoder.texts(&concepts).unwrap().mean_axis(Axis(0)).unwrap();

        // A calibration stores each word's embedding as signed bytes, with a step to scale them by.
        let mut vocabulary = Vec::new();
        for word in [&red - &centre, &blue - &centre] {
            vocabulary.extend(word.iter().map(|value| ((value * 100.0) as i8).cast_unsigned()));
        }

        let tensors = [
            ("region_mean", Dtype::F32, float_bytes(&centre)),
            ("picture_mean", Dtype::F32, float_bytes(&centre)),
            ("text_mean", Dtype::F32, float_bytes(&text_mean)),
            ("threshold", Dtype::F32, float_bytes(&[0.1])),
            ("vocabulary_steps", Dtype::F32, float_bytes(&[0.002, 0.002])),
            ("vocabulary", Dtype::I8, vocabulary),
            ("words", Dtype::U8, b"sand\nsnow".to_vec()),
        ];
        let mut views = Vec::new();
        for (name, dtype, bytes) in &tensors {
            let length = 8 * bytes.len() / dtype.bitsize();
            views.push((name, TensorView::new(*dtype, vec![length], bytes).unwrap()));
        }

        self.write("tiny.cal", safetensors::serialize(views, None).unwrap());
        self
    }

    /// Returns the mean embedding of a picture's regions.
    fn mean_region(&self, encoder: &explain::CachedEncoder, name: &str) -> Array1<f32> {
        let picture = image_sets::Picture::file(&self.path(name));
        let needs = explain::Needs { regions: true, ..Default::default() };

        let regions = encoder.embed(&[picture], needs).unwrap().regions(0).unwrap();
        regions.embeddings().mean_axis(Axis(0)).unwrap()
    }

    /// Creates a sandbox in which `--images photos` runs with the options [`SEEN`].
    pub fn calibrated() -> Self {
        Self::new().with_photos(20).with_calibration()
    }

    /// Creates a calibrated sandbox with 90 photos, and `labels.csv`, which lists them. Its column
    /// `part` says that each three photos of a colour show one part.
    pub fn with_parts() -> Self {
        let sandbox = Self::new().with_photos(30).with_calibration();

        let mut lines = vec!["image,label,part".to_owned()];
        for colour in COLOURS {
            for index in 0..30 {
                lines.push(format!("{},{colour},{colour}{}", photo(colour, index), index / 3));
            }
        }

        sandbox.write_lines("labels.csv", lines);
        sandbox
    }

    /// Trains the default method on `photos/`, into the folder `run`.
    pub fn with_seen_run(self) -> Self {
        self.run(&format!("--images photos {SEEN} --out run"));
        self
    }
}

fn float_bytes<'a>(values: impl IntoIterator<Item = &'a f32>) -> Vec<u8> {
    values.into_iter().flat_map(|value| value.to_le_bytes()).collect()
}
