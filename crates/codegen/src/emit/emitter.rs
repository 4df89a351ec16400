//! Appends the hardware's instructions to a program, each cut to a width that the rules allow.

use cruller_hw::Model;
use cruller_hw::isa::{self, Detail, GRF_BYTES, GenType, Op, paired, rules};
use cruller_ir::Loc;
use rustc_hash::FxHashMap;

use super::operands::{arithmetic, controls, destination};
use super::program::{Item, Program, Target};
use crate::mir::{Base, Bits, Exec, Inst, Opcode, Operand};

/// All that decides how wide an instruction may be.
type Shape = (Opcode, Exec, bool, [Operand; 4]);

pub struct Emitter {
    model: Model,
    program: Program,
    /// The source of what is appended.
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
    pub fn new(model: Model) -> Emitter {
        Emitter { model, program: Program::default(), loc: Loc::NONE, widths: FxHashMap::default() }
    }

    pub fn model(&self) -> Model {
        self.model
    }

    pub fn emitted(&self) -> impl Iterator<Item = &isa::Inst> + Clone {
        self.program.items.iter().map(|item| &item.inst)
    }

    pub fn set_source(&mut self, loc: Loc) {
        self.loc = loc;
    }

    /// Makes room for a function, and gives the number of its first label. The others follow it.
    pub fn start_function(&mut self, length: usize, labels: u32) -> u32 {
        self.program.items.reserve(length);
        self.program.targets(labels)
    }

    pub fn jump(&mut self, target: Target) {
        self.program.jump(target, self.loc);
    }

    pub fn finish(mut self) -> Program {
        if !self.model.has_far_branches() {
            self.program.relay_far_branches();
        }
        self.program
    }

    pub fn push(&mut self, inst: isa::Inst) {
        let last = self.program.items.last();
        if last.is_some_and(|last| rules::needs_nop_between(self.model.generation(), &last.inst, &inst)) {
            self.push(isa::Inst::nop());
        }
        self.program.items.push(Item { inst, loc: self.loc, jip: None, uip: None });
    }

    pub fn label(&mut self) -> Target {
        self.program.target()
    }

    pub fn bind(&mut self, target: Target) {
        self.program.bind(target);
    }

    pub fn branch(&mut self, op: Op, model: &Inst, jip: Target, uip: Option<Target>) {
        let mut inst = controls(op, model);
        if op == Op::Call {
            inst.dst = destination(model.dst.retype(GenType::D));
        }
        self.program.items.push(Item { inst, loc: self.loc, jip: Some(jip), uip });
    }

    /// Emits as many pieces as the hardware's rules demand.
    pub fn arithmetic(&mut self, inst: &Inst) {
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
}
