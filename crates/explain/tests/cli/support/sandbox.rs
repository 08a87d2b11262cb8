//! A temporary working folder, in which a test writes files and runs the program.

use std::collections::HashMap;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use image::RgbImage;
use ndarray::Array2;
use npyz::WriterBuilder;
use serde_json::Value;

use super::checks::assert_contains_all;

const PROGRAM: &str = env!("CARGO_BIN_EXE_explain");

/// Returns the place of a file of this repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Returns the place of a tiny checkpoint or a picture from the encoder's own tests.
pub fn golden(path: &str) -> PathBuf {
    repository("crates/clip-embed/tests/golden").join(path)
}

/// What a call of the program printed.
pub struct Printed {
    /// The results.
    pub stdout: String,
    /// The notes, warnings and errors.
    pub stderr: String,
}

impl Printed {
    /// Parses the results as one JSON value.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// Parses the results as one JSON value on each line.
    pub fn json_lines(&self) -> Vec<Value> {
        parse_json_lines(&self.stdout)
    }
}

fn parse_json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A working folder with caches of its own. Every `name` below is a path inside it.
pub struct Sandbox {
    folder: tempfile::TempDir,
}

/// Writing files.
impl Sandbox {
    /// Creates an empty sandbox, which is deleted when it is dropped.
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap() }
    }

    /// Returns the absolute path of `name`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Creates the folder that is to hold `name`, and returns the absolute path of `name`.
    fn new_path(&self, name: &str) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    /// Writes a file, and any folders that lead to it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.new_path(name), contents).unwrap();
    }

    /// Writes a text file, and ends each line with a line break.
    pub fn write_lines(&self, name: &str, lines: impl IntoIterator<Item = String>) {
        let text: String = lines.into_iter().map(|line| line + "\n").collect();
        self.write(name, text);
    }

    /// Replaces every `old` in a text file with `new`.
    #[track_caller]
    pub fn replace_in(&self, name: &str, old: &str, new: &str) {
        let text = self.text(name);
        assert_contains_all(&text, &[old]);
        self.write(name, text.replace(old, new));
    }

    /// Writes a picture in the format that its name says.
    pub fn save_picture(&self, name: &str, picture: &RgbImage) {
        picture.save(self.new_path(name)).unwrap();
    }

    /// Writes a NumPy array of any shape and type.
    pub fn save_array<T: npyz::AutoSerialize>(
        &self,
        name: &str,
        shape: &[usize],
        values: impl IntoIterator<Item = T>,
    ) {
        let shape: Vec<u64> = shape.iter().map(|&length| length as u64).collect();
        let options = npyz::WriteOptions::new().default_dtype().shape(&shape);

        let mut bytes = Vec::new();
        let mut writer = options.writer(&mut bytes).begin_nd().unwrap();
        writer.extend(values).unwrap();
        writer.finish().unwrap();

        self.write(name, bytes);
    }

    /// Writes a matrix as a NumPy array.
    pub fn save_rows(&self, name: &str, rows: &Array2<f32>) {
        self.save_array(name, rows.shape(), rows.iter().copied());
    }

    /// Writes class numbers as a NumPy array.
    pub fn save_labels(&self, name: &str, labels: impl IntoIterator<Item = usize>) {
        let labels: Vec<i64> = labels.into_iter().map(|label| label as i64).collect();
        self.save_array(name, &[labels.len()], labels);
    }

    /// Copies a file or a whole folder from anywhere into the sandbox.
    pub fn import(&self, source: &Path, name: &str) {
        if source.is_file() {
            return self.write(name, std::fs::read(source).unwrap());
        }

        for entry in source.read_dir().unwrap() {
            let entry = entry.unwrap();
            self.import(&entry.path(), &format!("{name}/{}", entry.file_name().display()));
        }
    }

    /// Copies a file or a whole folder within the sandbox.
    pub fn copy(&self, from: &str, to: &str) {
        self.import(&self.path(from), to);
    }

    /// Moves a file or a folder.
    pub fn rename(&self, from: &str, to: &str) {
        std::fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// Deletes a file or a whole folder, which must exist.
    pub fn remove(&self, name: &str) {
        let path = self.path(name);
        if path.is_dir() {
            std::fs::remove_dir_all(path).unwrap();
        } else {
            std::fs::remove_file(path).unwrap();
        }
    }
}

