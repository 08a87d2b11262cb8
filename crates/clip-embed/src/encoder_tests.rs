//! Tiny seeded checkpoints against transformers, on every backend, precision and instruction set.

use std::path::{Path, PathBuf};

use image::RgbImage;
use ndarray::{Array2, aview1};

use super::*;
use crate::json::read_json;

const CHECKPOINTS: [&str; 4] = ["siglip", "siglip2", "clip-gelu", "clip-quick_gelu"];

#[derive(Deserialize)]
struct Expected {
    texts: Vec<String>,
    ids: Vec<Vec<u32>>,
    text_embeddings: Vec<Vec<f32>>,
    image_embeddings: Vec<Vec<f32>>,
}

fn golden(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden").join(name)
}

fn open(name: &str, precision: Precision, backend: Backend) -> (Encoder, Expected) {
    let encoder =
        Encoder::new(Checkpoint::open(&golden(name)).unwrap(), precision, backend).unwrap();
    (encoder, read_json(&golden(name).join("expected.json")).unwrap())
}

fn images() -> [RgbImage; 4] {
    ["wide", "tall", "small", "exact"]
        .map(|name| image::open(golden(&format!("images/{name}.png"))).unwrap().into_rgb8())
}

fn assert_within(distance: f32, encoder: &Encoder, expected: &Expected) {
    let check = |ours: Array2<f32>, theirs: &[Vec<f32>]| {
        assert_eq!(ours.nrows(), theirs.len());
        for (ours, theirs) in ours.outer_iter().zip(theirs) {
            let error = (&ours - &aview1(theirs)).pow2().sum().sqrt();
            assert!(error < distance, "{error} from transformers: {encoder:?}");
        }
    };
    check(encoder.image_tower().unwrap().embed(&images()).unwrap(), &expected.image_embeddings);
    check(encoder.text_tower().unwrap().embed(&expected.texts).unwrap(), &expected.text_embeddings);
}

#[test]
fn candle_backend_equals_transformers() {
    for name in CHECKPOINTS {
        let (encoder, expected) = open(name, Precision::Auto, Backend::Candle);
        assert_within(1e-5, &encoder, &expected);
    }
}

#[test]
fn tuned_path_follows_transformers_in_every_precision_and_instruction_set() {
    for name in CHECKPOINTS {
        // A distance of 0.06 is a cosine of 0.998.
        for (precision, distance) in
            [(Precision::F32, 1e-5), (Precision::Bf16, 0.02), (Precision::Int8, 0.06)]
        {
            let (encoder, expected) = open(name, precision, Backend::Auto);
            for isa in Isa::available() {
                assert_within(distance, &Encoder { isa, ..encoder.clone() }, &expected);
            }
        }
    }
}

#[test]
fn token_ids_equal_transformers_and_a_long_text_is_reported_as_cut() {
    for name in CHECKPOINTS {
        let (encoder, expected) = open(name, Precision::Auto, Backend::Auto);
        for (text, ids) in expected.texts.iter().zip(&expected.ids) {
            let mut tokens = encoder.tokenizer().unwrap().encode(text).unwrap();
            tokens.ids.resize(ids.len(), *tokens.ids.last().unwrap());
            assert_eq!(&tokens.ids, ids, "{name}: {text}");
            assert_eq!(tokens.truncated, text.len() > 100);
        }
    }
}

#[test]
fn embedding_does_not_depend_on_its_batch_or_the_thread_count() {
    let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    for name in CHECKPOINTS {
        for precision in [Precision::F32, Precision::Bf16, Precision::Int8] {
            let (encoder, Expected { texts, .. }) = open(name, precision, Backend::Auto);
            let (vision, text) = (encoder.image_tower().unwrap(), encoder.text_tower().unwrap());
            let together =
                pool(3).install(|| (vision.embed(&images()).unwrap(), text.embed(&texts).unwrap()));
            for threads in [1, 2, 5] {
                pool(threads).install(|| {
                    assert_eq!(vision.embed(&images()[2..3]).unwrap().row(0), together.0.row(2));
                    assert_eq!(text.embed(&texts[3..4]).unwrap().row(0), together.1.row(3));
                });
            }
        }
    }
}

