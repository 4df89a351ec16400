//! The work-item functions, which SPIR-V has as variables.

use cruller_ir::Type;
use spirv::{BuiltIn, Capability, Op};

use super::call::Call;
use super::code::Code;
use super::sections::Need;
use crate::binary::Id;
use crate::work_item::{FUNCTIONS, Form};

/// What the masks need.
const BALLOT: &[Need] = &[Need::MinorVersion(3), Need::Capability(Capability::GroupNonUniformBallot)];

#[derive(Clone, Copy)]
pub struct WorkItemFact {
    variable: BuiltIn,
    form: Form,
}

impl WorkItemFact {
    /// The library computes a linear id from the others.
    pub fn named(name: &str) -> Option<WorkItemFact> {
        let &(variable, _, form) = FUNCTIONS.iter().find(|&&(_, known, _)| known == name)?;
        (form != Form::Linear).then_some(WorkItemFact { variable, form })
    }

    pub fn write(self, code: &mut Code, call: Call) -> Id {
        if self.form == Form::Mask {
            code.out.require(BALLOT);
        }
        let Form::Dimensions { beyond } = self.form else { return self.load(code, call.results) };
        let size = call.results[0];
        let beyond = code.out.constant(size, beyond);
        let in_dimension = |code: &mut Code, dimension| {
            let all = self.load(code, &[size; 3]);
            code.scalar(Op::CompositeExtract, size, &[all, dimension])
        };
        match call.first_constant {
            Some(known @ 0..3) => in_dimension(code, known as u32),
            Some(_) => beyond,
            None => (0..3).fold(beyond, |otherwise, candidate| {
                let (value, number) = (in_dimension(code, candidate), code.out.int(candidate));
                let is_chosen = code.scalar(Op::IEqual, Type::I1, &[call.args[0], number]);
                code.scalar(Op::Select, size, &[is_chosen, value, otherwise])
            }),
        }
    }

    fn load(self, code: &mut Code, lanes: &[Type]) -> Id {
        let ty = code.out.bundle(lanes);
        let variable = code.out.input(self.variable, ty);
        code.compute(Op::Load, ty, &[variable])
    }
}
