//! Each format that the program parses is damaged at random. The program may then fail, but only
//! with a message, and within its limits of memory and time.
#![cfg(target_os = "linux")]

use std::io::Cursor;

use image::ImageFormat;
use rand::Rng;
use rand::seq::IndexedRandom;

use crate::support::{GROUNDED, SEEN, Sandbox, assert_contains, golden, photo, seeded};

/// These allow 2 GB of memory, and a minute of processor time, after which a call counts as hung.
const LIMITS: &str = "ulimit -v 2000000; ulimit -t 60";

/// Returns a copy of a file with one random fault.
fn mutate(original: &[u8], seed: u64) -> Vec<u8> {
    let mut rng = seeded(seed);
    let mut bytes = original.to_vec();

    // Half of the faults are near the start of the file, because its header is there.
    let reach = if rng.random() { bytes.len() } else { bytes.len().min(200) };
    let offset = rng.random_range(0..reach);
    let kind_of_fault = rng.random_range(0..6);

    let digit_offsets: Vec<usize> = (0..reach).filter(|&at| bytes[at].is_ascii_digit()).collect();
    let digit_offset = digit_offsets.choose(&mut rng).copied();

    match (kind_of_fault, digit_offset) {
        (0, _) => bytes.truncate(offset),
        (1, _) => bytes[offset..original.len().min(offset + 4)].fill(0xff),
        (2, _) => {
            bytes.drain(offset..reach.min(offset + 8));
        }
        // These two make a number in a text, such as a size, huge or zero.
        (3, Some(digit)) => {
            bytes.splice(digit..digit, *b"99999999");
        }
        (4, Some(digit)) => bytes[digit] = b'0',
        _ => bytes[offset] ^= 1 << rng.random_range(0..8),
    }
    bytes
}

/// Calls the program under [`LIMITS`], checks that it does not crash, and returns its messages.
#[track_caller]
fn run_without_crash(sandbox: &Sandbox, call: &str) -> String {
    let output = sandbox.command_after(LIMITS, &format!("{call} --threads 2")).output().unwrap();
    let messages = String::from_utf8_lossy(&output.stderr).into_owned();

    assert!(matches!(output.status.code(), Some(0..=2)), "{}: {messages}", output.status);
    assert!(!messages.contains("panicked"), "{messages}");
    messages
}

/// Damages each of `files` in many ways, and checks that `call` never crashes. To try more ways,
/// set `MUTATION_ROUNDS` when compiling.
fn assert_survives_mutations(sandbox: &Sandbox, call: &str, files: &[&str]) {
    let rounds = option_env!("MUTATION_ROUNDS").map_or(20, |rounds| rounds.parse().unwrap());
    sandbox.run(call);

    for file in files {
        let intact = sandbox.bytes(file);
        let mut was_refused = false;

        for seed in 0..rounds {
            println!("damaging {file} with the seed {seed}");
            sandbox.write(file, mutate(&intact, seed));
            was_refused |= run_without_crash(sandbox, call).contains("error: ");
        }

        assert!(was_refused, "{file} is not read at all");
        sandbox.write(file, intact);
    }
}

#[test]
fn damaged_arrays_configs_and_lists_end_in_a_message() {
    let sandbox = Sandbox::new().with_arrays();
    let call = "--config arrays.toml --set report.baselines=false";
    let files = [
        "arrays.toml",
        "train.npy",
        "train_labels.npy",
        "atoms.npy",
        "classes.txt",
        "concepts.txt",
        "relevant.json",
    ];
    assert_survives_mutations(&sandbox, call, &files);
}

#[test]
fn damaged_models_and_checkpoints_end_in_a_message() {
    let sandbox = Sandbox::new().with_photos(6).with_checkpoint("clip-quick_gelu", "clip");
    let sandbox = sandbox.with_grounded_run();

    let predict = "predict --model run photos/red/000.png";
    assert_survives_mutations(&sandbox, predict, &["run/model.safetensors"]);

    let embed_picture = "embed --no-cache --out x.npy --encoder tiny --images photos/red/000.png";
    let files = ["tiny/config.json", "tiny/preprocessor_config.json", "tiny/model.safetensors"];
    assert_survives_mutations(&sandbox, embed_picture, &files);

    let embed_texts = "embed --no-cache --out x.npy --encoder clip --texts concepts.txt";
    let files = ["clip/tokenizer.json", "clip/pytorch_model.bin"];
    assert_survives_mutations(&sandbox, embed_texts, &files);
}

