//! Which proxy an address goes through. ureq's own choice ignores `NO_PROXY`.

use url::Url;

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
