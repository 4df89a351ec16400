//! Reads the text form, a line at a time.

use std::str::FromStr;

use rustc_hash::FxHashMap;

use super::words::{entity, parse_op, parse_type};
use crate::{
    Block, Edge, Function, GlobalData, Linkage, Loc, Module, Op, Relocation, SlotData, Space, Terminator, Type, Unroll,
    Value, Values,
};

#[derive(Debug, thiserror::Error)]
#[error("line {line}: cannot read `{text}`")]
pub struct ParseError {
    line: usize,
    text: String,
}

/// Functions, globals and slots must be numbered in order, and values defined before the line that uses them. The
/// functions are external, and none is a kernel.
impl FromStr for Module {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Module, ParseError> {
        let mut module = Module::default();
        let mut body: Option<Body> = None;
        for (index, whole) in text.lines().enumerate() {
            let line = whole.split("//").next().unwrap_or_default().trim();
            let read = match (&mut body, line) {
                (_, "") => Some(()),
                (Some(_), "}") => body.take().and_then(Body::finish).map(|func| _ = module.functions.push(func)),
                (Some(body), _) => body.line(line, Loc { line: index as u32 + 1, ..Loc::NONE }),
                (None, _) if line.starts_with("global ") => global(line).map(|data| _ = module.globals.push(data)),
                (None, _) => header(line).map(|func| match line.ends_with('{') {
                    true => body = Some(Body { func, ..Body::default() }),
                    false => _ = module.functions.push(func),
                }),
            };
            read.ok_or_else(|| ParseError { line: index + 1, text: line.into() })?;
        }
        body.map_or(Ok(module), |_| {
            Err(ParseError { line: text.lines().count(), text: "a function without its }".into() })
        })
    }
}

impl Op {
    /// Reads what `Display` writes, such as `load[align 4]`.
    pub fn from_text(text: &str) -> Option<Op> {
        let (name, words) = text.strip_suffix(']').map_or(Some((text, "")), |rest| rest.split_once('['))?;
        parse_op(name, &words.split_whitespace().collect::<Vec<_>>())
    }
}

fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// Splits `name(inside)`; the parentheses are optional.
fn call_form(text: &str) -> Option<(&str, &str)> {
    match text.split_once('(') {
        Some((name, rest)) => Some((name.trim(), rest.trim_end().strip_suffix(')')?)),
        None => Some((text.trim(), "")),
    }
}

fn header(line: &str) -> Option<Function> {
    let (_, rest) = line.strip_prefix("fn ")?.trim_end_matches('{').split_once(' ')?;
    let (head, results) = rest.split_once("->").unwrap_or((rest, ""));
    let (name, params) = call_form(head)?;
    let types = |text| items(text).map(parse_type).collect::<Option<Vec<_>>>();
    Some(Function::declare(name, Linkage::External, types(params)?, types(results)?))
}

fn global(line: &str) -> Option<GlobalData> {
    fn words(text: &str) -> Vec<&str> {
        text.split_whitespace().collect()
    }
    let mut parts = items(line);
    let first = words(parts.next()?);
    let [_, _, name, space, size, align, init @ ..] = first.as_slice() else { return None };
    let hex = |digits: &str| {
        (0..digits.len())
            .step_by(2)
            .map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok())
            .collect::<Option<_>>()
    };
    let init = match init {
        [] => None,
        ["=", digits @ ..] => Some(hex(&digits.concat())?),
        _ => return None,
    };
    let relocation = |part| match *words(part).as_slice() {
        [offset, target, addend] => Some(Relocation {
            offset: offset.parse().ok()?,
            target: entity(target, 'g')?,
            addend: addend.parse().ok()?,
        }),
        _ => None,
    };
    Some(GlobalData {
        name: (*name).into(),
        linkage: Linkage::Internal,
        space: Space::from_name(space)?,
        size: size.parse().ok()?,
        align: align.parse().ok()?,
        init,
        relocations: parts.map(relocation).collect::<Option<_>>()?,
    })
}

/// Names with their types, from `v0, v1: i32, v2: f32`.
fn definitions(text: &str) -> Option<Vec<(&str, Type)>> {
    let (mut all, mut untyped) = (Vec::new(), Vec::new());
    for item in items(text) {
        let (name, ty) = item.split_once(':').unwrap_or((item, ""));
        untyped.push(name);
        if !ty.is_empty() {
            let ty = parse_type(ty.trim())?;
            all.extend(untyped.drain(..).map(|name| (name, ty)));
        }
    }
    untyped.is_empty().then_some(all)
}

