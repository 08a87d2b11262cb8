//! What a model, the service and the inspector give away.

use ndarray::{Array1, Array2};

use crate::inspector::Server;
use crate::sandbox::{Sandbox, repository};
use crate::seen::{SEEN, calibrated};

fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

/// The largest cosine between one of `rows` and any run of as many floats in a model's tensors.
fn nearest_stored(model: &[u8], rows: &Array2<f32>) -> f32 {
    let tensors = safetensors::SafeTensors::deserialize(model).unwrap();
    let mut best = 0.0;
    for (_, tensor) in tensors.iter() {
        let values = tensor.data().as_chunks().0.iter().map(|&word| f32::from_le_bytes(word));
        for stored in Array1::from_iter(values).windows(rows.ncols()) {
            let cosine = |row: ndarray::ArrayView1<f32>| {
                row.dot(&stored) / (row.dot(&row) * stored.dot(&stored)).sqrt()
            };
            best = rows.outer_iter().map(cosine).fold(best, f32::max);
        }
    }
    best
}

#[test]
fn model_and_service_give_away_no_name_picture_or_embedding() {
    let sandbox = calibrated();
    std::fs::remove_dir_all(sandbox.path("photos")).unwrap();
    let sample = image_sets::cifar10(&repository("data/cifar10-sample")).unwrap();
    for (index, picture) in sample.test.pictures[..45].iter().enumerate() {
        let name = format!("photos/{}/patient-{index}.png", ["a", "b", "c"][index % 3]);
        sandbox.write(&name, "");
        picture.read().unwrap().decode().unwrap().save(sandbox.path(&name)).unwrap();
    }
    sandbox.run("embed --encoder tiny --images photos --out x.npy");
    let rows = Array2::from_shape_vec((45, 36), sandbox.rows("x.npy").concat()).unwrap();
    for method in ["seen", "grounded"] {
        let options = format!("--set data.test=photos --set coding.method={method} --out run");
        assert!(sandbox.run(&format!("{SEEN} {options}")).0.contains("safe to hand over"));
        let (model, server) =
            (sandbox.bytes("run/model.safetensors"), Server::start(&sandbox, "--model run"));
        let picture = sandbox.bytes("photos/a/patient-0.png");
        let [json, page] = ["", "?format=html"]
            .map(|query| server.ask(&format!("/api/predict{query}"), Some(&picture)).1);
        for bytes in
            [&model, &json, &page, &server.ask("/", None).1, &server.ask("/api/health", None).1]
        {
            assert!(!holds(bytes, b"patient") && !holds(bytes, b"photos"));
        }
        assert!(!holds(&model, b"data:image") && !holds(&json, b"data:image"));
        // A page shows the upload, under each map too.
        let page = String::from_utf8(page).unwrap();
        let shown = std::collections::HashSet::<_>::from_iter(
            page.split("<img src=\"").skip(1).map(|rest| rest.split('"').next()),
        );
        assert_eq!(shown.len(), 1);
        let centred = &rows - &rows.mean_axis(ndarray::Axis(0)).unwrap();
        assert!(nearest_stored(&model, &rows) < 0.995 && nearest_stored(&model, &centred) < 0.995);
    }
}

#[test]
fn older_model_is_served_without_its_thumbnails_and_saved_again_without_its_embeddings() {
    let sandbox = crate::frozen::with_frozen_files();
    sandbox.copy(&repository("crates/explain/tests/frozen/v2-runs/run"), "run");
    let old = sandbox.bytes("run/model.safetensors");
    let server = Server::start(&sandbox, "--model run");
    let page = server.ask("/api/predict?format=html", Some(&sandbox.bytes("wide.png"))).1;
    assert!(holds(&old, b"data:image") && holds(&page, b"pattern") && !holds(&page, b"Example 1"));

    let tensors = safetensors::SafeTensors::deserialize(&old).unwrap();
    let kept = tensors.tensor("familiar_images").unwrap();
    let new = explain::Model::from_bytes(&old).unwrap().to_bytes();
    assert!(kept.data().chunks(4 * 36).all(|row| !holds(&new, row)));
    assert!(
        !holds(&new, b"data:image") && !holds(&new, b"photos") && holds(&new, b"novelty.means")
    );
}

fn inspected() -> (Sandbox, Server) {
    let sandbox = calibrated();
    sandbox.run(&format!("{SEEN} --out run"));
    let server = Server::start(&sandbox, "run");
    (sandbox, server)
}

#[test]
fn every_route_of_the_inspector_needs_its_token() {
    let (sandbox, server) = inspected();
    let source = include_str!("../../src/inspector/routes.rs");
    let routes = source.split('"').filter(|text| text.starts_with('/') && !text.contains(' '));
    let routes = routes.map(|route| {
        String::from_iter(
            route
                .split(['{', '}'])
                .zip(["0", ""].iter().cycle())
                .step_by(2)
                .flat_map(|(part, id)| [part, id]),
        )
    });
    let routes = Vec::from_iter(
        routes
            .flat_map(|route| {
                let route = route.strip_suffix('0').unwrap().to_owned();
                [format!("/api{route}"), route]
            })
            .chain(["/script.js".into()]),
    );
    assert!(routes.len() > 30 && routes.contains(&"/images/0/0".into()));
    let status =
        |request: ureq::Request| ureq::OrAnyStatus::or_any_status(request.call()).unwrap().status();
    for (route, method) in routes.iter().flat_map(|route| [(route, "GET"), (route, "POST")]) {
        let request = ureq::request(method, &format!("{}{route}", server.1));
        let wrong = request.clone().query("token", "wrong").set("Authorization", "Bearer wrong");
        assert_eq!([status(request), status(wrong)], [401; 2], "{method} {route}");
    }
    assert_ne!(Server::start(&sandbox, "run").2, server.2);
    assert_eq!(Server::start(&sandbox, "run --token open;sesame").2, "open%3Bsesame");
}

#[test]
fn upload_to_the_inspector_leaves_the_cache_as_it_was() {
    let (sandbox, server) = inspected();
    let cache = || {
        let files = sandbox.path("cache").read_dir().unwrap().flatten();
        std::collections::BTreeMap::from_iter(
            files.map(|file| (file.path(), std::fs::read(file.path()).ok())),
        )
    };
    let (before, picture) = (cache(), repository("crates/clip-embed/tests/golden/images/wide.png"));
    server.json("/api/uploads", Some(&std::fs::read(picture).unwrap()));
    assert!(cache() == before);
}
