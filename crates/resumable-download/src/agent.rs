//! Sets up ureq's HTTP client with the system's certificates and the user's proxy.

use std::sync::LazyLock;
use std::time::Duration;

use ureq::http::Uri;
use ureq::tls::{Certificate, TlsConfig};
use ureq::{Agent, Proxy};

use crate::{Error, address};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// How long a server may stay silent before its connection counts as broken. A caching mirror
/// may need minutes to fetch a large file itself.
pub const READ_TIMEOUT: Duration = Duration::from_secs(300);

static SYSTEM_TLS: LazyLock<TlsConfig> = LazyLock::new(system_tls);

/// A client for one request to `url`. It hands redirects and error statuses back to its caller.
pub(crate) fn agent_for(url: &Uri) -> Result<Agent, Error> {
    let config = Agent::config_builder()
        .proxy(users_proxy(url)?)
        .tls_config(SYSTEM_TLS.clone())
        .max_redirects(0)
        .http_status_as_error(false)
        .accept_encoding("identity")
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_per_read(Some(READ_TIMEOUT))
        .build();
    Ok(config.into())
}

/// Trusts the system's certificate authorities, where ureq would trust only a built-in list.
fn system_tls() -> TlsConfig {
    let authorities = rustls_native_certs::load_native_certs().certs;
    let roots = authorities.iter().map(|authority| Certificate::from_der(authority).to_owned());

    TlsConfig::builder().root_certs(roots.into()).build()
}

/// Whether a ureq client with default settings, such as hf-hub's, would reach `url` through the
/// proxy that the user's variables ask for, or without one if they ask for none.
pub fn ureq_chooses_right_proxy(url: &str) -> bool {
    let Ok(url) = address::parse(url) else { return false };
    let Ok(wanted) = users_proxy(&url) else { return false };

    let chosen = Proxy::try_from_env().filter(|proxy| !proxy.is_no_proxy(&url));
    chosen.as_ref().map(Proxy::uri) == wanted.as_ref().map(Proxy::uri)
}

/// The proxy that the user's environment variables name for `url`, if any.
fn users_proxy(url: &Uri) -> Result<Option<Proxy>, Error> {
    proxy_for(url, |name| std::env::var(name).ok())
        .map(|address| Proxy::new(&address))
        .transpose()
        .map_err(|_| Error::Address("a proxy variable is not a proxy's address"))
}

/// The address of the proxy for `url`, by the rules of curl and Python.
///
/// ureq's own choice differs from theirs. It takes the first proxy variable that is set, whatever
/// the scheme of the address, and a domain in `NO_PROXY` does not cover its subdomains.
fn proxy_for(url: &Uri, variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let in_either_case = |name: &str| {
        let value = variable(name).or_else(|| variable(&name.to_uppercase()));
        value.filter(|value| !value.is_empty())
    };

    let exemptions = in_either_case("no_proxy").unwrap_or_default();
    if exemptions.split(',').any(|entry| is_exempted_by(url, entry.trim())) {
        return None;
    }

    let scheme = url.scheme_str()?;
    in_either_case(&format!("{scheme}_proxy")).or_else(|| in_either_case("all_proxy"))
}

/// Whether an entry of `NO_PROXY` covers `url`. An entry is `*`, a domain, or a domain and a port.
fn is_exempted_by(url: &Uri, entry: &str) -> bool {
    let domain = entry.trim_start_matches(['*', '.']).to_lowercase();
    let is_in_domain = |name: &str| name == domain || name.ends_with(&format!(".{domain}"));

    let host = url.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
    let host_and_port = format!("{host}:{}", address::port(url));
    entry == "*" || is_in_domain(&host) || is_in_domain(&host_and_port)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_covers_hosts_domains_and_ports_and_the_scheme_chooses_the_proxy() {
        let variables = |name: &str| match name {
            "NO_PROXY" => Some("localhost, .inner.example,Mirror.example:8080,::1,".into()),
            "https_proxy" => Some("secure".into()),
            "ALL_PROXY" => Some("any".into()),
            _ => None,
        };

        for (address, expected) in [
            ("http://localhost:1/", None),
            ("http://[::1]/", None),
            ("https://hub.inner.example/", None),
            ("http://mirror.example:8080/", None),
            ("http://mirror.example/", Some("any")),
            ("https://winner.example/", Some("secure")),
        ] {
            let proxy = proxy_for(&address.parse().unwrap(), variables);
            assert_eq!(proxy.as_deref(), expected, "{address}");
        }
    }
}
