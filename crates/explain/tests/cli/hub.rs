//! Downloads behave as Hugging Face's own client does.

use sha2::{Digest, Sha256};

use crate::support::mock_hub::{COMMIT, MockHub, Request, proper, reply};
use crate::support::{Sandbox, golden};

const WEIGHTS: &str = "model.safetensors";
const SECRET: &str = "hf_secret";

/// The model's folder in the sandbox's Hugging Face cache.
const REPO: &str = "hub/hub/models--tiny--model";

fn true_weights() -> Vec<u8> {
    std::fs::read(golden("siglip").join(WEIGHTS)).unwrap()
}

fn cached_weights(sandbox: &Sandbox) -> Vec<u8> {
    sandbox.bytes(&format!("{REPO}/snapshots/{COMMIT}/{WEIGHTS}"))
}

/// Starts a hub that serves a tiny SigLIP, except for the requests that `fault` answers.
fn hub(fault: impl Fn(&Request) -> Option<Vec<u8>> + Send + 'static) -> MockHub {
    MockHub::new(golden("siglip"), fault)
}

/// Starts a mirror that hf-hub cannot use, because it gives a file's commit and hash only in reply
/// to a HEAD request.
fn mirror(fault: impl Fn(&Request) -> Option<Vec<u8>> + Send + 'static) -> MockHub {
    hub(move |request| if request.is_probe { Some(reply("206 Part", b"")) } else { fault(request) })
}

/// Takes the hub's recorded requests, and keeps those for the contents of the weights.
fn weights_requests(hub: &MockHub) -> Vec<Request> {
    hub.take_requests().into_iter().filter(|request| request.gets(WEIGHTS)).collect()
}

/// How a call of the program ended.
struct Outcome {
    succeeded: bool,
    /// Standard output, followed by standard error.
    output: String,
}

impl Outcome {
    /// Checks that the call succeeded, and returns what it printed.
    #[track_caller]
    fn assert_works(self) -> String {
        assert!(self.succeeded, "{}", self.output);
        self.output
    }

    /// Checks that the call failed, and that it printed each of `phrases`.
    #[track_caller]
    fn assert_fails(self, phrases: &[&str]) {
        assert!(!self.succeeded, "{}", self.output);
        assert!(phrases.iter().all(|phrase| self.output.contains(phrase)), "{}", self.output);
    }
}

/// Embeds a text with the hub's model, and checks that no secret is printed. The sandbox's proxy is
/// a closed port, so each success also shows that `NO_PROXY` is obeyed.
fn embed(sandbox: &Sandbox, hub: &MockHub, variables: &[(&str, &str)]) -> Outcome {
    sandbox.write("texts.txt", "fur");

    let mut command = sandbox.command("embed --encoder tiny/model --texts texts.txt --out x.npy");
    command.env("HF_ENDPOINT", &hub.address).env("NO_PROXY", "other.example, 127.0.0.1");
    let result = command.envs(variables.iter().copied()).output().unwrap();

    let output = String::from_utf8([result.stdout, result.stderr].concat()).unwrap();
    assert!(!output.contains(SECRET), "{output}");
    Outcome { succeeded: result.status.success(), output }
}

#[test]
fn hf_hub_downloads_every_file_once_and_leaves_nothing_else_in_the_snapshot() {
    let sandbox = Sandbox::new();
    let hub = hub(|_| None);
    embed(&sandbox, &hub, &[]).assert_works();

    let mut downloads = hub.take_requests();
    downloads.retain(|request| !request.is_head);
    assert_eq!(downloads.len(), 4);
    assert!(downloads.iter().all(|request| request.is_from_hf_hub));

    let snapshot = sandbox.path(&format!("{REPO}/snapshots/{COMMIT}"));
    assert_eq!(snapshot.read_dir().unwrap().count(), 4);
    assert!(cached_weights(&sandbox) == true_weights());

    embed(&sandbox, &hub, &[]).assert_works();
    assert!(hub.take_requests().is_empty());
}

#[test]
fn mirror_that_hf_hub_cannot_use_still_gives_the_model() {
    let sandbox = Sandbox::new();
    embed(&sandbox, &mirror(|_| None), &[]).assert_works();
    assert!(cached_weights(&sandbox) == true_weights());
}

#[test]
fn bytes_from_a_broken_download_are_kept_for_the_next_run() {
    let breaking = hub(|request| {
        request.gets(WEIGHTS).then(|| match request.repeat {
            0 => reply("200 Fine\r\nContent-Length: 99999", &true_weights()[..9000]),
            _ => reply("503 Down\r\nRetry-After: 0", b""),
        })
    });
    let sandbox = Sandbox::new();
    embed(&sandbox, &breaking, &[]).assert_fails(&["again later"]);

    let recovered = hub(|_| None);
    embed(&sandbox, &recovered, &[]).assert_works();
    assert_eq!(weights_requests(&recovered)[0].first_byte, 9000);
}

