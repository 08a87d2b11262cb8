//! The prediction service, which serves a model without its run.

use std::io::{Cursor, Read, Write};
use std::net::TcpStream;

use image::{ImageFormat, RgbImage};

use crate::support::{Reply, Sandbox, Server, assert_contains};

const PICTURE: &str = "photos/red/000.png";

/// A client that sends this header waits for the server's consent before it sends the body.
const EXPECT_CONTINUE: &str = "Expect: 100-continue\r\n";

/// Creates a sandbox with a run, and with the folder `lone`, which holds only that run's model.
fn with_lone_model() -> Sandbox {
    let sandbox = Sandbox::new().with_photos(6).with_grounded_run();
    sandbox.copy("run/model.safetensors", "lone/model.safetensors");
    sandbox
}

#[test]
fn service_answers_as_predict_does_and_keeps_nothing() {
    let sandbox = with_lone_model();
    let expected = sandbox.predict("run", PICTURE);
    sandbox.remove("cache");

    for arguments in ["--model lone/model.safetensors", "lone"] {
        let server = Server::start(&sandbox, arguments);

        let answer = server.post(&format!("/api/predict?name={PICTURE}"), sandbox.bytes(PICTURE));
        assert_eq!(answer.json(), expected);

        let health = server.get("/api/health").json();
        assert_eq!(health["model_hash"], sandbox.metrics("run")["model_hash"]);

        assert_eq!(server.get("/").status, 200);
        assert_eq!(server.post("/api/predict", "<html>").status, 422);
        assert_eq!(server.get("/api/run").status, 404);
        server.assert_refuses_other_sites("/api/health");
    }

    assert!(!sandbox.exists("cache"));
}

#[test]
fn host_needs_a_token_and_then_so_does_a_prediction() {
    let sandbox = with_lone_model();
    sandbox.refuses(2, "serve --model lone --host 127.0.0.1", &["needs a token"]);

    let server = Server::start(&sandbox, "--model lone --host 127.0.0.1 --token open-sesame");
    for (authorization, status) in [
        ("", 401),
        ("Bearer open-sesam", 401),
        ("Bearer open-sesamf", 401),
        ("Bearer open-sesame", 200),
    ] {
        let headers = [("Authorization", authorization)];
        let reply = server.send("POST", "/api/predict", &headers, &sandbox.bytes(PICTURE));
        assert_eq!(reply.status, status, "{authorization}");
    }
}

/// Sends the headers of a request for a prediction. Its body of `length` bytes is still to be sent.
fn begin_upload(server: &Server, length: usize, extra_headers: &str) -> TcpStream {
    let host = server.host_and_port();
    let head = format!(
        "POST /api/predict HTTP/1.1\r\nHost: {host}\r\n{extra_headers}\
         Content-Length: {length}\r\nConnection: close\r\n\r\n"
    );

    let mut stream = TcpStream::connect(host).unwrap();
    stream.write_all(head.as_bytes()).unwrap();
    stream
}

/// Reads the whole reply to an upload, with its status line and headers.
fn read_reply(mut stream: TcpStream) -> String {
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    reply
}

/// Reads the reply to an upload, and returns its status.
fn read_status(stream: TcpStream) -> u16 {
    let reply = read_reply(stream);
    let after_version = reply.strip_prefix("HTTP/1.1 ").unwrap();
    after_version[..3].parse().unwrap()
}

#[test]
fn stalled_uploads_keep_nobody_waiting_and_a_full_queue_answers_503() {
    let sandbox = with_lone_model();
    let server = Server::start(&sandbox, "--model lone --queue 1");
    let picture = sandbox.bytes(PICTURE);

    let _stalled: Vec<_> = (0..64).map(|_| begin_upload(&server, picture.len(), "")).collect();
    assert_eq!(server.post("/api/predict", &picture).status, 200);

    // A large picture takes so long to decode that the next ones find the queue full.
    let mut large_picture = Vec::new();
    let mut writer = Cursor::new(&mut large_picture);
    RgbImage::new(3000, 3000).write_to(&mut writer, ImageFormat::Png).unwrap();

    let mut uploads = Vec::new();
    for _ in 0..8 {
        let mut upload = begin_upload(&server, large_picture.len(), "");
        upload.write_all(&large_picture).unwrap();
        uploads.push(upload);
    }

    let statuses: Vec<u16> = uploads.into_iter().map(read_status).collect();
    assert!(statuses.contains(&200), "{statuses:?}");
    assert!(statuses.contains(&503), "{statuses:?}");
}

