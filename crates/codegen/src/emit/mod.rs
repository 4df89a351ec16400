//! Turns placed code into the hardware's instructions: splits the wide ones, expands the compound ones, aims the branches.

mod control;
mod errata;
mod indirect;
mod macros;
mod operands;
mod program;
mod tidy;

use cranelift_entity::PrimaryMap;
use cruller_hw::Model;
use cruller_hw::isa::{self, Arf, Detail, GRF_BYTES, GenType, Op, Place, Region, Src, paired, rules};
use cruller_hw::message::Message;
use cruller_ir::{FuncId, Loc};
use rustc_hash::FxHashMap;

pub use macros::{MACRO_LANES, macro_registers};
pub use program::Program;

use crate::Error;
use crate::mir::{Base, Bits, Exec, Inst, Opcode, Operand};
use control::Open;
use operands::{arithmetic, controls, destination, exec_size, grf};
use program::{Item, Target};

/// Dword products take this many lanes of the accumulator.
const ACCUMULATOR_LANES: u32 = 8;

/// All that decides how wide an instruction may be.
type Shape = (Opcode, Exec, bool, [Operand; 4]);

pub struct Emitter {
    model: Model,
    simd: Exec,
    program: Program,
    entries: PrimaryMap<FuncId, Target>,
    /// The target of the present function's first label. The others follow it.
    first_label: u32,
    open: Vec<Open>,
    loc: Loc,
    widths: FxHashMap<Shape, u32>,
}

fn shape(inst: &Inst) -> Shape {
    let outline = |operand: Operand| {
        let base = if operand.is_imm() { Base::Imm(Bits(0)) } else { operand.base };
        Operand { base, offset: operand.offset % GRF_BYTES, ..operand.unmodified() }
    };
    (inst.op, inst.exec, inst.cond.is_some(), [inst.dst, inst.src[0], inst.src[1], inst.src[2]].map(outline))
}

fn plain(inst: &Inst) -> isa::Inst {
    match inst.op {
        Opcode::Math(function) => isa::Inst { detail: Detail::Math(function), ..arithmetic(Op::Math, inst) },
        Opcode::Alu(op) => arithmetic(op, inst),
        op => unreachable!("{op:?} is not one instruction"),
    }
}

impl Emitter {
    pub fn new(model: Model, width: u32, functions: usize) -> Emitter {
        let mut program = Program::default();
        let entries = (0..functions).map(|_| program.target()).collect();
        let (simd, widths) = (Exec::masked(width), FxHashMap::default());
        Emitter { model, simd, program, entries, first_label: 0, open: Vec::new(), loc: Loc::NONE, widths }
    }

