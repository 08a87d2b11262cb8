//! Damaged checkpoints, and downloads from a hub on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use clip_embed::{Backend, Checkpoint, Encoder, Error, Hub, Precision};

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

/// The error from a copy of a checkpoint in which `file` has one string replaced.
fn refusal(file: &str, from: &str, to: &str, backend: Backend) -> String {
    let folder = copy_of_a_checkpoint();
    let mut bytes = std::fs::read(folder.path().join(file)).unwrap();
    let at = bytes.windows(from.len()).position(|window| window == from.as_bytes()).unwrap();
    bytes.splice(at..at + from.len(), to.bytes());
    std::fs::write(folder.path().join(file), bytes).unwrap();
    let encoder = Checkpoint::open(folder.path())
        .and_then(|found| Encoder::new(found, Precision::Auto, backend));
    encoder.and_then(|encoder| encoder.image_tower()).err().unwrap().to_string()
}

#[test]
fn missing_tensor_is_named_by_both_backends() {
    for backend in [Backend::Auto, Backend::Candle] {
        let message = refusal("model.safetensors", "class_embedding", "other_embedding", backend);
        assert!(
            message.contains("vision_model.embeddings.class_embedding is missing"),
            "{message}"
        );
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
    assert!(matches!(encoder.image_tower(), Err(Error::BadFile { path, .. }) if path == weights));
    // A folder opens and then cannot be mapped, as a file does when memory is short.
    std::fs::remove_file(&weights).and_then(|()| std::fs::create_dir(&weights)).unwrap();
    assert!(
        matches!(encoder.image_tower(), Err(Error::Unreadable { path, .. }) if path == weights)
    );
}

#[test]
fn unsupported_or_inconsistent_config_is_refused() {
    let refusal = |from, to| refusal("config.json", from, to, Backend::Auto);
    assert!(refusal("\"clip\"", "\"bert\"").contains("the architecture \"bert\" is not supported"));
    assert!(refusal("\"gelu\"", "\"relu\"").contains("the activation \"relu\" is not supported"));
    assert!(refusal("\"patch_size\": 8", "\"patch_size\": 0").contains("sizes are zero"));
    assert!(refusal("\"image_size\": 32", "\"image_size\": 40").contains("40 × 40"));
}

/// Serves a checkpoint behind relative redirects, as the real hub does, and names the commit only
/// to a HEAD request, as mirrors do.
fn serve(folder: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<String> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|l| !l.is_empty())
                .collect();
            let target = head[0].split(' ').nth(1).unwrap();
            let name = target.rsplit('/').next().unwrap();
            let (status, body) = match std::fs::read(folder.join(name)) {
                Err(_) => ("404 Not Found".to_owned(), Vec::new()),
                Ok(_) if !target.starts_with("/moved/") => {
                    (format!("307 Moved\r\nLocation: /moved/{name}"), Vec::new())
                }
                Ok(_) if head[0].starts_with("HEAD") => {
                    ("200 OK\r\nX-Repo-Commit: c0ffee".to_owned(), Vec::new())
                }
                Ok(body) => ("200 OK".to_owned(), body),
            };
            let head = format!(
                "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                body.len()
            );
            // The client hangs up early when it wants only the headers.
            let _ = stream.write_all(&[head.into_bytes(), body].concat());
        }
    });
    address
}

#[test]
fn download_follows_relative_redirects_finds_a_pickle_and_then_needs_no_network() {
    let (cache, source) = (tempfile::tempdir().unwrap(), golden("clip-quick_gelu"));
    let hub = Hub::new(cache.path()).endpoint(&serve(source.clone()));
    let fingerprint = |hub: &Hub, revision| {
        hub.checkpoint("tiny/clip", revision, &|_| {}).map(|c| c.fingerprint().to_owned())
    };
    let offline = hub.clone().offline(true);
    assert!(fingerprint(&offline, None).unwrap_err().to_string().contains("not cached"));
    let expected = Checkpoint::open(&source).unwrap().fingerprint().to_owned();
    assert_eq!(fingerprint(&hub, None).unwrap(), expected);
    assert_eq!(fingerprint(&offline, None).unwrap(), expected);
    assert_eq!(offline.checkpoint("tiny/clip", None, &|_| {}).unwrap().commit(), Some("c0ffee"));
    assert_eq!(fingerprint(&offline, Some("c0ffee")).unwrap(), expected);
}