#[test]
fn oversize_upload_gets_its_413_whether_or_not_it_waits_to_be_asked() {
    let sandbox = with_lone_model();
    let server = Server::start(&sandbox, "--model lone");
    let length = 100 << 20;

    assert_eq!(read_status(begin_upload(&server, length, EXPECT_CONTINUE)), 413);
    assert_eq!(server.post("/api/predict", vec![0; length]).status, 413);
}

#[cfg(unix)]
#[test]
fn signal_finishes_the_request_in_hand_and_does_not_wait_for_a_stalled_one() {
    let sandbox = with_lone_model();
    let picture = sandbox.bytes(PICTURE);

    for (signal, has_stalled_upload) in [("TERM", true), ("INT", false)] {
        let mut server = Server::start(&sandbox, "--model lone");
        let _stalled = has_stalled_upload.then(|| begin_upload(&server, 9, ""));

        // The server's consent shows that it has taken the request in hand.
        let mut upload = begin_upload(&server, picture.len(), EXPECT_CONTINUE);
        let mut consent = [0; "HTTP/1.1 100 Continue\r\n\r\n".len()];
        upload.read_exact(&mut consent).unwrap();

        let kill = format!("kill -{signal} {}", server.process.id());
        let shell = std::process::Command::new("/bin/sh").args(["-c", &kill]).status();
        assert!(shell.unwrap().success());

        // The body is sent only after the server has stopped taking new connections.
        while TcpStream::connect(server.host_and_port()).is_ok() {}
        upload.write_all(&picture).unwrap();

        assert_contains(&read_reply(upload), r#""prediction":"red""#);
        assert!(server.process.wait().unwrap().success());
    }
}

/// Posts a form with a note of 3 MiB, followed by `file_count` copies of a file named `a.png`.
fn post_form(server: &Server, file: &[u8], file_count: usize) -> Reply {
    let mut form = Vec::new();
    form.extend(b"--cut\r\nContent-Disposition: form-data; name=\"note\"\r\n\r\n");
    form.extend(vec![b'x'; 3 << 20]);
    form.extend(b"\r\n");

    for _ in 0..file_count {
        form.extend(b"--cut\r\n");
        form.extend(b"Content-Disposition: form-data; name=\"f\"; filename=\"a.png\"\r\n\r\n");
        form.extend(file);
        form.extend(b"\r\n");
    }
    form.extend(b"--cut--\r\n");

    let headers = [("Content-Type", "multipart/form-data; boundary=cut")];
    server.send("POST", "/api/predict", &headers, &form)
}

#[test]
fn form_with_one_file_is_answered_as_the_file_itself() {
    let sandbox = with_lone_model();
    let server = Server::start(&sandbox, "lone");
    let picture = sandbox.bytes(PICTURE);

    let expected = server.post("/api/predict?name=a.png", &picture).json();
    assert_eq!(post_form(&server, &picture, 1).json(), expected);

    // A part needs no file name, and neither a header nor a media type has a fixed case.
    let head = b"--cut\r\nCONTENT-DISPOSITION: form-data; name=\"f\"\r\n\r\n";
    let unnamed = [&head[..], &picture, b"\r\n--cut--\r\n"].concat();
    let headers = [("content-type", "Multipart/Form-Data; Boundary=cut")];
    assert_eq!(server.send("POST", "/api/predict?name=a.png", &headers, &unnamed).json(), expected);

    assert_eq!(post_form(&server, &picture, 0).status, 400);
    assert_eq!(post_form(&server, &picture, 2).status, 400);
}
