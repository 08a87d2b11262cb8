//! Which proxy an address goes through. ureq's own choice ignores `NO_PROXY`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use ureq::{AgentBuilder, Proxy, Request};
use url::Url;

use crate::tunnel::Tunnel;

/// A request for `url` through the proxy at `address`, if that is one.
pub(crate) fn request_through(
    address: &str,
    agent: AgentBuilder,
    method: &str,
    url: &Url,
) -> Option<Request> {
    let proxy = Url::parse(&if address.contains("://") {
        address.into()
    } else {
        format!("http://{address}")
    })
    .ok()?;
    let [user, password] = [proxy.username(), proxy.password().unwrap_or_default()]
        .map(|text| percent_decode_str(text).decode_utf8_lossy());
    let login = (!user.is_empty()).then(|| format!("{user}:{password}"));
    let authorization = login.as_ref().map(|login| format!("Basic {}", STANDARD.encode(login)));
    let host = format!("{}:{}", proxy.host_str()?, proxy.port_or_known_default().unwrap_or(1080));
    if proxy.scheme() == "https" {
        return Tunnel::request((proxy.host_str()?, host), authorization, agent, method, url);
    }
    // ureq's SOCKS 5 always leaves names to the proxy.
    let (scheme, login) = (
        proxy.scheme().replace("socks5h", "socks5"),
        login.map_or(String::new(), |login| login + "@"),
    );
    let request = agent
        .proxy(Proxy::new(format!("{scheme}://{login}{host}")).ok()?)
        .build()
        .request_url(method, url);
    // ureq logs in only when it opens a tunnel.
    Some(match authorization.filter(|_| scheme == "http" && url.scheme() == "http") {
        Some(authorization) => request.set("Proxy-Authorization", &authorization),
        None => request,
    })
}

pub(crate) fn proxy_for(url: &Url, variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let either_case = |name: &str| {
        variable(name).or_else(|| variable(&name.to_uppercase())).filter(|value| !value.is_empty())
    };
    let host = url.host_str()?.trim_matches(['[', ']']);
    let with_port = format!("{host}:{}", url.port_or_known_default()?);
    let covers = |entry: &str| {
        let domain = entry.trim().trim_start_matches(['*', '.']).to_lowercase();
        let is_under = |name: &str| name == domain || name.ends_with(&format!(".{domain}"));
        entry.trim() == "*" || is_under(host) || is_under(&with_port)
    };
    if either_case("no_proxy").is_some_and(|list| list.split(',').any(covers)) {
        return None;
    }
    either_case(&format!("{}_proxy", url.scheme())).or_else(|| either_case("all_proxy"))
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
            assert_eq!(
                proxy_for(&address.parse().unwrap(), variables).as_deref(),
                expected,
                "{address}"
            );
        }
    }
}
