//! Whatever befalls a run, the next one gives what a clean one does.
#![cfg(unix)]

use std::process::{Child, Stdio};
use std::time::Instant;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::sandbox::{PHOTOS, Sandbox};

const CACHE: &str = "cache/embeddings-v1.sqlite";

struct Trial {
    sandbox: Sandbox,
    call: String,
    clean: [Vec<u8>; 3],
}

impl Trial {
    fn new(pictures_per_class: usize) -> Self {
        let (sandbox, call) = (
            Sandbox::new().with_photos(pictures_per_class),
            format!("--images photos {PHOTOS} --out run"),
        );
        sandbox.run(&call);
        Self { clean: results(&sandbox), sandbox, call }
    }

    fn start(&self) -> Child {
        self.sandbox
            .command(&self.call)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    }

    fn forget(&self) {
        std::fs::remove_dir_all(self.sandbox.path("cache")).unwrap();
    }

    fn cached(&self) -> u64 {
        explain::Context::new(self.sandbox.path("cache"), explain::Hub::new(""))
            .cache_usage()
            .unwrap()
            .entries
    }

    /// The last good run is still whole, and the next equals it and leaves no scraps.
    fn assert_recovers(&self) {
        assert!(results(&self.sandbox) == self.clean);
        self.sandbox.run(&self.call);
        assert!(results(&self.sandbox) == self.clean);
        assert_eq!(self.sandbox.path("run").read_dir().unwrap().count(), 9);
    }
}

fn results(sandbox: &Sandbox) -> [Vec<u8>; 3] {
    ["model.safetensors", "explanations.jsonl", "report.html"]
        .map(|name| sandbox.bytes(&format!("run/{name}")))
}

#[test]
fn kill_while_embedding_keeps_every_finished_picture() {
    let (trial, mut rng) = (Trial::new(200), ChaCha8Rng::seed_from_u64(0));
    let (all, mut cut_short) = (trial.cached(), false);
    for _ in 0..4 {
        trial.forget();
        let (point, mut child) = (rng.random_range(1..400), trial.start());
        while trial.cached() < point && child.try_wait().unwrap().is_none() {}
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!(trial.cached() >= point);
        cut_short |= trial.cached() < all;
        trial.assert_recovers();
    }
    assert!(cut_short, "no run had stored anything before it ended");
}

#[test]
fn kill_at_any_stage_leaves_the_last_run() {
    let (trial, mut rng) = (Trial::new(20), ChaCha8Rng::seed_from_u64(1));
    let start = Instant::now();
    trial.assert_recovers();
    let whole = start.elapsed();
    for _ in 0..12 {
        let mut child = trial.start();
        std::thread::sleep(whole.mul_f64(rng.random()));
        child.kill().and_then(|()| child.wait()).unwrap();
        trial.assert_recovers();
    }
}

#[test]
fn cache_that_is_cut_short_or_has_a_flipped_byte_is_computed_again() {
    let (trial, mut rng) = (Trial::new(20), ChaCha8Rng::seed_from_u64(2));
    let whole = trial.sandbox.bytes(CACHE);
    for round in 0..12 {
        let (mut bytes, at) = (whole.clone(), rng.random_range(0..whole.len()));
        if round % 2 == 0 {
            bytes.truncate(at)
        } else {
            bytes[at] ^= 0x10
        }
        trial.sandbox.write(CACHE, bytes);
        trial.assert_recovers();
    }
}

#[test]
fn predict_goes_on_when_the_caches_disk_is_full() {
    let (trial, call) = (Trial::new(20), "predict --json --model run photos");
    let expected = trial.sandbox.run(call).0;
    for blocks in [0, 8, 80] {
        trial.forget();
        let limits = format!("trap '' XFSZ; ulimit -f {blocks}");
        let output = trial.sandbox.limited(&limits, call).output().unwrap();
        assert!(output.status.success() && output.stdout == expected.as_bytes());
        assert!(String::from_utf8_lossy(&output.stderr).contains("going on without the cache"));
    }
}

#[test]
fn write_that_fails_as_on_a_full_disk_is_named_and_loses_nothing() {
    let trial = Trial::new(20);
    // In blocks of 512 bytes: too few to open the cache, and too few to fill it.
    for blocks in [8, 80] {
        trial.forget();
        let limits = format!("trap '' XFSZ; ulimit -f {blocks}");
        let output = trial.sandbox.limited(&limits, &trial.call).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(1) && message.contains(CACHE) && message.contains("space"),
            "{message}"
        );
        trial.assert_recovers();
    }
    let arrays = Sandbox::new().with_arrays();
    arrays.run("--config arrays.toml --out run");
    let clean = results(&arrays);
    let output = arrays
        .limited(
            "trap '' XFSZ; ulimit -f 8",
            "--config arrays.toml --out run --set seed=1 --set report.baselines=false",
        )
        .output()
        .unwrap();
    assert!(
        String::from_utf8(output.stderr).unwrap().contains("cannot write it")
            && results(&arrays) == clean
    );
}

#[test]
fn two_runs_at_once_share_a_new_cache_and_a_folder() {
    let trial = Trial::new(60);
    for _ in 0..3 {
        trial.forget();
        assert!(
            [trial.start(), trial.start()].iter_mut().all(|child| child.wait().unwrap().success())
        );
        trial.assert_recovers();
    }
}

#[test]
fn cache_shows_its_size_and_is_cleared() {
    let trial = Trial::new(20);
    // The pictures, the concepts, the classes' names and prompts, and the probe.
    assert!(trial.sandbox.run("cache").0.contains(&format!(" {} embeddings", 60 + 8 + 2 * 3 + 1)));
    let before = trial.sandbox.bytes(CACHE).len();
    assert!(trial.sandbox.run("cache clear").0.contains(" 0 embeddings"));
    assert!(trial.sandbox.bytes(CACHE).len() < before);
    trial.assert_recovers();
}
