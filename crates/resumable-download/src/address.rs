//! Web addresses: parsing them, following a redirect, and showing them without their secrets.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use ureq::http::Uri;

use crate::Error;

/// The ASCII characters that people write in addresses, but that a request must escape.
const NEEDS_ESCAPING: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

/// Parses an absolute `http` or `https` address.
pub(crate) fn parse(address: &str) -> Result<Uri, Error> {
    let escaped = utf8_percent_encode(address.trim(), NEEDS_ESCAPING).to_string();
    match escaped.parse::<Uri>() {
        Ok(url) if matches!(url.scheme_str(), Some("http" | "https")) => Ok(url),
        _ => Err(Error::Address("an address is not a URL")),
    }
}

/// The address that a redirect from `base` leads to. Its `Location` header may be relative.
pub(crate) fn redirect_target(base: &Uri, location: &str) -> Result<Uri, Error> {
    let scheme = base.scheme_str().unwrap_or_default();
    let authority = base.authority().map_or("", |authority| authority.as_str());

    let target = if location.starts_with("//") {
        format!("{scheme}:{location}")
    } else if location.starts_with('/') {
        format!("{scheme}://{authority}{location}")
    } else if let Ok(absolute) = parse(location) {
        return Ok(absolute);
    } else {
        format!("{scheme}://{authority}{}", join_paths(base.path(), location))
    };
    parse(&target)
}

/// Resolves `relative`, which may start with `./` or `../`, from the folder of the file `base`.
fn join_paths(base: &str, relative: &str) -> String {
    let mut folder = parent(base);
    let mut rest = relative.trim_start_matches("./");
    while let Some(remainder) = rest.strip_prefix("../") {
        folder = parent(folder);
        rest = remainder;
    }
    format!("{folder}/{rest}")
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The port that a request for `url` goes to, whether or not the address names it.
pub(crate) fn port(url: &Uri) -> u16 {
    let default_port = if url.scheme_str() == Some("https") { 443 } else { 80 };
    url.port_u16().unwrap_or(default_port)
}

/// Whether two addresses have the same scheme, host and port.
pub(crate) fn is_same_origin(first: &Uri, second: &Uri) -> bool {
    let host = |url: &Uri| url.host().map(str::to_lowercase);
    first.scheme() == second.scheme() && host(first) == host(second) && port(first) == port(second)
}

/// An address without its user, password and query, so that a message can show it.
pub fn without_secrets(address: &str) -> String {
    let Ok(url) = parse(address) else {
        let after_login = address.rsplit('@').next().unwrap_or_default();
        return after_login.split('?').next().unwrap_or_default().to_owned();
    };

    let scheme = url.scheme_str().unwrap_or_default();
    let host = url.host().unwrap_or_default();
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{scheme}://{host}{port}{}", url.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redirect_may_be_absolute_or_relative() {
        let base = parse("https://hub.example:8443/a/b/file?old").unwrap();

        for (location, expected) in [
            ("http://store.example/x?key=1", "http://store.example/x?key=1"),
            ("//store.example/x", "https://store.example/x"),
            ("/x?next=http://y", "https://hub.example:8443/x?next=http://y"),
            ("other file", "https://hub.example:8443/a/b/other%20file"),
            ("./x", "https://hub.example:8443/a/b/x"),
            ("../../../x", "https://hub.example:8443/x"),
        ] {
            assert_eq!(redirect_target(&base, location).unwrap().to_string(), expected);
        }
    }

    #[test]
    fn origin_is_the_scheme_the_host_and_the_port() {
        let hub = parse("https://hub.example").unwrap();

        for (address, expected) in [
            ("https://HUB.example:443/file", true),
            ("https://hub.example:444/file", false),
            ("http://hub.example:443/file", false),
            ("https://store.hub.example/file", false),
        ] {
            assert_eq!(is_same_origin(&hub, &parse(address).unwrap()), expected, "{address}");
        }
    }

    #[test]
    fn login_and_query_are_hidden_even_in_an_invalid_address() {
        let valid = "http://me:secret@host.example:81/a?key=secret";
        assert_eq!(without_secrets(valid), "http://host.example:81/a");
        assert_eq!(without_secrets("htp://me:secret@host.example/a?key=secret"), "host.example/a");
    }
}
