//! Information Pursuit and its key, together with the features that came before them.

use itertools::Itertools;
use serde_json::Value;

use crate::support::{
    GROUNDED, Sandbox, Server, Signs, assert_adds_up, assert_close, assert_contains,
    assert_contains_all, assert_lacks, each, frozen, items, number, string, strings,
};

const IP: &str = "--concepts concepts.txt --encoder tiny --set coding.method=ip";

/// The second sign's values hold markup, so that a page which fails to escape them fails its test.
fn cells(label: &str, signs: Signs) -> String {
    let bottom = if signs.has_bottom { "<b>green" } else { "plain: grey" };
    format!("{label},{},{bottom}", u8::from(signs.has_top))
}

/// Creates a sandbox with `labels.csv`, whose two signs decide among four classes, and with
/// `several.csv`, which has a label for each sign.
fn with_tables() -> Sandbox {
    let sandbox = Sandbox::with_signs();
    let several = |signs: Signs| cells(&signs.labels().join(";"), signs);
    sandbox.write_signs_table("labels.csv", "label,red top,bottom", |it| cells(it.class(), it));
    sandbox.write_signs_table("several.csv", "labels,red top,bottom", several);
    sandbox
}

fn train_on_signs(sandbox: &Sandbox, options: &str) -> String {
    sandbox.run(&format!("{options} {IP} --concept-columns red_top,bottom --out run")).stdout
}