/// Reading files.
impl Sandbox {
    /// Says whether there is a file or a folder of this name.
    pub fn exists(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    /// Reads a file.
    #[track_caller]
    pub fn bytes(&self, name: &str) -> Vec<u8> {
        assert!(self.exists(name), "{name} does not exist");
        std::fs::read(self.path(name)).unwrap()
    }

    /// Reads a text file.
    #[track_caller]
    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    /// Reads a JSON file.
    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.bytes(name)).unwrap()
    }

    /// Reads a file with one JSON value on each line.
    pub fn json_lines(&self, name: &str) -> Vec<Value> {
        parse_json_lines(&self.text(name))
    }

    /// Reads a CSV file. Each row maps the columns' titles to its cells.
    pub fn table(&self, name: &str) -> Vec<HashMap<String, String>> {
        let mut reader = csv::Reader::from_path(self.path(name)).unwrap();
        reader.deserialize().map(Result::unwrap).collect()
    }

    /// Reads a picture.
    pub fn picture(&self, name: &str) -> RgbImage {
        image::open(self.path(name)).unwrap().into_rgb8()
    }

    /// Reads a NumPy matrix.
    pub fn rows(&self, name: &str) -> Array2<f32> {
        let bytes = self.bytes(name);
        let file = npyz::NpyFile::new(&bytes[..]).unwrap();

        let shape = (file.shape()[0] as usize, file.shape()[1] as usize);
        Array2::from_shape_vec(shape, file.into_vec().unwrap()).unwrap()
    }

    /// Reads the measures of the run in the folder `run`.
    pub fn metrics(&self, run: &str) -> Value {
        self.json(&format!("{run}/metrics.json"))
    }

    /// Reads the explanations of a run's test pictures.
    pub fn explanations(&self, run: &str) -> Vec<Value> {
        self.json_lines(&format!("{run}/explanations.jsonl"))
    }

    /// Reads the config that a run saved.
    pub fn config(&self, run: &str) -> toml::Table {
        self.text(&format!("{run}/config.toml")).parse().unwrap()
    }

    /// Loads a model from its file or from its run's folder.
    pub fn model(&self, name: &str) -> explain::Model {
        explain::Model::load(&self.path(name)).unwrap()
    }

    /// Checks that the folders `first` and `second` hold the same bytes in each of `files`.
    #[track_caller]
    pub fn assert_same_files(&self, first: &str, second: &str, files: &[&str]) {
        for file in files {
            let expected = self.bytes(&format!("{first}/{file}"));
            let found = self.bytes(&format!("{second}/{file}"));
            assert!(found == expected, "{file} differs between {first} and {second}");
        }
    }

    /// Checks that two runs saved the same model, byte for byte.
    #[track_caller]
    pub fn assert_same_model(&self, first: &str, second: &str) {
        self.assert_same_files(first, second, &["model.safetensors"]);
    }
}

/// Running the program. `arguments` are split at spaces.
impl Sandbox {
    /// Returns a context for the library, with the cache that the program uses in this sandbox.
    pub fn context(&self) -> explain::Context {
        explain::Context::new(self.path("cache"), explain::Hub::new(""))
    }

    /// Prepares a call of the program.
    pub fn command(&self, arguments: &str) -> Command {
        self.prepare(Command::new(PROGRAM), arguments)
    }

    /// Prepares a call of the program that comes after a line of shell, such as a `ulimit`.
    pub fn command_after(&self, shell_line: &str, arguments: &str) -> Command {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!("{shell_line}; exec \"$0\" \"$@\""), PROGRAM]);
        self.prepare(shell, arguments)
    }

    /// Confines a command to the sandbox.
    fn prepare(&self, mut command: Command, arguments: &str) -> Command {
        // A failing test shows this output, which tells how far it came.
        println!("explain {arguments}");

        command.args(arguments.split_whitespace());
        command.current_dir(self.folder.path());
        command.env_clear();
        command.env("RUST_BACKTRACE", "1");
        command.env("EXPLAIN_CACHE", self.path("cache"));
        command.env("HF_HOME", self.path("hub"));

        // The listener is dropped at once, so every request goes to a closed loopback port.
        let closed_port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        command.env("HF_ENDPOINT", format!("http://{closed_port}"));
        command.env("ALL_PROXY", format!("http://{closed_port}"));
        command
    }

    /// Calls the program, and checks that it ends with this exit code.
    #[track_caller]
    pub fn exits(&self, code: i32, arguments: &str) -> Printed {
        let output = self.command(arguments).output().unwrap();
        let stdout = String::from_utf8(output.stdout).unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();

        assert_eq!(output.status.code(), Some(code), "{arguments}: {stderr}");
        Printed { stdout, stderr }
    }

    /// Calls the program, and checks that it succeeds.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> Printed {
        self.exits(0, arguments)
    }

    /// Checks that a call ends with this exit code, and with a one-line error that has `phrases`.
    #[track_caller]
    pub fn refuses(&self, code: i32, arguments: &str, phrases: &[&str]) {
        let stderr = self.exits(code, arguments).stderr;
        let error_lines: Vec<&str> =
            stderr.lines().skip_while(|line| !line.starts_with("error: ")).collect();

        assert_eq!(error_lines.len(), 1, "{arguments}: {stderr}");
        assert_contains_all(error_lines[0], phrases);
    }

    /// Explains one picture with the model of `run`. `arguments` are the picture and any options.
    #[track_caller]
    pub fn predict(&self, run: &str, arguments: &str) -> Value {
        self.run(&format!("predict --json --model {run} {arguments}")).json()
    }

    /// Explains several pictures with the model of `run`.
    #[track_caller]
    pub fn predict_all(&self, run: &str, arguments: &str) -> Vec<Value> {
        self.run(&format!("predict --json --model {run} {arguments}")).json_lines()
    }

    /// Audits a run, and returns the findings.
    #[track_caller]
    pub fn audit(&self, run: &str) -> Value {
        self.run(&format!("audit {run} --json")).json()
    }
}
