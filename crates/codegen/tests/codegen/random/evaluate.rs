//! What a random kernel should do, one work-item at a time. As a judge, it shares no code with the constant folder.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use cruller_ir::{
    AtomicOp, FloatCond, FuncId, Function, InstData, IntCond, Op, Query, Surface, Terminator, Type, Value,
};
use half::f16;

use super::generate::{ARRAYS, BYTES, INPUT, OUTPUT};

/// Where the input lies, after the output, in the one flat memory.
const INPUT_ADDRESS: u64 = 1 << 16;

pub struct Machine<'a> {
    functions: &'a PrimaryMap<FuncId, Function>,
    width: u64,
    item: u64,
    /// The input, which is also the struct.
    input: &'a [u8],
    output: Vec<u8>,
    private: Vec<u8>,
}

pub fn output(functions: &PrimaryMap<FuncId, Function>, width: u32, items: u32, input: &[u8]) -> Vec<u8> {
    let (output, private) = (vec![0; (items * BYTES) as usize], vec![0; 4 * BYTES as usize]);
    let mut machine = Machine { functions, width: width.into(), item: 0, input, output, private };
    for item in 0..items {
        machine.item = item.into();
        machine.call(functions.values().next_back().unwrap(), Vec::new());
    }
    machine.output
}

