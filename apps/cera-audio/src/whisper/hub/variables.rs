//! The environment variables, read as `huggingface_hub` reads them.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use super::{Hub, PATIENCE};
use crate::{Error, Result};

/// Gives a variable's value, unless it is unset or empty.
type Lookup<'a> = &'a dyn Fn(&str) -> Option<OsString>;

pub(super) fn read(var: Lookup) -> Result<Hub> {
    let text = |name: &str| var(name)?.into_string().ok();
    let is_on = |value: Option<String>| {
        value.is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
    };
    let timeout = |name| {
        let seconds = text(name).and_then(|it| it.trim().parse::<u32>().ok()).filter(|&it| it > 0);
        seconds.map_or(PATIENCE, |seconds| Duration::from_secs(seconds.into()))
    };
    let path = |name| Some(expand(var(name)?, var));

    let caches = path("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let home = path("HF_HOME").or_else(|| Some(caches?.join("huggingface")));
    let in_home = |name: &str| Some(home.as_ref()?.join(name));
    let cache = path("HF_HUB_CACHE").or_else(|| in_home("hub")).ok_or_else(|| {
        Error::Setting("there is no home folder to keep models in; set HF_HOME".into())
    })?;

    let clean = |token: String| {
        Some(token.replace(['\r', '\n'], "").trim().to_owned()).filter(|token| !token.is_empty())
    };
    let saved =
        || std::fs::read_to_string(path("HF_TOKEN_PATH").or_else(|| in_home("token"))?).ok();
    let token = text("HF_TOKEN").and_then(clean).or_else(|| clean(saved()?));
    Ok(Hub {
        endpoint: text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
        cache,
        token: token.filter(|_| !is_on(text("HF_HUB_DISABLE_IMPLICIT_TOKEN"))),
        offline: is_on(text("HF_HUB_OFFLINE")),
        progress: !is_on(text("HF_HUB_DISABLE_PROGRESS_BARS")),
        etag_timeout: timeout("HF_HUB_ETAG_TIMEOUT"),
        download_timeout: timeout("HF_HUB_DOWNLOAD_TIMEOUT"),
        symlinks: !is_on(text("HF_HUB_DISABLE_SYMLINKS")),
    })
}

/// Replaces a leading `~`, and each `$NAME` or `${NAME}` that is set.
fn expand(value: OsString, var: Lookup) -> PathBuf {
    let path = PathBuf::from(value.to_str().map(|text| substitute(text, var)).unwrap_or(value));
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path,
    }
}

fn substitute(text: &str, var: Lookup) -> OsString {
    let mut pieces = text.split('$');
    let mut whole = OsString::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let braced = piece.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let (name, rest) = braced.unwrap_or(piece.split_at(end.unwrap_or(piece.len())));
        match var(name) {
            Some(value) => whole.extend([value, rest.into()]),
            None => whole.push(format!("${piece}")),
        }
    }
    whole
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn hub(set: &[(&str, &str)]) -> Hub {
        let set = [set, &[("HF_HOME", "/no/home"), ("DISK", "/disk")]].concat();
        read(&|name| set.iter().find(|(it, _)| *it == name).map(|(_, value)| value.into())).unwrap()
    }

    #[test]
    fn the_variables_name_the_cache_the_token_and_the_mode() {
        let hub =
            hub(&[("HF_HUB_CACHE", "/a"), ("HF_TOKEN", " b\r\n"), ("HF_HUB_OFFLINE", "True")]);
        assert_eq!((hub.cache, hub.token, hub.offline), ("/a".into(), Some("b".into()), true));
    }

    #[test]
    fn the_token_can_be_held_back() {
        assert_eq!(hub(&[("HF_TOKEN", "t"), ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")]).token, None);
    }

    #[test]
    fn paths_expand_variables() {
        let cache = hub(&[("HF_HOME", "$DISK/a${DISK}b/$UNSET/$")]).cache;
        assert_eq!(cache, Path::new("/disk/a/diskb/$UNSET/$/hub"));
    }

    #[test]
    fn timeouts_are_in_seconds() {
        let hub = hub(&[("HF_HUB_ETAG_TIMEOUT", "5"), ("HF_HUB_DOWNLOAD_TIMEOUT", "0")]);
        assert_eq!((hub.etag_timeout.as_secs(), hub.download_timeout), (5, PATIENCE));
    }
}
