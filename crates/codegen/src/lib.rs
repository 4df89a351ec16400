//! Cruller's IR to Gen machine code.

#![forbid(unsafe_code)]

use cruller_hw::{Model, abi};
use cruller_ir::LoweredKernel;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// 8 or 16. A kernel's required sub-group size overrides it.
    pub simd_width: Option<u32>,
    /// Check the register allocation, and every instruction against the hardware's rules.
    pub verify: bool,
}

#[derive(Clone, Debug)]
pub struct Compiled {
    pub kernel: abi::Kernel,
    pub instructions: u32,
    /// Messages that write or read spilled registers.
    pub spills: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The kernel asks for more than this model has.
    #[error("{0}")]
    Unsupported(String),
    #[error("internal compiler error in code generation: {0}")]
    Internal(String),
}

pub fn compile(kernel: &LoweredKernel, model: Model, _options: &Options) -> Result<Compiled, Error> {
    Err(Error::Unsupported(format!("no code generator for `{}` on {model} yet", kernel.info.name)))
}
