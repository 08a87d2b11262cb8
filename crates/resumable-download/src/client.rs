//! Sends requests, follows their redirects, and repeats those that fail for a passing reason.

use std::time::Duration;

use ureq::Body;
use ureq::http::{Response, Uri};

use crate::agent::agent_for;
use crate::retry::{RetryParams, parse_rate_limit, parse_retry_after};
use crate::{Error, address};

const MAX_REDIRECTS: usize = 10;

/// A server's explanation of a refusal is cut to this length, so that it fits in a message.
const MAX_REASON_CHARS: usize = 400;

/// An HTTP client that waits for a busy server and tries again after a broken connection.
#[derive(Default)]
pub struct Client<'a> {
    credentials: Option<Credentials<'a>>,
    on_wait: Option<&'a dyn Fn(Duration)>,
}

/// An access token, and the only site that may see it.
struct Credentials<'a> {
    site: Uri,
    token: &'a str,
}

/// What a request asks for.
#[derive(Clone, Copy)]
pub(crate) enum Request<'a> {
    /// The headers alone. A redirect that carries `final_header` is not followed.
    Head { final_header: &'a str },
    /// The file's contents, from the offset `first_byte` to the end.
    Get { first_byte: u64 },
}

/// The result of one attempt at a request.
pub(crate) struct Attempt<T> {
    pub outcome: Result<T, Error>,
    /// Whether the attempt brought new bytes, even if it then failed.
    pub made_progress: bool,
}

/// The reply to a HEAD request.
pub struct Headers(Response<Body>);

impl Headers {
    /// The value of the header `name`, if the reply has it.
    pub fn get(&self, name: &str) -> Option<&str> {
        header(&self.0, name)
    }

    /// Whether the reply is a redirect. Its length and ETag are then not those of the file.
    pub fn is_redirect(&self) -> bool {
        self.0.status().is_redirection()
    }
}

impl<'a> Client<'a> {
    /// Sends `token` to the scheme, host and port of `site`, and nowhere else.
    pub fn token(self, site: &str, token: &'a str) -> Self {
        let credentials = address::parse(site).ok().map(|site| Credentials { site, token });
        Self { credentials, ..self }
    }

    /// Calls `listener` with the length of each wait for a busy server.
    pub fn on_wait(self, listener: &'a dyn Fn(Duration)) -> Self {
        Self { on_wait: Some(listener), ..self }
    }

    /// Asks for the headers of `url`. Redirects are followed until a reply has `final_header` or
    /// is no redirect.
    pub fn head(&self, url: &str, final_header: &str) -> Result<Headers, Error> {
        let reply = self.retry(|| Attempt {
            outcome: self.follow_redirects(url, Request::Head { final_header }),
            made_progress: false,
        })?;
        Ok(Headers(reply))
    }

    /// Repeats `attempt` until it succeeds, or until another try is not worthwhile.
    pub(crate) fn retry<T>(&self, mut attempt: impl FnMut() -> Attempt<T>) -> Result<T, Error> {
        let mut failures = 0;
        loop {
            let Attempt { outcome, made_progress } = attempt();
            let Err(error) = outcome else { return outcome };

            // A download that keeps advancing may be cut any number of times.
            failures = if made_progress { 0 } else { failures + 1 };
            let Some(pause) = RetryParams::DEFAULT.pause(&error, failures) else {
                return Err(error);
            };

            if let Some(listener) = self.on_wait
                && matches!(error, Error::Busy { .. })
            {
                listener(pause);
            }
            std::thread::sleep(pause);
        }
    }

    /// Sends `request` to `url`, and to each address that it is redirected to. This is not left to
    /// ureq, because the proxy and the token must be chosen anew for each address.
    pub(crate) fn follow_redirects(
        &self,
        url: &str,
        request: Request,
    ) -> Result<Response<Body>, Error> {
        let mut url = address::parse(url)?;
        for _ in 0..MAX_REDIRECTS {
            let reply = self.send(&url, request)?;
            if reply.status().is_success() {
                return Ok(reply);
            }

            let is_redirect = reply.status().is_redirection();
            let Some(location) = header(&reply, "Location").filter(|_| is_redirect) else {
                return Err(error_from_status(&reply));
            };
            if let Request::Head { final_header } = request
                && reply.headers().contains_key(final_header)
            {
                return Ok(reply);
            }
            url = address::redirect_target(&url, location)?;
        }
        Err(Error::Address("the redirects form a loop"))
    }

    /// Sends one request, and returns the reply whatever its status.
    fn send(&self, url: &Uri, request: Request) -> Result<Response<Body>, Error> {
        let agent = agent_for(url)?;
        let mut builder = match request {
            Request::Head { .. } => agent.head(url),
            Request::Get { first_byte } => {
                agent.get(url).header("Range", format!("bytes={first_byte}-"))
            }
        };

        if let Some(Credentials { site, token }) = &self.credentials
            && address::is_same_origin(site, url)
        {
            builder = builder.header("Authorization", format!("Bearer {token}"));
        }

        builder.call().map_err(|cause| match cause {
            // ureq's message for this error may quote the address, with its password.
            ureq::Error::BadUri(_) => Error::Address("an address is not a URL"),
            cause => Error::unreachable(cause),
        })
    }
}

/// The value of the header `name`, if the reply has it and it is text.
pub(crate) fn header<'r>(reply: &'r Response<Body>, name: &str) -> Option<&'r str> {
    std::str::from_utf8(reply.headers().get(name)?.as_bytes()).ok()
}

/// Sorts an unsuccessful reply into a passing failure or a lasting refusal.
fn error_from_status(reply: &Response<Body>) -> Error {
    let status = reply.status().as_u16();
    let retry_after = header(reply, "Retry-After").and_then(parse_retry_after);

    match status {
        429 => {
            let until_new_quota = header(reply, "RateLimit").and_then(parse_rate_limit);
            Error::Busy { status, retry_after: retry_after.or(until_new_quota) }
        }
        408 | 500 | 502..=504 => Error::Busy { status, retry_after },
        _ => {
            let explanation = header(reply, "X-Error-Message");
            let reason = explanation.map(|text| text.chars().take(MAX_REASON_CHARS).collect());
            Error::Refused { status, reason }
        }
    }
}
