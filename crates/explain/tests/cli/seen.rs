//! The seen method, which is the default, with a calibration of the tiny encoder.

use serde_json::{Value, json};

use crate::support::{
    COLOURS, SEEN, Sandbox, Server, assert_adds_up, assert_close, assert_contains,
    assert_contains_all, assert_lacks, items, number, photo, string,
};

/// Returns an explanation's concepts of one kind, such as "word" or "pattern".
fn concepts_of_kind<'a>(explanation: &'a Value, kind: &str) -> Vec<&'a Value> {
    items(&explanation["concepts"]).iter().filter(|concept| concept["kind"] == kind).collect()
}

/// Sums the contributions of one kind of concept over all the explanations.
fn total_contribution(explanations: &[Value], kind: &str) -> f64 {
    let concepts = explanations.iter().flat_map(|explanation| concepts_of_kind(explanation, kind));
    concepts.map(|concept| number(&concept["contribution"])).sum()
}

/// Checks that an explanation has its words, the subject as a whole and then its patterns, each
/// with what it should have.
fn assert_well_formed(explanation: &Value) {
    let concepts = items(&explanation["concepts"]);
    let words = concepts_of_kind(explanation, "word");
    let patterns = concepts_of_kind(explanation, "pattern");
    let whole = concepts_of_kind(explanation, "whole");
    assert!(words.len() + patterns.len() <= 10);
    assert!(whole.len() <= 1);
    assert!(concepts.iter().eq([&words[..], &whole, &patterns].concat()), "{explanation}");

    for word in words {
        assert!(number(&word["evidence"]) > 0.1);
    }

    for pattern in patterns {
        assert!(pattern["evidence"].is_null());

        let text = string(&pattern["text"]);
        let classes = COLOURS.map(|class| format!(" “{class}” pictures"));
        assert_eq!(classes.iter().filter(|class| text.contains(*class)).count(), 1, "{text}");
    }

    // A map is a grid of 4 by 4 digits, and a concept's point lies in a cell with the highest.
    for concept in concepts {
        let column = (4.0 * number(&concept["point"][0])) as usize;
        let row = (4.0 * number(&concept["point"][1])) as usize;
        assert_eq!(string(&concept["map"]).as_bytes()[4 * row + column], b'9');
    }
}

#[test]
fn calibrated_encoder_names_seen_words_then_patterns_and_everything_adds_up() {
    let sandbox = Sandbox::calibrated();
    let summary = sandbox.run(&format!("--images photos {SEEN} --out run")).stdout;
    assert_contains_all(
        &summary,
        &["seen method (this model)", "Words that are seen in the pictures make up"],
    );

    let explanations = sandbox.explanations("run");
    for explanation in &explanations {
        assert_well_formed(explanation);
        assert_adds_up(explanation);
    }

    let from_words = total_contribution(&explanations, "word");
    let from_patterns = total_contribution(&explanations, "pattern");
    let from_whole = total_contribution(&explanations, "whole");

    // Each picture is one colour all over, so painting over a word changes nothing.
    assert_eq!(from_words, 0.0);
    assert!(from_whole > 0.0);
    assert!(from_patterns > 0.0);

    let metrics = sandbox.metrics("run");
    assert_eq!(metrics["named_share"], 0.0);
    assert_close(number(&metrics["whole_share"]), from_whole / (from_whole + from_patterns), 1e-5);
    assert_eq!(metrics["classes"][2]["name"], "red");
    assert!(metrics["classes"][2]["named_share"].is_number());
    assert_eq!(metrics["accuracy"], 1.0);
    assert_eq!(metrics["methods"]["grounded"]["accuracy"], 1.0);

    // Untested words keep all that they claim.
    sandbox.run(&format!("--images photos {SEEN} --set seen.test_words=false --out untested"));
    let untested = sandbox.explanations("untested");
    untested.iter().for_each(assert_well_formed);
    assert_close(total_contribution(&untested, "word"), from_whole, 1e-3);
    assert_close(
        number(&sandbox.metrics("untested")["named_share"]),
        number(&metrics["whole_share"]),
        1e-5,
    );
}

#[test]
fn seen_run_repeats_with_no_cache_and_on_another_number_of_threads() {
    let sandbox = Sandbox::calibrated().with_seen_run();
    let saved = &sandbox.explanations("run")[0];
    sandbox.remove("cache");

    let picture = string(&saved["image"]);
    let mut predicted = sandbox.predict("run", &format!("--figure figures {picture}"));
    predicted["label"] = saved["label"].clone();
    assert_eq!(&predicted, saved);

    sandbox.run("--config run/config.toml --out again --threads 1");
    sandbox.assert_same_model("run", "again");
}

