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

/// A request whose body is still to be sent.
fn begin(server: &Server, length: usize, headers: &str) -> TcpStream {
    let address = server.1.trim_start_matches("http://");
    let mut stream = TcpStream::connect(address).unwrap();
    let start = format!("POST /api/predict HTTP/1.1\r\nHost: {address}\r\n{headers}");
    write!(stream, "{start}Content-Length: {length}\r\nConnection: close\r\n\r\n").unwrap();
    stream
}

fn reply(mut stream: TcpStream) -> String {
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    reply
}

#[test]
fn stalled_uploads_keep_nobody_waiting_and_a_full_queue_answers_503() {
    let sandbox = with_lone_model();
    let (server, picture) =
        (Server::start(&sandbox, "--model lone --queue 1"), sandbox.bytes(PICTURE));
    let _stalled = Vec::from_iter((0..64).map(|_| begin(&server, picture.len(), "")));
    assert_eq!(server.ask("/api/predict", Some(&picture)).0, 200);

    let mut slow = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(3000, 3000).write_to(&mut slow, image::ImageFormat::Png).unwrap();
    let send = |_| {
        let mut stream = begin(&server, slow.get_ref().len(), "");
        stream.write_all(slow.get_ref()).map(|()| stream).unwrap()
    };
    let statuses = [(); 8].map(send).map(|stream| reply(stream)[9..12].to_owned());
    assert!(statuses.contains(&"200".into()) && statuses.contains(&"503".into()), "{statuses:?}");
}

#[test]
fn oversize_upload_gets_its_413_whether_or_not_it_waits_to_be_asked() {
    let sandbox = with_lone_model();
    let server = Server::start(&sandbox, "--model lone");
    assert!(
        reply(begin(&server, 100 << 20, "Expect: 100-continue\r\n")).starts_with("HTTP/1.1 413")
    );
    assert_eq!(server.ask("/api/predict", Some(&vec![0; 100 << 20])).0, 413);
}

#[cfg(unix)]
#[test]
fn signal_finishes_the_request_in_hand_and_does_not_wait_for_a_stalled_one() {
    let sandbox = with_lone_model();
    let picture = sandbox.bytes(PICTURE);
    for (signal, stalls) in [("TERM", true), ("INT", false)] {
        let mut server = Server::start(&sandbox, "--model lone");
        let _stalled = stalls.then(|| begin(&server, 9, ""));
        let mut slow = begin(&server, picture.len(), "Expect: 100-continue\r\n");
        slow.read_exact(&mut [0; 25]).unwrap();
        let mut kill = sandbox.limited(&format!("kill -{signal} {}", server.0.id()), "--version");
        assert!(kill.output().unwrap().status.success());
        while TcpStream::connect(server.1.trim_start_matches("http://")).is_ok() {}
        slow.write_all(&picture).unwrap();
        assert!(reply(slow).contains(r#""prediction":"red""#));
        assert!(server.0.wait().unwrap().success());
    }
}

#[test]
fn form_with_one_file_is_answered_as_the_file_itself() {
    let sandbox = with_lone_model();
    let (server, picture) = (Server::start(&sandbox, "lone"), sandbox.bytes(PICTURE));
    let file = [
        b"--cut\r\nContent-Disposition: form-data; name=\"f\"; filename=\"a.png\"\r\n\r\n",
        &picture[..],
        b"\r\n",
    ]
    .concat();
    let note = [
        b"--cut\r\nContent-Disposition: form-data; name=\"note\"\r\n\r\n",
        &[b'x'; 3 << 20][..],
        b"\r\n",
    ]
    .concat();
    let send = |files: usize| {
        let request = ureq::post(&format!("{}/api/predict", server.1))
            .set("Content-Type", "multipart/form-data; boundary=cut");
        ureq::OrAnyStatus::or_any_status(
            request.send_bytes(&[&note[..], &file.repeat(files), b"--cut--\r\n"].concat()),
        )
        .unwrap()
    };
    assert_eq!(
        serde_json::from_reader::<_, Value>(send(1).into_reader()).unwrap(),
        server.json("/api/predict?name=a.png", Some(&picture))
    );
    assert_eq!([send(0).status(), send(2).status()], [400, 400]);
}
