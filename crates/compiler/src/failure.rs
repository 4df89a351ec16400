//! How a build fails, and how a program binary is refused.

pub const MOST_BINARY_BYTES: usize = 512 << 20;
/// A unit takes three bytes of a binary, and hundreds once it is read.
pub const MOST_UNITS: usize = 1 << 16;

/// The text that ends a failed build's log.
pub struct Failure(pub String);

impl Failure {
    pub fn new(message: impl std::fmt::Display) -> Failure {
        Failure(format!("error: {message}\n"))
    }
}

/// Why bytes are not a program binary.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidBinary {
    #[error("this is not a Cruller program binary")]
    Foreign,
    #[error("the program binary has format version {0}, which needs a later Cruller")]
    TooNew(u32),
    #[error("the program binary is damaged")]
    Damaged,
    #[error("the program binary exceeds the limit of {} MiB or {MOST_UNITS} units", MOST_BINARY_BYTES >> 20)]
    TooLarge,
}
