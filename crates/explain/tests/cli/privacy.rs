//! What a model, the service and the inspector give away about the training pictures.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use ndarray::{Array1, Array2, Axis};
use safetensors::SafeTensors;

use crate::support::{
    SEEN, Sandbox, Server, assert_contains, assert_lacks, cifar10_pictures, frozen, golden,
    repository,
};

/// Says whether `part` occurs anywhere in `bytes`.
fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

/// Returns the largest cosine between one of `rows` and any stretch of floats in a model's tensors.
fn nearest_stored(model: &[u8], rows: &Array2<f32>) -> f32 {
    let mut largest_cosine: f32 = 0.0;

    for (_, tensor) in SafeTensors::deserialize(model).unwrap().iter() {
        let (words, _) = tensor.data().as_chunks();
        let floats: Array1<f32> = words.iter().copied().map(f32::from_le_bytes).collect();

        for stored in floats.windows(rows.ncols()) {
            for row in rows.outer_iter() {
                let cosine = row.dot(&stored) / (row.dot(&row) * stored.dot(&stored)).sqrt();
                largest_cosine = largest_cosine.max(cosine);
            }
        }
    }
    largest_cosine
}

/// Counts the different pictures that a page shows.
fn count_pictures(page: &str) -> usize {
    let tags = page.split("<img src=\"").skip(1);
    let sources: HashSet<&str> = tags.filter_map(|tag| tag.split('"').next()).collect();
    sources.len()
}

/// Creates a sandbox whose `photos/` holds 45 photographs, named as if they were of patients.
fn with_patients() -> Sandbox {
    let sandbox = Sandbox::calibrated();
    sandbox.remove("photos");

    for (index, picture) in cifar10_pictures(45).iter().enumerate() {
        let class = ["a", "b", "c"][index % 3];
        sandbox.save_picture(&format!("photos/{class}/patient-{index}.png"), picture);
    }
    sandbox
}

#[test]
fn model_and_service_give_away_no_name_picture_or_embedding() {
    let sandbox = with_patients();
    let upload = sandbox.bytes("photos/a/patient-0.png");

    sandbox.run("embed --encoder tiny --images photos --out x.npy");
    let embeddings = sandbox.rows("x.npy");
    let centred_embeddings = &embeddings - &embeddings.mean_axis(Axis(0)).unwrap();
    assert_eq!(embeddings.dim(), (45, 36));

    for method in ["seen", "grounded"] {
        let options = format!("--set data.test=photos --set coding.method={method} --out run");
        let summary = sandbox.run(&format!("--images photos {SEEN} {options}")).stdout;
        assert_contains(&summary, "safe to hand over");

        let model = sandbox.bytes("run/model.safetensors");
        for secret in ["patient", "photos", "data:image"] {
            assert!(!holds(&model, secret.as_bytes()), "{secret}");
        }
        assert!(nearest_stored(&model, &embeddings) < 0.995);
        assert!(nearest_stored(&model, &centred_embeddings) < 0.995);

        let service = Server::start(&sandbox, "--model run");
        let json = service.post("/api/predict", &upload).text();
        let page = service.post("/api/predict?format=html", &upload).text();
        for reply in [&json, &page, &service.get("/").text(), &service.get("/api/health").text()] {
            assert_lacks(reply, "patient");
            assert_lacks(reply, "photos");
        }

        // The only picture on the page is the upload, which also lies under each map.
        assert_lacks(&json, "data:image");
        assert_eq!(count_pictures(&page), 1);
    }
}

#[test]
fn model_holds_no_picture_of_a_class_with_one_two_or_five_pictures() {
    let sandbox = with_patients();
    let mut strangers = cifar10_pictures(54).split_off(45).into_iter();
    for (class, count) in [("one", 1), ("two", 2), ("five", 5)] {
        for (index, picture) in strangers.by_ref().take(count).enumerate() {
            sandbox.save_picture(&format!("photos/{class}/{index}.png"), &picture);
        }
    }

    // Six copies of a picture are still one picture.
    let copied = strangers.next().unwrap();
    for index in 0..6 {
        sandbox.save_picture(&format!("photos/copies/{index}.png"), &copied);
    }

    sandbox.run("embed --encoder tiny --images photos --out x.npy");
    let embeddings = sandbox.rows("x.npy");
    let centred_embeddings = &embeddings - &embeddings.mean_axis(Axis(0)).unwrap();

    // The same pictures with several labels have a label for each class, and one that they share.
    let mut lines = vec!["image,label".to_owned()];
    for class in ["a", "b", "c", "one", "two", "five", "copies"] {
        for file in sandbox.path("photos").join(class).read_dir().unwrap() {
            let shared = if class.len() > 1 { ";small" } else { "" };
            lines.push(format!("{},{class}{shared}", file.unwrap().path().display()));
        }
    }
    sandbox.write_lines("several.csv", lines);

    for data in ["photos", "several.csv"] {
        for method in ["seen", "grounded", "paper"] {
            let options = format!("--set data.test={data} --set coding.method={method}");
            sandbox.run(&format!("--images {data} {SEEN} {options} --out run"));

            let model = sandbox.bytes("run/model.safetensors");
            for rows in [&embeddings, &centred_embeddings] {
                let cosine = nearest_stored(&model, rows);
                assert!(cosine < 0.995, "{cosine} with {data} and {method}");
            }
        }
    }
}

