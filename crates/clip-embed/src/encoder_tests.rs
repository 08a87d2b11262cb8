//! Compares tiny seeded checkpoints with transformers, on every backend, precision and instruction
//! set. The scripts in `tests/golden` wrote the checkpoints and the expected values.

use std::path::{Path, PathBuf};

use image::RgbImage;
use ndarray::{Array2, aview1};
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::*;
use crate::Regions;
use crate::json::read_json;

const CHECKPOINTS: [&str; 4] = ["siglip", "siglip2", "clip-gelu", "clip-quick_gelu"];
const PRECISIONS: [Precision; 4] =
    [Precision::F32, Precision::Bf16, Precision::Int8, Precision::RotatedInt8];

/// What transformers gives with one checkpoint.
#[derive(Deserialize)]
struct Expected {
    texts: Vec<String>,
    ids: Vec<Vec<u32>>,
    text_embeddings: Vec<Vec<f32>>,
    image_embeddings: Vec<Vec<f32>>,
}

/// What PyTorch and SciPy find in one image with the tiny SigLIP 2.
///
/// The file stores these fields as a list, so their order matters.
#[derive(Deserialize)]
struct ExpectedRegions {
    region_of_patch: Vec<usize>,
    detail: Vec<f32>,
    embeddings: Vec<Vec<f32>>,
    /// One row per token, with the share of its content that comes from each patch.
    rollout: Vec<Vec<f32>>,
}

fn golden(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden").join(name)
}

fn open_encoder(name: &str, precision: Precision, backend: Backend) -> Encoder {
    let checkpoint = Checkpoint::open(&golden(name)).unwrap();
    Encoder::new(checkpoint, precision, backend).unwrap()
}

/// Returns a tuned encoder for each instruction set that this CPU can run.
fn tuned_encoders(name: &str, precision: Precision) -> Vec<Encoder> {
    let encoder = open_encoder(name, precision, Backend::Auto);
    Isa::available().into_iter().map(|isa| Encoder { isa, ..encoder.clone() }).collect()
}

fn read_expected(name: &str) -> Expected {
    read_json(&golden(name).join("expected.json")).unwrap()
}

fn read_expected_regions() -> Vec<ExpectedRegions> {
    read_json(&golden("regions.json")).unwrap()
}

fn images() -> [RgbImage; 4] {
    let open = |name| image::open(golden(&format!("images/{name}.png"))).unwrap().into_rgb8();
    ["wide", "tall", "small", "exact"].map(open)
}

fn thread_pool(threads: usize) -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}

/// Asserts that every embedding is within `max_distance` of the one that transformers gives.
fn assert_follows_transformers(encoder: &Encoder, expected: &Expected, max_distance: f32) {
    let images = encoder.image_tower().unwrap().embed(&images()).unwrap();
    let texts = encoder.text_tower().unwrap().embed(&expected.texts).unwrap();

    let towers = [(images, &expected.image_embeddings), (texts, &expected.text_embeddings)];
    for (rows, expected_rows) in towers {
        assert_eq!(rows.nrows(), expected_rows.len());

        for (row, expected_row) in rows.outer_iter().zip(expected_rows) {
            let distance = (&row - &aview1(expected_row)).pow2().sum().sqrt();
            assert!(distance < max_distance, "{distance} from transformers: {encoder:?}");
        }
    }
}

#[test]
fn candle_backend_equals_transformers() {
    for name in CHECKPOINTS {
        let encoder = open_encoder(name, Precision::Auto, Backend::Candle);
        assert_follows_transformers(&encoder, &read_expected(name), 1e-5);
    }
}

#[test]
fn tuned_path_follows_transformers_in_every_precision_and_instruction_set() {
    // Between unit vectors, a distance of 0.06 is a cosine of 0.998.
    let tolerances = [
        (Precision::F32, 1e-5),
        (Precision::Bf16, 0.02),
        (Precision::Int8, 0.06),
        (Precision::RotatedInt8, 0.06),
    ];

    for name in CHECKPOINTS {
        let expected = read_expected(name);
        for (precision, max_distance) in tolerances {
            for encoder in tuned_encoders(name, precision) {
                assert_follows_transformers(&encoder, &expected, max_distance);
            }
        }
    }
}