#[test]
fn two_runs_at_once_download_the_weights_once() {
    let slow = hub(|request| {
        if request.gets(WEIGHTS) {
            std::thread::sleep(std::time::Duration::from_secs(1));
        }
        None
    });
    let shared = Sandbox::new();
    let cache = shared.path("cache").display().to_string();

    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                embed(&Sandbox::new(), &slow, &[("HF_HUB_CACHE", &cache)]).assert_works()
            });
        }
    });
    assert_eq!(weights_requests(&slow).len(), 1);
}

/// Downloads the model with these variables, and returns the token that every request carried.
fn token_sent(variables: &[(&str, &str)]) -> Option<String> {
    let sandbox = Sandbox::new();
    sandbox.write("hub/token", "home\n");
    sandbox.write("other/token", "beside");
    sandbox.write("mine", "own\r\n");

    let hub = hub(|_| None);
    embed(&sandbox, &hub, variables).assert_works();

    let mut tokens: Vec<_> = hub.take_requests().into_iter().map(|request| request.token).collect();
    tokens.dedup();
    assert_eq!(tokens.len(), 1);
    tokens.remove(0)
}

#[test]
fn token_is_found_where_python_finds_it_and_never_shown() {
    assert_eq!(token_sent(&[("HF_TOKEN", "hf_secret\n")]).unwrap(), SECRET);
    assert_eq!(token_sent(&[("HF_TOKEN", "hf_secret\nmore")]), None);
    assert_eq!(token_sent(&[("HF_HUB_CACHE", "other/cache")]).unwrap(), "home");
    assert_eq!(token_sent(&[("HF_TOKEN_PATH", "mine")]).unwrap(), "own");
    assert_eq!(token_sent(&[("HF_HOME", "~/other"), ("HOME", ".")]).unwrap(), "beside");
    assert_eq!(token_sent(&[("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1"), ("HF_TOKEN", SECRET)]), None);
}

#[test]
fn passwords_in_an_endpoint_or_a_proxy_are_never_shown() {
    let sandbox = Sandbox::new();
    let hub = hub(|_| Some(b"nonsense".to_vec()));
    let with_password = hub.address.replace("//", &format!("//me:{SECRET}@"));

    embed(&sandbox, &hub, &[("HF_ENDPOINT", &with_password)]).assert_fails(&["unreachable"]);

    let proxied = [("NO_PROXY", ""), ("ALL_PROXY", &with_password)];
    embed(&sandbox, &hub, &proxied).assert_fails(&["unreachable"]);
}

#[test]
fn proxy_for_another_scheme_receives_no_request() {
    let proxy = hub(|_| None);
    let variables = [("NO_PROXY", ""), ("ALL_PROXY", ""), ("HTTPS_PROXY", &proxy.address)];

    embed(&Sandbox::new(), &hub(|_| None), &variables).assert_works();
    assert!(proxy.take_requests().is_empty());
}

#[test]
fn stale_token_is_dropped_for_a_public_model_and_named_for_a_private_one() {
    let with_token = [("HF_TOKEN", SECRET)];

    let public = hub(|request| request.token.as_ref().map(|_| reply("401 No", b"")));
    let output = embed(&Sandbox::new(), &public, &with_token).assert_works();
    assert_eq!(output.matches("rejects your access token").count(), 1);

    let private = hub(|_| Some(reply("401 No", b"")));
    embed(&Sandbox::new(), &private, &with_token).assert_fails(&["token is still valid"]);
    embed(&Sandbox::new(), &private, &[]).assert_fails(&["set HF_TOKEN"]);
}

#[test]
fn busy_hub_is_waited_for_and_a_failing_file_is_not_taken_as_absent() {
    let busy = hub(|request| match (request.path.ends_with(WEIGHTS), request.repeat) {
        (true, 0) => Some(reply("429 Slow\r\nRetry-After: 1", b"")),
        (true, 1) => Some(reply("503 Down\r\nRetry-After: 0", b"")),
        _ => None,
    });
    let output = embed(&Sandbox::new(), &busy, &[]).assert_works();
    assert!(output.contains("trying again in 1.0 seconds"));

    let failing = hub(|request| {
        request.path.ends_with(WEIGHTS).then(|| reply("503 Down\r\nRetry-After: 0", b""))
    });
    embed(&Sandbox::new(), &failing, &[]).assert_fails(&[WEIGHTS, "503", "again later"]);
    assert!(!failing.take_requests().iter().any(|request| request.path.contains("pytorch")));
}

