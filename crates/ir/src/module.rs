//! A translation unit, or several linked together.

use cranelift_entity::PrimaryMap;

use crate::{FuncId, Function, Global, KernelInfo, Linkage, Space};

/// A variable outside private memory: `constant` or `global` for the program, or `local` for a work-group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GlobalData {
    pub name: String,
    pub linkage: Linkage,
    pub space: Space,
    pub size: u32,
    pub align: u32,
    /// `None` declares a variable that another module defines. Bytes past the end are zero.
    pub init: Option<Vec<u8>>,
    pub relocations: Vec<Relocation>,
}

/// A pointer in an initialiser: the bytes at `offset` hold the address of `target` plus `addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u32,
    pub target: Global,
    pub addend: i64,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    /// Takes one parameter for each argument, except that a vector takes one a lane.
    pub function: FuncId,
    pub info: KernelInfo,
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: PrimaryMap<FuncId, Function>,
    pub globals: PrimaryMap<Global, GlobalData>,
    pub kernels: Vec<Kernel>,
    /// The variables that the host may read and write, with the names that it uses.
    pub host_names: Vec<(String, Global)>,
    /// The file names that a [`Loc`](crate::Loc) counts in.
    pub files: Vec<String>,
    /// Their text, if the target has [`Target::SOURCES`](crate::Target::SOURCES).
    pub lines: Vec<SourceLine>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct SourceLine {
    pub file: u16,
    pub line: u32,
    pub text: String,
}