#[test]
fn older_model_is_served_without_its_thumbnails_and_saved_again_without_its_embeddings() {
    let sandbox = Sandbox::new().with_frozen_files();
    sandbox.import(&frozen("v2-runs/run"), "run");
    let old_file = sandbox.bytes("run/model.safetensors");
    assert!(holds(&old_file, b"data:image"));

    let service = Server::start(&sandbox, "--model run");
    let page = service.post("/api/predict?format=html", sandbox.bytes("wide.png")).text();
    assert_contains(&page, "pattern");
    assert_lacks(&page, "Example 1");

    let new_file = explain::Model::from_bytes(&old_file).unwrap().to_bytes();
    assert!(!holds(&new_file, b"data:image"));
    assert!(!holds(&new_file, b"photos"));
    assert!(holds(&new_file, b"novelty.means"));

    // Format 2 stored embeddings of training pictures, each of 36 floats.
    let old_tensors = SafeTensors::deserialize(&old_file).unwrap();
    for embedding in old_tensors.tensor("familiar_images").unwrap().data().chunks(4 * 36) {
        assert!(!holds(&new_file, embedding));
    }
}

/// Turns a route such as `/images/{id}/{file}` into a path that it matches, such as `/images/0/0`.
fn path_matching(route: &str) -> String {
    let segments = route.split('/').map(|part| if part.contains('{') { "0" } else { part });
    segments.collect::<Vec<_>>().join("/")
}

/// Lists a path for every route of the inspector. The routes are read from its source, so that a
/// new one cannot be forgotten here.
fn inspector_paths() -> Vec<String> {
    let source_file = repository("crates/explain-web/src/inspector/routes.rs");
    let source = std::fs::read_to_string(source_file).unwrap();

    let mut paths = vec!["/script.js".to_owned()];
    for text in source.split('"') {
        let is_route = text.starts_with('/') && !text.contains(' ');
        if is_route {
            paths.push(path_matching(text));
            paths.push(format!("/api{}", path_matching(text)));
        }
    }
    paths
}

#[test]
fn every_route_of_the_inspector_needs_its_token() {
    let sandbox = Sandbox::calibrated().with_seen_run();
    let server = Server::start(&sandbox, "run");

    let paths = inspector_paths();
    assert!(paths.len() > 30, "{paths:?}");
    assert!(paths.contains(&"/images/0/0".into()), "{paths:?}");

    let wrong_header = [("Authorization", "Bearer wrong")];
    for path in paths {
        for method in ["GET", "POST"] {
            let with_no_token = server.send(method, &path, &[], &[]);
            assert_eq!(with_no_token.status, 401, "{method} {path}");

            let wrong_query = format!("{path}?token=wrong");
            let with_wrong_token = server.send(method, &wrong_query, &wrong_header, &[]);
            assert_eq!(with_wrong_token.status, 401, "{method} {path}");
        }
    }

    // Each start draws a new token. One that the user gives is escaped in the printed link.
    assert_ne!(Server::start(&sandbox, "run").token, server.token);
    assert_eq!(Server::start(&sandbox, "run --token open;sesame").token, "open%3Bsesame");
}

/// Reads everything in the cache's folder. A subfolder has no contents.
fn cache_files(sandbox: &Sandbox) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let entries = sandbox.path("cache").read_dir().unwrap().flatten();
    entries.map(|entry| (entry.path(), std::fs::read(entry.path()).ok())).collect()
}

#[test]
fn upload_to_the_inspector_leaves_the_cache_as_it_was() {
    let sandbox = Sandbox::calibrated().with_seen_run();
    let server = Server::start(&sandbox, "run");
    let files_before = cache_files(&sandbox);

    let new_picture = std::fs::read(golden("images/wide.png")).unwrap();
    server.post("/api/uploads", new_picture).json();

    assert!(cache_files(&sandbox) == files_before);
}
