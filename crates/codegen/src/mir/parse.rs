//! The text form, read.

use cruller_hw::Model;
use cruller_hw::isa::{Arf, CondMod, Flag, GenType, Grf, MathFn, Op, Sfid};
use cruller_hw::message::{Lengths, Message};
use cruller_ir::FuncId;

use super::function::{Function, VarData, VarKind};
use super::ids::{Label, Node, Var};
use super::inst::{Condition, Exec, Inst, Marker, Opcode};
use super::operand::{Base, Bits, Operand};
use super::print::{NAMED, VAR_KINDS};

/// Every number but an immediate or a descriptor is below this.
const NUMBER_LIMIT: u32 = 1 << 22;
/// The bits of a written extended descriptor that name the shared function.
const SFID_BITS: u32 = 0xf;

fn named<T: Copy>(table: &[(T, &str)], name: &str) -> Option<T> {
    table.iter().find(|&&(_, known)| known == name).map(|&(item, _)| item)
}

/// The number after a prefix, as in `x12`.
fn number(prefix: &str, text: &str) -> Option<u32> {
    text.strip_prefix(prefix)?.parse().ok().filter(|&number| number < NUMBER_LIMIT)
}

fn hexadecimal(text: &str) -> Option<u64> {
    u64::from_str_radix(text.strip_prefix("0x")?, 16).ok()
}

impl Function {
    /// It is not verified. An error names the line.
    pub fn parse(text: &str, model: Model) -> Result<Function, String> {
        let mut func = Function::default();
        for (line, number) in text.lines().zip(1..) {
            let words: Vec<&str> = line.split("//").next().unwrap_or_default().split_whitespace().collect();
            let read = match words[..] {
                [] => Some(()),
                ["var", name, kind, bytes] => func.declare(name, kind, bytes),
                [op, ref rest @ ..] => opcode(op, model).and_then(|op| func.append(op, rest)),
            };
            read.ok_or_else(|| format!("line {number}: cannot read `{}`", line.trim()))?;
        }
        Ok(func)
    }

    fn declare(&mut self, name: &str, kind: &str, bytes: &str) -> Option<()> {
        let var = Var::from_u32(number("x", name)?);
        while !self.vars.is_valid(var) {
            self.vars.push(VarData { bytes: 0, kind: VarKind::Opaque });
        }
        self.vars[var] = VarData { bytes: number("", bytes)?, kind: named(&VAR_KINDS, kind)? };
        Some(())
    }

    fn node(&mut self, node: Node) -> Node {
        while !self.predecessors.is_valid(node) {
            self.predecessors.push(Default::default());
        }
        node
    }

    fn append(&mut self, op: Opcode, words: &[&str]) -> Option<()> {
        let (options, words): (Vec<&str>, Vec<&str>) =
            words.iter().partition(|&&word| word.contains('=') || word == "saturate");
        let mut inst = match (op, &words[..]) {
            (Opcode::Marker(marker), []) => Inst::marker(marker),
            (Opcode::Marker(_), _) => return None,
            (_, [lanes, dst, sources @ ..]) if sources.len() <= 3 => {
                let sources: Option<Vec<Operand>> = sources.iter().map(|source| operand(source)).collect();
                Inst::new(op, exec(lanes)?, operand(dst)?, &sources?)
            }
            _ => return None,
        };
        match inst.as_marker() {
            Some(Marker::Node(node)) => _ = self.node(node),
            Some(Marker::Label(label) | Marker::Jump(label)) => self.labels = self.labels.max(label.as_u32() + 1),
            _ => {}
        }
        for option in options {
            match (option.split_once('='), inst.as_marker()) {
                (None, _) => inst.saturate = true,
                (Some(("from", from)), Some(Marker::Node(node))) => {
                    let from = self.node(Node::from_u32(number("n", from)?));
                    self.predecessors[node].push(from);
                }
                (Some(("temp", temp)), _) => inst.temp = operand(temp)?,
                (Some(("flag", flag)), _) => inst.flag = Flag::from_name(flag)?,
                (Some((key @ ("when" | "unless"), flag)), _) => {
                    inst = inst.when(Condition { flag: Flag::from_name(flag)?, inverted: key == "unless" });
                }
                (Some((cond, flag)), _) => inst = inst.with_cond(CondMod::from_name(cond)?, Flag::from_name(flag)?),
            }
        }
        self.code.push(inst);
        Some(())
    }
}

fn opcode(text: &str, model: Model) -> Option<Opcode> {
    Some(match text.split('.').collect::<Vec<_>>()[..] {
        [name] => named(&NAMED, name).or_else(|| Op::from_name(name).map(Opcode::Alu))?,
        ["math", function] => Opcode::Math(MathFn::from_name(function)?),
        ["call", callee] => Opcode::Call(FuncId::from_u32(number("", callee)?)),
        ["node", node] => Opcode::Marker(Marker::Node(Node::from_u32(number("n", node)?))),
        ["label", label] => Opcode::Marker(Marker::Label(Label::from_u32(number("L", label)?))),
        ["jump", label] => Opcode::Marker(Marker::Jump(Label::from_u32(number("L", label)?))),
        ["send", more, desc] => {
            let [more, desc] = [more, desc].map(|text| u32::try_from(hexadecimal(text)?).ok());
            let (sfid, more, desc) = (Sfid::from_code(more? & SFID_BITS)?, more? & !SFID_BITS, desc?);
            let message = Message::decode(model.generation(), sfid, desc, more).ok()?;
            Opcode::Send(message, Lengths::of(desc, more).second as u8)
        }
        _ => return None,
    })
}

fn exec(text: &str) -> Option<Exec> {
    let inner = text.strip_prefix('(')?.strip_suffix(')')?;
    let (lanes, first) = inner.split_once('|').unwrap_or((inner, "M0"));
    let no_mask = lanes.starts_with('W');
    Some(Exec { lanes: number(if no_mask { "W" } else { "" }, lanes)?, first: number("M", first)?, no_mask })
}

fn operand(text: &str) -> Option<Operand> {
    let mut parts = text.split(':');
    let (mut place, ty) = (parts.next()?, GenType::from_name(parts.next()?)?);
    if let Some(bits) = hexadecimal(place) {
        return Some(Operand::new(Base::Imm(Bits(bits)), ty, 0));
    }
    let [negate, abs] = ["-", "(abs)"].map(|mark| place.strip_prefix(mark).map(|rest| place = rest).is_some());
    let (place, stride) = place.split_once('<').unwrap_or((place, "1>"));
    let (name, offset) = place.split_once('+').unwrap_or((place, "0"));
    let (base, start) = base(name)?;
    let plain = Operand::new(base, ty, stride.strip_suffix('>')?.parse().ok()?).plus(start + number("", offset)?);
    parts.try_fold(Operand { negate, abs, ..plain }, |operand, mark| match mark {
        "repeats" => Some(Operand { repeats: true, ..operand }),
        "both" => Some(operand.spanning_halves()),
        _ => None,
    })
}

/// With the offset from it at which the name starts.
fn base(name: &str) -> Option<(Base, u32)> {
    if let Some(register) = number("r", name) {
        return Some((Base::File, Grf::checked(register)?.address()));
    }
    let base = match (number("x", name), number("ids", name)) {
        (Some(var), _) => Base::Var(Var::from_u32(var)),
        (_, Some(dimension @ 0..3)) => Base::LocalIds(dimension as u8),
        _ if name == "null" => Base::Null,
        _ => Base::Arf(Arf::from_name(name)?),
    };
    Some((base, 0))
}