#[test]
fn replies_cut_short_with_no_length_are_resumed_for_as_long_as_they_bring_more() {
    let weights = true_weights();
    let hub = hub(move |request| {
        request.gets(WEIGHTS).then(|| {
            let end = weights.len().min(request.first_byte + weights.len() / 12);
            reply("206 Part", &weights[request.first_byte..end])
        })
    });

    let sandbox = Sandbox::new();
    embed(&sandbox, &hub, &[]).assert_works();
    assert!(cached_weights(&sandbox) == true_weights());
}

#[test]
fn file_with_the_wrong_hash_is_not_kept() {
    let sandbox = Sandbox::new();
    let hub = hub(|request| {
        (request.gets(WEIGHTS) && request.repeat == 0).then(|| {
            let mut bytes = proper(&golden("siglip"), request);
            *bytes.last_mut().unwrap() ^= 1;
            bytes
        })
    });

    embed(&sandbox, &hub, &[]).assert_fails(&[WEIGHTS, "sha256", "discarded"]);
    assert!(!sandbox.path(&format!("{REPO}/refs/main")).exists());

    embed(&sandbox, &hub, &[]).assert_works();
}

#[test]
fn main_is_resolved_once() {
    let sandbox = Sandbox::new();
    let hub = hub(|_| None);
    embed(&sandbox, &hub, &[]).assert_works();

    let requests = hub.take_requests();
    assert!(requests[0].path.contains("/main/"));
    assert!(requests[1..].iter().all(|request| request.path.contains(COMMIT)));
    assert_eq!(sandbox.text(&format!("{REPO}/refs/main")), COMMIT);
}

#[test]
fn cached_ref_never_moves() {
    let sandbox = Sandbox::new();
    let config = std::fs::read(golden("siglip/config.json")).unwrap();
    sandbox.write(&format!("{REPO}/refs/main"), "01d");
    sandbox.write(&format!("{REPO}/snapshots/01d/config.json"), config);

    let hub = hub(|_| None);
    embed(&sandbox, &hub, &[]).assert_works();

    assert!(hub.take_requests().iter().all(|request| request.path.contains("/01d/")));
    assert_eq!(sandbox.text(&format!("{REPO}/refs/main")), "01d");
}

#[test]
fn absolute_redirects_are_followed_and_the_token_stays_with_the_hub() {
    let store = hub(|_| None);
    let elsewhere = store.address.clone();
    let hub = hub(move |request| {
        Some(reply(&format!("302 Found\r\nLocation: {elsewhere}{}", request.path), b""))
    });

    embed(&Sandbox::new(), &hub, &[("HF_TOKEN", SECRET)]).assert_works();
    assert!(hub.take_requests().iter().all(|request| request.token.is_some()));
    assert!(store.take_requests().iter().all(|request| request.token.is_none()));
}

/// The real hub answers for a large file with its commit and hash, and a redirect to a file store.
#[test]
fn hf_hub_downloads_from_a_file_store_without_showing_it_the_token() {
    let store = hub(|_| None);
    let elsewhere = store.address.clone();
    let hash = Sha256::digest(true_weights());
    let hub = hub(move |request| {
        let head = format!(
            "302 Found\r\nLocation: {elsewhere}/{WEIGHTS}\r\n\
             X-Linked-Etag: \"{hash:x}\"\r\nX-Linked-Size: {}\r\nX-Repo-Commit: {COMMIT}",
            true_weights().len()
        );
        request.path.ends_with(WEIGHTS).then(|| reply(&head, b""))
    });

    embed(&Sandbox::new(), &hub, &[("HF_TOKEN", SECRET)]).assert_works();

    let requests = store.take_requests();
    assert!(requests.iter().any(|request| request.gets(WEIGHTS)));
    assert!(requests.iter().all(|request| request.is_from_hf_hub && request.token.is_none()));
}

#[test]
fn either_offline_variable_stops_all_requests() {
    let hub = hub(|_| None);
    for variable in ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"] {
        embed(&Sandbox::new(), &hub, &[(variable, "TRUE")]).assert_fails(&["offline"]);
    }
    assert!(hub.take_requests().is_empty());
}

#[test]
fn sharded_model_with_only_a_processor_config_downloads_and_embeds_as_its_folder_does() {
    let sandbox = Sandbox::new().with_checkpoint("siglip2", "own");
    assert!(sandbox.path("own/model.safetensors.index.json").exists());
    assert!(!sandbox.path("own/preprocessor_config.json").exists());

    let hub = MockHub::new(golden("siglip2"), |_| None);
    embed(&sandbox, &hub, &[]).assert_works();

    sandbox.run("embed --encoder own --no-cache --texts texts.txt --out y.npy");
    assert_eq!(sandbox.rows("x.npy"), sandbox.rows("y.npy"));
}

