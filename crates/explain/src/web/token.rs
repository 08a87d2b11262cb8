//! The secret that a client must show.

use axum::http::{HeaderMap, StatusCode, header};
use subtle::ConstantTimeEq;

use super::{Refusal, Reply};
use crate::{Error, Result};

const SHORTEST: usize = 8;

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

    pub(crate) fn check(&self, headers: &HeaderMap) -> Reply<()> {
        let given = headers.get(header::AUTHORIZATION);
        let given = given.and_then(|value| value.to_str().ok()?.split_once(' '));
        let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        if given.is_some_and(|(_, given)| given.trim().as_bytes().ct_eq(self.0.as_bytes()).into()) {
            return Ok(());
        }
        let problem = "the token is missing or wrong; send the header Authorization: Bearer TOKEN";
        Err(Refusal(StatusCode::UNAUTHORIZED, problem.into()))
    }
}
