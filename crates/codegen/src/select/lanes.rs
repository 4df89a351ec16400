//! Lanes' numbers, and reads from the register file at a place known only at run time.

use cruller_hw::isa::{GenType, Op as Alu};
use cruller_ir::InstData;

use super::code::Code;
use super::values::Values;
use crate::mir::{Base, Bits, Exec, Inst, Opcode, Operand, Origin, Sign, int_type};

/// Each lane's number, as words.
pub fn lane_numbers(code: &mut Code) -> Operand {
    count_to(code, code.width()).spanning_halves()
}

fn count_to(code: &mut Code, width: u32) -> Operand {
    let lanes = code.simd().lanes;
    let numbers = code.temp(Exec::unmasked(width), GenType::UW);
    for (skip, _) in code.simd().split(8) {
        let nibbles = Operand::new(Base::Imm(Bits(0x7654_3210 + 0x1111_1111 * u64::from(skip))), GenType::UV, 0);
        code.append(Inst::mov(Exec::unmasked(8), numbers.skip_lanes(skip), nibbles));
    }
    if width > lanes {
        let sources = [numbers, Operand::imm(GenType::UW, lanes.into())];
        code.push(Inst::new(Alu::Add, Exec::unmasked(lanes), numbers.skip_lanes(lanes), &sources));
    }
    numbers
}

/// Each lane's number times `pitch`, as words. Both halves of SIMD32 count from zero.
pub fn lane_offsets(code: &mut Code, pitch: u32) -> Operand {
    let numbers = count_to(code, code.simd().lanes);
    let shift = Operand::imm(GenType::UW, pitch.ilog2().into());
    code.op(Exec::unmasked(code.simd().lanes), Alu::Shl, GenType::UW, &[numbers, shift])
}

/// Reads elements of `table` at the byte addresses in the low words of `addresses`.
pub fn indirect(code: &mut Code, exec: Exec, table: Operand, addresses: Operand, origin: Origin) -> Operand {
    if table.ty.bytes() == 8 && !code.model().masks_spaced_dwords() {
        let low = indirect(code, exec, table.part(GenType::UD, 0), addresses, origin);
        let next = code.op(exec, Alu::Add, GenType::UD, &[addresses.retype(GenType::UW), 4.into()]);
        let high = indirect(code, exec, table.part(GenType::UD, 0), next, origin);
        return code.join(exec, [low, high]);
    }
    let dst = code.temp(exec, int_type(table.ty.bytes().max(4), Sign::Unsigned));
    let sources = [table, addresses.retype(GenType::UW)];
    code.append(Inst::new(Opcode::Indirect(origin), exec, dst, &sources));
    dst
}

pub fn shuffle(code: &mut Code, values: &Values, inst: &InstData) -> Operand {
    let (table, lane) = (values.operand(inst.args[0]), values.operand(inst.args[1]));
    let last_lane = code.width() - 1;
    if table.is_scalar() {
        return table;
    }
    let table = code.whole_width(table);
    if let Some(lane) = lane.as_imm() {
        return table.lane(lane as u32 & last_lane);
    }
    let exec = values.exec_for(&inst.args[1..]);
    let lane = code.op(exec, Alu::And, GenType::UD, &[lane, last_lane.into()]);
    let offset = code.op(exec, Alu::Shl, GenType::UD, &[lane, table.pitch().ilog2().into()]);
    indirect(code, exec, table.raw(), offset, Origin::Table)
}
