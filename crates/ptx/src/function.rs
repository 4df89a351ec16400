//! One function's frame, blocks and calls.
//!
//! Every value, constants included, has a register of its own. Each register is a predicate or plain bits; an 8-bit
//! value lives in 16, with anything above it.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Display, Write};

use cranelift_entity::EntitySet;
use cruller_ir::{Block, Cfg, Edge, FuncId, Function, InstData, LoweredKernel, Op, Terminator, Type, Value};

use crate::arithmetic::Widening;
use crate::memory::SignedLoads;
use crate::params::{Field, PASSED_BYTES, Params};
use crate::{ENTRY, lanes, meetings};

/// Writes one line, formatted.
macro_rules! emit {
    ($emitter:expr, $($text:tt)*) => { $emitter.line(format_args!($($text)*)) };
}
pub(crate) use emit;

/// Scratch registers that any one instruction's code may use.
const SCRATCH: &str = ".reg .pred %sp<5>;\n.reg .b16 %sh<2>;\n.reg .b32 %sr<16>;\n.reg .b64 %sd<2>;\n";

/// What a kernel's functions share.
pub struct Shared<'a> {
    pub kernel: &'a LoweredKernel,
    pub sub_group_size: u32,
    pub params: Params,
}

#[derive(Clone, Copy)]
pub struct Reg {
    pub ty: Type,
    number: usize,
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
    text: String,
}

