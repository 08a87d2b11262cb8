//! Each format that we parse, damaged at random: the program ends by itself, within its limits.
#![cfg(target_os = "linux")]

use std::io::Cursor;

use image::ImageFormat;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::sandbox::{PHOTOS, Sandbox, repository};

/// 2 GB of memory, and a minute of processor time to tell a hang by.
const LIMITS: &str = "ulimit -v 2000000; ulimit -t 60";

fn mutate(bytes: &[u8], rng: &mut ChaCha8Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    // Headers lie at the start.
    let reach = if rng.random() { bytes.len() } else { bytes.len().min(200) };
    let at = rng.random_range(0..reach);
    let digits: Vec<usize> = (0..reach).filter(|&at| bytes[at].is_ascii_digit()).collect();
    match (rng.random_range(0..6), digits.choose(rng)) {
        (0, _) => bytes.truncate(at),
        (1, _) => bytes[at..].iter_mut().take(4).for_each(|byte| *byte = 0xff),
        (2, _) => drop(bytes.drain(at..reach.min(at + 8))),
        (3, Some(&at)) => drop(bytes.splice(at..at, *b"99999999")),
        (4, Some(&at)) => bytes[at] = b'0',
        _ => bytes[at] ^= 1 << rng.random_range(0..8),
    }
    bytes
}

/// Standard error of a call that may fail, but only with a message.
fn survive(sandbox: &Sandbox, call: &str, what: &str) -> String {
    let output = sandbox.limited(LIMITS, &format!("{call} --threads 2")).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(
        matches!(output.status.code(), Some(0..=2)) && !message.contains("panicked"),
        "{what}: {message}"
    );
    message
}

pub fn survive_mutations(sandbox: &Sandbox, call: &str, files: &[&str]) {
    let rounds = option_env!("MUTATION_ROUNDS").map_or(20, |rounds| rounds.parse().unwrap());
    sandbox.run(call);
    for file in files {
        let (whole, mut refused) = (sandbox.bytes(file), false);
        for seed in 0..rounds {
            sandbox.write(file, mutate(&whole, &mut ChaCha8Rng::seed_from_u64(seed)));
            refused |= survive(sandbox, call, &format!("{file}, seed {seed}")).contains("error: ");
        }
        assert!(refused, "{file} is not read at all");
        sandbox.write(file, whole);
    }
}

#[test]
fn arrays_configs_and_lists() {
    let files = [
        "arrays.toml",
        "train.npy",
        "train_labels.npy",
        "atoms.npy",
        "classes.txt",
        "concepts.txt",
        "relevant.json",
    ];
    survive_mutations(
        &Sandbox::new().with_arrays(),
        "--config arrays.toml --set report.baselines=false",
        &files,
    );
}

#[test]
fn models_and_checkpoints() {
    let sandbox = Sandbox::new().with_photos(6).with_checkpoint("clip-quick_gelu", "clip");
    sandbox.run(&format!("--images photos {PHOTOS} --out run"));
    survive_mutations(
        &sandbox,
        "predict --model run photos/red/000.png",
        &["run/model.safetensors"],
    );
    let embed = "embed --no-cache --out x.npy --encoder";
    let files = ["tiny/config.json", "tiny/preprocessor_config.json", "tiny/model.safetensors"];
    survive_mutations(&sandbox, &format!("{embed} tiny --images photos/red/000.png"), &files);
    survive_mutations(
        &sandbox,
        &format!("{embed} clip --texts concepts.txt"),
        &["clip/tokenizer.json", "clip/pytorch_model.bin"],
    );
}

#[test]
fn tables_names_and_datasets() {
    let sandbox = Sandbox::new().with_photos(4);
    let rows = ["red", "blue"].into_iter().zip(1..).flat_map(|(class, id)| {
        (0..4).map(move |index| format!("photos/{class}/00{index}.png,{id}\n"))
    });
    sandbox.write("list.csv", format!("path,label\n{}", rows.collect::<String>()));
    sandbox.write("names.txt", "1 red\n2 blue\n");
    let quick = format!("{PHOTOS} --set report.baselines=false");
    survive_mutations(
        &sandbox,
        &format!("--images list.csv --names names.txt {quick}"),
        &["list.csv", "names.txt"],
    );

    crate::reproduce::write_trees(&sandbox);
    for (kind, files) in [
        ("cifar10", &["cifar10/cifar-10-batches-bin/test_batch.bin"][..]),
        ("cub", &["cub/CUB_200_2011/images.txt", "cub/CUB_200_2011/image_class_labels.txt"]),
        ("places365", &["places365/places365_val.txt", "places365/categories_places365.txt"]),
    ] {
        sandbox.write("set.toml", format!("[data]\nkind = '{kind}'\nroot = '{kind}'"));
        survive_mutations(&sandbox, &format!("--config set.toml {quick}"), files);
    }
    let mut archive = tar::Builder::new(Vec::new());
    archive.append_dir_all(".", sandbox.path("cifar10")).unwrap();
    sandbox.write("set.tar", archive.into_inner().unwrap());
    sandbox.write("set.toml", "[data]\nkind = 'cifar10'\nroot = 'set.tar'");
    survive_mutations(&sandbox, &format!("--config set.toml {quick}"), &["set.tar"]);
}

#[test]
fn pictures() {
    let sandbox = Sandbox::new().with_checkpoint("siglip", "tiny");
    let picture = image::open(repository("crates/clip-embed/tests/golden/images/wide.png"))
        .unwrap()
        .thumbnail(24, 24);
    for name in ["jpg", "png", "webp", "tiff", "bmp", "gif"] {
        let mut whole = Cursor::new(Vec::new());
        picture.to_rgb8().write_to(&mut whole, ImageFormat::from_extension(name).unwrap()).unwrap();
        for seed in 0..150 {
            sandbox.write(
                &format!("{name}/{seed}.{name}"),
                mutate(whole.get_ref(), &mut ChaCha8Rng::seed_from_u64(seed)),
            );
        }
        let message = survive(
            &sandbox,
            &format!("embed --no-cache --out x.npy --encoder tiny --images {name}"),
            name,
        );
        assert!(message.contains("is unreadable"), "{message}");
    }
}

#[test]
fn header_that_claims_too_much_is_refused() {
    let sandbox = Sandbox::new().with_photos(1);
    let mut png = sandbox.bytes("photos/red/000.png");
    png[16..24].copy_from_slice(&[50_000_u32.to_be_bytes(); 2].concat());
    let mut checksum = flate2::Crc::new();
    checksum.update(&png[12..29]);
    png[29..33].copy_from_slice(&checksum.sum().to_be_bytes());
    sandbox.write("huge.png", png);
    let embed = "embed --out x.npy --encoder tiny --images huge.png";
    assert!(survive(&sandbox, embed, "png").contains("50000 × 50000 is outside the limit"));

    let mut header = tar::Header::new_gnu();
    header.set_path("big").unwrap();
    header.set_size(5 << 30);
    header.set_cksum();
    sandbox.write("big.tar", header.as_bytes());
    assert!(
        survive(&sandbox, "--config cifar10.toml --set data.root=big.tar", "tar")
            .contains("past the limits")
    );

    sandbox
        .write("many.txt", (0..200_001).map(|number| format!("c{number}\n")).collect::<String>());
    assert!(survive(&sandbox, "--images photos --concepts many.txt", "list").contains("200000"));
    sandbox.write("big.safetensors", (1_u64 << 40).to_le_bytes());
    assert!(
        survive(&sandbox, "predict --model big.safetensors photos", "model").contains("too large")
    );
}
