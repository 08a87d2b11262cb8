//! The inspector's routes, against the run's own files.

use serde_json::{Value, json};

use crate::outputs::with_first_release;
use crate::sandbox::{PHOTOS, Sandbox, number};

/// The process, its address, and the token that it printed.
pub struct Server(pub std::process::Child, pub String, pub String);

impl Server {
    pub fn start(sandbox: &Sandbox, run: &str) -> Self {
        let mut command = sandbox.command(&format!("serve {run} --port 0"));
        let mut child = command.stdout(std::process::Stdio::piped()).spawn().unwrap();
        let mut lines =
            std::io::BufRead::lines(std::io::BufReader::new(child.stdout.take().unwrap()));
        let line = lines.next().unwrap().unwrap();
        let (address, token) = line.split(' ').nth(1).unwrap().rsplit_once('/').unwrap();
        Self(child, address.into(), token.trim_start_matches("?token=").into())
    }

    /// A request with a body is a POST.
    pub fn ask(&self, path: &str, body: Option<&[u8]>) -> (u16, Vec<u8>) {
        let url = format!("{}{path}", self.1);
        let request = ureq::request(if body.is_some() { "POST" } else { "GET" }, &url);
        let reply = request
            .set("Authorization", &format!("Bearer {}", self.2))
            .send_bytes(body.unwrap_or_default());
        let reply = ureq::OrAnyStatus::or_any_status(reply).unwrap();
        let (status, mut bytes) = (reply.status(), Vec::new());
        reply.into_reader().read_to_end(&mut bytes).unwrap();
        (status, bytes)
    }

    pub fn json(&self, path: &str, body: Option<&[u8]>) -> Value {
        let (status, bytes) = self.ask(path, body);
        assert_eq!(status, 200, "{path}: {}", String::from_utf8_lossy(&bytes));
        serde_json::from_slice(&bytes).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn served() -> (Sandbox, Server) {
    let sandbox = Sandbox::new().with_photos(30);
    sandbox.run(&format!("--images photos {PHOTOS} --out run"));
    let server = Server::start(&sandbox, "run");
    (sandbox, server)
}

#[test]
fn views_show_what_the_runs_files_hold() {
    let (sandbox, server) = served();
    let (saved, metrics) =
        (sandbox.json_lines("run/explanations.jsonl"), sandbox.json("run/metrics.json"));
    let get = |path: &str| server.json(&format!("/api/{path}"), None);
    assert_eq!(
        (&get("run")["accuracy"], &get("run")["images"]),
        (&metrics["accuracy"], &json!(18))
    );
    assert_eq!(
        get("images?label=1")["count"],
        saved.iter().filter(|why| why["label"] == "green").count()
    );
    assert_eq!(get("classes")["confusion"]["matrix"], json!([[6, 0, 0], [0, 6, 0], [0, 0, 6]]));
    assert_eq!(get("classes/2")["missed"]["count"], 0);
    assert_eq!(server.json("/images/5/explanation.json", None), saved[5]);

    let (first, why) = (&get("images/5")["steps"][0], &saved[5]);
    let concept = get(&format!("concepts/{}", first["id"]));
    assert_eq!(concept["text"], why["concepts"][0]["text"]);
    assert_eq!(
        concept["anchor"]["images"],
        metrics["anchors"][number(&first["id"]) as usize]["images"]
    );
    assert_eq!(get("concepts?search=WING")["concepts"][0]["text"], "wings");
    let doubled = 2.0 * number(&why["concepts"][0]["coefficient"]);
    let changed = get(&format!("images/5?set={}:{doubled}", first["id"]));
    let gain = number(&changed["explanation"]["logit"]) - number(&why["logit"]);
    assert!((gain - number(&why["concepts"][0]["contribution"])).abs() < 1e-4);

    for page in [
        "",
        "images",
        "images/5",
        "classes",
        "classes/0",
        "concepts",
        "concepts/0",
        "fix",
        "audit",
        "training",
        "training/0",
    ] {
        let (status, html) = server.ask(&format!("/{page}"), None);
        assert!(status == 200 && html.starts_with(b"<!doctype html>"), "{page}");
    }
    for file in
        ["images/5/tile", "images/5/picture", "images/5/explanation.png", "concepts/0/anchors/0"]
    {
        assert!(
            image::load_from_memory(&server.ask(&format!("/{file}"), None).1).is_ok(),
            "{file}"
        );
    }
    assert!(server.ask("/images/5/explanation.svg", None).1.trim_ascii().starts_with(b"<svg"));
    assert_eq!(server.ask("/script.js", None).0, 200);
}

#[test]
fn wrong_and_foreign_requests_are_refused() {
    let (_sandbox, server) = served();
    for (status, path, body) in [
        (404, "/api/images/18", None),
        (404, "/images/0/..%2Fconfig.toml", None),
        (404, "/nothing", None),
        (400, "/api/images/0?set=0:NaN", None),
        (400, "/api/save", Some(&b""[..])),
        (400, "/api/refit", Some(br#"{"exclude": ["nothing"]}"#)),
        (422, "/api/uploads", Some(b"<html>")),
    ] {
        assert_eq!(server.ask(path, body).0, status, "{path}");
    }
    let foreign = ureq::get(&format!("{}/api/run", server.1)).set("Origin", "http://other.example");
    assert!(matches!(foreign.call(), Err(ureq::Error::Status(403, _))));
}

#[test]
fn upload_is_explained_as_predict_does_and_a_saved_refit_is_the_run_of_its_edits() {
    let (sandbox, server) = served();
    let name = "photos/red/000.png";
    let upload = server.json(&format!("/api/uploads?name={name}"), Some(&sandbox.bytes(name)));
    let printed: Value =
        serde_json::from_str(&sandbox.run(&format!("predict --json --model run {name}")).0)
            .unwrap();
    let id = upload["id"].as_str().unwrap();
    assert_eq!(server.json(&format!("/images/{id}/explanation.json"), None), printed);

    server.json("/api/refit", Some(br#"{"exclude": ["fur"], "add": ["sand"]}"#));
    assert_eq!(server.json("/api/fix", None)["draft"]["exclude"], json!(["fur"]));
    assert!(
        server.json("/api/save", Some(b""))["draft"]["saved"]
            .as_str()
            .unwrap()
            .ends_with("run-fixed")
    );
    sandbox.run(r#"--config run/config.toml --set concepts.exclude=["fur"] --set concepts.add=["sand"] --out edited"#);
    assert!(
        sandbox.bytes("run-fixed/model.safetensors") == sandbox.bytes("edited/model.safetensors")
    );
}

#[test]
fn version_1_run_opens_with_its_explanations_and_repeats() {
    let sandbox = with_first_release();
    let (server, saved) =
        (Server::start(&sandbox, "run"), sandbox.json_lines("run/explanations.jsonl"));
    sandbox.run("--config run/config.toml --out again");
    let repeated = &sandbox.json_lines("again/explanations.jsonl")[0];
    for why in [&server.json("/images/0/explanation.json", None), repeated] {
        assert_eq!(why["prediction"], saved[0]["prediction"]);
        assert!((number(&why["logit"]) - number(&saved[0]["logit"])).abs() < 1e-3);
    }
    assert_eq!(server.ask("/images/0/tile", None).0, 200);
}
