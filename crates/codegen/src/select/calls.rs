//! Subroutines. Arguments and results pass through the top of the register file, and any more through scratch memory.

use cruller_hw::isa::{GRF_BYTES, GRF_COUNT, GenType, rules};
use cruller_hw::message::Access;
use cruller_ir::{FuncId, Function, InstData, Type, Value};

use super::code::Code;
use super::message::{payload, send_whole};
use super::types::storage_type;
use super::values::Values;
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

/// What a subroutine keeps until it returns.
pub struct Subroutine {
    return_address: Operand,
    results: Vec<Operand>,
}

impl Subroutine {
    /// The variables that `return` fills.
    pub fn results(&self) -> &[Operand] {
        &self.results
    }
}

impl CallArea {
    fn slots(&mut self, code: &Code, types: impl Iterator<Item = Type>) -> Vec<Slot> {
        let mut used = CallArea { registers: 1, scratch_registers: 0 };
        let slots = types.map(storage_type).map(|ty| {
            let regs = (code.width() * ty.bytes()).div_ceil(GRF_BYTES);
            if used.registers + regs <= MAX_REGISTERS {
                used.registers += regs;
                Slot::Registers(Operand::at((GRF_COUNT - used.registers) * GRF_BYTES, ty).spanning_halves())
            } else {
                used.scratch_registers += regs;
                Slot::Scratch { offset: used.scratch_registers - regs, regs }
            }
        });
        let slots = slots.collect();
        self.registers = self.registers.max(used.registers);
        self.scratch_registers = self.scratch_registers.max(used.scratch_registers);
        slots
    }

    fn pass(&mut self, code: &mut Code, passed: &[(Type, Operand)]) {
        let simd = code.simd();
        for (slot, &(ty, value)) in self.slots(code, passed.iter().map(|&(ty, _)| ty)).into_iter().zip(passed) {
            match slot {
                Slot::Registers(dst) => code.mov(simd, dst, value.raw()),
                Slot::Scratch { offset, regs } => {
                    let payload = payload(code, 1 + regs);
                    code.mov(Exec::REGISTER, payload, Operand::R0);
                    let data = Operand { ty: storage_type(ty), ..payload.plus(GRF_BYTES) };
                    code.mov(simd, data.spanning_halves(), value.raw());
                    let (exec, message) = scratch_message(Access::Write, offset, regs);
                    send_whole(code, exec, message, payload);
                }
            }
        }
    }

    fn receive(&mut self, code: &mut Code, values: &mut Values, received_values: &[Value]) {
        let func = values.func();
        for (slot, &value) in
            self.slots(code, received_values.iter().map(|&value| func.ty(value))).into_iter().zip(received_values)
        {
            let received = match slot {
                Slot::Registers(src) => code.copy(code.simd(), src),
                Slot::Scratch { offset, regs } => {
                    let (exec, message) = scratch_message(Access::Read, offset, regs);
                    let all_lanes = send_whole(code, exec, message, Operand::R0).spanning_halves();
                    code.copy(code.simd(), Operand { ty: storage_type(func.ty(value)), ..all_lanes })
                }
            };
            values.bind(code, value, received);
        }
    }

    pub fn call(&mut self, code: &mut Code, values: &mut Values, inst: &InstData, callee: FuncId) {
        let args: Vec<_> = inst.args.iter().map(|&arg| (values.ty(arg), values.operand(arg))).collect();
        self.pass(code, &args);
        code.append(Inst::new(Opcode::Call(callee), call_exec(code), RETURN_ADDRESS, &[]));
        code.flags().forget();
        self.receive(code, values, &inst.results().collect::<Vec<_>>());
    }

    /// Takes the arguments.
    pub fn enter_subroutine(&mut self, code: &mut Code, values: &mut Values) -> Subroutine {
        let func = values.func();
        let mut address = RETURN_ADDRESS;
        if func.all_insts().any(|inst| matches!(inst.op, cruller_ir::Op::Call(_))) {
            address = code.var(VarKind::Opaque, GRF_BYTES);
            code.mov(Exec::unmasked(2), address, RETURN_ADDRESS);
        }
        self.receive(code, values, &func[Function::ENTRY].params);
        let mut results = Vec::new();
        for &ty in &func.results {
            // Lanes return at different places, and the node graph does not join them.
            let result = code.temp(code.simd(), storage_type(ty));
            code.keep_apart(result);
            results.push(result);
        }
        Subroutine { return_address: address, results }
    }

    pub fn leave_subroutine(&mut self, code: &mut Code, values: &Values, subroutine: Subroutine) {
        let results: Vec<_> = values.func().results.iter().copied().zip(subroutine.results).collect();
        self.pass(code, &results);
        code.append(Inst::new(Opcode::Return, call_exec(code), Operand::NULL, &[subroutine.return_address]));
    }
}

/// All running lanes call together and return together, so a form that moves the whole thread serves too.
fn call_exec(code: &Code) -> Exec {
    rules::fixed_call_lanes(code.generation()).map_or(Exec::masked(code.width()), Exec::unmasked)
}