#[test]
fn unusable_model_is_refused_before_its_weights_are_asked_for() {
    for (file, original, replacement, complaint) in [
        ("config.json", "\"siglip\"", "\"siglip2\"", "architecture"),
        ("preprocessor_config.json", "32", "48", "pixels"),
        ("tokenizer.json", "</s>", "<end>", "no token </s>"),
    ] {
        let sandbox = Sandbox::new().with_checkpoint("siglip", "bad");
        let path = format!("bad/{file}");
        sandbox.write(&path, sandbox.text(&path).replace(original, replacement));

        let hub = MockHub::new(sandbox.path("bad"), |_| None);
        embed(&sandbox, &hub, &[]).assert_fails(&[file, complaint]);
        assert!(!hub.take_requests().iter().any(|request| request.path.ends_with(WEIGHTS)));
    }
}

#[test]
fn damaged_file_from_a_server_that_gives_no_hash_is_not_kept() {
    let cut_weights = true_weights()[..9000].to_vec();

    for (file, body) in [(WEIGHTS, cut_weights), ("config.json", b"<html>".to_vec())] {
        let careless = hub(move |request| {
            let body = if request.is_head { &[][..] } else { &body };
            let head = format!("200 Fine\r\nX-Repo-Commit: {COMMIT}");
            request.path.ends_with(&format!("/{file}")).then(|| reply(&head, body))
        });

        let sandbox = Sandbox::new();
        embed(&sandbox, &careless, &[]).assert_fails(&[file]);
        embed(&sandbox, &hub(|_| None), &[]).assert_works();
    }
}

#[test]
fn password_in_a_config_is_never_shown() {
    let sandbox = Sandbox::new().with_arrays();
    let url = format!("http://me:{SECRET}@127.0.0.1/a");

    // The key is misspelt, so that the error quotes its value.
    sandbox.write("bad.toml", format!("[concepts]\nurll = \"{url}\"\n"));
    for arguments in ["bad.toml".into(), format!("arrays.toml --set concepts.urll={url}")] {
        let message = sandbox.exits(2, &format!("--config {arguments}")).stderr;
        assert!(message.contains("http://127.0.0.1/a") && !message.contains(SECRET), "{message}");
    }

    sandbox.run(&format!(
        "--config arrays.toml --out run --set concepts.url={url} --set concepts.sha256=a"
    ));
    assert!(!sandbox.text("run/config.toml").contains(SECRET));
}

/// Refuses the first `refusals` requests for the weights, and says that the quota returns in 1 s.
fn rate_limit(refusals: usize) -> impl Fn(&Request) -> Option<Vec<u8>> {
    move |request| {
        let is_limited = request.gets(WEIGHTS) && request.repeat < refusals;
        is_limited.then(|| reply("429 Slow\r\nRateLimit: \"resolvers\";r=0;t=1", b""))
    }
}

#[test]
fn rate_limit_is_waited_out() {
    // hf-hub does not pass on the time to wait, so it takes a second refusal to learn it.
    for limited in [mirror(rate_limit(1)), hub(rate_limit(2))] {
        let output = embed(&Sandbox::new(), &limited, &[]).assert_works();
        assert!(output.contains("trying again in 1.0 seconds"));
    }
}

#[test]
fn gated_model_says_how_to_get_access() {
    let gated =
        hub(|_| Some(reply("403 No\r\nX-Error-Message: Visit its page to ask for access.", b"")));
    embed(&Sandbox::new(), &gated, &[]).assert_fails(&["Visit its page to ask for access."]);
}

/// Counts how often the weights are downloaded from a hub whose commits are SHA-256 hashes.
/// `tag_header` makes the header that identifies a file from the file's contents.
fn weights_downloads_with(tag_header: fn(&[u8]) -> String) -> usize {
    let tagged = hub(move |request| {
        let name = request.path.rsplit('/').next()?;
        let contents = std::fs::read(golden("siglip").join(name)).ok()?;

        let commit = "c0".repeat(32);
        let head = format!("200 Fine\r\n{}\r\nX-Repo-Commit: {commit}", tag_header(&contents));
        request.is_head.then(|| reply(&head, b""))
    });

    embed(&Sandbox::new(), &tagged, &[]).assert_works();
    weights_requests(&tagged).len()
}

#[test]
fn tag_may_be_a_sha256_object_id() {
    let downloads = weights_downloads_with(|contents| {
        let blob = [format!("blob {}\0", contents.len()).as_bytes(), contents].concat();
        format!("X-Linked-Etag: \"{:x}\"", Sha256::digest(blob))
    });
    assert_eq!(downloads, 1);
}

#[test]
fn file_whose_tag_is_no_hash_is_confirmed_by_a_second_download() {
    let downloads = weights_downloads_with(|_| format!("ETag: \"{}\"", "ab".repeat(20)));
    assert_eq!(downloads, 2);
}