#[test]
fn auto_never_picks_int8_for_unmeasured_weights_and_precision_is_part_of_the_identity() {
    let encoder = |precision| open("siglip", precision, Backend::Auto).0;
    assert_eq!(encoder(Precision::Auto).precision(), Precision::F32);
    assert_eq!(encoder(Precision::Auto).identity(), encoder(Precision::F32).identity());
    assert_ne!(encoder(Precision::Int8).identity(), encoder(Precision::F32).identity());
}

/// Each patch's region and detail, each region's embedding, and each token's rollout.
type Golden = (Vec<usize>, Vec<f32>, Vec<Vec<f32>>, Vec<Vec<f32>>);

#[test]
fn traces_equal_pytorch_on_every_path_and_do_not_depend_on_the_threads() {
    let expected: Vec<Golden> = read_json(&golden("regions.json")).unwrap();
    let tuned =
        [Precision::F32, Precision::Bf16, Precision::Int8].into_iter().flat_map(|precision| {
            let encoder = open("siglip2", precision, Backend::Auto).0;
            Isa::available().into_iter().map(move |isa| Encoder { isa, ..encoder.clone() })
        });
    for encoder in tuned.chain([open("siglip2", Precision::F32, Backend::Candle).0]) {
        let tower = encoder.image_tower().unwrap();
        for (image, (.., rollout)) in images().chunks(1).zip(&expected) {
            let [alone, shared] = [1, 3].map(|threads| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                pool.install(|| tower.embed_with_regions(image).unwrap().1.remove(0))
            });
            assert_eq!(alone, shared);
            let mut errors = alone.traces().unwrap();
            for ((region, _), row) in alone.patches().zip(rollout) {
                errors
                    .row_mut(region)
                    .scaled_add(-1.0 / alone.sizes()[region] as f32, &aview1(row));
                errors += &(&aview1(row) / rollout.len() as f32);
            }
            assert!(errors.iter().all(|error| error.abs() < 0.005), "{encoder:?}: {errors}");
        }
    }
}

#[test]
fn regions_equal_transformers_and_scipy_on_both_backends_and_leave_the_embedding_alone() {
    let expected: Vec<Golden> = read_json(&golden("regions.json")).unwrap();
    for backend in [Backend::Auto, Backend::Candle] {
        let tower = open("siglip2", Precision::F32, backend).0.image_tower().unwrap();
        let (rows, found) = tower.embed_with_regions(&images()).unwrap();
        assert_eq!((rows, found.len()), (tower.embed(&images()).unwrap(), expected.len()));
        for (ours, (owners, detail, regions, _)) in found.iter().zip(&expected) {
            assert!(ours.patches().map(|(owner, _)| owner).eq(owners.iter().copied()));
            assert!(
                ours.patches().zip(detail).all(|((_, ours), theirs)| (ours - theirs).abs() < 0.003)
            );
            assert!(
                ours.embeddings()
                    .outer_iter()
                    .zip(regions)
                    .all(|(ours, theirs)| ours.dot(&aview1(theirs)) > 0.9999)
            );
            let bytes = ours.to_bytes();
            assert_eq!(crate::Regions::from_bytes(&bytes).as_ref(), Some(ours));
            // Without its traces, it is format 1.
            let whole =
                (0..bytes.len()).filter_map(|length| crate::Regions::from_bytes(&bytes[..length]));
            assert!(whole.map(|regions| regions.traces()).eq([None]));
        }
        let flat = [RgbImage::new(9, 9)];
        assert!(tower.embed_with_regions(&flat).is_ok());
        let clip = open("clip-gelu", Precision::F32, backend).0.image_tower().unwrap();
        assert!(matches!(clip.embed_with_regions(&flat), Err(Error::NoRegions)));
    }
}
