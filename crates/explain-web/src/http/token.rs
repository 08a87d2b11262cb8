//! The secret that a client must send to use a server.

use axum::http::{HeaderMap, StatusCode, header};
use explain_base::{Error, Result};
use subtle::ConstantTimeEq;

use super::reply::{Refusal, Reply};

const MIN_LENGTH: usize = 8;

/// A secret of printable ASCII characters. It has no `Debug`, so that no log can show it.
#[derive(Clone)]
pub(crate) struct Token(String);

impl Token {
    /// Checks a token that the user chose. Blank text counts as no token.
    pub(crate) fn parse(text: Option<&str>) -> Result<Option<Self>> {
        let text = text.unwrap_or_default().trim();
        if text.is_empty() {
            return Ok(None);
        }

        let is_printable = text.bytes().all(|byte| byte.is_ascii_graphic());
        if text.len() < MIN_LENGTH || !is_printable {
            return Err(Error::Config(format!(
                "a token needs at least {MIN_LENGTH} ASCII characters, and no space"
            )));
        }
        Ok(Some(Self(text.into())))
    }

    pub(crate) fn random() -> Self {
        Self(format!("{:032x}", rand::random::<u128>()))
    }

    /// Returns the token with percent escapes, so that an address or a cookie can hold it.
    pub(crate) fn escaped(&self) -> String {
        let escape = |byte: u8| match byte {
            b'-' | b'_' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(byte).into(),
            _ => format!("%{byte:02X}"),
        };
        self.0.bytes().map(escape).collect()
    }

    /// Compares in constant time, so that the delay does not reveal how much of a guess is right.
    pub(crate) fn matches(&self, given: &str) -> bool {
        given.trim().as_bytes().ct_eq(self.0.as_bytes()).into()
    }

    /// Refuses a request that lacks the header `Authorization: Bearer TOKEN` with this token.
    pub(crate) fn check_header(&self, headers: &HeaderMap) -> Reply<()> {
        if bearer_token(headers).is_some_and(|given| self.matches(given)) {
            return Ok(());
        }

        let message = "the token is missing or wrong; send the header Authorization: Bearer TOKEN";
        Err(Refusal::new(StatusCode::UNAUTHORIZED, message))
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let authorization = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = authorization.split_once(' ')?;

    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}
