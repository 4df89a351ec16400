//! Shifts and bitwise operations that together are one instruction. The assembler finds only some of them by itself.
//!
//! Only the last operation of each is replaced. The assembler drops those that then have no use.

use cranelift_entity::SecondaryMap;
use cruller_ir::{Cfg, Function, Inst, InstData, Op, Type, Value};

#[derive(Clone, Copy)]
pub enum Idiom {
    /// To the left.
    Rotation { value: Value, count: u32 },
    /// The selector has four bits for each byte, which count through the bytes of both sources. A missing one is zero.
    Permutation { sources: [Option<Value>; 2], selector: u16 },
    /// The first input gives the highest bit of the index into the truth table.
    Logic { inputs: [Value; 3], table: u8 },
}

pub struct Idioms(SecondaryMap<Inst, Option<Idiom>>);

impl Idioms {
    pub fn find(func: &Function, cfg: &Cfg) -> Idioms {
        let (mut idioms, mut origins) = (SecondaryMap::new(), Origins::default());
        for &inst in cfg.order().iter().flat_map(|&block| &func[block].insts) {
            let data = &func[inst];
            if matches!(data.args[..], [first, _] if matches!(func.ty(first), Type::I32 | Type::I64)) {
                let permutation = origins.note(func, data).and_then(|bytes| permutation(data, bytes));
                idioms[inst] = permutation.or_else(|| rotation(func, data)).or_else(|| logic(func, data));
            }
        }
        Idioms(idioms)
    }

    pub fn of(&self, inst: Inst) -> Option<Idiom> {
        self.0[inst]
    }
}

/// Whether the operation gives the union of operands that share no bit.
fn joins(op: Op) -> bool {
    matches!(op, Op::Or | Op::Xor | Op::Add)
}

fn rotation(func: &Function, data: &InstData) -> Option<Idiom> {
    joins(data.op).then_some(())?;
    let bits = func.ty(data.result()).bits();
    let shift = |op: Op| {
        let shift = data.args.iter().filter_map(|&arg| func.producer(arg)).find(|shift| shift.op == op)?;
        Some((shift.args[0], func.as_const(shift.args[1])? as u32 % bits))
    };
    let ((value, count), (other, rest)) = (shift(Op::Shl)?, shift(Op::ShrU)?);
    (value == other && count + rest == bits).then_some(Idiom::Rotation { value, count })
}

/// Where each byte of a 32-bit value comes from: a byte of another value, or none for zero.
type Bytes = [Option<(Value, u8)>; 4];

/// The bytes of the values that only rearrange others.
#[derive(Default)]
struct Origins(SecondaryMap<Value, Option<Bytes>>);

impl Origins {
    fn of(&self, value: Value) -> Bytes {
        self.0[value].unwrap_or([0, 1, 2, 3].map(|index| Some((value, index))))
    }

    fn note(&mut self, func: &Function, data: &InstData) -> Option<Bytes> {
        (func.ty(data.args[0]) == Type::I32).then_some(())?;
        let (a, b) = (self.of(data.args[0]), self.of(data.args[1]));
        let bytes = match (data.op, func.as_const(data.args[1]).map(|bits| bits as u32)) {
            (Op::And, Some(mask)) if mask.to_le_bytes().iter().all(|byte| matches!(byte, 0 | 0xff)) => {
                std::array::from_fn(|place| a[place].filter(|_| mask.to_le_bytes()[place] != 0))
            }
            (Op::Shl, Some(count @ (8 | 16 | 24))) => {
                std::array::from_fn(|place| a[place.checked_sub(count as usize / 8)?])
            }
            (Op::ShrU, Some(count @ (8 | 16 | 24))) => {
                std::array::from_fn(|place| *a.get(place + count as usize / 8)?)
            }
            (op, None) if joins(op) && (0..4).all(|place| a[place].is_none() || b[place].is_none()) => {
                std::array::from_fn(|place| a[place].or(b[place]))
            }
            _ => return None,
        };
        self.0[data.result()] = Some(bytes);
        Some(bytes)
    }
}

fn permutation(data: &InstData, bytes: Bytes) -> Option<Idiom> {
    // A lone shift or mask is as cheap, and the assembler can join it to what follows.
    bytes.iter().flatten().any(|(source, _)| !data.args.contains(source)).then_some(())?;
    let (mut sources, mut selector) = (Vec::new(), 0);
    for (place, byte) in bytes.into_iter().enumerate() {
        let (source, index) = byte.map_or((None, 0), |(value, index)| (Some(value), index));
        selector |= (4 * number_of(&mut sources, source) as u16 + u16::from(index)) << (4 * place);
    }
    (sources.len() <= 2).then(|| Idiom::Permutation { sources: [sources[0], sources[sources.len() - 1]], selector })
}

/// Its place in a list, to which it is added if it is new.
fn number_of<T: Copy + PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|&known| known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

/// A function of three values in which one comes twice, such as their majority.
fn logic(func: &Function, data: &InstData) -> Option<Idiom> {
    const DEPTHS: [u32; 2] = [3, 2];
    DEPTHS.into_iter().find_map(|depth| {
        let mut tree = Tree { func, inputs: Vec::new(), operations: 0 };
        let table = tree.operation(data, depth)?;
        let inputs = tree.inputs.try_into().ok()?;
        (tree.operations > 2).then_some(Idiom::Logic { inputs, table })
    })
}

/// Bitwise operations, and the values that they start from.
struct Tree<'a> {
    func: &'a Function,
    inputs: Vec<Value>,
    operations: u32,
}

impl Tree<'_> {
    /// For each input, the truth table of the function that is just that input.
    const INPUTS: [u8; 3] = [0xf0, 0xcc, 0xaa];

    fn combiner(op: Op) -> Option<fn(u8, u8) -> u8> {
        match op {
            Op::And => Some(|a, b| a & b),
            Op::Or => Some(|a, b| a | b),
            Op::Xor => Some(|a, b| a ^ b),
            _ => None,
        }
    }

    fn operation(&mut self, data: &InstData, depth: u32) -> Option<u8> {
        let combine = Self::combiner(data.op)?;
        self.operations += 1;
        Some(combine(self.operand(data.args[0], depth - 1)?, self.operand(data.args[1], depth - 1)?))
    }

    fn operand(&mut self, value: Value, depth: u32) -> Option<u8> {
        match self.func.producer(value) {
            Some(data) if depth > 0 && Self::combiner(data.op).is_some() => self.operation(data, depth),
            _ => Self::INPUTS.get(number_of(&mut self.inputs, value)).copied(),
        }
    }
}
