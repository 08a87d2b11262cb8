//! Listens for browsers on this computer alone, and lets in those that have the token.

use std::net::{Ipv4Addr, SocketAddr};

use axum::Router;
use axum::middleware::{from_fn, from_fn_with_state};
use explain_base::Result;

use super::access::{Credentials, require_token};
use super::routing::{scripts, with_scripts};
use crate::http::{Listener, Token, add_security_headers, require_local_origin};

/// An open port on 127.0.0.1, with its token.
pub(crate) struct Site {
    listener: Listener,
    token: Token,
}

impl Site {
    /// Port 0 takes any free port. Without a `token`, a random one is drawn.
    pub(crate) fn open(port: u16, token: Option<&str>) -> Result<Self> {
        let token = Token::parse(token)?.unwrap_or_else(Token::random);
        let listener = Listener::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, port)))?;
        Ok(Self { listener, token })
    }

    /// Returns the address to open in a browser, which includes the token.
    pub(crate) fn url(&self) -> String {
        format!("http://{}/?token={}", self.listener.address, self.token.escaped())
    }

    /// Answers requests with these routes until SIGTERM or SIGINT.
    pub(crate) fn serve(self, routes: Router) -> Result<()> {
        let credentials = Credentials::new(self.token, self.listener.address.port());
        let router = routes
            .merge(with_scripts(scripts!["site": "page.js",]))
            .layer(from_fn_with_state(credentials, require_token))
            .layer(from_fn(require_local_origin))
            .layer(from_fn(add_security_headers));

        self.listener.serve(router)
    }
}
