//! Writes the text form.

use std::fmt::{self, Display, Formatter};

use cranelift_entity::{PrimaryMap, SecondaryMap};

use super::words::data_words;
use crate::{Block, Cfg, Edge, FuncId, Function, Inst, LoweredKernel, Module, Op, Terminator, Type, Unroll, Value};

/// Prints values and blocks under new numbers that count up through the text, or under their own.
struct Printer<'a> {
    func: &'a Function,
    values: SecondaryMap<Value, Option<Value>>,
    blocks: SecondaryMap<Block, Option<Block>>,
}

fn list<T>(items: impl IntoIterator<Item = T>, show: impl FnMut(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(", ")
}

impl<'a> Printer<'a> {
    fn new(func: &'a Function) -> Self {
        Printer { func, values: SecondaryMap::new(), blocks: SecondaryMap::new() }
    }

    fn renumber(&mut self, order: &[Block]) {
        let func = self.func;
        let defined = order.iter().flat_map(|&block| {
            func[block].params.iter().copied().chain(func[block].insts.iter().flat_map(|&inst| func[inst].results()))
        });
        defined.zip(0..).for_each(|(value, number)| self.values[value] = Some(Value::from_u32(number)));
        order.iter().zip(0..).for_each(|(&block, number)| self.blocks[block] = Some(Block::from_u32(number)));
    }

    fn value(&self, value: Value) -> String {
        let ty = self.func.ty(value);
        let Some(bits) = self.func.as_const(value) else { return self.values[value].unwrap_or(value).to_string() };
        match ty {
            Type::F32 if f32::from_bits(bits as u32).is_finite() => format!("{:?}:{ty}", f32::from_bits(bits as u32)),
            Type::F64 if f64::from_bits(bits).is_finite() => format!("{:?}:{ty}", f64::from_bits(bits)),
            Type::I1 => format!("{bits}:{ty}"),
            _ if ty.is_float() || ty.signed(bits).unsigned_abs() > 0xffff => format!("{bits:#x}:{ty}"),
            _ => format!("{}:{ty}", ty.signed(bits)),
        }
    }

    fn values(&self, values: &[Value]) -> String {
        list(values, |&value| self.value(value))
    }

    /// Each run of values of one type is followed by that type.
    fn definitions(&self, values: &[Value]) -> String {
        let runs = values.chunk_by(|&a, &b| self.func.ty(a) == self.func.ty(b));
        list(runs, |run| format!("{}: {}", self.values(run), self.func.ty(run[0])))
    }

    fn label(&self, block: Block, inside: String) -> String {
        let name = self.blocks[block].unwrap_or(block);
        if inside.is_empty() { name.to_string() } else { format!("{name}({inside})") }
    }

    fn edge(&self, edge: &Edge) -> String {
        self.label(edge.to, self.values(&edge.args))
    }

    fn inst(&self, inst: Inst) -> String {
        let data = &self.func[inst];
        let results = self.definitions(&data.results().collect::<Vec<_>>());
        let equals = if results.is_empty() { "" } else { " = " };
        format!("{results}{equals}{} {}", data.op, self.values(&data.args)).trim_end().to_owned()
    }

    fn block(&self, f: &mut Formatter, block: Block) -> fmt::Result {
        let data = &self.func[block];
        let unroll = match data.unroll {
            Unroll::Auto => String::new(),
            Unroll::Full => " unroll".into(),
            Unroll::By(factor) => format!(" unroll {factor}"),
        };
        writeln!(f, "{}:{unroll}", self.label(block, self.definitions(&data.params)))?;
        data.insts.iter().try_for_each(|&inst| writeln!(f, "    {}", self.inst(inst)))?;
        let end = match &data.terminator {
            Terminator::Jump(edge) => format!("jump {}", self.edge(edge)),
            Terminator::Branch(condition, [then, otherwise]) => {
                format!("branch {}, {}, {}", self.value(*condition), self.edge(then), self.edge(otherwise))
            }
            Terminator::Return(values) => format!("return {}", self.values(values)),
            Terminator::Unreachable => "unreachable".into(),
        };
        writeln!(f, "    {}", end.trim_end())
    }
}

/// The name, and any data in brackets.
impl Display for Op {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(self.name())?;
        data_words(*self).map_or(Ok(()), |words| write!(f, "[{words}]"))
    }
}

/// Which numbers values and blocks are shown with.
#[derive(Clone, Copy, PartialEq)]
enum Numbers {
    Own,
    InOrder,
}

impl Function {
    /// One instruction, for messages. Values keep their own numbers.
    pub fn show(&self, inst: Inst) -> String {
        Printer::new(self).inst(inst)
    }

    fn write(&self, f: &mut Formatter, id: FuncId, numbers: Numbers) -> fmt::Result {
        let types = |types: &[Type]| list(types, Type::to_string);
        let arrow = if self.results.is_empty() { "" } else { " -> " };
        let name: String = self.name.chars().map(|c| if c.is_alphanumeric() { c } else { '_' }).collect();
        if !self.is_defined() {
            return writeln!(f, "fn {id} {name}({}){arrow}{}", types(&self.params), types(&self.results));
        }
        writeln!(f, "fn {id} {name}{arrow}{} {{", types(&self.results))?;
        self.slots.iter().try_for_each(|(slot, data)| writeln!(f, "    slot {slot} {} {}", data.size, data.align))?;
        let cfg = Cfg::new(self);
        let mut printer = Printer::new(self);
        if numbers == Numbers::InOrder {
            printer.renumber(cfg.order());
        }
        cfg.order().iter().try_for_each(|&block| printer.block(f, block))?;
        writeln!(f, "}}")
    }
}

/// Keeps the numbers that [`Function::show`] and the verifier use.
impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.write(f, FuncId::from_u32(0), Numbers::Own)
    }
}

fn write_functions(f: &mut Formatter, functions: &PrimaryMap<FuncId, Function>) -> fmt::Result {
    functions.iter().try_for_each(|(id, func)| func.write(f, id, Numbers::InOrder))
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (id, global) in &self.globals {
            write!(f, "global {id} {} {} {} {}", global.name, global.space, global.size, global.align)?;
            if let Some(bytes) = &global.init {
                f.write_str(if bytes.is_empty() { " =" } else { " = " })?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
            }
            global.relocations.iter().try_for_each(|to| write!(f, ", {} {} {}", to.offset, to.target, to.addend))?;
            writeln!(f)?;
        }
        write_functions(f, &self.functions)
    }
}

impl Display for LoweredKernel {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write_functions(f, &self.functions)
    }
}
