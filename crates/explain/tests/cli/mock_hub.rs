//! A hub on loopback, which a test can make misbehave.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};

pub const COMMIT: &str = "c0ffee";

#[derive(Clone, Debug)]
pub struct Request {
    pub is_head: bool,
    pub path: String,
    pub token: Option<String>,
    pub from_byte: usize,
    /// How many requests with this method and path came before.
    pub repeat: usize,
}

impl Request {
    pub fn gets(&self, file: &str) -> bool {
        !self.is_head && self.path.ends_with(file)
    }
}

pub struct MockHub {
    pub address: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

/// A whole reply. `head` is the status and any further headers.
pub fn reply(head: &str, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {head}\r\nConnection: close\r\n\r\n").as_bytes(), body].concat()
}

/// What the real hub answers.
pub fn proper(folder: &Path, request: &Request) -> Vec<u8> {
    let Ok(file) = std::fs::read(folder.join(request.path.rsplit('/').next().unwrap())) else {
        return reply("404 Not Found", b"");
    };
    let (rest, tag) = (&file[request.from_byte..], Sha256::digest(&file));
    let status = if request.from_byte > 0 { 206 } else { 200 };
    let head = format!(
        "{status} Fine\r\nContent-Length: {}\r\nX-Linked-Etag: \"{tag:x}\"\r\nX-Repo-Commit: {COMMIT}",
        rest.len()
    );
    reply(&head, if request.is_head { b"" } else { rest })
}

impl MockHub {
    /// Serves `folder`, but for the requests that `fault` answers.
    pub fn new(
        folder: PathBuf,
        fault: impl Fn(&Request) -> Option<Vec<u8>> + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::<Request>::new()));
        let log = requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                let header = |start| head.iter().find_map(|line| line.strip_prefix(start));
                let (is_head, path) =
                    (head[0].starts_with("HEAD"), head[0].split(' ').nth(1).unwrap());
                let is_same = |old: &&Request| old.is_head == is_head && old.path == path;
                let request = Request {
                    is_head,
                    path: path.into(),
                    token: header("Authorization: Bearer ").map(String::from),
                    from_byte: header("Range: bytes=")
                        .map_or(0, |range| range.trim_end_matches('-').parse().unwrap()),
                    repeat: log.lock().unwrap().iter().filter(is_same).count(),
                };
                log.lock().unwrap().push(request.clone());
                // The client may hang up early.
                let _ =
                    stream.write_all(&fault(&request).unwrap_or_else(|| proper(&folder, &request)));
            }
        });
        Self { address, requests }
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}