#[test]
fn seen_model_refuses_whole_embeddings_and_names_the_ways_out() {
    let sandbox = Sandbox::calibrated().with_seen_run();
    let call = format!("--images photos {SEEN} --set coding.method=grounded --out grounded");
    assert_contains(&sandbox.run(&call).stdout, "need not be in the picture");

    sandbox.run("embed --encoder tiny --images photos/red --out x.npy");
    let rows = sandbox.rows("x.npy");
    assert_eq!(rows.dim(), (20, 36));
    let context = sandbox.context();

    let refusal = sandbox.model("run").explain(rows.view(), None, &context).unwrap_err();
    assert_contains_all(&refusal.to_string(), &["pictures", "regions", "grounded"]);

    let explanations = sandbox.model("grounded").explain(rows.view(), None, &context).unwrap();
    assert!(explanations.iter().all(|explanation| explanation.prediction == "red"));
}

#[test]
fn list_that_is_never_seen_names_nothing_warns_and_is_dropped_by_the_review() {
    let sandbox = Sandbox::calibrated();

    // The list's texts are far from any region, so only the general words reach this threshold.
    let strict = format!("--images photos {SEEN} --set seen.threshold=0.75");
    let warnings = sandbox.run(&format!("{strict} --out run")).stderr;
    assert_contains_all(&warnings, &["explains little", "\"snow\", \"sand\""]);

    for explanation in sandbox.explanations("run") {
        assert!(concepts_of_kind(&explanation, "word").is_empty());
    }

    let metrics = sandbox.metrics("run");
    assert_eq!(metrics["named_share"], 0.0);
    assert_eq!(metrics["accuracy"], 1.0);
    assert_eq!(metrics["suggested_words"], json!(["snow", "sand"]));

    assert_contains(&sandbox.run(&format!("concepts {strict}")).stdout, "never seen");
    assert_eq!(sandbox.text("runs/photos-concepts/kept.txt"), "");
}

#[test]
fn prediction_with_nothing_to_go_on_is_called_mostly_bias() {
    // The classes need unequal sizes, or else every bias would be zero.
    let sandbox = Sandbox::calibrated();
    for index in 5..20 {
        sandbox.remove(&photo("red", index));
    }

    let no_concepts = "--set seen.threshold=1 --set seen.patterns=0";
    let printed = sandbox.run(&format!("--images photos {SEEN} {no_concepts} --out run"));

    assert_contains(&printed.stdout, "mostly the class's bias");
    assert_contains(&printed.stderr, "100% of the predictions are mostly bias");
    assert_eq!(sandbox.explanations("run")[0]["mostly_bias"], true);
}

#[test]
fn seen_method_is_refused_where_it_cannot_look_unless_the_encoder_was_swapped() {
    let sandbox = Sandbox::calibrated().with_checkpoint("clip-gelu", "clip").with_seen_run();
    let call = "--images photos --concepts concepts.txt --set coding.method=seen";
    sandbox.refuses(2, &format!("{call} --encoder tiny"), &["not calibrated", "calibrate.py"]);
    sandbox.refuses(2, &format!("{call} --encoder clip"), &["needs a SigLIP"]);

    let wrong_file = format!("{call} --encoder tiny --set seen.calibration=concepts.txt");
    sandbox.refuses(1, &wrong_file, &["not a calibration"]);

    let arrays = Sandbox::new().with_arrays();
    arrays.refuses(2, "--config arrays.toml --set coding.method=seen", &["needs pictures"]);

    let swapped = sandbox.run("--config run/config.toml --encoder clip");
    assert_contains_all(&swapped.stdout, &["grounded method (this model)", "needs a SigLIP"]);
    assert_contains(&swapped.stderr, "warning: the grounded method is used, since");
}

/// A config that trains and tests on the same ready embeddings, with their regions and pictures.
const READY_CONFIG: &str = "
[data]
kind = 'npy'
classes = 'classes.txt'
train = 'x.npy'
train_labels = 'labels.npy'
train_regions = 'r.npy'
train_pictures = 'pictures.txt'
test = 'x.npy'
test_labels = 'labels.npy'
test_regions = 'r.npy'
test_pictures = 'pictures.txt'
";

