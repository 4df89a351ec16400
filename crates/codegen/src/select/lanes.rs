//! Reads from the register file at a place known only at run time: shuffles, and by-value arguments.

use cruller_hw::abi::Binding;
use cruller_hw::isa::{CondMod, GenType, Op as Alu};
use cruller_hw::message::Space;
use cruller_ir::{ArgKind, InstData, Value};

use super::memory::Pointer;
use super::{Selector, gen_type, not_lowered};
use crate::Error;
use crate::interface::ArgumentPlace;
use crate::mir::{Exec, Inst, Opcode, Operand, int_type};

impl Selector<'_> {
    /// Reads elements of `table` at the byte addresses in the low words of `addresses`.
    pub(super) fn indirect(&mut self, exec: Exec, table: Operand, addresses: Operand, relative: bool) -> Operand {
        if table.ty.bytes() == 8 && !self.code.model.masks_spaced_dwords() {
            let low = self.indirect(exec, table.part(GenType::UD, 0), addresses, relative);
            let next = self.code.op(exec, Alu::Add, GenType::UD, &[addresses.retype(GenType::UW), 4.into()]);
            let high = self.indirect(exec, table.part(GenType::UD, 0), next, relative);
            return self.code.join(exec, [low, high]);
        }
        let dst = self.code.temp(exec, int_type(table.ty.bytes().max(4), false));
        let sources = [table, addresses.retype(GenType::UW)];
        self.code.append(Inst::new(Opcode::Indirect { relative }, exec, dst, &sources));
        dst
    }

    pub(super) fn first_lane(&mut self, condition: Value) -> Operand {
        let always_holds = self.func.as_const(condition) == Some(1);
        // Every thread starts with its lane 0.
        let known = if self.is_masked { self.first_active } else { Some(0.into()) };
        if let Some(lane) = known.filter(|_| always_holds) {
            return lane;
        }
        let ballot = self.ballot(condition);
        let reversed = self.code.op(Exec::SCALAR, Alu::Bfrev, GenType::UD, &[ballot]);
        let lane = self.code.op(Exec::SCALAR, Alu::Lzd, GenType::UD, &[reversed]);
        if always_holds {
            self.first_active = Some(lane);
        }
        lane
    }

    pub(super) fn shuffle(&mut self, inst: &InstData) -> Operand {
        let (table, lane) = (self.operand(inst.args[0]), self.operand(inst.args[1]));
        let last_lane = self.code.width - 1;
        if table.is_scalar() {
            return table;
        }
        let table = self.code.whole_width(table);
        if let Some(lane) = lane.as_imm() {
            return table.lane(lane as u32 & last_lane);
        }
        let exec = self.exec_for(&inst.args[1..]);
        let lane = self.code.op(exec, Alu::And, GenType::UD, &[lane, last_lane.into()]);
        let offset = self.code.op(exec, Alu::Shl, GenType::UD, &[lane, table.pitch().ilog2().into()]);
        self.indirect(exec, table.raw(), offset, true)
    }

    pub(super) fn read_argument(&mut self, inst: &InstData, arg: u16) -> Result<Operand, Error> {
        let ty = gen_type(self.func.ty(inst.result()));
        let size = match self.info.args.get(usize::from(arg)).map(|info| info.kind) {
            Some(ArgKind::Value { size, .. } | ArgKind::Aggregate { size, .. }) => size,
            _ => return Err(not_lowered(inst.op)),
        };
        let Some(last) = (size / ty.bytes()).checked_sub(1).map(|index| index * ty.bytes()) else {
            return Ok(Operand::imm(ty, 0));
        };
        let (offset, exec) = (self.operand(inst.args[0]), self.exec_for(&inst.args));
        let (place, offset) = match offset.as_imm() {
            Some(start) => {
                (self.code.interface.argument_piece(arg, size, last.min(start as u32), ty.bytes()), 0.into())
            }
            None => {
                let bounded = self.code.extreme(exec, CondMod::Lt, GenType::UD, [offset, last.into()]);
                (self.code.interface.whole_argument(arg, size), bounded)
            }
        };
        Ok(match place {
            ArgumentPlace::Registers(address) if offset.is_imm() => Operand::at(address, ty).lane(0),
            // A carry out of the low bits of the address immediate is lost, so the base is added here.
            ArgumentPlace::Registers(address) => {
                let sources = [offset.retype(GenType::UW), Operand::imm(GenType::UW, address.into())];
                let addresses = self.code.op(exec, Alu::Add, GenType::UW, &sources);
                self.indirect(exec, Operand::at(address, ty).raw(), addresses, false)
            }
            ArgumentPlace::Overflow(start) => {
                let space = Space::Surface(self.code.interface.binding(Binding::Overflow));
                let pointer = Pointer::new(space, self.code.offset(exec, offset, start), ty.bytes());
                self.read(exec, pointer, ty, 1)[0]
            }
        })
    }
}
