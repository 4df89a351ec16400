//! Selects a kernel's functions, one after the other, and gathers what they need together.

use cruller_hw::isa::GRF_BYTES;
use cruller_hw::{Model, abi};
use cruller_ir::KernelInfo;

use super::arrays::RegisterArrays;
use super::barriers::Barrier;
use super::booleans::Booleans;
use super::calls::{CallArea, Subroutine};
use super::code::{Code, Role};
use super::control::follow;
use super::memory::Memory;
use super::private::PrivateShare;
use super::selector::Selector;
use super::thread::{Denormals, end_thread, start_thread};
use super::values::Values;
use crate::allocate::FarSpills;
use crate::error::Error;
use crate::interface::Interface;
use crate::mir;

use crate::placement::Placement;
use crate::prepare::Prepared;

/// What is decided before a kernel is selected.
#[derive(Clone)]
pub struct Choices {
    pub model: Model,
    /// With 32, the code is for 16 lanes and will be repeated for the others.
    pub width: u32,
    pub denormals: Denormals,
    pub arrays: Placement,
    /// The registers that each thread may spill to private memory.
    pub far_registers: u32,
}

pub struct Selection {
    /// The entry is the last.
    pub functions: Vec<mir::Function>,
    /// All but the code and its scratch memory.
    pub kernel: abi::Kernel,
    pub call_area: CallArea,
    pub far_spills: Option<FarSpills>,
}

pub fn select(info: &KernelInfo, prepared: &[Prepared], choices: &Choices) -> Result<Selection, Error> {
    let &Choices { model, width, denormals, far_registers, .. } = choices;
    let variable_bytes = info.private_size.next_multiple_of(4).saturating_mul(width);
    let private =
        PrivateShare { item_bytes: info.private_size, bytes: variable_bytes.saturating_add(far_registers * GRF_BYTES) };
    let in_registers = choices.arrays.in_registers(info);
    let (mut interface, mut call_area, mut far_spills) = (Interface::default(), CallArea::default(), None);
    let mut functions = Vec::with_capacity(prepared.len());
    for (index, function) in prepared.iter().enumerate() {
        let role = if index + 1 == prepared.len() { Role::Entry } else { Role::Subroutine };
        let mut code =
            Code::new(model, width, role, &mut interface, function.func.size() * 2 + function.plan.steps.len());
        let mut values = Values::new(function, code.simd());
        let subroutine = (role == Role::Subroutine).then(|| call_area.enter_subroutine(&mut code, &mut values));
        if role == Role::Entry {
            start_thread(&mut code, prepared, denormals);
            far_spills = (far_registers > 0).then(|| private.find_far_spills(&mut code, far_registers));
        }
        let memory = Memory::new(&mut code, function, &info.arrays, &private);
        let numbers = function.array_accesses.keys().copied().filter(|&number| in_registers[usize::from(number)]);
        let arrays = RegisterArrays::declare(&mut code, info, numbers);
        let barrier = if function.uses_barrier { Barrier::prepare(&mut code, info) } else { Barrier::default() };
        let booleans = Booleans::default();

        let mut selector = Selector { code, values, booleans, info, memory, arrays, barrier, call_area };
        follow(&mut selector, &function.plan, subroutine.as_ref().map_or(&[], Subroutine::results))?;
        Selector { code, values, call_area, .. } = selector;
        match subroutine {
            Some(subroutine) => call_area.leave_subroutine(&mut code, &values, subroutine),
            None => end_thread(&mut code),
        }
        functions.push(code.finish(function.plan.labels));
    }
    let mut kernel = abi::Kernel { simd_width: width, ..interface.finish()? };
    if kernel.bindings.contains(&abi::Binding::Private) {
        kernel.private_bytes = private.bytes;
    }
    Ok(Selection { functions, kernel, call_area, far_spills })
}