#[test]
fn embeddings_with_their_regions_give_the_run_of_the_pictures() {
    let sandbox = Sandbox::calibrated();
    sandbox.write("ready.toml", READY_CONFIG);
    sandbox.write("classes.txt", "blue\ngreen\nred\n");
    sandbox.save_labels("labels.npy", (0..60).map(|row| row / 20));
    sandbox.run("embed --no-cache --encoder tiny --images photos --out x.npy --regions r.npy");

    let pictures = image_sets::pictures_at(&sandbox.path("photos")).unwrap();
    sandbox.write_lines("pictures.txt", pictures.iter().map(|picture| picture.to_line().unwrap()));

    let ready = format!("--config ready.toml {SEEN}");
    sandbox.run(&format!("{ready} --out ready"));
    sandbox.run(&format!("--images photos {SEEN} --set data.test=photos --out direct"));
    sandbox.assert_same_files("direct", "ready", &["model.safetensors", "explanations.jsonl"]);
    Server::start(&sandbox, "ready").assert_serves(&["/images/0/tile"]);

    // Without a picture, the words' credit can only be estimated, and the run says so.
    sandbox.write(&photo("red", 0), "no longer a picture");
    let summary = sandbox.run(&format!("{ready} --out estimated")).stdout;
    assert_contains(&summary, "as estimated without the pictures");
    sandbox.assert_same_model("ready", "estimated");

    sandbox.refuses(1, &format!("{ready} --set data.test_regions=x.npy"), &["x.npy", "--regions"]);

    sandbox.save_array("r.npy", &[60, 20], [7_u8; 60 * 20]);
    sandbox.refuses(1, &ready, &["r.npy", "is not the regions"]);
}

/// Returns the id of the last concept of the first test picture. That concept is a pattern.
fn id_of_a_pattern(server: &Server) -> usize {
    let view = server.get("/api/images/0").json();
    number(&items(&view["steps"]).last().unwrap()["id"]) as usize
}

#[test]
fn inspector_and_report_draw_maps_and_words_come_before_patterns() {
    let sandbox = Sandbox::calibrated().with_seen_run();
    let server = Server::start(&sandbox, "run");

    let picture_page = server.get("/images/0").text();
    let pattern_page = server.get(&format!("/concepts/{}", id_of_a_pattern(&server))).text();
    for page in [&picture_page, &pattern_page, &sandbox.text("run/report.html")] {
        assert_contains(page, "class=\"overlay\" src=\"data:image/png;base64,iVBOR");
    }
    assert_contains(&picture_page, "alt=\"Example 1\"");
    assert_contains(&server.get("/images/0/explanation.svg").text(), "xMidYMid slice");

    // The words stay as they are while patterns are added.
    let complete = server.get("/api/images/0").json();
    let words = concepts_of_kind(&complete["explanation"], "word");
    let before_patterns = words.len() + concepts_of_kind(&complete["explanation"], "whole").len();
    let after_one_pattern =
        server.get(&format!("/api/images/0?step={}", before_patterns + 1)).json();
    assert_eq!(concepts_of_kind(&after_one_pattern["explanation"], "word"), words);
}

#[test]
fn users_name_for_a_pattern_is_marked_saved_and_repeated() {
    let sandbox = Sandbox::calibrated().with_seen_run();
    let server = Server::start(&sandbox, "run");
    assert_eq!(server.post("/api/refit", r#"{"names": ["99: rust"]}"#).status, 400);

    // The list's eight words have the first ids, and patterns are numbered from 1.
    let id = id_of_a_pattern(&server);
    let pattern = id - 8 + 1;
    server.post("/api/refit", json!({"names": [format!("{pattern}: <b>rust")]}).to_string()).json();
    server.post("/api/save", "").json();
    sandbox.run("--config run-fixed/config.toml --out again");

    let marked_name = format!("<b>rust (a user's name for pattern {pattern})");
    for run in ["run-fixed", "again"] {
        assert!(sandbox.model(run).concepts().contains(&marked_name));
        assert_lacks(&sandbox.text(&format!("{run}/report.html")), "<b>rust");
    }

    let concept_view = Server::start(&sandbox, "again").get(&format!("/api/concepts/{id}")).json();
    assert_eq!(concept_view["text"], marked_name);

    let no_patterns =
        sandbox.run("--config run-fixed/config.toml --out other --set seen.patterns=0");
    assert_contains(&no_patterns.stderr, "no pattern has the examples of \"<b>rust\"");
}
