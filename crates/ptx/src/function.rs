//! One function's frame, blocks and calls.

use std::collections::HashSet;
use std::fmt::Write;

use cranelift_entity::EntitySet;
use cruller_ir::{Block, Cfg, Edge, FuncId, Function, InstData, Op, Terminator, Type, Value};

use crate::arithmetic::Widening;
use crate::bits::Idioms;
use crate::emitter::{Emitter, Reg, Shared, SignedLoads, emit};
use crate::memory::Direction;
use crate::params::PASSED_BYTES;
use crate::{lanes, meetings};

/// Each module's one entry point.
pub const ENTRY: &str = "kernel";

/// Scratch registers that any one instruction's code may use.
const SCRATCH: &str = ".reg .pred %sp<5>;\n.reg .b16 %sh<2>;\n.reg .b32 %sr<16>;\n.reg .b64 %sd<2>;\n";

impl<'k> Emitter<'_, 'k> {
    pub fn function(shared: &mut Shared<'k>, id: FuncId) -> String {
        let (func, is_entry) = (&shared.kernel.functions[id], id == shared.kernel.entry());
        let cfg = Cfg::new(func);
        let signed = SignedLoads::new(func, &cfg);
        let mut emitter = Emitter { shared, func, is_entry, converged: false, signed, text: String::new() };
        let converged = if is_entry { lanes::converged_blocks(func, &cfg) } else { EntitySet::new() };
        let (fork_of, idioms) = (meetings::find(func, &cfg, &converged), Idioms::find(func, &cfg));
        let forks: HashSet<Block> = fork_of.values().copied().collect();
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
            emitter.block(block, &idioms);
        }
        format!("{}\n{{\n{}}}\n", emitter.header(id), emitter.text)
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

    fn block(&mut self, block: Block, idioms: &Idioms) {
        let func = self.func;
        func[block].params.iter().for_each(|&param| self.copy(self.reg(param), self.incoming(param)));
        for &inst in &func[block].insts {
            match idioms.of(inst) {
                Some(idiom) => self.idiom(self.reg(func[inst].result()), idiom),
                None => self.inst(&func[inst]),
            }
        }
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
            Op::Load(access) => self.transfer(Direction::Load, access, args[0], &results),
            Op::Store(access) => self.transfer(Direction::Store, access, args[0], &args[1..]),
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
