//! A proxy that is itself reached by TLS, which ureq does not offer.

use std::io::{self, Read, Write};
use std::net::ToSocketAddrs;
use std::sync::Arc;

use ureq::rustls::crypto::ring;
use ureq::rustls::{ClientConfig, RootCertStore};
use ureq::{AgentBuilder, ReadWrite, Request, TlsConnector};
use url::Url;

const MOST_HEAD_BYTES: usize = 1 << 14;

pub(crate) struct Tunnel {
    tls: Arc<ClientConfig>,
    proxy_name: String,
    connect: String,
    /// Whether the server behind the proxy speaks TLS too.
    is_secure: bool,
}

impl Tunnel {
    /// `proxy` is its name, and that with its port.
    pub(crate) fn request(
        (name, proxy): (&str, String),
        authorization: Option<String>,
        agent: AgentBuilder,
        method: &str,
        url: &Url,
    ) -> Option<Request> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(
            rustls_native_certs::load_native_certs().unwrap_or_default(),
        );
        #[allow(
            deprecated,
            reason = "ureq itself uses ring, and another provider would add to the build"
        )]
        let tls = ClientConfig::builder_with_provider(ring::default_provider().into())
            .with_safe_default_protocol_versions()
            .ok()?
            .with_root_certificates(roots)
            .with_no_client_auth()
            .into();
        let target = format!("{}:{}", url.host_str()?, url.port_or_known_default()?);
        let login = authorization
            .map_or(String::new(), |value| format!("Proxy-Authorization: {value}\r\n"));
        let connect = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{login}\r\n");
        let tunnel =
            Self { tls, proxy_name: name.into(), connect, is_secure: url.scheme() == "https" };
        let agent = agent
            .resolver(move |_: &str| proxy.to_socket_addrs().map(Vec::from_iter))
            .tls_connector(Arc::new(tunnel));
        // Only for https does ureq ask the connector.
        let mut secure = url.clone();
        secure
            .set_scheme("https")
            .and_then(|()| secure.set_port(url.port_or_known_default()))
            .ok()?;
        Some(agent.build().request_url(method, &secure))
    }
}

impl TlsConnector for Tunnel {
    fn connect(
        &self,
        server: &str,
        socket: Box<dyn ReadWrite>,
    ) -> Result<Box<dyn ReadWrite>, ureq::Error> {
        let (mut stream, mut head) = (self.tls.connect(&self.proxy_name, socket)?, Vec::new());
        stream.write_all(self.connect.as_bytes())?;
        while !head.ends_with(b"\r\n\r\n") && head.len() < MOST_HEAD_BYTES {
            let mut byte = [0];
            stream.read_exact(&mut byte)?;
            head.extend(byte);
        }
        match String::from_utf8_lossy(&head).split_whitespace().nth(1) {
            Some("200") if self.is_secure => self.tls.connect(server, stream),
            Some("200") => Ok(stream),
            status => {
                Err(io::Error::other(format!("the proxy answered {}", status.unwrap_or("nothing")))
                    .into())
            }
        }
    }
}
