//! A file that is damaged, changed or gone is named, and a check that could not be made says so.

use crate::sandbox::{PHOTOS, Sandbox};

fn trained() -> Sandbox {
    let sandbox = Sandbox::new().with_photos(10);
    sandbox.run(&format!("--images photos {PHOTOS} --out run"));
    sandbox
}

#[test]
fn change_to_any_one_byte_of_a_model_is_refused() {
    let mut bytes = trained().bytes("run/model.safetensors");
    for at in 0..bytes.len() {
        // The last two turn the version 3 into 2 and 1, which have no checksum.
        for change in [(at % 255 + 1) as u8, 1, 2] {
            bytes[at] ^= change;
            assert!(explain::Model::from_bytes(&bytes).is_err(), "{change} at {at}");
            bytes[at] ^= change;
        }
    }
    assert!(explain::Model::from_bytes(&bytes).is_ok());
}

#[test]
fn damaged_file_of_a_run_is_named() {
    let sandbox = trained();
    for name in ["explanations.jsonl", "metrics.json", "model.safetensors", "training.json"] {
        let (file, whole) = (format!("run/{name}"), sandbox.bytes(&format!("run/{name}")));
        let line = whole.iter().position(|&byte| byte == b'\n').unwrap_or(20);
        sandbox.write(&file, &whole[..=line]);
        sandbox.refuses(1, "serve run --port 0", &[name, "damaged"]);
        sandbox.write(&file, whole);
    }
}

#[test]
fn training_picture_that_has_changed_or_gone_is_named_unless_it_was_left_out() {
    let sandbox = trained();
    let picture = sandbox.json("run/training.json")[0][0].as_str().unwrap().to_owned();
    sandbox.run(&format!("fix run --leave-out {picture} --out without"));
    image::RgbImage::new(8, 8).save(&picture).unwrap();
    for kind in ["changed: ", "gone or unreadable: "] {
        for call in ["audit run", "fix run --ban fur --out fixed"] {
            sandbox.refuses(1, call, &[&format!("{kind}{picture}")]);
        }
        sandbox.run("audit without");
        let _ = std::fs::remove_file(&picture);
    }
}

#[test]
fn audit_of_embeddings_says_what_it_did_not_check() {
    let sandbox = Sandbox::new().with_arrays();
    sandbox.run("--config arrays.toml --out run");
    let (text, _) = sandbox.run("audit run");
    assert!(
        text.contains("a mark: not checked") && text.contains("near-copies: not checked"),
        "{text}"
    );
    assert!(sandbox.text("run/report.html").contains("Not checked for copies"));
    sandbox.run("--config arrays.toml --out quick --set report.baselines=false");
    assert!(sandbox.text("quick/report.html").contains("were not checked"));
}

#[test]
fn thin_picture_is_refused_by_its_side() {
    let sandbox = trained();
    image::GrayImage::new(1, 5_000_000).save(sandbox.path("thin.png")).unwrap();
    sandbox.refuses(1, "predict --model run thin.png", &["1 × 5000000", "65535 a side"]);
}
