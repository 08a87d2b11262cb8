//! A running `explain serve`, and a client for it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::Value;

use super::sandbox::Sandbox;

/// The inspector or the prediction service. It is killed when it is dropped.
pub struct Server {
    /// The program that serves.
    pub process: Child,
    /// Where it listens, such as `http://127.0.0.1:4321`.
    pub address: String,
    /// The token that it printed. That is empty if it needs none.
    pub token: String,
}

/// A server's answer to one request.
pub struct Reply {
    /// The HTTP status.
    pub status: u16,
    /// The whole body.
    pub body: Vec<u8>,
}

impl Reply {
    /// Checks that the request succeeded, and returns the body as text.
    #[track_caller]
    pub fn text(&self) -> String {
        let text = String::from_utf8(self.body.clone()).unwrap();
        assert_eq!(self.status, 200, "{text}");
        text
    }

    /// Checks that the request succeeded, and parses the body as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }
}

impl Server {
    /// Runs `explain serve ARGUMENTS` on a free port, and waits until it listens.
    pub fn start(sandbox: &Sandbox, arguments: &str) -> Self {
        let mut command = sandbox.command(&format!("serve {arguments} --port 0"));
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();

        let mut first_line = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut first_line).unwrap();

        let link = first_line.split_whitespace().find(|word| word.starts_with("http://"));
        let (address, query) = link.expect("the server did not start").rsplit_once('/').unwrap();
        let token = query.trim_start_matches("?token=");
        Self { process, address: address.into(), token: token.into() }
    }

    /// Returns the address without its scheme, as a socket needs it.
    pub fn host_and_port(&self) -> &str {
        self.address.trim_start_matches("http://")
    }

    /// Sends a request with these headers and no others, and so without the token.
    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Reply {
        println!("{method} {path}");

        let url = format!("{}{path}", self.address);
        let mut request = ureq::http::Request::builder().method(method).uri(url);
        for (name, value) in headers {
            request = request.header(*name, *value);
        }

        // A refusal is a reply like any other here, and no proxy of the machine's may come between.
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build();
        let mut response = config.new_agent().run(request.body(body).unwrap()).unwrap();

        let body = response.body_mut().read_to_vec().unwrap();
        Reply { status: response.status().as_u16(), body }
    }

    /// Sends a GET request with the token.
    pub fn get(&self, path: &str) -> Reply {
        self.send_with_token("GET", path, &[])
    }

    /// Sends a POST request with the token.
    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Reply {
        self.send_with_token("POST", path, body.as_ref())
    }

    fn send_with_token(&self, method: &str, path: &str, body: &[u8]) -> Reply {
        let authorization = format!("Bearer {}", self.token);
        self.send(method, path, &[("Authorization", &authorization)], body)
    }

    /// Checks that a GET request for each of `paths` succeeds.
    #[track_caller]
    pub fn assert_serves(&self, paths: &[&str]) {
        for path in paths {
            let reply = self.get(path);
            assert_eq!(reply.status, 200, "{path}: {}", String::from_utf8_lossy(&reply.body));
        }
    }

    /// Checks that a request for `path` is forbidden if a page of another site sends it.
    #[track_caller]
    pub fn assert_refuses_other_sites(&self, path: &str) {
        let reply = self.send("GET", path, &[("Origin", "http://other.example")], &[]);
        assert_eq!(reply.status, 403);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
