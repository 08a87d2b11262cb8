//! What the inspector and the service share of HTTP.

mod body;
mod guard;
mod listener;
mod reply;
mod token;

pub(crate) use self::body::{read_body, refuse};
pub(crate) use self::guard::{only_local, protect};
pub(crate) use self::listener::Listener;
pub(crate) use self::reply::{Refusal, Reply, json, typed};
pub(crate) use self::token::Token;
