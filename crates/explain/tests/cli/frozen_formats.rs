//! Stored runs on a shard, on unknown labels and on chosen pictures open in every later release.

use crate::support::{Sandbox, Server, assert_close, assert_contains, frozen, number, string};

#[test]
fn stored_runs_of_downloaded_formats_open_and_predict_as_they_did() {
    let sandbox = Sandbox::new().with_frozen_encoder();
    sandbox.import(&frozen("v4-formats"), ".");
    sandbox.import(&frozen("v4-credit/photos"), "photos");

    for run in ["packed", "unknown"] {
        for then in sandbox.json_lines(&format!("{run}.jsonl")) {
            let now = sandbox.predict(run, string(&then["image"]));
            assert_eq!(now["prediction"], then["prediction"]);
            assert_close(number(&now["logit"]), number(&then["logit"]), 1e-3);
        }

        let pages = ["/", "/images/1", "/images/1/picture", "/training", "/classes/1"];
        Server::start(&sandbox, run).assert_serves(&pages);
    }
}

#[test]
fn stored_table_of_labels_is_still_known_as_chosen_and_goes_on_with_its_own_test_pictures() {
    let sandbox = Sandbox::new().with_frozen_encoder();
    sandbox.import(&frozen("v4-labels"), ".");
    sandbox.import(&frozen("v4-credit/photos"), "photos");

    assert!(sandbox.model("run").abstention().is_of_random_sample());
    for then in sandbox.json_lines("run.jsonl") {
        let now = sandbox.predict("run", &format!("{} --max-error 0.4", string(&then["image"])));
        assert_eq!(now["prediction"], then["prediction"]);
        assert_eq!(now["review"], then["review"]);
    }

    sandbox.run("--config run/config.toml --out again");
    assert!(sandbox.model("again").abstention().is_of_random_sample());

    // Without its last rows, the table must be offered the same pictures for the same splits.
    let table = sandbox.text("labels.csv");
    let lines = Vec::from_iter(table.lines());
    sandbox.write("labels.csv", lines[..21].join("\n"));
    let encoder = "--encoder tiny/siglip --set encoder.revision=seeded";
    let asked = sandbox.run(&format!("label photos --next 100 {encoder}")).stdout;
    for line in &lines[21..] {
        assert_contains(&asked, &line.replace(",red,", ",,").replace(",plain,", ",,"));
    }
}
