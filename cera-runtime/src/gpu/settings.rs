//! The switches that change how a `Gpu` runs its launches.

/// Each is what the caller chose, or else what its environment variable says.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Choices {
    pub fast_path: Option<bool>,
    pub sanitize: Option<bool>,
}

/// The switches in force.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub fast_path: bool,
    pub sanitize: bool,
}

impl Choices {
    pub fn settle(self) -> Settings {
        Settings {
            fast_path: self.fast_path.or_else(|| switch("CERA_FAST_PATH")).unwrap_or(true),
            sanitize: self.sanitize.or_else(|| switch("CERA_SANITIZE")).unwrap_or(false),
        }
    }
}

/// The value of an on/off variable, unless it is unset or empty.
fn switch(name: &str) -> Option<bool> {
    let value = std::env::var(name).ok().filter(|value| !value.is_empty())?;
    Some(!matches!(value.to_ascii_lowercase().as_str(), "0" | "false" | "off" | "no"))
}
