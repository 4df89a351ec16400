//! Names and decorations.

use cruller_ir::Linkage;
use rustc_hash::FxHashMap;
use spirv::{Decoration, FunctionParameterAttribute, LinkageType, Op};

use crate::binary::{Id, Instruction, Words};
use crate::error::{Result, ensure};

/// Far more than there are decorations that mean anything together. It keeps groups from multiplying.
const MOST_DECORATIONS: usize = 64;

/// `HostAccessINTEL` in `SPV_INTEL_global_variable_decorations`, and in `SPV_INTEL_global_variable_host_access`, which
/// replaced that.
const HOST_ACCESS: [u32; 2] = [6147, 6188];

#[derive(Default)]
pub struct Annotations<'a> {
    names: FxHashMap<Id, Words<'a>>,
    decorations: FxHashMap<Id, Vec<(u32, Words<'a>)>>,
}

impl<'a> Annotations<'a> {
    pub fn new(instructions: &[Instruction<'a>]) -> Result<Annotations<'a>> {
        let mut annotations = Annotations::default();
        for instruction in instructions {
            instruction.read(|op, words| annotations.note(op, words))?;
        }
        Ok(annotations)
    }

    fn note(&mut self, op: Op, mut words: Words<'a>) -> Result<()> {
        match op {
            Op::Name => drop(self.names.insert(words.word()?, words)),
            Op::Decorate | Op::DecorateId => {
                let [id, decoration] = words.take()?;
                self.add(id, &[(decoration, words)])?;
            }
            // Only `Volatile` means anything for a member, and it may as well cover the whole struct.
            Op::MemberDecorate => {
                let [id, _, decoration] = words.take()?;
                if decoration == Decoration::Volatile as u32 && !self.has(id, Decoration::Volatile) {
                    self.add(id, &[(decoration, words)])?;
                }
            }
            Op::GroupDecorate => {
                let group = self.decorations.get(&words.word()?).cloned().unwrap_or_default();
                words.0.iter().try_for_each(|&id| self.add(id, &group))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn add(&mut self, id: Id, decorations: &[(u32, Words<'a>)]) -> Result<()> {
        let all = self.decorations.entry(id).or_default();
        all.extend(decorations);
        ensure!(all.len() <= MOST_DECORATIONS, "%{id} has more than {MOST_DECORATIONS} decorations");
        Ok(())
    }

    fn all(&self, id: Id, wanted: Decoration) -> impl Iterator<Item = Words<'a>> {
        let decorations = self.decorations.get(&id).into_iter().flatten();
        decorations.filter(move |(decoration, _)| *decoration == wanted as u32).map(|&(_, words)| words)
    }

    pub fn has(&self, id: Id, decoration: Decoration) -> bool {
        self.all(id, decoration).next().is_some()
    }

    /// The first operand of a decoration.
    pub fn number(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.all(id, decoration).next()?.word().ok()
    }

    pub fn parameter_is(&self, id: Id, attribute: FunctionParameterAttribute) -> bool {
        self.all(id, Decoration::FuncParamAttr).any(|words| words.0 == [attribute as u32])
    }

    pub fn name(&self, id: Id) -> Option<String> {
        self.names.get(&id).copied()?.string().ok()
    }

    /// The name by which the host may read and write a variable.
    pub fn host_name(&self, id: Id) -> Result<Option<String>> {
        let mut decorations = self.decorations.get(&id).into_iter().flatten();
        let found = decorations.find(|(decoration, words)| HOST_ACCESS.contains(decoration) && words.0.len() > 1);
        found.map(|(_, words)| Words(&words.0[1..]).string()).transpose()
    }

    pub fn symbol(&self, id: Id) -> Result<Symbol> {
        let Some(mut words) = self.all(id, Decoration::LinkageAttributes).next() else {
            let name = self.name(id).unwrap_or_else(|| format!("spirv.{id}"));
            return Ok(Symbol { name, linkage: Linkage::Internal, is_imported: false });
        };
        let (name, kind) = (words.string()?, words.enumerant(LinkageType::from_u32)?);
        // LLVM's translator exports its stand-ins for intrinsics from every module that needs one.
        let is_repeated = kind == LinkageType::LinkOnceODR || name.starts_with("spirv.llvm_");
        let linkage = if is_repeated { Linkage::Weak } else { Linkage::External };
        Ok(Symbol { name, linkage, is_imported: kind == LinkageType::Import })
    }
}

/// A function or a variable, as a linker sees it.
pub struct Symbol {
    pub name: String,
    pub linkage: Linkage,
    /// Another module defines it.
    pub is_imported: bool,
}
