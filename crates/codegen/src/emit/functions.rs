//! Lays a kernel's functions out, and hands each instruction to what expands it.

use cranelift_entity::PrimaryMap;
use cruller_hw::Model;
use cruller_hw::isa::{self, Arf, GenType, Op, Place, Region, Src, ThreadControl, rules};
use cruller_hw::message::Message;
use cruller_ir::FuncId;

use super::control::{Branches, reaches};
use super::emitter::Emitter;
use super::errata::{before_barrier, before_end_of_thread, switch_threads};
use super::indirect::{indirect, move_row, scatter};
use super::macros::macro_sequence;
use super::operands::{arithmetic, controls, exec_size, grf};
use super::program::{Program, Target};
use super::tidy::tidy;
use crate::error::Error;
use crate::mir::{Inst, Opcode, Operand};

/// Dword products take this many lanes of the accumulator.
const ACCUMULATOR_LANES: u32 = 8;

/// A function whose operands are all in the register file.
pub struct Placed {
    pub code: Vec<Inst>,
    pub labels: u32,
}

/// The entry is the last function. It is laid out first, since a thread starts at the first instruction.
pub fn emit(model: Model, width: u32, functions: Vec<Placed>) -> Result<Program, Error> {
    let mut out = Emitter::new(model);
    let entries: PrimaryMap<FuncId, Target> = functions.iter().map(|_| out.label()).collect();
    for (order, (placed, &start)) in functions.into_iter().zip(entries.values()).rev().enumerate() {
        out.bind(start);
        if order > 0 {
            switch_threads(&mut out);
        }
        function(&mut out, width, &entries, placed)?;
    }
    Ok(out.finish())
}

fn function(out: &mut Emitter, width: u32, entries: &PrimaryMap<FuncId, Target>, placed: Placed) -> Result<(), Error> {
    let Placed { mut code, mut labels } = placed;
    tidy(&mut code, &mut labels);
    let mut branches = Branches::new(width, out.start_function(code.len(), labels));
    for (inst, reach) in code.iter().zip(reaches(out.model().generation(), &code)) {
        out.set_source(inst.loc);
        match inst.op {
            Opcode::Alu(_) | Opcode::Math(_) => out.arithmetic(inst),
            Opcode::Send(message, second) => {
                match message {
                    Message::Barrier => before_barrier(out),
                    Message::EndOfThread => before_end_of_thread(out, entries.len() - 1),
                    _ => {}
                }
                send(out, inst, message, second)?;
            }
            Opcode::MulHigh => inst.split(ACCUMULATOR_LANES).for_each(|piece| multiply_high(out, &piece)),
            Opcode::Indirect(origin) => indirect(out, inst, origin),
            Opcode::ReadRow | Opcode::WriteRow => move_row(out, inst),
            Opcode::Scatter => scatter(out, inst),
            Opcode::Divide | Opcode::SquareRoot => macro_sequence(out, inst),
            Opcode::Call(callee) => {
                out.branch(Op::Call, inst, entries[callee], None);
                switch_threads(out);
            }
            Opcode::Return => {
                let address = Src::reg(Place::grf_at(inst.src[0].offset), Region::new(2, 2, 1), GenType::D);
                let ret = isa::Inst::unary(Op::Ret, exec_size(inst.exec), isa::Dst::null(GenType::D), address);
                out.push(isa::Inst { no_mask: inst.exec.no_mask, ..ret });
            }
            Opcode::Marker(marker) => branches.marker(out, inst, marker, reach),
        }
    }
    Ok(())
}

fn send(out: &mut Emitter, inst: &Inst, message: Message, second: u8) -> Result<(), Error> {
    let info = message.encode_split(out.model().generation(), second.into()).map_err(Error::internal)?;
    let payload = grf(inst.src[0]).ok_or_else(|| Error::internal("a message has no payload"))?;
    let send = isa::Inst::send(exec_size(inst.exec), grf(inst.dst), payload, grf(inst.src[1]), info);
    let mut send = isa::Inst { dst: send.dst, src: send.src, detail: send.detail, ..controls(send.op, inst) };
    if rules::must_not_be_preempted(out.model(), &send) {
        send.thread_control = ThreadControl::NoPreempt;
    }
    out.push(send);
    Ok(())
}

/// `mul` multiplies by the low word, and `mach` adds the product with the high word.
/// Source: Mesa's `lower_mulh_inst`.
fn multiply_high(out: &mut Emitter, inst: &Inst) {
    let mut low = Inst { dst: Operand::arf(Arf::Acc(0), inst.dst.ty), ..*inst };
    if out.model().starts_mach_with_word() {
        low.src[1] = low.src[1].retype(GenType::UW);
    }
    out.push(arithmetic(Op::Mul, &low));
    out.push(arithmetic(Op::Mach, inst).with_acc_write());
}
