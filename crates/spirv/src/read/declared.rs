//! All that a module declares outside its functions' bodies. The bodies only read it.

use cruller_ir::{Scope, Target};
use rustc_hash::FxHashMap;
use spirv::{Decoration, MemorySemantics};

use super::annotations::Annotations;
use super::budget::Budget;
use super::constants::Constants;
use super::signatures::Signatures;
use super::types::Types;
use crate::binary::{Id, Instruction, Words};
use crate::error::{Result, ensure};

const LARGEST_ALIGNMENT: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// The ids and bytes of the specialisation constants that were set.
    pub constants: &'a [(u32, Vec<u8>)],
    /// `-cl-fp32-correctly-rounded-divide-sqrt`.
    pub correctly_rounded_divide: bool,
}

/// An imported set of extended instructions.
#[derive(Clone, Copy)]
pub enum InstructionSet {
    OpenCl,
    /// It only carries debugging information.
    Ignorable,
}

pub struct Declared<'a> {
    pub target: &'a Target,
    pub options: Options<'a>,
    pub budget: &'a Budget,
    pub annotations: Annotations<'a>,
    pub types: Types<'a>,
    pub constants: Constants<'a>,
    pub signatures: Signatures,
    pub instruction_sets: FxHashMap<Id, InstructionSet>,
    pub strings: FxHashMap<Id, Words<'a>>,
}

impl<'a> Declared<'a> {
    /// It starts with only the names and decorations, which may come before or after what they are about.
    pub fn new(
        instructions: &[Instruction<'a>],
        target: &'a Target,
        options: Options<'a>,
        budget: &'a Budget,
    ) -> Result<Declared<'a>> {
        Ok(Declared {
            target,
            options,
            budget,
            annotations: Annotations::new(instructions)?,
            types: Types::new(target, budget),
            constants: Constants::new(target, budget),
            signatures: Signatures::default(),
            instruction_sets: FxHashMap::default(),
            strings: FxHashMap::default(),
        })
    }

    /// The alignment of a variable, or of what a parameter points to, whose type has `natural`.
    pub fn alignment(&self, id: Id, natural: u32) -> Result<u32> {
        let by_id = self.annotations.number(id, Decoration::AlignmentId).map(|id| self.constants.integer(id));
        let stated = by_id.transpose()?.or(self.annotations.number(id, Decoration::Alignment).map(u64::from));
        let align = stated.unwrap_or(0).max(natural.into());
        ensure!(align.is_power_of_two() && align <= LARGEST_ALIGNMENT, "%{id} cannot be aligned to {align} bytes");
        Ok(align as u32)
    }

    /// Semantics that are only known at run time are taken as the strongest.
    pub fn semantics(&self, id: Id) -> MemorySemantics {
        self.constants
            .integer(id)
            .map_or(MemorySemantics::all(), |bits| MemorySemantics::from_bits_truncate(bits as u32))
    }

    /// A scope that is only known at run time is taken as the widest.
    pub fn scope(&self, id: Id) -> Scope {
        match self.constants.integer(id).ok().and_then(|code| spirv::Scope::from_u32(code as u32)) {
            Some(spirv::Scope::Subgroup | spirv::Scope::Invocation) => Scope::SubGroup,
            Some(spirv::Scope::Workgroup) => Scope::WorkGroup,
            _ => Scope::Device,
        }
    }
}
