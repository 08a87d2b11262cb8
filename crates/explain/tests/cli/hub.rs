//! Downloads behave as Hugging Face's own client does.

use std::path::PathBuf;

use crate::mock_hub::{COMMIT, MockHub, Request, proper, reply};
use crate::sandbox::{Sandbox, repository};

const WEIGHTS: &str = "model.safetensors";
const REPO: &str = "hub/hub/models--tiny--model";
const SECRET: &str = "hf_secret";

fn golden(name: &str) -> PathBuf {
    repository("crates/clip-embed/tests/golden").join(name)
}

fn hub(fault: impl Fn(&Request) -> Option<Vec<u8>> + Send + 'static) -> MockHub {
    MockHub::new(golden("siglip"), fault)
}

/// Whether embedding a text with the hub's model succeeds, and what it says. The sandbox's proxy is
/// a closed port, so each success also shows that `NO_PROXY` is obeyed.
fn embed(sandbox: &Sandbox, hub: &MockHub, variables: &[(&str, &str)]) -> (bool, String) {
    sandbox.write("texts.txt", "fur");
    let mut command = sandbox.command("embed --encoder tiny/model --texts texts.txt --out x.npy");
    command.env("HF_ENDPOINT", &hub.address).env("NO_PROXY", "other.example, 127.0.0.1");
    let output = command.envs(variables.iter().copied()).output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(!said.contains(SECRET), "{said}");
    (output.status.success(), said)
}

#[track_caller]
fn assert_works((works, said): (bool, String)) -> String {
    assert!(works, "{said}");
    said
}

#[track_caller]
fn assert_fails((works, said): (bool, String), words: &[&str]) {
    assert!(!works && words.iter().all(|word| said.contains(word)), "{said}");
}

#[test]
fn token_is_found_where_python_finds_it_and_never_shown() {
    let hub = hub(|_| None);
    let sent = |variables: &[(&str, &str)]| {
        let sandbox = Sandbox::new();
        for (file, token) in
            [("hub/token", "home\n"), ("other/token", "beside"), ("mine", "own\r\n")]
        {
            sandbox.write(file, token);
        }
        assert_works(embed(&sandbox, &hub, variables));
        let mut tokens: Vec<_> =
            hub.take_requests().into_iter().map(|request| request.token).collect();
        tokens.dedup();
        assert_eq!(tokens.len(), 1);
        tokens.remove(0)
    };
    assert_eq!(sent(&[("HF_TOKEN", "hf_secret\n")]).unwrap(), SECRET);
    assert_eq!(sent(&[("HF_TOKEN", "hf_secret\nmore")]), None);
    assert_eq!(sent(&[("HF_HUB_CACHE", "other/cache")]).unwrap(), "home");
    assert_eq!(sent(&[("HF_TOKEN_PATH", "mine")]).unwrap(), "own");
    assert_eq!(sent(&[("HF_HOME", "~/other"), ("HOME", ".")]).unwrap(), "beside");
    assert_eq!(sent(&[("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1"), ("HF_TOKEN", SECRET)]), None);
}

#[test]
fn passwords_in_an_endpoint_or_a_proxy_are_never_shown() {
    let (sandbox, hub) = (Sandbox::new(), hub(|_| Some(b"nonsense".to_vec())));
    let with_password = hub.address.replace("//", &format!("//me:{SECRET}@"));
    assert_fails(embed(&sandbox, &hub, &[("HF_ENDPOINT", &with_password)]), &["unreachable"]);
    let proxied = [("NO_PROXY", ""), ("ALL_PROXY", &with_password)];
    assert_fails(embed(&sandbox, &hub, &proxied), &["unreachable"]);
}

#[test]
fn stale_token_is_dropped_for_a_public_model_and_named_for_a_private_one() {
    let public = hub(|request| request.token.as_ref().map(|_| reply("401 No", b"")));
    let said = assert_works(embed(&Sandbox::new(), &public, &[("HF_TOKEN", SECRET)]));
    assert_eq!(said.matches("rejects your access token").count(), 1);
    let private = hub(|_| Some(reply("401 No", b"")));
    assert_fails(
        embed(&Sandbox::new(), &private, &[("HF_TOKEN", SECRET)]),
        &["token is still valid"],
    );
    assert_fails(embed(&Sandbox::new(), &private, &[]), &["set HF_TOKEN"]);
}

