//! Why a kernel could not be compiled.

use std::fmt::Display;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The kernel asks for more than this model has.
    #[error("{0}")]
    Unsupported(String),
    #[error("internal compiler error in code generation: {0}")]
    Internal(String),
}

impl Error {
    pub(crate) fn internal(what: impl Display) -> Error {
        Error::Internal(what.to_string())
    }
}
