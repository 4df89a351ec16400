//! Compiled kernels.

use std::fmt;
use std::sync::OnceLock;

use cruller_ir::{KernelInfo, LoweredKernel, ProgramData, SourceLine};
use serde::{Deserialize, Serialize};

use crate::Options;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Executable {
    pub data: ProgramData,
    pub kernels: Vec<Kernel>,
    /// The file names that line tables count in.
    pub files: Vec<String>,
    /// Their text in order, if the target has [`Target::SOURCES`](cruller_ir::Target::SOURCES).
    pub lines: Vec<SourceLine>,
    #[serde(skip)]
    pub variant_base: VariantBase,
}

impl Executable {
    /// The kernels that the application can name. The blocks that they enqueue come after them.
    pub fn named_kernels(&self) -> &[Kernel] {
        &self.kernels[..self.kernels.iter().take_while(|kernel| !kernel.info.is_child).count()]
    }

    pub fn text_of(&self, file: u16, line: u32) -> Option<&str> {
        let index = self.lines.binary_search_by_key(&(file, line), |line| (line.file, line.line)).ok()?;
        Some(&self.lines[index].text)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kernel {
    pub info: KernelInfo,
    pub code: Code,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Code {
    Gen(cruller_hw::abi::Kernel),
    Ptx(cruller_ptx::Kernel),
}

/// What variants are made from. An executable that came from the cache or a binary gets it back from its units.
#[derive(Clone, Default)]
pub struct VariantBase(pub(crate) OnceLock<Result<Lowered, String>>);

impl fmt::Debug for VariantBase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VariantBase").finish_non_exhaustive()
    }
}

#[derive(Clone)]
pub(crate) struct Lowered {
    /// In the executable's order. Those that can have no variant are left out.
    pub kernels: Vec<Option<LoweredKernel>>,
    pub options: Options,
    /// The file names that their locations count in.
    pub files: Vec<String>,
}

impl From<Lowered> for VariantBase {
    fn from(lowered: Lowered) -> VariantBase {
        VariantBase(Ok(lowered).into())
    }
}

pub(crate) fn worth_keeping(kernel: LoweredKernel) -> Option<LoweredKernel> {
    kernel.info.habits.may_be_rearranged.then_some(kernel)
}
