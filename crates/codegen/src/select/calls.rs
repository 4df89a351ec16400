//! Subroutines. Arguments and results pass through the top of the register file, and any more through scratch memory.

use cruller_hw::isa::{GRF_BYTES, GRF_COUNT, GenType, rules};
use cruller_hw::message::Access;
use cruller_ir::{FuncId, Function, InstData, Type, Value};

use super::{Selector, storage_type};
use crate::allocate::scratch_message;
use crate::mir::{Exec, Inst, Opcode, Operand, VarKind};

/// The most registers that calls take from every function, that of the return address included.
const MAX_REGISTERS: u32 = 17;
/// Where `call` leaves the return address and the caller's mask.
const RETURN_ADDRESS: Operand = Operand::at((GRF_COUNT - 1) * GRF_BYTES, GenType::UD);

/// What the calls of a kernel have needed.
#[derive(Clone, Copy, Default)]
pub struct CallArea {
    /// From `r127` down.
    pub registers: u32,
    /// From the start of scratch memory.
    pub scratch_registers: u32,
}

#[derive(Clone, Copy)]
enum Slot {
    Registers(Operand),
    Scratch { offset: u32, regs: u32 },
}

impl Selector<'_> {
    fn slots(&mut self, types: impl Iterator<Item = Type>) -> Vec<Slot> {
        let mut used = CallArea { registers: 1, scratch_registers: 0 };
        let slots = types.map(storage_type).map(|ty| {
            let regs = (self.code.width * ty.bytes()).div_ceil(GRF_BYTES);
            if used.registers + regs <= MAX_REGISTERS {
                used.registers += regs;
                Slot::Registers(Operand::at((GRF_COUNT - used.registers) * GRF_BYTES, ty).spanning_halves())
            } else {
                used.scratch_registers += regs;
                Slot::Scratch { offset: used.scratch_registers - regs, regs }
            }
        });
        let slots = slots.collect();
        self.call_area.registers = self.call_area.registers.max(used.registers);
        self.call_area.scratch_registers = self.call_area.scratch_registers.max(used.scratch_registers);
        slots
    }

    fn pass(&mut self, values: &[(Type, Operand)]) {
        let simd = self.code.simd;
        for (slot, &(ty, value)) in self.slots(values.iter().map(|&(ty, _)| ty)).into_iter().zip(values) {
            match slot {
                Slot::Registers(dst) => self.code.mov(simd, dst, value.raw()),
                Slot::Scratch { offset, regs } => {
                    let payload = self.code.payload(1 + regs);
                    self.code.mov(Exec::REGISTER, payload, Operand::R0);
                    let data = Operand { ty: storage_type(ty), ..payload.plus(GRF_BYTES) };
                    self.code.mov(simd, data.spanning_halves(), value.raw());
                    let (exec, message) = scratch_message(Access::Write, offset, regs);
                    self.code.send_whole(exec, message, payload);
                }
            }
        }
    }

    fn receive(&mut self, values: &[Value]) {
        let func = self.func;
        for (slot, &value) in self.slots(values.iter().map(|&value| func.ty(value))).into_iter().zip(values) {
            let received = match slot {
                Slot::Registers(src) => self.code.copy(self.code.simd, src),
                Slot::Scratch { offset, regs } => {
                    let (exec, message) = scratch_message(Access::Read, offset, regs);
                    let all_lanes = self.code.send_whole(exec, message, Operand::R0).spanning_halves();
                    self.code.copy(self.code.simd, Operand { ty: storage_type(func.ty(value)), ..all_lanes })
                }
            };
            self.bind(value, received);
        }
    }

    /// All running lanes call together and return together, so a form that moves the whole thread serves too.
    fn call_exec(&self) -> Exec {
        rules::fixed_call_lanes(self.code.generation()).map_or(Exec::masked(self.code.width), Exec::unmasked)
    }

    pub(super) fn call(&mut self, inst: &InstData, callee: FuncId) {
        let args: Vec<_> = inst.args.iter().map(|&arg| (self.func.ty(arg), self.operand(arg))).collect();
        self.pass(&args);
        self.code.append(Inst::new(Opcode::Call(callee), self.call_exec(), RETURN_ADDRESS, &[]));
        self.flags.forget();
        self.receive(&inst.results().collect::<Vec<_>>());
    }

    /// Takes the arguments, and gives the place of the return address.
    pub(super) fn enter_subroutine(&mut self) -> Operand {
        let func = self.func;
        let mut address = RETURN_ADDRESS;
        if func.all_insts().any(|inst| matches!(inst.op, cruller_ir::Op::Call(_))) {
            address = self.code.var(VarKind::Opaque, GRF_BYTES);
            self.code.mov(Exec::unmasked(2), address, RETURN_ADDRESS);
        }
        self.receive(&func[Function::ENTRY].params);
        for &ty in &func.results {
            // Lanes return at different places, and the node graph does not join them.
            let result = self.code.temp(self.code.simd, storage_type(ty));
            self.code.keep_apart(result);
            self.results.push(result);
        }
        address
    }

    pub(super) fn leave_subroutine(&mut self, address: Operand) {
        let results: Vec<_> = self.func.results.iter().copied().zip(self.results.iter().copied()).collect();
        self.pass(&results);
        self.code.append(Inst::new(Opcode::Return, self.call_exec(), Operand::NULL, &[address]));
    }
}