fn read(bytes: &[u8], offset: u64, ty: Type) -> u64 {
    bytes[offset as usize..][..ty.bits() as usize / 8].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

fn start_of(surface: Surface) -> u64 {
    if let Surface::Array(number) = surface { ARRAYS[usize::from(number)].offset.into() } else { 0 }
}

fn float(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::F16 => f16::from_bits(bits as u16).into(),
        Type::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

fn rounded(ty: Type, number: f64) -> u64 {
    match ty {
        Type::F16 => f16::from_f32(number as f32).to_bits().into(),
        Type::F32 => (number as f32).to_bits().into(),
        _ => number.to_bits(),
    }
}

impl Machine<'_> {
    fn call(&mut self, func: &Function, mut args: Vec<u64>) -> Vec<u64> {
        let mut values = SecondaryMap::<Value, u64>::new();
        let get = |values: &SecondaryMap<Value, u64>, list: &[Value]| -> Vec<u64> {
            list.iter().map(|&value| func.as_const(value).unwrap_or(values[value])).collect()
        };
        let mut block = Function::ENTRY;
        loop {
            func[block].params.iter().zip(args).for_each(|(&param, bits)| values[param] = bits);
            for inst in func[block].insts.iter().map(|&inst| &func[inst]) {
                let results = self.execute(func, inst, &get(&values, &inst.args));
                inst.results().zip(results).for_each(|(value, bits)| values[value] = bits & func.ty(value).mask());
            }
            let edge = match &func[block].terminator {
                Terminator::Jump(edge) => edge,
                Terminator::Branch(condition, edges) => &edges[1 - get(&values, &[*condition])[0] as usize],
                other => return get(&values, other.operands()),
            };
            (block, args) = (edge.to, get(&values, &edge.args));
        }
    }

    fn load(&self, surface: Surface, address: u64, ty: Type) -> u64 {
        match surface {
            _ if surface.is_private() => read(&self.private, start_of(surface) + address, ty),
            Surface::Arg(INPUT) => read(self.input, address, ty),
            _ if address >= INPUT_ADDRESS => read(self.input, address - INPUT_ADDRESS, ty),
            _ => read(&self.output, address, ty),
        }
    }

    fn store(&mut self, surface: Surface, address: u64, ty: Type, bits: u64) {
        let memory = if surface.is_private() { &mut self.private } else { &mut self.output };
        let size = ty.bits() as usize / 8;
        memory[(start_of(surface) + address) as usize..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }

    fn execute(&mut self, func: &Function, inst: &InstData, args: &[u64]) -> Vec<u64> {
        let ty = func.ty(inst.results().next().unwrap_or_else(|| inst.args[1]));
        let addresses = || (args[0]..).step_by(ty.bits() as usize / 8);
        let result = match inst.op {
            Op::Call(callee) => return self.call(&self.functions[callee], args.to_vec()),
            Op::Load(access) => {
                return addresses().take(inst.results().len()).map(|at| self.load(access.surface, at, ty)).collect();
            }
            Op::Store(access) => {
                addresses().zip(&args[1..]).for_each(|(at, &bits)| self.store(access.surface, at, ty, bits));
                return Vec::new();
            }
            Op::Atomic(update, access) => {
                let old = self.load(access.surface, args[0], ty);
                let new = match update {
                    AtomicOp::Add => old + args[1],
                    AtomicOp::MaxS => ty.signed(old).max(ty.signed(args[1])) as u64,
                    _ if old == args[1] => args[2],
                    _ => old,
                };
                self.store(access.surface, args[0], ty, new);
                old
            }
            Op::Query(Query::Address(Surface::Arg(OUTPUT))) => 0,
            Op::Query(Query::Address(_)) => INPUT_ADDRESS,
            Op::Query(_) => self.item,
            Op::ArgRead(_) => read(self.input, args[0], ty),
            // Only each item's own element of the input is shuffled.
            Op::Shuffle => {
                let item = self.item - self.item % self.width + args[1] % self.width;
                read(self.input, item * u64::from(ty.bits() / 8) % u64::from(BYTES), ty)
            }
            Op::Select => args[2 - args[0] as usize],
            op if func.ty(inst.args[0]).is_float() => on_floats(op, func.ty(inst.args[0]), ty, args),
            op => on_integers(op, func.ty(inst.args[0]), ty, args[0], args[args.len() - 1]),
        };
        vec![result]
    }
}

fn on_integers(op: Op, ty: Type, to: Type, a: u64, b: u64) -> u64 {
    let (signed_a, signed_b, count) = (ty.signed(a), ty.signed(b), b % u64::from(ty.bits()));
    match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::MulHiS => ((signed_a * signed_b) >> 32) as u64,
        Op::MulHiU => (a * b) >> 32,
        Op::DivS => (signed_a / signed_b) as u64,
        Op::DivU => a / b,
        Op::RemS => (signed_a % signed_b) as u64,
        Op::RemU => a % b,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::MinS => signed_a.min(signed_b) as u64,
        Op::MinU => a.min(b),
        Op::MaxS => signed_a.max(signed_b) as u64,
        Op::MaxU => a.max(b),
        Op::Shl => a << count,
        Op::ShrS => (signed_a >> count) as u64,
        Op::ShrU => a >> count,
        Op::Abs => signed_a.unsigned_abs(),
        Op::Clz => (a as u32).leading_zeros().into(),
        Op::Popcount => a.count_ones().into(),
        Op::BitReverse => (a as u32).reverse_bits().into(),
        Op::ZExt | Op::Trunc => a,
        Op::SExt => signed_a as u64,
        Op::SToF if to == Type::F32 => (signed_a as f32).to_bits().into(),
        Op::UToF if to == Type::F32 => (a as f32).to_bits().into(),
        Op::SToF => (signed_a as f64).to_bits(),
        Op::UToF => (a as f64).to_bits(),
        Op::ICmp(cond) => {
            let order = if cond.is_signed() { signed_a.cmp(&signed_b) } else { a.cmp(&b) };
            u64::from(match cond {
                IntCond::Eq => order.is_eq(),
                IntCond::Ne => order.is_ne(),
                IntCond::LtS | IntCond::LtU => order.is_lt(),
                IntCond::LeS | IntCond::LeU => order.is_le(),
                IntCond::GtS | IntCond::GtU => order.is_gt(),
                IntCond::GeS | IntCond::GeU => order.is_ge(),
            })
        }
        _ => unreachable!("`{}` is not generated", op.name()),
    }
}

fn on_floats(op: Op, ty: Type, to: Type, args: &[u64]) -> u64 {
    let [a, b, c] = [0, 1, 2].map(|index| float(ty, args[index.min(args.len() - 1)]));
    let exact = match op {
        Op::FAdd => a + b,
        Op::FSub => a - b,
        Op::FMul => a * b,
        Op::FDiv => a / b,
        Op::Sqrt => a.sqrt(),
        Op::Fma if ty == Type::F32 => (a as f32).mul_add(b as f32, c as f32).into(),
        Op::Fma => a.mul_add(b, c),
        Op::FMin => a.min(b),
        Op::FMax => a.max(b),
        Op::FNeg => -a,
        Op::FAbs => a.abs(),
        Op::FConvert => a,
        Op::FToS => return if to == Type::I32 { a as i32 as u64 } else { a as i64 as u64 },
        Op::FToU => return if to == Type::I32 { (a as u32).into() } else { a as u64 },
        Op::FCmp(cond) => {
            let outcomes = [a == b, a != b, a < b, a <= b, a > b, a >= b];
            return outcomes[FloatCond::ALL.iter().position(|&known| known == cond).unwrap()].into();
        }
        _ => unreachable!("`{}` is not generated", op.name()),
    };
    rounded(to, exact)
}
