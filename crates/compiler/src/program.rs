//! What goes into the compiler and what comes out.

use std::sync::Arc;

use cruller_hw::Model;
use cruller_ir::{KernelInfo, ProgramData, SourceLine, Target};
use serde::{Deserialize, Serialize};

use crate::options::Switch;
use crate::unit::Unit;
use crate::variant::Origins;

/// The instruction set to compile to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Backend {
    Gen(Model),
    Ptx,
}

/// All that the compiler knows about a device.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Machine {
    pub backend: Backend,
    pub target: Target,
}

#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    /// OpenCL C without a file name.
    Source(&'a [u8]),
    /// OpenCL C from a file, which diagnostics name and beside which includes are found.
    File { path: &'a str, text: &'a [u8] },
    /// A SPIR-V module, with the ids and bytes of the specialisation constants that were set.
    SpirV { module: &'a [u8], constants: &'a [(u32, Vec<u8>)] },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryType {
    Object,
    Library,
    Executable,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) binary_type: BinaryType,
    pub(crate) units: Vec<Arc<Unit>>,
    pub(crate) executable: Option<Arc<Executable>>,
    pub(crate) machine: Machine,
}

impl Program {
    pub fn binary_type(&self) -> BinaryType {
        self.binary_type
    }

    pub fn executable(&self) -> Option<&Arc<Executable>> {
        self.executable.as_ref()
    }

    /// Whether any part was compiled with `-g`, under which `enqueue_kernel` says why it failed.
    pub fn is_debug(&self) -> bool {
        self.units.iter().any(|unit| unit.options().is_ok_and(|options| options.has(Switch::Debug)))
    }

    /// `CL_PROGRAM_BINARIES`. The first call writes the SPIR-V that it holds in place of source.
    pub fn to_binary(&self) -> Vec<u8> {
        crate::binary::write(self)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Executable {
    pub data: ProgramData,
    pub kernels: Vec<Kernel>,
    /// The file names that line tables count in.
    pub files: Vec<String>,
    /// Their text in order, if the target has [`Target::SOURCES`].
    pub lines: Vec<SourceLine>,
    #[serde(skip)]
    pub origins: Origins,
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
