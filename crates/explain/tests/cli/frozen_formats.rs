//! Stored runs with pictures inside a shard, and with unknown labels, open in every later release.

use crate::support::{Sandbox, Server, assert_close, frozen, number, string};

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