#[test]
fn busy_hub_is_waited_for_and_a_failing_file_is_not_taken_as_absent() {
    let busy = hub(|request| match (request.path.ends_with(WEIGHTS), request.repeat) {
        (true, 0) => Some(reply("429 Slow\r\nRetry-After: 1", b"")),
        (true, 1) => Some(reply("503 Down\r\nRetry-After: 0", b"")),
        _ => None,
    });
    assert!(
        assert_works(embed(&Sandbox::new(), &busy, &[])).contains("trying again in 1.0 seconds")
    );
    let failing = hub(|request| {
        request.path.ends_with(WEIGHTS).then(|| reply("503 Down\r\nRetry-After: 0", b""))
    });
    assert_fails(embed(&Sandbox::new(), &failing, &[]), &[WEIGHTS, "503", "again later"]);
    assert!(!failing.take_requests().iter().any(|request| request.path.contains("pytorch")));
}

#[test]
fn replies_cut_short_with_no_length_are_resumed_for_as_long_as_they_bring_more() {
    let whole = std::fs::read(golden("siglip").join(WEIGHTS)).unwrap();
    let (sandbox, bytes) = (Sandbox::new(), whole.clone());
    let hub = hub(move |request| {
        let part = |from: usize| &bytes[from..bytes.len().min(from + bytes.len() / 12)];
        request.gets(WEIGHTS).then(|| reply("206 Part", part(request.from_byte)))
    });
    assert_works(embed(&sandbox, &hub, &[]));
    assert!(sandbox.bytes(&format!("{REPO}/snapshots/{COMMIT}/{WEIGHTS}")) == whole);
}

#[test]
fn file_with_the_wrong_hash_is_not_kept() {
    let (sandbox, hub) = (
        Sandbox::new(),
        hub(|request| {
            (request.gets(WEIGHTS) && request.repeat == 0).then(|| {
                let mut bytes = proper(&golden("siglip"), request);
                *bytes.last_mut().unwrap() ^= 1;
                bytes
            })
        }),
    );
    assert_fails(embed(&sandbox, &hub, &[]), &[WEIGHTS, "sha256", "discarded"]);
    assert!(!sandbox.path(&format!("{REPO}/refs/main")).exists());
    assert_works(embed(&sandbox, &hub, &[]));
}

#[test]
fn main_is_resolved_once_and_a_cached_ref_never_moves() {
    let (sandbox, hub) = (Sandbox::new(), hub(|_| None));
    assert_works(embed(&sandbox, &hub, &[]));
    let requests = hub.take_requests();
    assert!(
        requests[0].path.contains("/main/")
            && requests[1..].iter().all(|request| request.path.contains(COMMIT))
    );
    assert_eq!(sandbox.text(&format!("{REPO}/refs/main")), COMMIT);

    let sandbox = Sandbox::new();
    sandbox.write(&format!("{REPO}/refs/main"), "01d");
    sandbox.write(
        &format!("{REPO}/snapshots/01d/config.json"),
        std::fs::read(golden("siglip/config.json")).unwrap(),
    );
    assert_works(embed(&sandbox, &hub, &[]));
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
    assert_works(embed(&Sandbox::new(), &hub, &[("HF_TOKEN", SECRET)]));
    assert!(hub.take_requests().iter().all(|request| request.token.is_some()));
    assert!(store.take_requests().iter().all(|request| request.token.is_none()));
}

#[test]
fn either_offline_variable_stops_all_requests() {
    let hub = hub(|_| None);
    for variable in ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"] {
        assert_fails(embed(&Sandbox::new(), &hub, &[(variable, "TRUE")]), &["offline"]);
    }
    assert!(hub.take_requests().is_empty());
}

#[test]
fn sharded_model_with_only_a_processor_config_downloads_and_embeds_as_its_folder_does() {
    let (sandbox, hub) = (
        Sandbox::new().with_checkpoint("siglip2", "own"),
        MockHub::new(golden("siglip2"), |_| None),
    );
    assert!(
        sandbox.path("own/model.safetensors.index.json").exists()
            && !sandbox.path("own/preprocessor_config.json").exists()
    );
    assert_works(embed(&sandbox, &hub, &[]));
    sandbox.run("embed --encoder own --no-cache --texts texts.txt --out y.npy");
    assert_eq!(sandbox.rows("x.npy"), sandbox.rows("y.npy"));
}

