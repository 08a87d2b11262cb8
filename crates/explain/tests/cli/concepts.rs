//! Picking, reviewing and editing concept lists.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener};

use ndarray::Axis;
use sha2::{Digest, Sha256};

use crate::support::{
    COLOURS, GROUNDED, Sandbox, assert_close, assert_contains, assert_contains_all, gaussian,
    number,
};

fn concepts_of(sandbox: &Sandbox, run: &str) -> Vec<String> {
    sandbox.model(run).concepts().to_vec()
}

#[test]
fn review_gives_each_drop_its_reason_at_any_scale_of_similarity() {
    let sandbox = Sandbox::new().with_arrays();
    let good_concepts = "c0\nc1\nc2\nc3\nc4\nc5\n";
    let long_concept = "very ".repeat(13) + "long";
    let list = format!("{good_concepts}=twin\nTwo Cows\n{long_concept}\nunused\nno tail\n");
    sandbox.write("concepts.txt", list);

    // The embedding of "=twin" is that of "c0", with a little noise.
    let mut atoms = gaussian(0, (12, 32)).select(Axis(0), &[0, 1, 2, 3, 4, 5, 0, 7, 8, 9, 10]);
    atoms.row_mut(6).scaled_add(0.1, &gaussian(5, (1, 32)).row(0));

    // Some encoders crowd all texts into a narrow cone, which the offset imitates.
    for offset in [0.0, 4.0] {
        sandbox.save_rows("atoms.npy", &(&atoms + offset));

        let summary = sandbox.run("concepts --config arrays.toml --set coding.sparsity=1").stdout;
        assert_contains(&summary, "Kept 6 of 11");
        assert_eq!(sandbox.text("runs/arrays-concepts/kept.txt"), good_concepts);

        let dropped_rows = [
            "'=twin,near-duplicate,c0,",
            "Two Cows,class name,cow,",
            "long,too long,",
            "unused,never matched,",
            "no tail,a denial,",
        ];
        assert_contains_all(&sandbox.text("runs/arrays-concepts/dropped.csv"), &dropped_rows);
    }
}

#[test]
fn run_with_no_list_picks_from_the_vocabulary_without_the_class_names() {
    let sandbox = Sandbox::new().with_photos(6);
    let notes = sandbox.run("--images photos --set encoder.model=tiny").stderr;

    let picked = concepts_of(&sandbox, "runs/photos");
    assert_contains(&notes, &format!("picked the {} concepts", picked.len()));
    for concept in &picked {
        assert!(!concept.split(' ').any(|word| COLOURS.contains(&word)), "{concept}");
    }

    sandbox.run("concepts --images photos --set encoder.model=tiny");
    assert!(sandbox.text("runs/photos-concepts/kept.txt").lines().eq(&picked));
    assert_contains(&sandbox.text("runs/photos-concepts/dropped.csv"), ",class name,red,");
}

#[test]
fn exclude_and_add_give_the_run_of_the_edited_list() {
    let sandbox = Sandbox::new().with_photos(6);
    let edits = r#"--set concepts.exclude=["FUR","fru"] --set concepts.add=["sand"]"#;
    let warnings = sandbox.run(&format!("--images photos {GROUNDED} {edits}")).stderr;
    assert_contains(&warnings, "\"fru\", which is not in the list");

    let edited_list = sandbox.text("concepts.txt").replace("fur\n", "") + "sand";
    sandbox.write("concepts.txt", edited_list);
    sandbox.run(&format!("--images photos {GROUNDED} --out plain"));
    assert_eq!(concepts_of(&sandbox, "runs/photos"), concepts_of(&sandbox, "plain"));

    let by_options = sandbox.explanations("runs/photos");
    let by_list = sandbox.explanations("plain");
    for (found, expected) in by_options.iter().zip(&by_list) {
        assert_close(number(&found["logit"]), number(&expected["logit"]), 1e-2);
    }
}

/// Starts a web server that answers one request with `body`, and then stops listening.
fn serve_once(body: &'static str) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();

    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();

        // An empty line ends the request.
        for line in BufReader::new(&stream).lines() {
            if line.unwrap().is_empty() {
                break;
            }
        }

        let reply = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        stream.write_all(reply.as_bytes()).unwrap();
    });
    address
}

#[test]
fn list_at_an_address_is_fetched_once() {
    let sandbox = Sandbox::new().with_photos(6);
    let list = "fur\nwings\n";
    let address = serve_once(list);
    let hash = Sha256::digest(list);

    let call = format!(
        "--images photos --set encoder.model=tiny \
         --set concepts.url=http://{address}/list.txt --set concepts.sha256={hash:x}"
    );
    for _ in 0..2 {
        let output = sandbox.command(&call).env_remove("ALL_PROXY").output().unwrap();
        assert!(output.status.success());
        assert_eq!(concepts_of(&sandbox, "runs/photos"), ["fur", "wings"]);
    }
}
