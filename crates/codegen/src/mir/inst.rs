//! One instruction, and the lanes that it runs for.

use cruller_hw::isa::{CondMod, Flag, GRF_BYTES, MathFn, Op, Predicate};
use cruller_hw::message::Message;
use cruller_ir::{FuncId, Loc};

use super::ids::{Label, Node, Var};
use super::operand::{Base, Operand};

/// The lanes of the widest thread, whose code is two halves.
pub const WIDE: u32 = 32;
pub const HALF: u32 = WIDE / 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opcode {
    Alu(Op),
    Math(MathFn),
    /// The payload is `src[0]`, except that this many of its last registers are `src[1]`.
    Send(Message, u8),
    /// The high half of a product of dwords, through the accumulator.
    MulHigh,
    /// Reads elements of the table `src[0]` at the byte addresses in the words of `src[1]`.
    Indirect(Origin),
    /// Reads the row that lies as many bytes after the row `src[0]` as the scalar word `src[1]` says.
    ReadRow,
    /// Writes `src[0]` to the row that lies as many bytes after the row `dst` as the scalar word `src[1]` says.
    WriteRow,
    /// Writes each lane's `src[0]` as many bytes after `dst` as its word of `src[1]` says. Disabled lanes write too.
    Scatter,
    /// Correctly rounded division of doubles. `temp` holds the steps.
    Divide,
    /// Correctly rounded square root of a double. `temp` holds the steps.
    SquareRoot,
    Call(FuncId),
    Return,
    Marker(Marker),
}

/// Where the addresses of an indirect read count from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Table,
    File,
}

/// Structure. All but the labels and nodes become branches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Marker {
    Node(Node),
    Label(Label),
    Jump(Label),
    If,
    Else,
    EndIf,
    Loop { divergent: bool },
    Break,
    EndLoop,
}

/// The lanes that an instruction runs for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Exec {
    pub lanes: u32,
    pub first: u32,
    pub no_mask: bool,
}

impl Exec {
    pub const SCALAR: Exec = Exec::unmasked(1);
    /// The dwords of one register.
    pub const REGISTER: Exec = Exec::unmasked(GRF_BYTES / 4);

    pub const fn masked(lanes: u32) -> Exec {
        Exec { lanes, first: 0, no_mask: false }
    }

    pub const fn unmasked(lanes: u32) -> Exec {
        Exec { lanes, first: 0, no_mask: true }
    }

    pub fn is_scalar(self) -> bool {
        self.lanes == 1
    }

    /// Pieces of at most `lanes` lanes, each with the number of lanes before it.
    pub fn split(self, lanes: u32) -> impl Iterator<Item = (u32, Exec)> {
        let lanes = lanes.min(self.lanes);
        (0..self.lanes)
            .step_by(lanes as usize)
            .map(move |skip| (skip, Exec { lanes, first: self.first + skip, ..self }))
    }
}

/// A flag, or its inverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition {
    pub flag: Flag,
    pub inverted: bool,
}

impl std::ops::Not for Condition {
    type Output = Condition;

    fn not(self) -> Condition {
        Condition { inverted: !self.inverted, ..self }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Opcode,
    pub exec: Exec,
    pub flag: Flag,
    pub predicate: Option<Predicate>,
    pub cond: Option<CondMod>,
    pub saturate: bool,
    pub dst: Operand,
    /// Registers that the instruction uses up.
    pub temp: Operand,
    pub src: [Operand; 3],
    pub loc: Loc,
}

impl Inst {
    pub fn new(op: impl Into<Opcode>, exec: Exec, dst: Operand, sources: &[Operand]) -> Inst {
        let mut src = [Operand::NULL; 3];
        src[..sources.len()].copy_from_slice(sources);
        let (op, flag, temp) = (op.into(), Flag::F0_0, Operand::NULL);
        Inst { op, exec, flag, predicate: None, cond: None, saturate: false, dst, temp, src, loc: Loc::NONE }
    }

    pub fn mov(exec: Exec, dst: Operand, src: Operand) -> Inst {
        Inst::new(Op::Mov, exec, dst, &[src])
    }