#[test]
fn damaged_seen_models_and_calibrations_end_in_a_message() {
    let sandbox = Sandbox::calibrated().with_seen_run();

    let predict = "predict --model run photos/red/000.png";
    assert_survives_mutations(&sandbox, predict, &["run/model.safetensors"]);

    let train = format!("--images photos {SEEN} --set report.baselines=false");
    assert_survives_mutations(&sandbox, &train, &["tiny.cal"]);
}

#[test]
fn damaged_tables_and_names_end_in_a_message() {
    let sandbox = Sandbox::new().with_photos(4);
    let mut lines = vec!["path,label".to_owned()];
    for (colour, id) in [("red", 1), ("blue", 2)] {
        lines.extend((0..4).map(|index| format!("{},{id}", photo(colour, index))));
    }
    sandbox.write_lines("list.csv", lines);
    sandbox.write("names.txt", "1 red\n2 blue\n");

    let call =
        format!("--images list.csv --names names.txt {GROUNDED} --set report.baselines=false");
    assert_survives_mutations(&sandbox, &call, &["list.csv", "names.txt"]);
}

#[test]
fn damaged_datasets_and_archives_end_in_a_message() {
    let sandbox = Sandbox::new().with_encoder_and_concepts().with_official_layouts();
    let call = format!("--config set.toml {GROUNDED} --set report.baselines=false");

    let datasets: [(&str, &[&str]); 3] = [
        ("cifar10", &["cifar10/cifar-10-batches-bin/test_batch.bin"]),
        ("cub", &["cub/CUB_200_2011/images.txt", "cub/CUB_200_2011/image_class_labels.txt"]),
        ("places365", &["places365/places365_val.txt", "places365/categories_places365.txt"]),
    ];
    for (kind, files) in datasets {
        sandbox.write("set.toml", format!("[data]\nkind = '{kind}'\nroot = '{kind}'"));
        assert_survives_mutations(&sandbox, &call, files);
    }

    let mut archive = tar::Builder::new(Vec::new());
    archive.append_dir_all(".", sandbox.path("cifar10")).unwrap();
    sandbox.write("set.tar", archive.into_inner().unwrap());
    sandbox.write("set.toml", "[data]\nkind = 'cifar10'\nroot = 'set.tar'");
    assert_survives_mutations(&sandbox, &call, &["set.tar"]);
}

#[test]
fn damaged_pictures_end_in_a_message() {
    let sandbox = Sandbox::new().with_checkpoint("siglip", "tiny");
    let picture = image::open(golden("images/wide.png")).unwrap().thumbnail(24, 24).into_rgb8();

    for format in ["jpg", "png", "webp", "tiff", "bmp", "gif"] {
        let mut intact = Cursor::new(Vec::new());
        picture.write_to(&mut intact, ImageFormat::from_extension(format).unwrap()).unwrap();

        for seed in 0..150 {
            sandbox.write(&format!("{format}/{seed}.{format}"), mutate(intact.get_ref(), seed));
        }

        let call = format!("embed --no-cache --out x.npy --encoder tiny --images {format}");
        assert_contains(&run_without_crash(&sandbox, &call), "is unreadable");
    }
}

/// Changes the header of a PNG file so that it claims to be a square with this side.
fn claim_side(png: &mut [u8], side: u32) {
    png[16..20].copy_from_slice(&side.to_be_bytes());
    png[20..24].copy_from_slice(&side.to_be_bytes());

    let mut checksum = flate2::Crc::new();
    checksum.update(&png[12..29]);
    png[29..33].copy_from_slice(&checksum.sum().to_be_bytes());
}

#[test]
fn header_that_claims_too_much_is_refused() {
    let sandbox = Sandbox::new().with_photos(1);

    let mut png = sandbox.bytes("photos/red/000.png");
    claim_side(&mut png, 50_000);
    sandbox.write("huge.png", png);

    let mut tar_header = tar::Header::new_gnu();
    tar_header.set_path("big").unwrap();
    tar_header.set_size(5 << 30);
    tar_header.set_cksum();
    sandbox.write("big.tar", tar_header.as_bytes());

    sandbox.write_lines("many.txt", (0..200_001).map(|index| format!("c{index}")));

    // A safetensors file starts with the length of its header.
    sandbox.write("big.safetensors", (1_u64 << 40).to_le_bytes());

    for (call, complaint) in [
        (
            "embed --out x.npy --encoder tiny --images huge.png",
            "50000 × 50000 is outside the limit",
        ),
        ("--config cifar10.toml --set data.root=big.tar", "past the limits"),
        ("--images photos --concepts many.txt", "200000"),
        ("predict --model big.safetensors photos", "too large"),
    ] {
        assert_contains(&run_without_crash(&sandbox, call), complaint);
    }
}
