//! Reads of by-value arguments, from the payload or from the buffer that takes its overflow.

use cruller_hw::abi::Binding;
use cruller_hw::isa::{CondMod, GenType, Op as Alu};
use cruller_hw::message::Space;
use cruller_ir::{ArgKind, InstData, KernelInfo};

use super::code::Code;
use super::lanes::indirect;
use super::pointer::{Pointer, read};
use super::types::{gen_type, not_lowered};
use super::values::Values;
use crate::error::Error;
use crate::interface::ArgumentPlace;
use crate::mir::{Operand, Origin};

pub fn read_argument(
    code: &mut Code,
    values: &Values,
    info: &KernelInfo,
    inst: &InstData,
    arg: u16,
) -> Result<Operand, Error> {
    let ty = gen_type(values.ty(inst.result()));
    let size = match info.args.get(usize::from(arg)).map(|info| info.kind) {
        Some(ArgKind::Value { size, .. } | ArgKind::Aggregate { size, .. }) => size,
        _ => return Err(not_lowered(inst.op)),
    };
    let Some(last) = (size / ty.bytes()).checked_sub(1).map(|index| index * ty.bytes()) else {
        return Ok(Operand::imm(ty, 0));
    };
    let (offset, exec) = (values.operand(inst.args[0]), values.exec_for(&inst.args));
    let (place, offset) = match offset.as_imm() {
        Some(start) => (code.interface().argument_piece(arg, size, last.min(start as u32), ty.bytes()), 0.into()),
        None => {
            let bounded = code.extreme(exec, CondMod::Lt, GenType::UD, [offset, last.into()]);
            (code.interface().whole_argument(arg, size), bounded)
        }
    };
    Ok(match place {
        ArgumentPlace::Registers(address) if offset.is_imm() => Operand::at(address, ty).lane(0),
        // A carry out of the low bits of the address immediate is lost, so the base is added here.
        ArgumentPlace::Registers(address) => {
            let sources = [offset.retype(GenType::UW), Operand::imm(GenType::UW, address.into())];
            let addresses = code.op(exec, Alu::Add, GenType::UW, &sources);
            indirect(code, exec, Operand::at(address, ty).raw(), addresses, Origin::File)
        }
        ArgumentPlace::Overflow(start) => {
            let space = Space::Surface(code.interface().binding(Binding::Overflow));
            let pointer = Pointer::new(space, code.offset(exec, offset, start), ty.bytes());
            read(code, exec, pointer, ty, 1)[0]
        }
    })
}
