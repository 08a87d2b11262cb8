//! The parts of an HTTP server that the inspector and the service share.

mod body;
mod guard;
mod listener;
mod reply;
mod token;

pub(crate) use self::body::{drain, read_body};
pub(crate) use self::guard::{add_security_headers, require_local_origin};
pub(crate) use self::listener::Listener;
pub(crate) use self::reply::{Refusal, Reply, json, with_media_type};
pub(crate) use self::token::Token;
