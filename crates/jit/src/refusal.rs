//! Why a kernel is left to the interpreter.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("it has {0}")]
    Construct(&'static str),
    #[error("the JIT has failed on it: {0}")]
    Bug(String),
    #[error("executable memory was refused: {0}")]
    Memory(std::io::ErrorKind),
}
