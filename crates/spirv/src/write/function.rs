//! A function: its signature, its variables, its blocks and its calls.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use cruller_ir::{
    Block, Cfg, Edge, FuncId, Function, Inline, InstData, Linkage, Loc, Op as Ir, Pointee, Slot, SourceType, Space,
    Terminator, Type, Unroll, Value,
};
use spirv::{Decoration, FunctionControl, LinkageType, LoopControl, Op, StorageClass};

use super::call::Call;
use super::code::Code;
use super::handles::{is_handle, width};
use super::operations::Operation;
use super::sections::{Need, Operands, Section, Sections};
use super::symbols::Symbols;
use super::{builtins, images, memory, operations, printf, variables};
use crate::binary::Id;
use crate::error::{Error, Result, bail};

/// The type of a value, which may be a handle.
fn value_type(out: &mut Sections, ty: Type, handle: Option<SourceType>) -> Id {
    match handle {
        Some(handle) => images::handle_type(out, handle),
        None => out.scalar(ty),
    }
}

/// Writes an `OpFunction` and its parameters, and gives their ids.
pub fn start(out: &mut Sections, id: Id, control: FunctionControl, result: Id, params: &[Id]) -> Vec<Id> {
    let ty = out.ty(Op::TypeFunction, &[&[result], params].concat());
    out.functions.push(Op::Function, &[&[result, id, control.bits(), ty]]);
    let declare = |&ty: &Id| {
        let id = out.new_id();
        out.functions.push(Op::FunctionParameter, &[&[ty, id]]);
        id
    };
    params.iter().map(declare).collect()
}

pub fn write(function: FuncId, symbols: &Symbols, out: &mut Sections) -> Result<()> {
    let (func, id) = (&symbols.module.functions[function], symbols.functions[function]);
    match func.linkage {
        _ if !func.is_defined() => out.link(id, &func.name, LinkageType::Import),
        Linkage::External => out.link(id, &func.name, LinkageType::Export),
        // A driver would take a function with a built-in's or a kernel's name for that.
        _ => {}
    }
    let control = match func.inline {
        Inline::Auto => FunctionControl::NONE,
        Inline::Always => FunctionControl::INLINE,
        Inline::Never => FunctionControl::DONT_INLINE,
    };
    let handles = symbols.handles.of_params(symbols.module, function);
    let types: Vec<Id> = func.params.iter().zip(handles).map(|(&ty, handle)| value_type(out, ty, handle)).collect();
    let result = out.bundle(&func.results);
    let params = start(out, id, control, result, &types);
    if func.is_defined() {
        let blocks = Body::new(function, symbols, out).write(&params);
        out.functions.append(blocks.map_err(|Error(why)| Error(format!("in `{}`, {why}", func.name)))?);
    }
    out.functions.push(Op::FunctionEnd, &[]);
    Ok(())
}

/// A block's label, and the label and the arguments of each edge into it.
struct Entrance {
    label: Id,
    edges: Vec<(Id, Operands)>,
}

struct Body<'a> {
    function: FuncId,
    func: &'a Function,
    symbols: &'a Symbols<'a>,
    code: Code<'a>,
    values: SecondaryMap<Value, Id>,
    slots: SecondaryMap<Slot, Id>,
    entrances: PrimaryMap<Block, Entrance>,
    /// Blocks that nothing reaches, for hints that must name where a loop ends.
    loop_ends: Vec<Id>,
}

