//! The crate's error, and the two macros that return one.

/// Why a module is malformed, or needs something that is not offered.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns an [`Error`] with this formatted text.
macro_rules! bail {
    ($($text:tt)*) => { return Err(crate::error::Error(format!($($text)*))) };
}

macro_rules! ensure {
    ($rule:expr, $($text:tt)*) => {
        if !$rule {
            crate::error::bail!($($text)*);
        }
    };
}
pub(crate) use {bail, ensure};
