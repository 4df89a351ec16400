//! What the attributes of one declaration have said.

use cruller_ir::{Inline, Unroll};

use super::checker::Checker;
use crate::attribute::Attribute;
use crate::diagnostic::Result;
use crate::source::Loc;
use crate::types::{Qualified, Type, is_vector_width, scalar_size};

#[derive(Clone, Default)]
pub(crate) struct Attributes {
    pub(crate) align: Option<u32>,
    pub(crate) packed: bool,
    pub(crate) overloadable: bool,
    pub(crate) never_returns: bool,
    pub(crate) inline: Inline,
    pub(crate) unroll: Unroll,
    rare: Option<Box<RareAttributes>>,
}

#[derive(Clone, Default)]
struct RareAttributes {
    /// `ext_vector_type` or `vector_size`, its operand, and where it is.
    vector: Option<(Attribute, u32, Loc)>,
    kernel: KernelAttributes,
}

#[derive(Clone, Default)]
pub(crate) struct KernelAttributes {
    pub(crate) work_group_size: Option<[u32; 3]>,
    pub(crate) sub_group_size: Option<u32>,
    /// Each as `CL_KERNEL_ATTRIBUTES` spells it.
    pub(crate) spellings: Vec<String>,
}

impl Attributes {
    pub(crate) fn align_to(&mut self, bytes: u32) {
        self.align = self.align.max(Some(bytes));
    }

    pub(super) fn kernel(&self) -> Option<&KernelAttributes> {
        self.rare.as_ref().map(|rare| &rare.kernel).filter(|kernel| !kernel.spellings.is_empty())
    }

    pub(crate) fn kernel_mut(&mut self) -> &mut KernelAttributes {
        &mut self.rare.get_or_insert_default().kernel
    }

    pub(crate) fn ask_for_vector(&mut self, attribute: Attribute, operand: u32, loc: Loc) {
        self.rare.get_or_insert_default().vector = Some((attribute, operand, loc));
    }

    /// Makes `base` a vector if an attribute asks for one, which is then used up.
    pub(crate) fn apply_vector(&mut self, checker: &mut Checker, base: Qualified) -> Result<Qualified> {
        let Some((attribute, operand, loc)) = self.rare.as_mut().and_then(|rare| rare.vector.take()) else {
            return Ok(base);
        };
        let Some(scalar) = base.ty.scalar().filter(|_| base.ty != Type::BOOL) else {
            return Err(checker.error(loc, format!("there are no vectors of `{}`", checker.show(base.ty))));
        };
        let per_lane = if attribute == Attribute::VectorBytes { scalar_size(scalar) } else { 1 };
        if operand % per_lane != 0 || !is_vector_width((operand / per_lane).into()) {
            return Err(checker.error(loc, "a vector has 2, 3, 4, 8 or 16 components"));
        }
        Ok(Type::Number(scalar, (operand / per_lane) as u8).with(base.qualifiers))
    }
}
