//! The little of URLs that redirects need.

/// A mirror may send a request on to one of these.
const OFFICIAL: [&str; 2] = ["https://huggingface.co", "https://hf.co"];

/// The scheme, host and port of `url`.
pub(super) fn origin(url: &str) -> &str {
    let start = url.find("://").map_or(0, |at| at + 3);
    url[start..].find(['/', '?', '#']).map_or(url, |end| &url[..start + end])
}

/// Whether `url` is on a hub, and not on a storage host.
pub(super) fn is_hub(url: &str, endpoint: &str) -> bool {
    let mut hubs = OFFICIAL.into_iter().chain([endpoint]);
    hubs.any(|hub| host(hub).eq_ignore_ascii_case(host(url)))
}

fn host(url: &str) -> &str {
    let authority = origin(url).rsplit(['/', '@']).next().unwrap_or_default();
    let port = authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    port.map_or(authority, |(host, _)| host)
}

/// Where the `location` in an answer to `url` points.
pub(super) fn join(url: &str, location: &str) -> String {
    let path = url.split(['?', '#']).next().unwrap_or_default();
    let has_scheme = location.split('/').next().is_some_and(|first| first.ends_with(':'));
    let kept = match location.as_bytes() {
        _ if has_scheme => "",
        [b'/', b'/', ..] => url.split("//").next().unwrap_or_default(),
        [b'/', ..] => origin(url),
        [b'?', ..] => path,
        _ if path == origin(url) => return format!("{path}/{location}"),
        _ => path.trim_end_matches(|c| c != '/'),
    };
    format!("{kept}{location}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_each_form_of_location() {
        for (location, expected) in [
            ("http://b.test/x", "http://b.test/x"),
            ("//b.test/x", "https://b.test/x"),
            ("/x?to=https://c", "https://a.test:8/x?to=https://c"),
            ("x", "https://a.test:8/one/x"),
            ("?r", "https://a.test:8/one/two?r"),
        ] {
            assert_eq!(join("https://a.test:8/one/two?q=/", location), expected);
        }
    }

    #[test]
    fn tells_a_hub_from_storage() {
        let is_hub = |url| is_hub(url, "http://mirror.test:81/hub");
        assert!(is_hub("https://MIRROR.test/x") && is_hub("https://huggingface.co/x"));
        assert!(!is_hub("https://cdn.hf.co/x") && !is_hub("https://hf.co@other.test/hf.co"));
    }
}