impl<'k> Emitter<'_, 'k> {
    pub fn function(shared: &mut Shared<'k>, id: FuncId) -> String {
        let (func, is_entry) = (&shared.kernel.functions[id], id == shared.kernel.entry());
        let cfg = Cfg::new(func);
        let signed = SignedLoads::new(func, &cfg);
        let mut emitter = Emitter { shared, func, is_entry, converged: false, signed, text: String::new() };
        let converged = if is_entry { lanes::converged_blocks(func, &cfg) } else { EntitySet::new() };
        let meetings = meetings::find(func, &cfg, &converged);
        let forks: HashSet<Block> = meetings.iter().map(|meeting| meeting.fork).collect();
        let fork_of: HashMap<Block, Block> = meetings.iter().map(|meeting| (meeting.join, meeting.fork)).collect();
        emitter.prologue(&cfg);
        for &block in cfg.order() {
            emitter.converged = converged.contains(block);
            writeln!(emitter.text, "{block}:").expect("a string takes any text");
            if let Some(fork) = fork_of.get(&block) {
                emit!(emitter, "bar.warp.sync %lanes_{fork}");
            }
            if forks.contains(&block) {
                emit!(emitter, ".reg .b32 %lanes_{block}");
                emit!(emitter, "activemask.b32 %lanes_{block}");
            }
            emitter.block(block);
        }
        format!("{}\n{{\n{}}}\n", emitter.header(id), emitter.text)
    }

    pub fn line(&mut self, text: fmt::Arguments) {
        writeln!(self.text, "    {text};").expect("a string takes any text");
    }

    pub fn reg(&self, value: Value) -> Reg {
        Reg { ty: self.func.ty(value), number: value.as_u32() as usize }
    }

    /// Where edges leave a parameter's next value, so that they need not order their copies.
    fn incoming(&self, param: Value) -> Reg {
        Reg { number: self.func.value_count() + param.as_u32() as usize, ..self.reg(param) }
    }

    /// A subroutine takes the addresses of the parameter block's copy and of private memory, then 8 bytes for each value.
    fn header(&self, id: FuncId) -> String {
        if !self.is_entry {
            let [results, args] = [self.func.results.len().max(1), self.func.params.len() + 2].map(|count| 8 * count);
            return format!(".func (.param .align 8 .b8 results[{results}]) {id}(.param .align 8 .b8 args[{args}])");
        }
        let bound =
            self.shared.kernel.info.required_work_group_size.map(|[x, y, z]| format!("\n.maxntid {x}, {y}, {z}"));
        format!(
            ".visible .entry {ENTRY}(.param .align 8 .b8 params[{}]){}",
            self.shared.params.bytes().min(PASSED_BYTES),
            bound.unwrap_or_default()
        )
    }

    fn prologue(&mut self, cfg: &Cfg) {
        let func = self.func;
        for class in ["pred", "b16", "b32", "b64"] {
            emit!(self, ".reg .{class} %{class}_<{}>", 2 * func.value_count() + 1);
        }
        self.text += SCRATCH;
        emit!(self, ".reg .b64 %params, %copy, %private");
        emit!(self, ".reg .b32 %local");
        emit!(self, "mov.u32 %local, local_memory");
        if self.is_entry {
            // Even an unused frame is aligned at run time.
            match self.shared.kernel.info.private_size {
                0 => emit!(self, "mov.u64 %private, 0"),
                bytes => {
                    emit!(self, ".local .align 128 .b8 private_memory[{bytes}];\n    mov.u64 %private, private_memory")
                }
            }
            emit!(self, "mov.u64 %params, params");
        } else {
            emit!(self, "ld.param.b64 %copy, [args]");
            emit!(self, "ld.param.b64 %private, [args+8]");
            func[Function::ENTRY]
                .params
                .iter()
                .zip(2..)
                .for_each(|(&param, slot)| self.receive(self.incoming(param), "args", slot));
        }
        let mut seen = EntitySet::new();
        for &block in cfg.order() {
            let operands = func[block].insts.iter().flat_map(|&inst| func[inst].args.iter().copied());
            for value in operands.chain(func[block].terminator.uses()) {
                if let Some(bits) = func.as_const(value).filter(|_| !seen.contains(value)) {
                    seen.insert(value);
                    let reg = self.reg(value);
                    emit!(self, "mov.{} {reg}, {bits:#x}", reg.class());
                }
            }
        }
    }

    fn block(&mut self, block: Block) {
        let func = self.func;
        func[block].params.iter().for_each(|&param| self.copy(self.reg(param), self.incoming(param)));
        func[block].insts.iter().for_each(|&inst| self.inst(&func[inst]));
        match &func[block].terminator {
            Terminator::Jump(edge) => self.jump(edge),
            Terminator::Branch(condition, [then, otherwise]) => {
                emit!(self, "@!{} bra {block}_else", self.reg(*condition));
                self.jump(then);
                writeln!(self.text, "{block}_else:").expect("a string takes any text");
                self.jump(otherwise);
            }
            Terminator::Return(values) => {
                values.iter().zip(0..).for_each(|(&value, slot)| self.pass(self.reg(value), "results", slot));
                emit!(self, "ret");
            }
            Terminator::Unreachable => emit!(self, "exit"),
        }
    }

    pub fn copy(&mut self, to: Reg, from: Reg) {
        emit!(self, "mov.{} {to}, {from}", to.class());
    }

    fn jump(&mut self, edge: &Edge) {
        self.func[edge.to]
            .params
            .iter()
            .zip(&edge.args)
            .for_each(|(&param, &arg)| self.copy(self.incoming(param), self.reg(arg)));
        emit!(self, "bra {}", edge.to);
    }

    fn inst(&mut self, data: &InstData) {
        let args: Vec<Reg> = data.args.iter().map(|&arg| self.reg(arg)).collect();
        let results: Vec<Reg> = data.results().map(|result| self.reg(result)).collect();
        match data.op {
            Op::Call(callee) => self.call(callee, &args, &results),
            Op::Query(query) => self.query(query, results[0]),
            Op::ArgRead(arg) => self.read_arg(arg, data.args[0], results[0]),
            Op::SExt if results[0].ty == Type::I32 && self.signed.loaded.contains(data.args[0]) => {
                self.copy(results[0], args[0].widened());
            }
            Op::Load(access) => self.transfer(false, access, args[0], &results),
            Op::Store(access) => self.transfer(true, access, args[0], &args[1..]),
            Op::Atomic(update, access) => self.atomic(update, access, &args, results[0]),
            Op::Fence(fence) => self.fence(fence),
            Op::SubGroupBarrier(fence) => self.sub_group_barrier(fence),
            Op::Barrier(fence) => self.barrier(fence),
            Op::Shuffle => self.shuffle(results[0], args[0], args[1]),
            Op::Ballot => self.ballot(results[0], args[0]),
            Op::FirstLane => self.first_lane(results[0], args[0]),
            Op::ImageLoad(dim) | Op::ImageSample(dim) => self.read_image(dim, data, &args, &results),
            Op::ImageStore(dim) => self.write_image(dim, data, &args),
            Op::TexelLoad => self.read_texel(data, &args, &results),
            Op::TexelStore => self.write_texel(data, &args),
            Op::Shl | Op::Mul if let Some(scaling) = Widening::of(self.func, data) => self.widen(results[0], scaling),
            op => self.compute(op, results[0], &args),
        }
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
    fn find_copy(&mut self) {
        match self.shared.params.find(Field::Copy) {
            _ if !self.is_entry => {}
            Some(offset) => emit!(self, "ld.param.u64 %copy, [params+{offset}]"),
            None => emit!(self, "mov.u64 %copy, 0"),
        }
    }

    fn pass(&mut self, value: Reg, block: &str, slot: usize) {
        if value.ty == Type::I1 {
            emit!(self, "selp.b32 %sr0, 1, 0, {value}");
            return emit!(self, "st.param.b32 [{block}+{}], %sr0", 8 * slot);
        }
        emit!(self, "st.param.{} [{block}+{}], {value}", value.class(), 8 * slot);
    }

    fn receive(&mut self, value: Reg, block: &str, slot: usize) {
        if value.ty == Type::I1 {
            emit!(self, "ld.param.b32 %sr0, [{block}+{}]", 8 * slot);
            return emit!(self, "setp.ne.b32 {value}, %sr0, 0");
        }
        emit!(self, "ld.param.{} {value}, [{block}+{}]", value.class(), 8 * slot);
    }

    fn call(&mut self, callee: FuncId, args: &[Reg], results: &[Reg]) {
        self.text += "    {\n";
        emit!(self, ".param .align 8 .b8 passed[{}]", 8 * (args.len() + 2));
        emit!(self, ".param .align 8 .b8 returned[{}]", 8 * results.len().max(1));
        self.find_copy();
        emit!(self, "st.param.b64 [passed], %copy");
        emit!(self, "st.param.b64 [passed+8], %private");
        args.iter().zip(2..).for_each(|(&arg, slot)| self.pass(arg, "passed", slot));
        emit!(self, "call (returned), {callee}, (passed)");
        results.iter().zip(0..).for_each(|(&result, slot)| self.receive(result, "returned", slot));
        self.text += "    }\n";
    }
}

pub fn list(regs: &[impl Display]) -> String {
    regs.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

/// Registers as a vector operand, or one alone.
pub fn braces(regs: &[impl Display]) -> String {
    format!("{{{}}}", list(regs))
}