impl<'a> Body<'a> {
    fn new(function: FuncId, symbols: &'a Symbols<'a>, out: &'a mut Sections) -> Body<'a> {
        let func = &symbols.module.functions[function];
        let entrances = func.blocks.keys().map(|_| Entrance { label: out.new_id(), edges: Vec::new() }).collect();
        let (values, slots) = (SecondaryMap::with_capacity(func.value_count()), SecondaryMap::new());
        Body { function, func, symbols, code: Code::new(out), values, slots, entrances, loop_ends: Vec::new() }
    }

    /// The phis wait until every edge is known.
    fn write(mut self, params: &[Id]) -> Result<Section> {
        self.define(self.func[Function::ENTRY].params.iter().copied(), params);
        self.declare_slots();
        let cfg = Cfg::new(self.func);
        let bodies = cfg.order().iter().map(|&block| self.block(block)).collect::<Result<Vec<_>>>()?;
        for (&block, body) in cfg.order().iter().zip(bodies) {
            self.code.act(Op::Label, &[self.label(block)]);
            if block != Function::ENTRY {
                self.phis(block);
            }
            self.code.section.append(body);
        }
        for label in self.loop_ends {
            self.code.act(Op::Label, &[label]);
            self.code.act(Op::Unreachable, &[]);
        }
        Ok(self.code.section)
    }

    fn label(&self, block: Block) -> Id {
        self.entrances[block].label
    }

    fn define(&mut self, values: impl Iterator<Item = Value>, ids: &[Id]) {
        values.zip(ids).for_each(|(value, &id)| self.values[value] = id);
    }

    fn handle(&self, value: Value) -> Option<SourceType> {
        self.symbols.handles.get(self.function, value)
    }

    fn type_of(&mut self, value: Value) -> Id {
        let handle = self.handle(value);
        value_type(self.code.out, self.func.ty(value), handle)
    }

    /// A value for a place that takes `wanted`. A handle that goes where it is not used as one is not used at all.
    fn operand(&mut self, value: Value, wanted: Option<SourceType>) -> Id {
        match (self.func.as_const(value), wanted) {
            (Some(bits), Some(handle)) => images::literal(self.code.out, handle, bits),
            (Some(bits), None) => self.code.out.constant(self.func.ty(value), bits),
            (None, None) if self.handle(value).is_some() => self.code.out.int(0),
            (None, _) => self.values[value],
        }
    }

    fn operands(&mut self, values: &[Value]) -> Operands {
        values.iter().map(|&value| self.operand(value, None)).collect()
    }

    fn types(&self, values: impl Iterator<Item = Value>) -> smallvec::SmallVec<[Type; 16]> {
        values.map(|value| self.func.ty(value)).collect()
    }

    fn declare_slots(&mut self) {
        let mut used = EntitySet::new();
        for data in self.func.all_insts() {
            if let Ir::SlotAddr(slot) = data.op {
                used.insert(slot);
            }
        }
        for (index, slot) in self.func.slots.iter().filter(|&(index, _)| used.contains(index)) {
            let ty = variables::storage(self.code.out, slot.size, slot.align);
            let pointer = self.code.out.pointer(Space::Private, ty);
            let id = self.code.compute(Op::Variable, pointer, &[StorageClass::Function as u32]);
            self.code.out.decorate(id, Decoration::Alignment, &[slot.align]);
            self.code.out.name(id, slot.name.as_deref().unwrap_or_default());
            self.slots[index] = id;
        }
    }

    fn phis(&mut self, block: Block) {
        for (index, &param) in self.func[block].params.iter().enumerate() {
            let head = [self.type_of(param), self.values[param]];
            let edges = &self.entrances[block].edges;
            let pairs: Vec<Id> = edges.iter().flat_map(|(from, args)| [args[index], *from]).collect();
            self.code.section.push(Op::Phi, &[&head, &pairs]);
        }
    }

    /// All of a block after its phis.
    fn block(&mut self, block: Block) -> Result<Section> {
        let func = self.func;
        if block != Function::ENTRY {
            let ids: Operands = func[block].params.iter().map(|_| self.code.out.new_id()).collect();
            self.define(func[block].params.iter().copied(), &ids);
        }
        // A line ends with its block, but not every reader knows.
        let mut shown = None;
        for data in func[block].insts.iter().map(|&inst| &func[inst]) {
            if shown.replace(data.loc) != Some(data.loc) {
                self.line(data.loc);
            }
            let results = self.instruction(data)?;
            self.define(data.results(), &results);
        }
        self.terminate(block);
        Ok(std::mem::take(&mut self.code.section))
    }

    fn line(&mut self, loc: Loc) {
        match self.symbols.files.get(usize::from(loc.file)).filter(|_| loc.line > 0) {
            Some(&file) => self.code.act(Op::Line, &[file, loc.line, loc.column.into()]),
            None => self.code.act(Op::NoLine, &[]),
        }
    }

    fn instruction(&mut self, data: &InstData) -> Result<Operands> {
        let results = self.types(data.results());
        let value = match data.op {
            Ir::Call(callee) => return self.call(callee, &data.args, &results),
            Ir::SlotAddr(slot) => self.code.scalar(Op::Bitcast, results[0], &[self.slots[slot]]),
            Ir::GlobalAddr(global) => self.code.scalar(Op::Bitcast, results[0], &[self.symbols.variables[global]]),
            Ir::Select => {
                let (ty, handle) = (self.type_of(data.result()), self.handle(data.result()));
                let [then, otherwise] = [1, 2].map(|index| self.operand(data.args[index], handle));
                let condition = self.operand(data.args[0], None);
                self.code.compute(Op::Select, ty, &[condition, then, otherwise])
            }
            op => {
                let (args, types) = (self.operands(&data.args), self.types(data.args.iter().copied()));
                let last_constant = data.args.last().and_then(|&arg| self.func.as_const(arg));
                let operation = Operation { op, args: &args, types: &types, results: &results, last_constant };
                if op == Ir::Printf {
                    let format = printf::format(self.symbols.module, self.func, data.args[0]);
                    printf::write(&mut self.code, operation, format, self.symbols.target)
                } else if let Some(values) = memory::write(&mut self.code, operation) {
                    return Ok(values);
                } else if let Some(value) = operations::write(&mut self.code, operation) {
                    value
                } else {
                    bail!("a built-in needs the operation `{}`, which SPIR-V lacks", op.name())
                }
            }
        };
        Ok(Operands::from_slice(&[value]))
    }

    fn call(&mut self, callee: FuncId, args: &[Value], results: &[Type]) -> Result<Operands> {
        let (module, func) = (self.symbols.module, &self.symbols.module.functions[callee]);
        let whole = match &func.linkage {
            Linkage::Builtin(key) if !func.is_defined() => {
                let Some(instruction) = builtins::instruction(key) else { bail!("`{key}` has no definition") };
                let first_constant = args.first().and_then(|&arg| self.func.as_const(arg));
                let args = self.builtin_arguments(&key.params, args);
                instruction.write(&mut self.code, Call { params: &key.params, args: &args, results, first_constant })
            }
            _ => {
                let mut operands = vec![self.symbols.functions[callee]];
                let handles = self.symbols.handles.of_params(module, callee);
                operands.extend(args.iter().zip(handles).map(|(&arg, handle)| self.operand(arg, handle)));
                let ty = self.code.out.bundle(results);
                self.code.compute(Op::FunctionCall, ty, &operands)
            }
        };
        Ok(self.code.unpack(results, whole))
    }

    /// The arguments with the types that OpenCL C gives them.
    fn builtin_arguments(&mut self, params: &[SourceType], mut values: &[Value]) -> Operands {
        let convert = |&param: &SourceType| {
            let own = values.split_off(..width(param)).unwrap_or_default();
            let ids: Operands =
                own.iter().map(|&value| self.operand(value, is_handle(param).then_some(param))).collect();
            if let SourceType::Pointer(space, Pointee::Number(scalar, lanes)) = param {
                let pointee = self.code.out.pointee(scalar.ty(), lanes.into());
                return self.code.cast(ids[0], space, pointee);
            }
            let types = self.types(own.iter().copied());
            self.code.pack(&types, &ids)
        };
        params.iter().map(convert).collect()
    }

    fn edge_arguments(&mut self, edge: &Edge) -> Operands {
        let params = &self.func[edge.to].params;
        edge.args.iter().zip(params).map(|(&arg, &param)| self.operand(arg, self.handle(param))).collect()
    }

    /// Notes what an edge passes, and gives the label that it leads to.
    fn enter(&mut self, from: Block, to: Block, args: Operands) -> Id {
        let from = self.label(from);
        self.entrances[to].edges.push((from, args));
        self.label(to)
    }

    fn follow(&mut self, from: Block, edge: &Edge) -> Id {
        let args = self.edge_arguments(edge);
        self.enter(from, edge.to, args)
    }

    fn terminate(&mut self, block: Block) {
        let func = self.func;
        let (op, operands) = match &func[block].terminator {
            Terminator::Unreachable => return self.code.act(Op::Unreachable, &[]),
            Terminator::Return(values) if values.is_empty() => return self.code.act(Op::Return, &[]),
            Terminator::Return(values) => {
                let scalars = self.operands(values);
                let whole = self.code.pack(&func.results, &scalars);
                return self.code.act(Op::ReturnValue, &[whole]);
            }
            Terminator::Jump(edge) => (Op::Branch, vec![self.follow(block, edge)]),
            // A phi has one value for each block before it, so it cannot tell these edges apart.
            &Terminator::Branch(condition, [ref then, ref otherwise]) if then.to == otherwise.to => {
                let condition = self.operand(condition, None);
                let choices = self.edge_arguments(then).into_iter().zip(self.edge_arguments(otherwise));
                let choose = |(&param, (then, otherwise))| {
                    let ty = self.type_of(param);
                    self.code.compute(Op::Select, ty, &[condition, then, otherwise])
                };
                let args = func[then.to].params.iter().zip(choices).map(choose).collect();
                (Op::Branch, vec![self.enter(block, then.to, args)])
            }
            &Terminator::Branch(condition, [ref then, ref otherwise]) => {
                let condition = self.operand(condition, None);
                (Op::BranchConditional, vec![condition, self.follow(block, then), self.follow(block, otherwise)])
            }
        };
        self.loop_hint(block);
        self.code.act(op, &operands);
    }

    fn loop_hint(&mut self, header: Block) {
        let control = match self.func[header].unroll {
            Unroll::Auto => return,
            Unroll::Full => vec![LoopControl::UNROLL.bits()],
            Unroll::By(..=1) => vec![LoopControl::DONT_UNROLL.bits()],
            Unroll::By(factor) => {
                self.code.out.require(&[Need::MinorVersion(4)]);
                vec![LoopControl::PARTIAL_COUNT.bits(), factor]
            }
        };
        let blocks = [self.code.out.new_id(), self.label(header)];
        self.loop_ends.push(blocks[0]);
        self.code.section.push(Op::LoopMerge, &[&blocks, &control]);
    }
}
