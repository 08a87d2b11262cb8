//! The inspector's routes, checked against the run's own files.

use serde_json::json;

use crate::support::{Sandbox, Server, assert_close, number, string};

/// Trains on 90 photos, of which 18 are held out for the test.
fn trained() -> Sandbox {
    Sandbox::new().with_photos(30).with_grounded_run()
}

#[test]
fn lists_show_what_the_runs_files_hold() {
    let sandbox = trained();
    let server = Server::start(&sandbox, "run");
    let saved = sandbox.explanations("run");

    let overview = server.get("/api/run").json();
    assert_eq!(overview["accuracy"], sandbox.metrics("run")["accuracy"]);
    assert_eq!(overview["images"], 18);

    let green_count = saved.iter().filter(|explanation| explanation["label"] == "green").count();
    assert_eq!(server.get("/api/images?label=1").json()["count"], green_count);

    let confusion = &server.get("/api/classes").json()["confusion"];
    assert_eq!(confusion["matrix"], json!([[6, 0, 0], [0, 6, 0], [0, 0, 6]]));
    assert_eq!(server.get("/api/classes/2").json()["missed"]["count"], 0);

    assert_eq!(server.get("/api/concepts?search=WING").json()["concepts"][0]["text"], "wings");
}

#[test]
fn picture_and_its_concepts_show_what_the_runs_files_hold() {
    let sandbox = trained();
    let server = Server::start(&sandbox, "run");
    let saved = &sandbox.explanations("run")[5];
    assert_eq!(&server.get("/images/5/explanation.json").json(), saved);

    let first_concept = &saved["concepts"][0];
    let id = number(&server.get("/api/images/5").json()["steps"][0]["id"]) as usize;
    let concept_view = server.get(&format!("/api/concepts/{id}")).json();
    assert_eq!(concept_view["text"], first_concept["text"]);
    assert_eq!(concept_view["anchor"]["images"], sandbox.metrics("run")["anchors"][id]["images"]);

    // Doubling a concept's coefficient adds its contribution once more.
    let doubled = 2.0 * number(&first_concept["coefficient"]);
    let what_if = server.get(&format!("/api/images/5?set={id}:{doubled}")).json();
    let gain = number(&what_if["explanation"]["logit"]) - number(&saved["logit"]);
    assert_close(gain, number(&first_concept["contribution"]), 1e-4);
}

#[test]
fn every_page_and_file_is_served_in_its_format() {
    let sandbox = trained();
    let server = Server::start(&sandbox, "run");

    for page in [
        "/",
        "/images",
        "/images/5",
        "/classes",
        "/classes/0",
        "/concepts",
        "/concepts/0",
        "/fix",
        "/audit",
        "/training",
        "/training/0",
    ] {
        assert!(server.get(page).text().starts_with("<!doctype html>"), "{page}");
    }

    for picture in [
        "/images/5/tile",
        "/images/5/picture",
        "/images/5/explanation.png",
        "/concepts/0/anchors/0",
    ] {
        assert!(image::load_from_memory(&server.get(picture).body).is_ok(), "{picture}");
    }

    assert!(server.get("/images/5/explanation.svg").text().trim().starts_with("<svg"));
    server.assert_serves(&["/script.js"]);
}

#[test]
fn wrong_and_foreign_requests_are_refused() {
    let sandbox = trained();
    let server = Server::start(&sandbox, "run");

    assert_eq!(server.get("/api/images/18").status, 404);
    assert_eq!(server.get("/images/0/..%2Fconfig.toml").status, 404);
    assert_eq!(server.get("/nothing").status, 404);
    assert_eq!(server.get("/api/images/0?set=0:NaN").status, 400);

    assert_eq!(server.post("/api/save", "").status, 400);
    assert_eq!(server.post("/api/refit", r#"{"exclude": ["nothing"]}"#).status, 400);
    assert_eq!(server.post("/api/uploads", "<html>").status, 422);

    server.assert_refuses_other_sites("/api/run");
}

#[test]
fn upload_is_explained_as_predict_does() {
    let sandbox = trained();
    let server = Server::start(&sandbox, "run");
    let name = "photos/red/000.png";

    let upload = server.post(&format!("/api/uploads?name={name}"), sandbox.bytes(name)).json();
    let shown = server.get(&format!("/images/{}/explanation.json", string(&upload["id"]))).json();

    assert_eq!(shown, sandbox.predict("run", name));
}

#[test]
fn saved_refit_is_the_run_of_its_edits() {
    let sandbox = trained();
    let server = Server::start(&sandbox, "run");

    server.post("/api/refit", r#"{"exclude": ["fur"], "add": ["sand"]}"#).json();
    assert_eq!(server.get("/api/fix").json()["draft"]["exclude"], json!(["fur"]));

    let saved = server.post("/api/save", "").json();
    assert!(string(&saved["draft"]["saved"]).ends_with("run-fixed"));

    let edits = r#"--set concepts.exclude=["fur"] --set concepts.add=["sand"]"#;
    sandbox.run(&format!("--config run/config.toml {edits} --out edited"));
    sandbox.assert_same_model("run-fixed", "edited");
}