    pub fn function(&mut self, id: FuncId, mut code: Vec<Inst>, mut labels: u32) -> Result<(), Error> {
        tidy::tidy(&mut code, &mut labels);
        self.bind(self.entries[id]);
        if self.entries.keys().next_back() != Some(id) {
            self.switch_threads();
        }
        self.first_label = self.program.targets(labels);
        self.program.items.reserve(code.len());
        for (inst, is_long) in code.iter().zip(control::long_constructs(self.model.generation(), &code)) {
            self.loc = inst.loc;
            match inst.op {
                Opcode::Alu(_) | Opcode::Math(_) => self.arithmetic(inst),
                Opcode::Send(message, second) => self.send(inst, message, second)?,
                Opcode::MulHigh => inst.split(ACCUMULATOR_LANES).for_each(|piece| self.multiply_high(&piece)),
                Opcode::Indirect { relative } => self.indirect(inst, relative),
                Opcode::ReadRow | Opcode::WriteRow => self.move_row(inst),
                Opcode::Scatter => self.scatter(inst),
                Opcode::Divide | Opcode::SquareRoot => self.macro_sequence(inst),
                Opcode::Call(callee) => {
                    self.branch(Op::Call, inst, self.entries[callee], None);
                    self.switch_threads();
                }
                Opcode::Return => {
                    let address = Src::reg(Place::grf_at(inst.src[0].offset), Region::new(2, 2, 1), GenType::D);
                    let ret = isa::Inst::unary(Op::Ret, exec_size(inst.exec), isa::Dst::null(GenType::D), address);
                    self.push(isa::Inst { no_mask: inst.exec.no_mask, ..ret });
                }
                Opcode::Marker(marker) => self.marker(inst, marker, is_long),
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Program {
        if !self.model.has_far_branches() {
            self.program.relay_far_branches();
        }
        self.program
    }

    fn push(&mut self, inst: isa::Inst) {
        let last = self.program.items.last();
        if last.is_some_and(|last| rules::needs_nop_between(self.model.generation(), &last.inst, &inst)) {
            self.push(isa::Inst::nop());
        }
        self.program.items.push(Item { inst, loc: self.loc, jip: None, uip: None });
    }

    fn label(&mut self) -> Target {
        self.program.target()
    }

    fn bind(&mut self, target: Target) {
        self.program.bind(target);
    }

    fn branch(&mut self, op: Op, model: &Inst, jip: Target, uip: Option<Target>) {
        let mut inst = controls(op, model);
        if op == Op::Call {
            inst.dst = destination(model.dst.retype(GenType::D));
        }
        self.program.items.push(Item { inst, loc: self.loc, jip: Some(jip), uip });
    }

    /// Emits as many pieces as the hardware's rules demand.
    fn arithmetic(&mut self, inst: &Inst) {
        if inst.dst.ty == GenType::UQ && !self.model.has_qwords() {
            return self.move_qwords(inst);
        }
        let whole = plain(inst);
        let model = self.model;
        let lanes = match inst.exec.lanes {
            1 => 1,
            _ => *self.widths.entry(shape(inst)).or_insert_with(|| rules::max_exec_size(model, &whole).lanes()),
        };
        if lanes == inst.exec.lanes {
            let as_pairs = paired::applies(model, &whole).then(|| paired::from_lanes(&whole));
            self.push(as_pairs.map_or(whole, |pairs| pairs.expect("doubles are packed or scalar")));
        } else {
            inst.split(lanes).for_each(|piece| self.arithmetic(&piece));
        }
    }

    /// Without 64-bit integers, such operands are only moved and selected: as doubles, or else in halves.
    fn move_qwords(&mut self, inst: &Inst) {
        let ty = if self.model.has_doubles() { GenType::DF } else { GenType::UD };
        for index in 0..8 / ty.bytes() {
            let part = |operand: Operand| if operand.is_null() { operand } else { operand.part(ty, index) };
            self.arithmetic(&Inst { dst: part(inst.dst), src: inst.src.map(part), ..*inst });
        }
    }

    fn send(&mut self, inst: &Inst, message: Message, second: u8) -> Result<(), Error> {
        match message {
            Message::Barrier => self.before_barrier(),
            Message::EndOfThread => self.before_end_of_thread(),
            _ => {}
        }
        let info = message.encode_split(self.model.generation(), second.into()).map_err(Error::internal)?;
        let payload = grf(inst.src[0]).ok_or_else(|| Error::internal("a message has no payload"))?;
        let send = isa::Inst::send(exec_size(inst.exec), grf(inst.dst), payload, grf(inst.src[1]), info);
        self.push(isa::Inst { dst: send.dst, src: send.src, detail: send.detail, ..controls(send.op, inst) });
        Ok(())
    }

    /// `mul` multiplies by the low word, and `mach` adds the product with the high word.
    /// Source: Mesa's `lower_mulh_inst`.
    fn multiply_high(&mut self, inst: &Inst) {
        let mut low = Inst { dst: Operand::arf(Arf::Acc(0), inst.dst.ty), ..*inst };
        if self.model.starts_mach_with_word() {
            low.src[1] = low.src[1].retype(GenType::UW);
        }
        self.push(arithmetic(Op::Mul, &low));
        self.push(arithmetic(Op::Mach, inst).with_acc_write());
    }
}
