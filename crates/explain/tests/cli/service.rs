//! A model served alone.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::inspector::Server;
use crate::sandbox::{PHOTOS, Sandbox};

const PICTURE: &str = "photos/red/000.png";

fn with_lone_model() -> Sandbox {
    let sandbox = Sandbox::new().with_photos(6);
    sandbox.run(&format!("--images photos {PHOTOS} --out run"));
    sandbox.write("lone/model.safetensors", sandbox.bytes("run/model.safetensors"));
    sandbox
}

#[test]
fn service_answers_as_predict_does_and_keeps_nothing() {
    let sandbox = with_lone_model();
    let expected: Value =
        serde_json::from_str(&sandbox.run(&format!("predict --json --model run {PICTURE}")).0)
            .unwrap();
    std::fs::remove_dir_all(sandbox.path("cache")).unwrap();
    for call in ["--model lone/model.safetensors", "lone"] {
        let server = Server::start(&sandbox, call);
        assert_eq!(
            server.json(&format!("/api/predict?name={PICTURE}"), Some(&sandbox.bytes(PICTURE))),
            expected
        );
        assert_eq!(
            server.json("/api/health", None)["model_hash"],
            sandbox.json("run/metrics.json")["model_hash"]
        );
        assert_eq!(
            [
                server.ask("/", None).0,
                server.ask("/api/predict", Some(b"<html>")).0,
                server.ask("/api/run", None).0
            ],
            [200, 422, 404]
        );
        let foreign =
            ureq::get(&format!("{}/api/health", server.1)).set("Origin", "http://other.example");
        assert!(matches!(foreign.call(), Err(ureq::Error::Status(403, _))));
    }
    assert!(!sandbox.path("cache").exists());
}

#[test]
fn host_needs_a_token_and_then_so_does_a_prediction() {
    let sandbox = with_lone_model();
    sandbox.refuses(2, "serve --model lone --host 127.0.0.1", &["needs a token"]);
    let server = Server::start(&sandbox, "--model lone --host 127.0.0.1 --token open-sesame");
    for (header, status) in [
        ("", 401),
        ("Bearer open-sesam", 401),
        ("Bearer open-sesamf", 401),
        ("Bearer open-sesame", 200),
    ] {
        let reply = ureq::post(&format!("{}/api/predict", server.1))
            .set("Authorization", header)
            .send_bytes(&sandbox.bytes(PICTURE));
        assert_eq!(ureq::OrAnyStatus::or_any_status(reply).unwrap().status(), status, "{header}");
    }
}

#[cfg(unix)]
#[test]
fn full_queue_answers_503_and_sigterm_finishes_the_request_in_hand() {
    let sandbox = with_lone_model();
    let (mut server, picture) =
        (Server::start(&sandbox, "--model lone --queue 1"), sandbox.bytes(PICTURE));
    let address = server.1.trim_start_matches("http://").to_owned();
    let mut slow = TcpStream::connect(&address).unwrap();
    write!(
        slow,
        "POST /api/predict HTTP/1.1\r\nHost: {address}\r\nContent-Length: {}\r\n\r\n",
        picture.len()
    )
    .unwrap();
    while server.json("/api/health", None)["free_places"] != 0 {}
    assert_eq!(server.ask("/api/predict", Some(&picture)).0, 503);

    assert!(
        sandbox
            .limited(&format!("kill -TERM {}", server.0.id()), "--version")
            .output()
            .unwrap()
            .status
            .success()
    );
    while TcpStream::connect(&address).is_ok() {}
    let mut reply = String::new();
    slow.write_all(&picture).and_then(|()| slow.read_to_string(&mut reply)).unwrap();
    assert!(
        reply.starts_with("HTTP/1.1 200") && reply.contains(r#""prediction":"red""#),
        "{reply}"
    );
    assert!(server.0.wait().unwrap().success());
}
