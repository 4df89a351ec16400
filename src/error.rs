//! Why a command failed, in words for its user.

use std::fmt::{self, Display};

#[derive(Debug)]
pub struct Error(String);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(message: impl Display) -> Error {
        Error(message.to_string())
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Returns an [`Error`] with a formatted message.
macro_rules! fail {
    ($($format:tt)*) => {
        return Err($crate::Error::new(format_args!($($format)*)))
    };
}
pub(crate) use fail;

pub trait Context<T> {
    /// Puts what was being done, or to what, before the error's own words.
    fn context(self, subject: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for std::result::Result<T, E> {
    fn context(self, subject: impl Display) -> Result<T> {
        self.map_err(|error| Error(format!("{subject}: {error}")))
    }
}