#[test]
fn token_ids_equal_transformers_and_a_long_text_is_reported_as_cut() {
    for name in CHECKPOINTS {
        let tokenizer = open_encoder(name, Precision::Auto, Backend::Auto).tokenizer().unwrap();
        let expected = read_expected(name);

        for (text, expected_ids) in expected.texts.iter().zip(&expected.ids) {
            let mut tokens = tokenizer.encode(text).unwrap();

            // transformers pads CLIP's ids with the end token, and this crate does not pad them.
            let last_id = *tokens.ids.last().unwrap();
            tokens.ids.resize(expected_ids.len(), last_id);

            assert_eq!(&tokens.ids, expected_ids, "{name}: {text}");
            assert_eq!(tokens.truncated, text.len() > 100);
        }
    }
}

#[test]
fn embedding_does_not_depend_on_its_batch_or_the_thread_count() {
    let images = images();

    for name in CHECKPOINTS {
        let texts = read_expected(name).texts;
        for precision in PRECISIONS {
            let encoder = open_encoder(name, precision, Backend::Auto);
            let image_tower = encoder.image_tower().unwrap();
            let text_tower = encoder.text_tower().unwrap();

            let pool = thread_pool(3);
            let image_batch = pool.install(|| image_tower.embed(&images).unwrap());
            let text_batch = pool.install(|| text_tower.embed(&texts).unwrap());

            for threads in [1, 2, 5] {
                let pool = thread_pool(threads);
                let image_alone = pool.install(|| image_tower.embed(&images[2..3]).unwrap());
                let text_alone = pool.install(|| text_tower.embed(&texts[3..4]).unwrap());

                assert_eq!(image_alone.row(0), image_batch.row(2));
                assert_eq!(text_alone.row(0), text_batch.row(3));
            }
        }
    }
}

#[test]
fn auto_never_picks_int8_for_unmeasured_weights_and_precision_is_part_of_the_identity() {
    let auto = open_encoder("siglip", Precision::Auto, Backend::Auto);
    let exact = open_encoder("siglip", Precision::F32, Backend::Auto);
    let quantised = open_encoder("siglip", Precision::Int8, Backend::Auto);

    assert_eq!(auto.precision(), Precision::F32);
    assert_eq!(auto.identity(), exact.identity());
    assert_ne!(quantised.identity(), exact.identity());
}

/// Returns a hash of the bits of a checkpoint's embeddings of images, their regions, and texts.
fn hash_of_outputs(encoder: &Encoder) -> u64 {
    let (embeddings, regions) =
        encoder.image_tower().unwrap().embed_with_regions(&images()).unwrap();
    let texts = encoder.text_tower().unwrap().embed(&read_expected("siglip2").texts).unwrap();

    let mut bytes: Vec<u8> = regions.iter().flat_map(Regions::to_bytes).collect();
    bytes.extend(embeddings.iter().chain(&texts).flat_map(|value| value.to_le_bytes()));
    xxhash_rust::xxh3::xxh3_64(&bytes)
}

/// Stored models and caches rely on these bits. To change them, add a precision.
#[test]
fn integer_precisions_give_their_frozen_bits_or_have_an_identity_of_their_own() {
    for (precision, frozen) in [
        (Precision::Int8, 3_927_963_667_372_303_141),
        (Precision::RotatedInt8, 6_344_988_252_083_102_578),
    ] {
        for encoder in tuned_encoders("siglip2", precision) {
            // A CPU that gives other bits must have an identity of its own.
            let mixes_in_bf16 = precision == Precision::Int8 && encoder.isa.has_fast_bf16();
            let is_variant = mixes_in_bf16 || !encoder.isa.has_fma();
            assert_eq!(!encoder.identity().ends_with(" v1"), is_variant);

            if !is_variant {
                assert_eq!(hash_of_outputs(&encoder), frozen, "{precision} {:?}", encoder.isa);
            }
        }
    }
}

#[test]
fn every_precision_has_its_own_identity() {
    let identity = |precision| open_encoder("siglip", precision, Backend::Auto).identity();
    let identities = std::collections::HashSet::from(PRECISIONS.map(identity));
    assert_eq!(identities.len(), PRECISIONS.len());
}