#[test]
fn signs_are_asked_in_order_each_with_its_answer_and_bits() {
    let sandbox = with_tables();
    let summary = train_on_signs(&sandbox, "--images labels.csv");
    assert_contains_all(
        &summary,
        &["Information Pursuit (this model)", "2.0 questions", "bits] →"],
    );

    let why = sandbox.predict("run", "signs/2.png --figure figures");
    assert_eq!(why["prediction"], "lower");
    assert_adds_up(&why);

    let questions = strings(&why["concepts"], "question");
    let asked = questions.into_iter().zip(strings(&why["concepts"], "answer")).sorted();
    assert_eq!(asked.collect_vec(), [("bottom", "<b>green"), ("red top", "no")]);

    // Each sign halves the four classes, less what the floor under its answers takes.
    for (concept, after) in items(&why["concepts"]).iter().zip([0.5, 1.0]) {
        assert!((0.6..1.0).contains(&number(&concept["bits"])), "{concept}");
        assert_close(number(&concept["probabilities"][0]["probability"]), after, 0.1);
    }
    assert_contains(&sandbox.run("predict --model run signs/2.png --csv").stdout, "red top: no");

    let report = sandbox.text("run/report.html");
    assert_contains_all(&report, &[r#"<table class="chain">"#, r#"<section id="signs">"#]);
    assert_lacks(&report, "<b>green");
}

#[test]
fn without_signs_the_words_are_asked_about_as_likenesses() {
    let sandbox = with_tables();
    let summary =
        sandbox.run(&format!("--images labels.csv {IP} --set coding.sparsity=3 --out run"));
    assert_contains(&summary.stdout, "asks about likenesses");
    assert_eq!(sandbox.metrics("run")["asks_about"], "words");

    for why in sandbox.explanations("run") {
        assert_adds_up(&why);
        assert!((1..=3).contains(&items(&why["concepts"]).len()));
        assert!(strings(&why["concepts"], "kind").iter().all(|&kind| kind == "likeness"));
    }

    assert_contains(&sandbox.run("key run --out key.html").stdout, "1. Is the picture like “");
    let server = Server::start(&sandbox, "run");
    server.assert_serves(&["/images/0?step=1", "/concepts", "/concepts/9", "/classes/0", "/audit"]);
    assert_eq!(server.get("/api/images/0?signs=0:1").status, 400);

    let banned = string(&sandbox.explanations("run")[0]["concepts"][0]["question"]).to_owned();
    sandbox.write(
        "ban.toml",
        sandbox.text("run/config.toml").replace("exclude = []", &format!("exclude = [{banned:?}]")),
    );
    sandbox.run("--config ban.toml --out banned");
    assert_lacks(&sandbox.text("banned/explanations.jsonl"), &format!("\"question\":{banned:?}"));
}

#[test]
fn questions_work_with_folds_several_labels_fixes_and_promises() {
    let sandbox = with_tables();

    for table in ["labels.csv", "several.csv"] {
        train_on_signs(&sandbox, &format!("--images {table} --folds 3 --balance"));
        let metrics = sandbox.metrics("run");
        assert!(number(&metrics["accuracy"]) > 0.95, "{table}");
        assert_eq!(metrics["expert_accuracy"], 1.0);

        sandbox.run("--config run/config.toml --out again");
        sandbox.assert_same_model("run", "again");
        sandbox.run("fix run --leave-out signs/7.png --out fixed");
        assert_eq!(sandbox.metrics("fixed")["train_images"], 119);

        // These pictures are so alike that they make few groups, which support only a weak promise.
        let printed = sandbox.run("predict --json --model fixed signs/3.png --max-error 0.3");
        assert_eq!(printed.json()["review"], false, "{}", printed.stderr);

        let key = sandbox.run("key run").stdout;
        assert_contains_all(&key, &["is right on 120 of 120", "helped to make this key"]);
        assert_eq!(key.contains("The label “top”"), table == "several.csv");

        let server = Server::start(&sandbox, "run");
        server.assert_serves(&["/", "/images/3", "/images/3?signs=0:0", "/classes/1", "/audit"]);
        server.assert_serves(&["/images/3/explanation.png?signs=0:0", "/concepts/8", "/teach"]);
        drop(server);
        ["run", "again", "fixed"].into_iter().for_each(|folder| sandbox.remove(folder));
    }
}

#[test]
fn evaluation_gives_the_accuracy_after_each_of_an_experts_answers() {
    let sandbox = with_tables();
    train_on_signs(&sandbox, "--images labels.csv --folds 3");

    // This expert sees the opposite of what the encoder does at the top, and labels accordingly.
    let contrary = |signs: Signs| {
        let other = Signs::of(signs.index ^ 1);
        cells(other.class(), other)
    };
    sandbox.write_signs_table("contrary.csv", "label,red top,bottom", contrary);

    let evaluation = sandbox.run("evaluate --json --model run contrary.csv").json();
    let by_answers = items(&evaluation["corrected_accuracy"]);
    assert_eq!(by_answers.len(), 3);
    assert!(number(&by_answers[0]) < 0.05);
    assert_eq!([&by_answers[2], &evaluation["expert_accuracy"]], [1.0, 1.0]);
    assert_eq!(evaluation["expert_questions"], 2.0);

    // A picture whose questions the expert cannot all answer does not count against the expert.
    let unsure = sandbox.text("contrary.csv").replace("<b>green", "Cannot tell");
    sandbox.write("unsure.csv", unsure);
    let evaluation = sandbox.run("evaluate --json --model run unsure.csv").json();
    assert_eq!(evaluation["expert_accuracy"], 1.0);
    assert_eq!(evaluation["expert_images"], 60);
}

#[test]
fn any_sign_can_be_set_in_the_inspector_with_any_method() {
    let sandbox = with_tables();

    for method in [IP, GROUNDED] {
        let signs = "--concept-columns red_top,bottom --only-taught --folds 3";
        sandbox.run(&format!("--images labels.csv {method} {signs} --out run"));
        let is_plain = |why: &Value| string(&why["image"]).ends_with("/0.png");
        let index = sandbox.explanations("run").iter().position(is_plain).unwrap();

        let server = Server::start(&sandbox, "run");
        let with =
            |signs: &str| server.get(&format!("/images/{index}/explanation.json?signs={signs}"));
        assert_eq!(with("").json()["prediction"], "neither");
        assert_eq!(with("0:1").json()["prediction"], "upper");

        let both = with("1:0,0:1").json();
        assert_eq!(both["prediction"], "both");
        assert_eq!(each(&both["concepts"], "by_expert"), [true, true]);
        assert_adds_up(&both);

        for wrong in ["2:0", "0:2", "0:1,0:0", "0", "a:b"] {
            assert_eq!(with(wrong).status, 400, "{wrong}");
        }
    }
}

#[test]
fn key_is_printed_and_saved_with_examples_and_replaces_only_a_key() {
    let sandbox = with_tables();
    train_on_signs(&sandbox, "--images labels.csv");

    let key = sandbox.run("key run --out key.html").stdout;
    assert_contains_all(&key, &["is right on 24 of 24", "→ go to 2", "→ both (6 of 6 right)"]);

    let page = sandbox.text("key.html");
    assert_eq!(page.matches(r#"class="card fork""#).count(), 3);
    assert_eq!(page.matches("<use href=").count(), 3 * 2 * 3);
    assert_lacks(&page, "<b>green");

    sandbox.run("key run --out key.html");
    sandbox.refuses(1, "key run --out run/report.html", &["would replace"]);

    sandbox.run(&format!("--images labels.csv {GROUNDED} --out sparse"));
    sandbox.refuses(2, "key sparse", &["--set coding.method=ip"]);
    sandbox.run("--config sparse/config.toml --set coding.method=ip --out advised");
    sandbox.run("key advised");
}

#[test]
fn stored_runs_that_ask_questions_open_and_predict_as_they_did() {
    let sandbox = Sandbox::new().with_frozen_encoder();
    sandbox.import(&frozen("v4-questions"), ".");
    sandbox.import(&frozen("v4-credit/photos"), "photos");

    for run in ["signs", "words"] {
        for then in sandbox.json_lines(&format!("{run}.jsonl")) {
            let now = sandbox.predict(run, string(&then["image"]));
            assert_eq!(now["prediction"], then["prediction"]);
            assert_eq!(each(&now["concepts"], "text"), each(&then["concepts"], "text"));
            assert_close(number(&now["logit"]), number(&then["logit"]), 1e-3);
        }

        assert_contains(&sandbox.run(&format!("key {run}")).stdout, "\n1. ");
        Server::start(&sandbox, run).assert_serves(&["/", "/images/1", "/concepts"]);
    }
}

#[test]
fn sweep_has_a_curve_by_the_number_of_questions() {
    let sandbox = with_tables();
    let options = "--concept-columns red_top,bottom --set classifier.solver=sgd --max-sparsity 2";
    sandbox.run(&format!("reproduce accuracy --images labels.csv {IP} {options} --out sweep"));

    let rows = sandbox.table("sweep/accuracy.csv");
    let points = rows.iter().filter(|row| row["method"] == "ip");
    let points = points.map(|row| [&row["mean_concepts"], &row["accuracy"]]).collect_vec();
    assert_eq!(points, [["1.0", "0.5"], ["2.0", "1.0"]]);
}

#[test]
fn papers_method_and_solver_run_without_a_warning_about_a_baselines_settings() {
    let sandbox = with_tables();
    let paper = "--set coding.method=paper --set classifier.solver=sgd";
    let printed = sandbox.run(&format!("--images labels.csv {IP} {paper} --out run"));

    assert_contains(&printed.stdout, "grounded method");
    assert_lacks(&printed.stderr, "grounding.tie");
}
