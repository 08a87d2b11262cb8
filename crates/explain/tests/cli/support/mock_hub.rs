//! A Hugging Face hub on the loopback interface, which a test can make misbehave.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};

/// The commit that every file of the mock hub belongs to.
pub const COMMIT: &str = "c0ffee";

/// A request that the mock hub received.
#[derive(Clone, Debug)]
pub struct Request {
    /// Whether the client wants only the file's headers, by a HEAD request or by a probe.
    pub is_head: bool,
    /// Whether this is a GET of the first byte alone, which hf-hub sends in place of a HEAD.
    pub is_probe: bool,
    pub is_from_hf_hub: bool,
    pub path: String,
    pub token: Option<String>,
    pub first_byte: usize,
    /// The number of earlier requests with the same `is_head` and `path`.
    pub repeat: usize,
}

impl Request {
    /// Whether this request asks for the contents of `file`.
    pub fn gets(&self, file: &str) -> bool {
        !self.is_head && self.path.ends_with(file)
    }

    fn read(stream: &TcpStream, earlier: &[Request]) -> Self {
        let lines = BufReader::new(stream).lines().map_while(Result::ok);
        let lines: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();

        let range = header(&lines, "Range").map_or("0-", |range| &range["bytes=".len()..]);
        let (first_byte, _) = range.split_once('-').unwrap();
        let is_probe = range == "0-0";
        let is_head = is_probe || lines[0].starts_with("HEAD");

        let path = lines[0].split(' ').nth(1).unwrap();
        let repeats = earlier.iter().filter(|old| old.is_head == is_head && old.path == path);

        let token = header(&lines, "Authorization").and_then(|value| value.strip_prefix("Bearer "));
        let user_agent = header(&lines, "User-Agent").unwrap_or_default();
        Self {
            is_head,
            is_probe,
            is_from_hf_hub: user_agent.contains("hf-hub"),
            path: path.into(),
            token: token.map(String::from),
            first_byte: first_byte.parse().unwrap(),
            repeat: repeats.count(),
        }
    }
}

/// Finds the value of the header `name` among the lines of a request.
fn header<'a>(lines: &'a [String], name: &str) -> Option<&'a str> {
    let mut headers = lines.iter().filter_map(|line| line.split_once(": "));
    headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

/// Builds a whole HTTP reply. `head` is the status, followed by any further headers.
pub fn reply(head: &str, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {head}\r\nConnection: close\r\n\r\n").as_bytes(), body].concat()
}

/// Builds the reply that the real hub would give if it held the files in `folder`.
pub fn proper(folder: &Path, request: &Request) -> Vec<u8> {
    let name = request.path.rsplit('/').next().unwrap();
    let Ok(file) = std::fs::read(folder.join(name)) else {
        return reply("404 Not Found", b"");
    };

    let hash = Sha256::digest(&file);
    let identity = format!("X-Linked-Etag: \"{hash:x}\"\r\nX-Repo-Commit: {COMMIT}");
    if request.is_probe {
        let head = format!("206 Part\r\nContent-Range: bytes 0-0/{}\r\n{identity}", file.len());
        return reply(&head, &file[..1]);
    }

    let rest = &file[request.first_byte..];
    let status = if request.first_byte > 0 { 206 } else { 200 };
    let head = format!("{status} Fine\r\nContent-Length: {}\r\n{identity}", rest.len());
    reply(&head, if request.is_head { b"" } else { rest })
}

/// A running mock hub, which records the requests that it receives.
pub struct MockHub {
    pub address: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl MockHub {
    /// Serves the files in `folder`. If `fault` returns a reply to a request, that is sent instead.
    pub fn new(
        folder: PathBuf,
        fault: impl Fn(&Request) -> Option<Vec<u8>> + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));

        let log = requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let request = Request::read(&stream, &log.lock().unwrap());
                log.lock().unwrap().push(request.clone());

                // The client may hang up early, so a failed write is ignored.
                let answer = fault(&request).unwrap_or_else(|| proper(&folder, &request));
                let _ = stream.write_all(&answer);
            }
        });
        Self { address, requests }
    }

    /// Returns the requests that have arrived since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}
