//! What the command asks of the driver beyond the tool itself. It travels in the environment.

use std::time::Duration;

const LEAKS: &str = "CRULLER_CHECK_LEAKS";
const TIMEOUT: &str = "CRULLER_CHECK_TIMEOUT";

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Lists the objects that the program never releases.
    pub leaks: bool,
    /// Stops a launch that runs for longer.
    pub timeout: Option<Duration>,
}

impl Options {
    /// Names and values. An empty value turns off what an outer command asked for.
    pub fn variables(self) -> [(&'static str, String); 2] {
        let timeout = self.timeout.map(|timeout| timeout.as_secs_f64().to_string());
        [(LEAKS, if self.leaks { "1" } else { "" }.into()), (TIMEOUT, timeout.unwrap_or_default())]
    }

    pub fn from_env() -> Options {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let timeout = variable(TIMEOUT).and_then(|text| Duration::try_from_secs_f64(text.parse().ok()?).ok());
        Options { leaks: variable(LEAKS).is_some(), timeout }
    }
}