/// Returns the regions of one image, computed with this many threads.
fn regions_of(tower: &ImageTower, image: &RgbImage, threads: usize) -> Regions {
    let batch = std::slice::from_ref(image);
    let (_, mut regions) =
        thread_pool(threads).install(|| tower.embed_with_regions(batch).unwrap());
    regions.remove(0)
}

/// Returns each region's mean row of `rollout`, less the mean of all its rows.
fn expected_traces(regions: &Regions, rollout: &[Vec<f32>]) -> Array2<f32> {
    let sizes = regions.sizes();
    let tokens = rollout.len();

    let mut traces = Array2::zeros((sizes.len(), tokens));
    for ((region, _), row) in regions.patches().zip(rollout) {
        let row = aview1(row);
        traces.row_mut(region).scaled_add(1.0 / sizes[region] as f32, &row);
        traces -= &(&row / tokens as f32);
    }
    traces
}

#[test]
fn traces_equal_pytorch_on_every_path_and_do_not_depend_on_the_threads() {
    let expected = read_expected_regions();
    let mut encoders = vec![open_encoder("siglip2", Precision::F32, Backend::Candle)];
    for precision in PRECISIONS {
        encoders.extend(tuned_encoders("siglip2", precision));
    }

    for encoder in encoders {
        let tower = encoder.image_tower().unwrap();
        for (image, expected) in images().iter().zip(&expected) {
            let regions = regions_of(&tower, image, 1);
            assert_eq!(regions, regions_of(&tower, image, 3));

            let errors = regions.traces().unwrap() - expected_traces(&regions, &expected.rollout);
            assert!(errors.iter().all(|error| error.abs() < 0.005), "{encoder:?}: {errors}");
        }
    }
}

fn assert_regions_match(regions: &Regions, expected: &ExpectedRegions) {
    let (region_of_patch, detail): (Vec<usize>, Vec<f32>) = regions.patches().unzip();
    assert_eq!(region_of_patch, expected.region_of_patch);

    for (detail, expected_detail) in detail.iter().zip(&expected.detail) {
        assert!((detail - expected_detail).abs() < 0.003);
    }
    for (row, expected_row) in regions.embeddings().outer_iter().zip(&expected.embeddings) {
        assert!(row.dot(&aview1(expected_row)) > 0.9999);
    }
}

fn assert_survives_serialisation(regions: &Regions) {
    let bytes = regions.to_bytes();
    assert_eq!(Regions::from_bytes(&bytes).as_ref(), Some(regions));

    // Only one prefix of the bytes is valid. It is format 1, which ends before the traces.
    let valid_prefixes: Vec<Regions> =
        (0..bytes.len()).filter_map(|length| Regions::from_bytes(&bytes[..length])).collect();
    assert_eq!(valid_prefixes.len(), 1);
    assert_eq!(valid_prefixes[0].traces(), None);
}

#[test]
fn regions_equal_transformers_and_scipy_on_both_backends_and_leave_the_embedding_alone() {
    let expected = read_expected_regions();

    for backend in [Backend::Auto, Backend::Candle] {
        let tower = open_encoder("siglip2", Precision::F32, backend).image_tower().unwrap();
        let (embeddings, regions) = tower.embed_with_regions(&images()).unwrap();
        assert_eq!(embeddings, tower.embed(&images()).unwrap());
        assert_eq!(regions.len(), expected.len());

        for (regions, expected) in regions.iter().zip(&expected) {
            assert_regions_match(regions, expected);
            assert_survives_serialisation(regions);
        }
    }
}

#[test]
fn siglip_finds_regions_even_in_a_blank_image_and_clip_finds_none() {
    let blank = [RgbImage::new(9, 9)];

    for backend in [Backend::Auto, Backend::Candle] {
        let siglip = open_encoder("siglip2", Precision::F32, backend).image_tower().unwrap();
        assert!(siglip.embed_with_regions(&blank).is_ok());

        let clip = open_encoder("clip-gelu", Precision::F32, backend).image_tower().unwrap();
        assert!(matches!(clip.embed_with_regions(&blank), Err(Error::NoRegions)));
    }
}
