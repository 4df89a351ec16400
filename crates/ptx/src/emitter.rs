//! The text of one function, and the names of its registers.
//!
//! Every value, constants included, has a register of its own. Each register is a predicate or plain bits; an 8-bit
//! value lives in 16, with anything above it.

use std::fmt::{self, Display, Write};

use cranelift_entity::EntitySet;
use cruller_ir::{Cfg, Function, LoweredKernel, Op, Type, Value};

use crate::params::{Field, PASSED_BYTES, Params};

/// Writes one line, formatted.
macro_rules! emit {
    ($emitter:expr, $($text:tt)*) => { $emitter.line(format_args!($($text)*)) };
}
pub(crate) use emit;

/// A load of one narrow integer can extend its sign for free, which the assembler does not see by itself.
pub struct SignedLoads {
    /// The narrow values that are extended to 32 bits somewhere.
    pub wanted: EntitySet<Value>,
    /// Those whose [wider register](Reg::widened) holds that.
    pub loaded: EntitySet<Value>,
}

impl SignedLoads {
    pub fn new(func: &Function, cfg: &Cfg) -> SignedLoads {
        let insts = cfg.order().iter().flat_map(|&block| &func[block].insts).map(|&inst| &func[inst]);
        let mut wanted = EntitySet::new();
        for data in insts.filter(|data| data.op == Op::SExt && func.ty(data.result()) == Type::I32) {
            wanted.insert(data.args[0]);
        }
        SignedLoads { wanted, loaded: EntitySet::new() }
    }
}

/// What a kernel's functions share.
pub struct Shared<'a> {
    pub kernel: &'a LoweredKernel,
    pub sub_group_size: u32,
    pub params: Params,
}

#[derive(Clone, Copy)]
pub struct Reg {
    pub ty: Type,
    pub number: usize,
}

impl Reg {
    /// The 32-bit register that a narrow value's number leaves unused.
    pub fn widened(self) -> Reg {
        Reg { ty: Type::I32, ..self }
    }

    pub fn value(self) -> Value {
        Value::from_u32(self.number as u32)
    }

    /// The type that moves the whole register.
    pub fn class(self) -> &'static str {
        match self.ty.bits() {
            1 => "pred",
            8 | 16 => "b16",
            32 => "b32",
            _ => "b64",
        }
    }
}

impl Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}_{}", self.class(), self.number)
    }
}

pub struct Emitter<'a, 'k> {
    pub shared: &'a mut Shared<'k>,
    pub func: &'k Function,
    pub is_entry: bool,
    /// Whether every lane of the sub-group that is still running reaches the current instruction.
    pub converged: bool,
    pub signed: SignedLoads,
    pub text: String,
}

impl Emitter<'_, '_> {
    pub fn line(&mut self, text: fmt::Arguments) {
        writeln!(self.text, "    {text};").expect("a string takes any text");
    }

    pub fn reg(&self, value: Value) -> Reg {
        Reg { ty: self.func.ty(value), number: value.as_u32() as usize }
    }

    pub fn copy(&mut self, to: Reg, from: Reg) {
        emit!(self, "mov.{} {to}, {from}", to.class());
    }

    /// Loads a field of the parameter block.
    pub fn load_field(&mut self, to: impl Display, bits: u32, field: Field) {
        let offset = self.shared.params.offset(field, bits / 8);
        self.load_param(to, bits, offset);
    }

    pub fn load_param(&mut self, to: impl Display, bits: u32, offset: u32) {
        match self.reads_copy(offset + bits / 8) {
            true => emit!(self, "ld.global.nc.u{bits} {to}, [%copy+{offset}]"),
            false => emit!(self, "ld.param.u{bits} {to}, [params+{offset}]"),
        }
    }

    /// Whether bytes of the block that end at this offset come from its copy. If so, `%copy` is its address.
    pub fn reads_copy(&mut self, end: u32) -> bool {
        if self.is_entry && end <= PASSED_BYTES {
            return false;
        }
        self.shared.params.offset(Field::Copy, 8);
        self.find_copy();
        true
    }

    /// Callees are written first, so a block without a copy by now needs none for them.
    pub fn find_copy(&mut self) {
        match self.shared.params.find(Field::Copy) {
            _ if !self.is_entry => {}
            Some(offset) => emit!(self, "ld.param.u64 %copy, [params+{offset}]"),
            None => emit!(self, "mov.u64 %copy, 0"),
        }
    }
}

pub fn list(regs: &[impl Display]) -> String {
    regs.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

/// Registers as a vector operand, or one alone.
pub fn braces(regs: &[impl Display]) -> String {
    format!("{{{}}}", list(regs))
}
