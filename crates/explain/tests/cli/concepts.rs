//! Picking, reviewing and editing concept lists.

use std::io::{BufRead, BufReader, Write};

use ndarray::Axis;

use crate::sandbox::{PHOTOS, Sandbox, gaussian};

fn concepts_of(sandbox: &Sandbox, run: &str) -> Vec<String> {
    explain::Model::load(&sandbox.path(run)).unwrap().concepts().to_vec()
}

#[test]
fn review_gives_each_drop_its_reason_at_any_scale_of_similarity() {
    let sandbox = Sandbox::new().with_arrays();
    let long = "very ".repeat(13) + "long";
    sandbox.write(
        "concepts.txt",
        format!("c0\nc1\nc2\nc3\nc4\nc5\n=twin\nTwo Cows\n{long}\nabsent\n"),
    );
    let mut atoms = gaussian(0, (12, 32)).select(Axis(0), &[0, 1, 2, 3, 4, 5, 0, 7, 8, 9]);
    atoms.row_mut(6).scaled_add(0.1, &gaussian(5, (1, 32)).row(0));
    // Some encoders crowd all texts into a narrow cone.
    for offset in [0.0, 4.0] {
        sandbox.save_rows("atoms.npy", &(&atoms + offset));
        let (summary, _) = sandbox.run("concepts --config arrays.toml --set coding.sparsity=1");
        assert!(summary.contains("Kept 6 of 10"), "{summary}");
        assert_eq!(sandbox.text("runs/arrays-concepts/kept.txt"), "c0\nc1\nc2\nc3\nc4\nc5\n");
        let dropped = sandbox.text("runs/arrays-concepts/dropped.csv");
        for row in [
            "'=twin,near-duplicate,c0,",
            "Two Cows,class name,cow,",
            "long,too long,",
            "absent,never matched,",
        ] {
            assert!(dropped.contains(row), "{dropped}");
        }
    }
}

#[test]
fn run_with_no_list_picks_from_the_vocabulary_without_the_class_names() {
    let sandbox = Sandbox::new().with_photos(6);
    let (_, notes) = sandbox.run("--images photos --set encoder.model=tiny");
    let picked = concepts_of(&sandbox, "runs/photos");
    assert!(notes.contains(&format!("picked the {} concepts", picked.len())));
    assert!(
        !picked
            .iter()
            .flat_map(|text| text.split(' '))
            .any(|word| ["red", "green", "blue"].contains(&word))
    );
    sandbox.run("concepts --images photos --set encoder.model=tiny");
    assert!(sandbox.text("runs/photos-concepts/kept.txt").lines().eq(&picked));
    assert!(sandbox.text("runs/photos-concepts/dropped.csv").contains(",class name,red,"));
}

#[test]
fn exclude_and_add_give_the_run_of_the_edited_list() {
    let sandbox = Sandbox::new().with_photos(6);
    let edits = r#"--set concepts.exclude=["FUR","fru"] --set concepts.add=["sand"]"#;
    assert!(
        sandbox
            .run(&format!("--images photos {PHOTOS} {edits}"))
            .1
            .contains("\"fru\", which is not in the list")
    );
    sandbox.write("concepts.txt", sandbox.text("concepts.txt").replace("fur\n", "") + "sand");
    sandbox.run(&format!("--images photos {PHOTOS} --out plain"));
    assert_eq!(concepts_of(&sandbox, "runs/photos"), concepts_of(&sandbox, "plain"));
    let logits = |run: &str| {
        sandbox
            .json_lines(&format!("{run}/explanations.jsonl"))
            .into_iter()
            .map(|why| crate::sandbox::number(&why["logit"]))
    };
    assert!(logits("runs/photos").zip(logits("plain")).all(|(a, b)| (a - b).abs() < 1e-2));
}

#[test]
fn list_at_an_address_is_fetched_once() {
    let sandbox = Sandbox::new().with_photos(6);
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream)
            .lines()
            .map(Result::unwrap)
            .take_while(|line| !line.is_empty())
            .for_each(drop);
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nfur\nwings\n").unwrap();
    });
    let call = format!(
        "--images photos --set encoder.model=tiny --set concepts.url=http://{address}/list.txt --set concepts.sha256=a7afea89ce71d110d215b903f2bf33c2d35c28eb94ef989427e0ba28d9de8c2a"
    );
    for _ in 0..2 {
        assert!(sandbox.command(&call).env_remove("ALL_PROXY").output().unwrap().status.success());
        assert_eq!(concepts_of(&sandbox, "runs/photos"), ["fur", "wings"]);
    }
}
