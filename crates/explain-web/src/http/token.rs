//! The secret that a client must show.

use axum::http::{HeaderMap, StatusCode, header};
use subtle::ConstantTimeEq;

use super::{Refusal, Reply};
use crate::{Error, Result};

const SHORTEST: usize = 8;

#[derive(Clone)]
pub(crate) struct Token(String);

impl Token {
    /// A blank one is none.
    pub(crate) fn given(text: Option<&str>) -> Result<Option<Self>> {
        let Some(text) = text.map(str::trim).filter(|text| !text.is_empty()) else {
            return Ok(None);
        };
        if text.len() < SHORTEST || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::Config(format!(
                "a token needs at least {SHORTEST} ASCII characters, and no space"
            )));
        }
        Ok(Some(Self(text.into())))
    }

    pub(crate) fn random() -> Self {
        Self(format!("{:032x}", rand::random::<u128>()))
    }

    /// As an address or a cookie can hold it.
    pub(crate) fn escaped(&self) -> String {
        let escape = |byte: u8| match byte {
            b'-' | b'_' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(byte).into(),
            _ => format!("%{byte:02X}"),
        };
        self.0.bytes().map(escape).collect()
    }

    pub(crate) fn is(&self, given: &str) -> bool {
        given.trim().as_bytes().ct_eq(self.0.as_bytes()).into()
    }

    pub(crate) fn check(&self, headers: &HeaderMap) -> Reply<()> {
        let given = headers.get(header::AUTHORIZATION);
        let given = given.and_then(|value| value.to_str().ok()?.split_once(' '));
        let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        if given.is_some_and(|(_, given)| self.is(given)) {
            return Ok(());
        }
        let problem = "the token is missing or wrong; send the header Authorization: Bearer TOKEN";
        Err(Refusal(StatusCode::UNAUTHORIZED, problem.into()))
    }
}