    pub fn marker(marker: Marker) -> Inst {
        Inst::new(Opcode::Marker(marker), Exec::SCALAR, Operand::NULL, &[])
    }

    pub fn when(self, condition: Condition) -> Inst {
        let predicate = Predicate { invert: condition.inverted, ..Predicate::NORMAL };
        Inst { flag: condition.flag, predicate: Some(predicate), ..self }
    }

    pub fn with_cond(self, cond: CondMod, flag: Flag) -> Inst {
        Inst { flag, cond: Some(cond), ..self }
    }

    pub fn condition(&self) -> Option<Condition> {
        self.predicate.map(|predicate| Condition { flag: self.flag, inverted: predicate.invert })
    }

    /// The same, on the opposite predicate.
    pub fn inverted(self) -> Inst {
        self.condition().map_or(self, |condition| self.when(!condition))
    }

    /// Pieces of at most `lanes` lanes, which together do the same.
    pub fn split(self, lanes: u32) -> impl Iterator<Item = Inst> {
        self.exec.split(lanes).map(move |(skip, exec)| Inst {
            exec,
            dst: self.dst.skip_lanes(skip),
            src: self.src.map(|src| src.skip_lanes(skip)),
            ..self
        })
    }

    pub fn callee(&self) -> Option<FuncId> {
        if let Opcode::Call(callee) = self.op { Some(callee) } else { None }
    }

    pub fn as_marker(&self) -> Option<Marker> {
        if let Opcode::Marker(marker) = self.op { Some(marker) } else { None }
    }

    /// The sources, then the destination and the temporary.
    pub fn operands(&self) -> [Operand; 5] {
        [self.src[0], self.src[1], self.src[2], self.dst, self.temp]
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        self.src.iter_mut().chain([&mut self.dst, &mut self.temp])
    }

    pub fn reads(&self) -> impl Iterator<Item = Var> {
        self.src.iter().filter_map(|src| src.var())
    }

    pub fn writes(&self) -> impl Iterator<Item = Var> {
        self.dst.var().into_iter().chain(self.temp.var())
    }

    pub fn writes_flag(&self) -> bool {
        match self.op {
            Opcode::Alu(Op::Sel) => false,
            Opcode::Divide | Opcode::SquareRoot => true,
            _ => self.cond.is_some(),
        }
    }

    pub fn uses_flag(&self) -> bool {
        self.predicate.is_some() || self.writes_flag() || matches!(self.src[0].base, Base::Arf(_))
    }

    /// Whether it does nothing but compute variables and flags.
    pub fn is_arithmetic(&self) -> bool {
        !matches!(self.op, Opcode::Send(..)) && (self.dst.var().is_some() || self.writes_flag())
    }

    /// Bytes from the destination's start to the end of what is written.
    pub fn written_bytes(&self) -> u32 {
        match self.op {
            Opcode::Send(message, _) => message.response_regs() * GRF_BYTES,
            _ => self.dst.extent(self.exec.lanes),
        }
    }

    /// Whether the destination may lie exactly on this source's variable. However the instruction is split, each lane
    /// has then read its element before anything overwrites it.
    pub fn may_overwrite(&self, src: Operand) -> bool {
        let lane_wise = matches!(self.op, Opcode::Alu(_) | Opcode::Math(_)) && !src.repeats;
        let pitch = self.dst.pitch();
        lane_wise && (self.exec.is_scalar() || (src.pitch() == pitch && src.offset < pitch && self.dst.offset < pitch))
    }

    /// Whether this copies its source unchanged, to a destination laid out like it.
    pub fn is_copy(&self) -> bool {
        let (dst, src) = (self.dst, self.src[0]);
        let plain = self.predicate.is_none() && self.cond.is_none() && !self.saturate && !src.is_modified();
        self.op == Opcode::Alu(Op::Mov) && plain && dst.ty == src.ty && dst.stride == src.stride
    }

    pub fn is_idle_copy(&self) -> bool {
        self.is_copy() && self.dst == self.src[0]
    }
}

impl From<Op> for Opcode {
    fn from(op: Op) -> Opcode {
        Opcode::Alu(op)
    }
}

impl From<MathFn> for Opcode {
    fn from(function: MathFn) -> Opcode {
        Opcode::Math(function)
    }
}
