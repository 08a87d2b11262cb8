//! After a kill, a damaged cache or a full disk, the next run gives what a clean run does.
#![cfg(unix)]

use std::process::{Child, Output, Stdio};
use std::time::Instant;

use rand::Rng;

use crate::support::{GROUNDED, Sandbox, assert_contains, assert_contains_all, seeded};

const CACHE: &str = "cache/embeddings-v1.sqlite";

/// A run that has finished once undisturbed, and that a test repeats and disturbs.
struct RepeatedRun {
    sandbox: Sandbox,
    call: String,
    clean_results: [Vec<u8>; 3],
}

impl RepeatedRun {
    fn new(pictures_per_class: usize) -> Self {
        let sandbox = Sandbox::new().with_photos(pictures_per_class);
        let call = format!("--images photos {GROUNDED} --out run");
        sandbox.run(&call);

        let clean_results = results(&sandbox);
        Self { sandbox, call, clean_results }
    }

    /// Starts the run again, and does not wait for it.
    fn start(&self) -> Child {
        let mut command = self.sandbox.command(&self.call);
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    }

    /// Counts the entries in the cache.
    fn cache_entries(&self) -> u64 {
        self.sandbox.context().cache_usage().unwrap().entries
    }

    /// Checks that the last good run is still whole, that the next run equals it, and that no
    /// temporary file is left beside its nine files.
    #[track_caller]
    fn assert_recovers(&self) {
        assert!(results(&self.sandbox) == self.clean_results);

        self.sandbox.run(&self.call);
        assert!(results(&self.sandbox) == self.clean_results);
        assert_eq!(self.sandbox.path("run").read_dir().unwrap().count(), 9);
    }
}

/// Reads the files of `run/` that must be the same in every repeat.
fn results(sandbox: &Sandbox) -> [Vec<u8>; 3] {
    let files = ["run/model.safetensors", "run/explanations.jsonl", "run/report.html"];
    files.map(|file| sandbox.bytes(file))
}

fn kill(mut process: Child) {
    process.kill().unwrap();
    process.wait().unwrap();
}

/// Calls the program so that a write fails, as on a full disk, once a file has `blocks` blocks of
/// 512 bytes.
fn run_on_full_disk(sandbox: &Sandbox, blocks: usize, arguments: &str) -> Output {
    let limit = format!("trap '' XFSZ; ulimit -f {blocks}");
    sandbox.command_after(&limit, arguments).output().unwrap()
}

#[test]
fn kill_while_embedding_keeps_every_finished_picture() {
    let run = RepeatedRun::new(200);
    let entries_of_whole_run = run.cache_entries();
    let mut rng = seeded(0);
    let mut was_cut_short = false;

    for _ in 0..4 {
        run.sandbox.remove("cache");
        let entries_at_kill = rng.random_range(1..400);

        let mut process = run.start();
        while run.cache_entries() < entries_at_kill && process.try_wait().unwrap().is_none() {}
        kill(process);

        assert!(run.cache_entries() >= entries_at_kill);
        was_cut_short |= run.cache_entries() < entries_of_whole_run;
        run.assert_recovers();
    }

    assert!(was_cut_short, "no run had stored anything before it ended");
}

#[test]
fn kill_at_any_stage_leaves_the_last_run() {
    let run = RepeatedRun::new(20);
    let mut rng = seeded(1);

    let start = Instant::now();
    run.assert_recovers();
    let duration = start.elapsed();

    for _ in 0..12 {
        let process = run.start();
        std::thread::sleep(duration.mul_f64(rng.random()));
        kill(process);

        run.assert_recovers();
    }
}

#[test]
fn cache_that_is_cut_short_or_has_a_flipped_byte_is_computed_again() {
    let run = RepeatedRun::new(20);
    let intact = run.sandbox.bytes(CACHE);
    let mut rng = seeded(2);

    for round in 0..12 {
        let mut damaged = intact.clone();
        let offset = rng.random_range(0..intact.len());
        if round % 2 == 0 {
            damaged.truncate(offset);
        } else {
            damaged[offset] ^= 0x10;
        }

        run.sandbox.write(CACHE, damaged);
        run.assert_recovers();
    }
}

#[test]
fn predict_goes_on_when_the_caches_disk_is_full() {
    let sandbox = Sandbox::new().with_photos(20).with_grounded_run();
    let call = "predict --json --model run photos";
    let expected = sandbox.run(call).stdout;

    for blocks in [0, 8, 80] {
        sandbox.remove("cache");
        let output = run_on_full_disk(&sandbox, blocks, call);

        assert!(output.status.success());
        assert!(output.stdout == expected.as_bytes());
        assert_contains(&String::from_utf8_lossy(&output.stderr), "going on without the cache");
    }
}

#[test]
fn cache_on_a_full_disk_is_named_and_the_last_run_stays() {
    let run = RepeatedRun::new(20);

    // 8 blocks are too few to open the cache, and 80 are too few to fill it.
    for blocks in [8, 80] {
        run.sandbox.remove("cache");
        let output = run_on_full_disk(&run.sandbox, blocks, &run.call);

        assert_eq!(output.status.code(), Some(1));
        assert_contains_all(&String::from_utf8(output.stderr).unwrap(), &[CACHE, "space"]);
        run.assert_recovers();
    }
}

#[test]
fn results_on_a_full_disk_are_an_error_and_the_last_run_stays() {
    let sandbox = Sandbox::new().with_arrays();
    sandbox.run("--config arrays.toml --out run");
    let clean_results = results(&sandbox);

    let other_run = "--config arrays.toml --out run --set seed=1 --set report.baselines=false";
    let output = run_on_full_disk(&sandbox, 8, other_run);

    assert_contains(&String::from_utf8(output.stderr).unwrap(), "cannot write it");
    assert!(results(&sandbox) == clean_results);
}

#[test]
fn two_runs_at_once_share_a_new_cache_and_a_folder() {
    let run = RepeatedRun::new(60);

    for _ in 0..3 {
        run.sandbox.remove("cache");
        let mut first = run.start();
        let mut second = run.start();

        assert!(first.wait().unwrap().success());
        assert!(second.wait().unwrap().success());
        run.assert_recovers();
    }
}

#[test]
fn cache_shows_its_size_and_is_cleared() {
    let run = RepeatedRun::new(20);

    // There are 60 pictures, 8 concepts, a name and a prompt for each of 3 classes, and the probe
    // by which a model recognises its encoder.
    let embeddings = 60 + 8 + 2 * 3 + 1;
    assert_contains(&run.sandbox.run("cache").stdout, &format!(" {embeddings} embeddings"));

    let size_before = run.sandbox.bytes(CACHE).len();
    assert_contains(&run.sandbox.run("cache clear").stdout, " 0 embeddings");
    assert!(run.sandbox.bytes(CACHE).len() < size_before);

    run.assert_recovers();
}
