//! The variables outside functions.

use cruller_ir::{Global, GlobalData, Module, Relocation, Space};
use spirv::{BuiltIn, Decoration};

use super::annotations::Symbol;
use super::budget::{NAME_BYTES_PER_STEP, VARIABLE_BYTES_PER_STEP, ZERO_BYTES_PER_STEP};
use super::constants::{Constant, Leaf, Nulls};
use super::declared::Declared;
use super::ty::{Kind, Ty};
use crate::binary::{Id, Words};
use crate::error::{Result, bail, ensure};

/// A variable that waits for all declarations: variables may hold each other's addresses, and an alignment may be a
/// later constant.
pub struct Variable {
    global: Global,
    id: Id,
    ty: Ty,
    initial: Option<Id>,
}

/// Reads an `OpVariable`. A built-in variable takes no memory, and gives nothing to finish.
pub fn declare(declared: &mut Declared, module: &mut Module, mut words: Words) -> Result<Option<Variable>> {
    let [pointer, id, _] = words.take()?;
    let pointer = declared.types.get(pointer)?;
    if let Some(code) = declared.annotations.number(id, Decoration::BuiltIn) {
        let builtin = Words(&[code]).enumerant(BuiltIn::from_u32)?;
        declared.constants.define(id, pointer, Constant::BuiltIn(builtin))?;
        return Ok(None);
    }
    let Kind::Pointer(space @ (Space::Global | Space::Constant | Space::Local), _) = pointer.kind else {
        bail!("a variable outside a function must be global, constant or local");
    };
    let ty = declared.types.pointee(&pointer)?;
    let Symbol { name, linkage, is_imported } = declared.annotations.symbol(id)?;
    declared.budget.spend(name.len() / NAME_BYTES_PER_STEP + ty.size as usize / VARIABLE_BYTES_PER_STEP)?;
    let (size, align, init) = (ty.size, ty.align, (!is_imported).then(Vec::new));
    let global = module.globals.push(GlobalData { name, linkage, space, size, align, init, relocations: Vec::new() });
    module.host_names.extend(declared.annotations.host_name(id)?.map(|name| (name, global)));
    declared.constants.define(id, pointer, Constant::Leaves(vec![Leaf::Address(global, 0)]))?;
    Ok(Some(Variable { global, id, ty, initial: words.word().ok().filter(|_| !is_imported) }))
}

impl Variable {
    /// Gives it its alignment and its first contents.
    pub fn finish(self, declared: &Declared, module: &mut Module) -> Result<()> {
        let data = &mut module.globals[self.global];
        data.align = declared.alignment(self.id, self.ty.align)?;
        let Some(initial) = self.initial else { return Ok(()) };
        let bytes = data.init.get_or_insert_default();
        declared.constants.each_leaf(
            &declared.types,
            initial,
            (0, &self.ty),
            Nulls::Skip,
            &mut |offset, scalar, leaf| {
                let size = declared.target.size_of(scalar) as usize;
                match leaf {
                    Leaf::Bits(bits) => {
                        declared.budget.spend((offset as usize - bytes.len()) / ZERO_BYTES_PER_STEP)?;
                        bytes.resize(offset as usize, 0);
                        bytes.extend(&bits.to_le_bytes()[..size]);
                    }
                    Leaf::Address(target, addend) => {
                        ensure!(
                            size * 8 == declared.target.pointer_bits as usize,
                            "an address does not fit {size} bytes"
                        );
                        data.relocations.push(Relocation { offset, target, addend });
                    }
                    Leaf::Late(id, _) => bail!("%{id} is not known until run time, so it cannot initialise a variable"),
                }
                Ok(())
            },
        )
    }
}
