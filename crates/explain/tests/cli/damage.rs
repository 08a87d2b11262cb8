//! A file that is damaged, changed or gone is named, and a check that could not be made says so.

use image::{GrayImage, RgbImage};

use crate::support::{Sandbox, assert_contains, assert_contains_all, string};

fn trained() -> Sandbox {
    Sandbox::new().with_photos(10).with_grounded_run()
}

#[test]
fn change_to_any_one_byte_of_a_model_is_refused() {
    let mut bytes = trained().bytes("run/model.safetensors");

    for offset in 0..bytes.len() {
        // The masks 5, 6 and 7 turn the format's version 4 into 1, 2 and 3. The first two of those
        // formats have no checksum.
        let varied_mask = (offset % 255 + 1) as u8;
        for mask in [varied_mask, 1, 2, 5, 6, 7] {
            bytes[offset] ^= mask;
            assert!(explain::Model::from_bytes(&bytes).is_err(), "mask {mask} at byte {offset}");
            bytes[offset] ^= mask;
        }
    }

    assert!(explain::Model::from_bytes(&bytes).is_ok());
}

#[test]
fn damaged_file_of_a_run_is_named() {
    let sandbox = trained();

    for name in ["explanations.jsonl", "metrics.json", "model.safetensors", "training.json"] {
        let file = format!("run/{name}");
        let intact = sandbox.bytes(&file);

        // A file of JSON lines that is cut after a line still parses, so that is the hard case.
        let first_line_end = intact.iter().position(|&byte| byte == b'\n').unwrap_or(20);
        sandbox.write(&file, &intact[..=first_line_end]);
        sandbox.refuses(1, "serve run --port 0", &[name, "damaged"]);

        sandbox.write(&file, intact);
    }
}

#[test]
fn training_picture_that_has_changed_or_gone_is_named_unless_it_was_left_out() {
    let sandbox = trained();
    let training = sandbox.json("run/training.json");
    let picture = string(&training[0][0]);
    sandbox.run(&format!("fix run --leave-out {picture} --out without"));

    sandbox.save_picture(picture, &RgbImage::new(8, 8));
    assert_only_the_run_that_used_it_complains(&sandbox, &format!("changed: {picture}"));

    sandbox.remove(picture);
    assert_only_the_run_that_used_it_complains(&sandbox, &format!("gone or unreadable: {picture}"));
}

#[track_caller]
fn assert_only_the_run_that_used_it_complains(sandbox: &Sandbox, complaint: &str) {
    sandbox.refuses(1, "audit run", &[complaint]);
    sandbox.refuses(1, "fix run --ban fur --out fixed", &[complaint]);
    sandbox.run("audit without");
}

#[test]
fn audit_of_embeddings_says_what_it_did_not_check() {
    let sandbox = Sandbox::new().with_arrays();
    sandbox.run("--config arrays.toml --out run");

    let audit = sandbox.run("audit run").stdout;
    assert_contains_all(&audit, &["watermarks or frames: not checked", "near-copies: not checked"]);
    let unchecked =
        "could not rule out: files, appearance, columns, border, surroundings, marks, copies";
    assert_contains(&sandbox.text("run/report.html"), unchecked);

    sandbox.run("--config arrays.toml --out quick --set report.baselines=false");
    assert_contains(&sandbox.text("quick/report.html"), "were not checked");
}

#[test]
fn thin_picture_is_refused_by_its_side() {
    let sandbox = trained();
    GrayImage::new(1, 5_000_000).save(sandbox.path("thin.png")).unwrap();

    sandbox.refuses(1, "predict --model run thin.png", &["1 × 5000000", "65535 a side"]);
}
