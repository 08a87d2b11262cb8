use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use ndarray::Array2;
use npyz::WriterBuilder;
use rand::{Rng, SeedableRng};
use serde_json::Value;

/// The options that make a run on [`Sandbox::with_photos`] small.
pub const PHOTOS: &str =
    "--concepts concepts.txt --encoder tiny --set coding.method=grounded --set coding.sparsity=3";

/// A working folder with caches of its own.
pub struct Sandbox(tempfile::TempDir);

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub fn gaussian(seed: u64, shape: (usize, usize)) -> Array2<f32> {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    Array2::from_shape_simple_fn(shape, || rng.sample(rand_distr::StandardNormal))
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

/// One field of each object in an array.
pub fn each(array: &Value, field: &str) -> Vec<Value> {
    array.as_array().unwrap().iter().map(|object| object[field].clone()).collect()
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Holds the tiny checkpoint `from` in the folder `to`.
    pub fn with_checkpoint(self, from: &str, to: &str) -> Self {
        self.copy(&repository("crates/clip-embed/tests/golden").join(from), to);
        self
    }

    pub fn copy(&self, folder: &Path, to: &str) {
        for entry in folder.read_dir().unwrap().flatten() {
            self.write(
                &format!("{to}/{}", entry.file_name().display()),
                std::fs::read(entry.path()).unwrap(),
            );
        }
    }

    /// Holds `arrays.toml`: three classes, where an image of class `c` shows the concepts `2c` and `2c + 1`.
    pub fn with_arrays(self) -> Self {
        let atoms = gaussian(0, (12, 32));
        for (seed, name, count) in [(1, "train", 90), (2, "test", 30)] {
            let mut rows = gaussian(seed, (count, 32)) * 0.5;
            for (index, mut row) in rows.outer_iter_mut().enumerate() {
                row += &(&atoms.row(index % 3 * 2) + &atoms.row(index % 3 * 2 + 1));
            }
            self.save_rows(&format!("{name}.npy"), &rows);
            self.save(
                &format!("{name}_labels.npy"),
                &[count],
                (0..count as i64).map(|index| index % 3),
            );
        }
        self.save_rows("atoms.npy", &atoms);
        self.save_rows("prompts.npy", &atoms.select(ndarray::Axis(0), &[0, 2, 4]));
        self.write("classes.txt", "ant\nbee\ncow\n");
        self.write("concepts.txt", (0..12).map(|atom| format!("c{atom}\n")).collect::<String>());
        self.write(
            "relevant.json",
            r#"{"ant": ["c0", "c1"], "bee": ["c2", "c3"], "cow": ["c4", "c5"]}"#,
        );
        self.write("arrays.toml", include_str!("arrays.toml"));
        self
    }

    /// Holds `photos/`, with `count` noisy pictures in each of three colours, and what [`PHOTOS`] names.
    pub fn with_photos(self, count: usize) -> Self {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(0);
        for (class, channel) in [("blue", 2), ("green", 1), ("red", 0)] {
            std::fs::create_dir_all(self.path(&format!("photos/{class}"))).unwrap();
            for index in 0..count {
                let shade = |at: usize| rng.random_range(0..60) + 190 * u8::from(at % 3 == channel);
                let pixels = (0..64 * 3).map(shade).collect();
                let path = self.path(&format!("photos/{class}/{index:03}.png"));
                image::RgbImage::from_raw(8, 8, pixels).unwrap().save(path).unwrap();
            }
        }
        self.write(
            "concepts.txt",
            "fur\nwings\na long tail\nwheels\nwater\nthe sky\ngrass\nmetal\n",
        );
        self.with_checkpoint("siglip", "tiny")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.bytes(name)).unwrap()
    }

    pub fn json_lines(&self, name: &str) -> Vec<Value> {
        self.text(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn save<T: npyz::AutoSerialize>(
        &self,
        name: &str,
        shape: &[usize],
        values: impl IntoIterator<Item = T>,
    ) {
        let (mut bytes, shape) =
            (Vec::new(), shape.iter().map(|&length| length as u64).collect::<Vec<_>>());
        let mut writer = npyz::WriteOptions::new()
            .default_dtype()
            .shape(&shape)
            .writer(&mut bytes)
            .begin_nd()
            .unwrap();
        writer.extend(values).unwrap();
        writer.finish().unwrap();
        self.write(name, bytes);
    }

    pub fn save_rows(&self, name: &str, rows: &Array2<f32>) {
        self.save(name, rows.shape(), rows.iter().copied());
    }

    pub fn rows(&self, name: &str) -> Vec<Vec<f32>> {
        let bytes = self.bytes(name);
        let file = npyz::NpyFile::new(&bytes[..]).unwrap();
        let width = file.shape()[1] as usize;
        file.into_vec().unwrap().chunks(width).map(<[f32]>::to_vec).collect()
    }

    /// The program with these space-separated arguments, whose every request goes to a closed loopback port.
    pub fn command(&self, arguments: &str) -> Command {
        self.prepare(Command::new(env!("CARGO_BIN_EXE_explain")), arguments)
    }

    /// As [`command`](Self::command), under the limits that a line of shell sets.
    pub fn limited(&self, limits: &str, arguments: &str) -> Command {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!("{limits}; exec \"$0\" \"$@\""), env!("CARGO_BIN_EXE_explain")]);
        self.prepare(shell, arguments)
    }

    fn prepare(&self, mut command: Command, arguments: &str) -> Command {
        let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        command
            .args(arguments.split_whitespace())
            .current_dir(self.0.path())
            .env_clear()
            .env("RUST_BACKTRACE", "1");
        command.env("EXPLAIN_CACHE", self.path("cache")).env("HF_HOME", self.path("hub"));
        command
            .env("HF_ENDPOINT", format!("http://{closed}"))
            .env("ALL_PROXY", format!("http://{closed}"));
        command
    }

    /// Standard output and standard error of a call that must end with this exit code.
    pub fn exits(&self, code: i32, arguments: &str) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(status.code(), Some(code), "{arguments}: {stderr}");
        (stdout, stderr)
    }

    pub fn run(&self, arguments: &str) -> (String, String) {
        self.exits(0, arguments)
    }

    /// Checks that a call ends in one line of error that holds all of `words`.
    pub fn refuses(&self, code: i32, arguments: &str, words: &[&str]) {
        let (_, stderr) = self.exits(code, arguments);
        let errors: Vec<_> =
            stderr.lines().skip_while(|line| !line.starts_with("error: ")).collect();
        assert!(
            errors.len() == 1 && words.iter().all(|word| errors[0].contains(word)),
            "{arguments}: {stderr}"
        );
    }
}
