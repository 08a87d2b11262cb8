//! Tests the errors for damaged checkpoints, and a download from a mock hub on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};

use clip_embed::{Backend, Checkpoint, Encoder, Error, Hub, ImageTower, Precision};

fn golden(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden").join(name)
}

fn copy_of_a_checkpoint() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for entry in golden("clip-gelu").read_dir().unwrap().flatten() {
        std::fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
    }
    folder
}

fn load_image_tower(folder: &Path, backend: Backend) -> Result<ImageTower, Error> {
    let checkpoint = Checkpoint::open(folder)?;
    Encoder::new(checkpoint, Precision::Auto, backend)?.image_tower()
}

/// Replaces the first `from` by `to` in one `file` of a checkpoint, and returns the error message
/// from loading that checkpoint.
fn error_after_replacing(file: &str, from: &str, to: &str, backend: Backend) -> String {
    let folder = copy_of_a_checkpoint();
    let path = folder.path().join(file);

    let mut bytes = std::fs::read(&path).unwrap();
    let start = bytes.windows(from.len()).position(|window| window == from.as_bytes()).unwrap();
    bytes.splice(start..start + from.len(), to.bytes());
    std::fs::write(&path, bytes).unwrap();

    load_image_tower(folder.path(), backend).err().unwrap().to_string()
}

#[test]
fn missing_tensor_is_named_by_both_backends() {
    for backend in [Backend::Auto, Backend::Candle] {
        let file = "model.safetensors";
        let message = error_after_replacing(file, "class_embedding", "other_embedding", backend);

        let expected = "vision_model.embeddings.class_embedding is missing";
        assert!(message.contains(expected), "{message}");
        assert_eq!(message.lines().count(), 1);
    }
}

#[test]
fn weights_that_the_system_will_not_map_are_not_called_damaged() {
    let folder = copy_of_a_checkpoint();
    let checkpoint = Checkpoint::open(folder.path()).unwrap();
    let encoder = Encoder::new(checkpoint, Precision::Auto, Backend::Auto).unwrap();
    let weights = folder.path().join("model.safetensors");

    std::fs::write(&weights, "cut").unwrap();
    let result = encoder.image_tower();
    assert!(matches!(result, Err(Error::BadFile { path, .. }) if path == weights));

    // A folder can be opened but not mapped, which is also how a file fails when memory is short.
    std::fs::remove_file(&weights).unwrap();
    std::fs::create_dir(&weights).unwrap();
    let result = encoder.image_tower();
    assert!(matches!(result, Err(Error::Unreadable { path, .. }) if path == weights));
}

#[test]
fn unsupported_or_inconsistent_config_is_refused() {
    let cases = [
        (r#""clip""#, r#""bert""#, r#"the architecture "bert" is not supported"#),
        (r#""gelu""#, r#""relu""#, r#"the activation "relu" is not supported"#),
        (r#""patch_size": 8"#, r#""patch_size": 0"#, "sizes are zero"),
        (r#""image_size": 32"#, r#""image_size": 40"#, "40 × 40"),
    ];

    for (from, to, expected) in cases {
        let message = error_after_replacing("config.json", from, to, Backend::Auto);
        assert!(message.contains(expected), "{message}");
    }
}

/// Starts a mock hub that serves the checkpoint in `folder`, and returns its address.
fn start_mock_hub(folder: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());

    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let response = respond(&folder, &read_request_line(&stream));

            // The write may fail, because the client hangs up early when it wants only the headers.
            let _ = stream.write_all(&response);
        }
    });
    address
}

/// Reads a request to the end of its headers, and returns its first line.
fn read_request_line(stream: &TcpStream) -> String {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let mut head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    head.remove(0)
}

/// Answers one request. Like the real hub, it puts each file behind a relative redirect. Like a
/// mirror, it names the commit only in answer to a HEAD request.
fn respond(folder: &Path, request_line: &str) -> Vec<u8> {
    let target = request_line.split(' ').nth(1).unwrap();
    let name = target.rsplit('/').next().unwrap();

    let Ok(contents) = std::fs::read(folder.join(name)) else {
        return http_response("404 Not Found", &[]);
    };

    if !target.starts_with("/moved/") {
        http_response(&format!("307 Moved\r\nLocation: /moved/{name}"), &[])
    } else if request_line.starts_with("HEAD") {
        http_response("200 OK\r\nX-Repo-Commit: c0ffee", &[])
    } else {
        http_response("200 OK", &contents)
    }
}

fn http_response(status_and_headers: &str, body: &[u8]) -> Vec<u8> {
    let length = body.len();
    let head = format!(
        "HTTP/1.1 {status_and_headers}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n"
    );
    [head.as_bytes(), body].concat()
}

#[test]
fn download_follows_relative_redirects_finds_a_pickle_and_then_needs_no_network() {
    let source = golden("clip-quick_gelu");
    let original = Checkpoint::open(&source).unwrap();

    let cache = tempfile::tempdir().unwrap();
    let online = Hub::new(cache.path()).endpoint(&start_mock_hub(source));
    let offline = online.clone().offline(true);
    let fetch = |hub: &Hub, revision| hub.checkpoint("tiny/clip", revision, &|_| {});

    let error = fetch(&offline, None).unwrap_err();
    assert!(error.to_string().contains("not cached"));

    let downloaded = fetch(&online, None).unwrap();
    assert_eq!(downloaded.fingerprint(), original.fingerprint());

    let cached = fetch(&offline, None).unwrap();
    assert_eq!(cached.fingerprint(), original.fingerprint());
    assert_eq!(cached.commit(), Some("c0ffee"));

    let cached_by_commit = fetch(&offline, Some("c0ffee")).unwrap();
    assert_eq!(cached_by_commit.fingerprint(), original.fingerprint());
}
