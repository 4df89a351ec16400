//! The text form, written.

use std::fmt::{self, Display, Formatter};

use cruller_hw::Model;
use cruller_hw::isa::{Descriptor, GRF_BYTES};

use super::function::{Function, VarKind};
use super::inst::{Exec, Inst, Marker, Opcode, Origin};
use super::operand::{Base, Bits, Operand};

pub(super) const VAR_KINDS: [(VarKind, &str); 5] = [
    (VarKind::Lanes, "lanes"),
    (VarKind::Scalar, "scalar"),
    (VarKind::Payload, "payload"),
    (VarKind::Array, "array"),
    (VarKind::Opaque, "opaque"),
];

/// The opcodes that are neither the hardware's nor followed by a number.
pub(super) const NAMED: [(Opcode, &str); 16] = [
    (Opcode::MulHigh, "mul_high"),
    (Opcode::Indirect(Origin::Table), "read_table"),
    (Opcode::Indirect(Origin::File), "read_file"),
    (Opcode::ReadRow, "read_row"),
    (Opcode::WriteRow, "write_row"),
    (Opcode::Scatter, "scatter"),
    (Opcode::Divide, "divide"),
    (Opcode::SquareRoot, "square_root"),
    (Opcode::Return, "return"),
    (Opcode::Marker(Marker::If), "if"),
    (Opcode::Marker(Marker::Else), "else"),
    (Opcode::Marker(Marker::EndIf), "end_if"),
    (Opcode::Marker(Marker::Loop { divergent: false }), "loop"),
    (Opcode::Marker(Marker::Loop { divergent: true }), "divergent_loop"),
    (Opcode::Marker(Marker::Break), "break"),
    (Opcode::Marker(Marker::EndLoop), "end_loop"),
];

fn name_in<T: PartialEq>(table: &[(T, &'static str)], wanted: T) -> &'static str {
    table.iter().find(|(item, _)| *item == wanted).expect("the table is complete").1
}

impl Function {
    /// The model decides how messages are written.
    pub fn display(&self, model: Model) -> impl Display {
        fmt::from_fn(move |f| {
            let mut is_used = vec![false; self.vars.len()];
            let mentioned = self.code.iter().flat_map(|inst| inst.reads().chain(inst.writes()));
            mentioned.for_each(|var| is_used[var.as_u32() as usize] = true);
            for ((var, data), _) in self.vars.iter().zip(is_used).filter(|&(_, is_used)| is_used) {
                writeln!(f, "var {var} {} {}", name_in(&VAR_KINDS, data.kind), data.bytes)?;
            }
            for inst in &self.code {
                match inst.as_marker() {
                    Some(Marker::Node(node)) => {
                        let sources = self.predecessors[node].iter().map(|from| format!(" from={from}"));
                        writeln!(f, "node.{node}{}", sources.collect::<String>())?;
                    }
                    Some(_) => writeln!(f, "{}", inst.display(model))?,
                    None => writeln!(f, "    {}", inst.display(model))?,
                }
            }
            Ok(())
        })
    }
}

impl Inst {
    pub fn display(&self, model: Model) -> impl Display {
        fmt::from_fn(move |f| {
            write_opcode(f, self.op, model)?;
            if self.as_marker().is_none() {
                write!(f, " {} {}", self.exec, self.dst)?;
                let count = self.src.iter().rposition(|&src| src != Operand::NULL).map_or(0, |last| last + 1);
                self.src[..count].iter().try_for_each(|src| write!(f, " {src}"))?;
            }
            let flag = self.flag.name();
            let options = [
                self.condition()
                    .map(|condition| format!("{}={flag}", if condition.inverted { "unless" } else { "when" })),
                self.cond.map(|cond| format!("{}={flag}", cond.name())),
                (!self.temp.is_null()).then(|| format!("temp={} flag={flag}", self.temp)),
                self.saturate.then(|| "saturate".to_owned()),
            ];
            options.iter().flatten().try_for_each(|option| write!(f, " {option}"))?;
            if let Opcode::Send(message, _) = self.op { write!(f, " // {message}") } else { Ok(()) }
        })
    }
}

fn write_opcode(f: &mut Formatter, op: Opcode, model: Model) -> fmt::Result {
    match op {
        Opcode::Alu(op) => f.write_str(op.name()),
        Opcode::Math(function) => write!(f, "math.{}", function.name()),
        Opcode::Send(message, second) => {
            let info = message.encode_split(model.generation(), second.into());
            match info.map(|info| (info.sfid.code(), info.desc, info.ex_desc)) {
                Ok((sfid, Descriptor::Imm(desc), Descriptor::Imm(more))) => {
                    write!(f, "send.{:#x}.{desc:#x}", more | sfid)
                }
                _ => f.write_str("send.impossible"),
            }
        }
        Opcode::Call(callee) => write!(f, "call.{}", callee.as_u32()),
        Opcode::Marker(Marker::Node(node)) => write!(f, "node.{node}"),
        Opcode::Marker(Marker::Label(label)) => write!(f, "label.{label}"),
        Opcode::Marker(Marker::Jump(label)) => write!(f, "jump.{label}"),
        named => f.write_str(name_in(&NAMED, named)),
    }
}

impl Display for Exec {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "({}{}", if self.no_mask { "W" } else { "" }, self.lanes)?;
        if self.first == 0 { f.write_str(")") } else { write!(f, "|M{})", self.first) }
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (base, offset) = match self.base {
            Base::Imm(Bits(bits)) => return write!(f, "{bits:#x}:{}", self.ty.name()),
            Base::Null => ("null".to_owned(), self.offset),
            Base::Var(var) => (var.to_string(), self.offset),
            Base::File => (format!("r{}", self.offset / GRF_BYTES), self.offset % GRF_BYTES),
            Base::LocalIds(dimension) => (format!("ids{dimension}"), self.offset),
            Base::Arf(arf) => (arf.name(), self.offset),
        };
        let mark = |is_set: bool, text| if is_set { text } else { "" };
        write!(f, "{}{}{base}", mark(self.negate, "-"), mark(self.abs, "(abs)"))?;
        if offset != 0 {
            write!(f, "+{offset}")?;
        }
        if self.stride != 1 {
            write!(f, "<{}>", self.stride)?;
        }
        write!(f, ":{}{}{}", self.ty.name(), mark(self.repeats, ":repeats"), mark(self.spans_halves, ":both"))
    }
}