#[derive(Default)]
struct Body<'a> {
    func: Function,
    values: FxHashMap<&'a str, Value>,
    blocks: FxHashMap<&'a str, Block>,
    current: Option<Block>,
}

impl<'a> Body<'a> {
    fn finish(mut self) -> Option<Function> {
        self.func.params =
            self.func.blocks.get(Function::ENTRY)?.params.iter().map(|&param| self.func.ty(param)).collect();
        Some(self.func)
    }

    fn block(&mut self, name: &'a str) -> Option<Block> {
        entity::<Block>(name, 'b')?;
        Some(*self.blocks.entry(name).or_insert_with(|| self.func.add_block()))
    }

    fn value(&mut self, word: &str) -> Option<Value> {
        let Some((number, ty)) = word.split_once(':') else { return self.values.get(word).copied() };
        let ty = parse_type(ty)?;
        let bits = match (number.strip_prefix("0x"), ty) {
            (Some(digits), _) => u64::from_str_radix(digits, 16).ok()?,
            (None, Type::F32) => number.parse::<f32>().ok()?.to_bits().into(),
            (None, Type::F64) => number.parse::<f64>().ok()?.to_bits(),
            (None, Type::F16) => return None,
            (None, _) => number.parse::<i64>().ok()? as u64,
        };
        Some(self.func.constant(ty, bits))
    }

    fn values(&mut self, text: &str) -> Option<Values> {
        items(text).map(|word| self.value(word)).collect()
    }

    fn edge(&mut self, text: &'a str) -> Option<Edge> {
        let (name, args) = call_form(text)?;
        Some(Edge { to: self.block(name)?, args: self.values(args)? })
    }

    fn line(&mut self, line: &'a str, loc: Loc) -> Option<()> {
        let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
        let terminator = match first {
            "slot" => {
                let mut numbers = rest.split(' ').skip(1).map(|word| word.parse().ok());
                self.func.slots.push(SlotData { size: numbers.next()??, align: numbers.next()??, name: None });
                return Some(());
            }
            "jump" => Terminator::Jump(self.edge(rest)?),
            "branch" => {
                let (condition, edges) = rest.split_once(',')?;
                let second = edges.rfind(", b")?;
                Terminator::Branch(
                    self.value(condition)?,
                    [self.edge(&edges[..second])?, self.edge(&edges[second + 1..])?],
                )
            }
            "return" => Terminator::Return(self.values(rest)?),
            "unreachable" => Terminator::Unreachable,
            _ if first.strip_prefix('b').is_some_and(|tail| tail.starts_with(char::is_numeric)) => {
                return self.label(line);
            }
            _ => return self.inst(line, loc),
        };
        self.func[self.current.take()?].terminator = terminator;
        Some(())
    }

    fn label(&mut self, line: &'a str) -> Option<()> {
        let (head, hint) = line.rsplit_once(':')?;
        let (name, params) = call_form(head)?;
        let block = self.block(name)?;
        for (name, ty) in definitions(params)? {
            self.values.insert(name, self.func.add_param(block, ty));
        }
        self.func[block].unroll = match hint.trim() {
            "" => Unroll::Auto,
            "unroll" => Unroll::Full,
            other => Unroll::By(other.strip_prefix("unroll ")?.parse().ok()?),
        };
        self.current = Some(block);
        Some(())
    }

    fn inst(&mut self, line: &'a str, loc: Loc) -> Option<()> {
        let (results, rest) = line.split_once(" = ").unwrap_or(("", line));
        let (op, args) = rest.split_at(rest.find(']').map(|last| last + 1).or(rest.find(' ')).unwrap_or(rest.len()));
        let op = Op::from_text(op)?;
        let (names, types): (Vec<_>, Vec<_>) = definitions(results)?.into_iter().unzip();
        let args = self.values(args)?;
        let inst = self.func.add_inst(op, args, &types, loc);
        self.values.extend(names.into_iter().zip(self.func[inst].results()));
        self.func[self.current?].insts.push(inst);
        Some(())
    }
}