#[test]
fn unusable_model_is_refused_before_its_weights_are_asked_for() {
    for (file, from, to, words) in [
        ("config.json", "\"siglip\"", "\"siglip2\"", "architecture"),
        ("preprocessor_config.json", "32", "48", "pixels"),
        ("tokenizer.json", "</s>", "<end>", "no token </s>"),
    ] {
        let sandbox = Sandbox::new().with_checkpoint("siglip", "bad");
        sandbox
            .write(&format!("bad/{file}"), sandbox.text(&format!("bad/{file}")).replace(from, to));
        let hub = MockHub::new(sandbox.path("bad"), |_| None);
        assert_fails(embed(&sandbox, &hub, &[]), &[file, words]);
        assert!(!hub.take_requests().iter().any(|request| request.path.ends_with(WEIGHTS)));
    }
}

#[test]
fn damaged_file_from_a_server_that_gives_no_hash_is_not_kept() {
    let weights = std::fs::read(golden("siglip").join(WEIGHTS)).unwrap();
    for (file, body) in [(WEIGHTS, weights[..9000].to_vec()), ("config.json", b"<html>".to_vec())] {
        let careless = hub(move |request| {
            let body = if request.is_head { &[][..] } else { &body };
            let head = format!("200 Fine\r\nX-Repo-Commit: {COMMIT}");
            request.path.ends_with(&format!("/{file}")).then(|| reply(&head, body))
        });
        let sandbox = Sandbox::new();
        assert_fails(embed(&sandbox, &careless, &[]), &[file]);
        assert_works(embed(&sandbox, &hub(|_| None), &[]));
    }
}

#[test]
fn password_in_a_config_is_never_shown() {
    let (sandbox, url) = (Sandbox::new().with_arrays(), format!("http://me:{SECRET}@127.0.0.1/a"));
    sandbox.write("bad.toml", format!("[concepts]\nurll = \"{url}\"\n"));
    for call in ["bad.toml".into(), format!("arrays.toml --set concepts.urll={url}")] {
        let (_, said) = sandbox.exits(2, &format!("--config {call}"));
        assert!(said.contains("http://127.0.0.1/a") && !said.contains(SECRET), "{said}");
    }
    sandbox.run(&format!(
        "--config arrays.toml --out run --set concepts.url={url} --set concepts.sha256=a"
    ));
    assert!(!sandbox.text("run/config.toml").contains(SECRET));
}

#[test]
fn rate_limit_is_waited_out_and_a_gated_model_says_how_to_get_access() {
    let limited = hub(|request| {
        (request.gets(WEIGHTS) && request.repeat == 0)
            .then(|| reply("429 Slow\r\nRateLimit: \"resolvers\";r=0;t=1", b""))
    });
    assert!(
        assert_works(embed(&Sandbox::new(), &limited, &[])).contains("trying again in 1.0 seconds")
    );
    let gated =
        hub(|_| Some(reply("403 No\r\nX-Error-Message: Visit its page to ask for access.", b"")));
    assert_fails(embed(&Sandbox::new(), &gated, &[]), &["Visit its page to ask for access."]);
}

#[test]
fn tags_may_be_sha256_object_ids_or_no_hashes_at_all() {
    use sha2::{Digest, Sha256};
    for is_object in [true, false] {
        let tagged = hub(move |request| {
            let file =
                std::fs::read(golden("siglip").join(request.path.rsplit('/').next()?)).ok()?;
            let object =
                Sha256::digest([format!("blob {}\0", file.len()).as_bytes(), &file].concat());
            let tag = if is_object {
                format!("X-Linked-Etag: \"{object:x}\"")
            } else {
                format!("ETag: \"{}\"", "ab".repeat(20))
            };
            request.is_head.then(|| {
                reply(&format!("200 Fine\r\n{tag}\r\nX-Repo-Commit: {}", "c0".repeat(32)), b"")
            })
        });
        assert_works(embed(&Sandbox::new(), &tagged, &[]));
        assert_eq!(
            tagged.take_requests().iter().filter(|request| request.gets(WEIGHTS)).count(),
            if is_object { 1 } else { 2 }
        );
    }
}
