//! Makes surfaces of the private variables whose addresses never escape, each with elements of one size.
//!
//! The back end then keeps such an array in registers, or in memory with the lanes' elements side by side.

use cruller_ir::{Access, Builder, Cfg, FuncId, Op, PrivateArray, Slot, Surface, Target, Type, Value, Values};

use super::layout::KernelLayout;
use super::origins::{ArrayNumbers, Origin, Origins, Root};
use super::unaligned::Pieces;
use crate::Env;
use crate::bit_fields::{extract, insert};
use crate::call_graph::Functions;
use crate::passes::{SlotUses, moved};

/// The largest element. Plain private memory is made of these.
const DWORD: u32 = 4;
/// Later passes compare surfaces in pairs. Any more variables stay in plain private memory.
const MOST_ARRAYS: usize = 256;

/// For elements of 1, 2 and 4 bytes, how many accesses at run-time indices want them.
type Votes = [u32; 3];

/// Fills `arrays`, and gives the number of each.
pub fn choose(
    functions: &Functions,
    roots: &[Root],
    layout: &KernelLayout,
    env: &Env,
    arrays: &mut Vec<PrivateArray>,
) -> ArrayNumbers {
    let mut numbers = ArrayNumbers::new();
    let all = functions.iter().flat_map(|(id, func)| func.slots.keys().map(move |slot| (id, slot)));
    let slots: Vec<(FuncId, Slot)> = all.take(u16::MAX.into()).collect();
    // The checker knows variables by their places in private memory.
    if slots.is_empty() || env.target.register_array_bytes == 0 || env.checks || !env.optimise {
        return numbers;
    }
    let mut trial = ArrayNumbers::new();
    (0..u16::MAX).zip(&slots).for_each(|(number, &(id, slot))| trial[id][slot] = Some(number));
    let origins = Origins::with_arrays(functions, roots, trial, env);
    for ((number, &(id, slot)), votes) in
        (0..u16::MAX).zip(&slots).zip(count_votes(functions, &origins, env, slots.len()))
    {
        let element = (0..).zip(votes).max_by_key(|&(_, count)| count).map_or(DWORD, |(log, _)| 1 << log);
        let size = functions[id].slots[slot].size.next_multiple_of(element);
        let gains = size <= env.target.register_array_bytes || element < DWORD;
        if gains && size > 0 && arrays.len() < MOST_ARRAYS && !origins.escaping_arrays.contains(&number) {
            numbers[id][slot] = Some(arrays.len() as u16);
            arrays.push(PrivateArray { offset: layout.slots[id][slot], size, element });
        }
    }
    numbers
}

fn count_votes(functions: &Functions, origins: &Origins, env: &Env, arrays: usize) -> Vec<Votes> {
    let mut votes = vec![Votes::default(); arrays];
    for (id, func) in functions.iter().filter(|(_, func)| !func.slots.is_empty()) {
        let places = SlotUses::new(func, &Cfg::new(func), env.target).places;
        for data in func.all_insts().filter(|data| matches!(data.op, Op::Load(_) | Op::Store(_))) {
            let address = data.args[0];
            if let Some(Origin::In(Surface::Array(number))) = origins.of_function(id).of(func, address)
                && places[address].is_none_or(|place| place.offset.is_none())
            {
                let size = env.target.size_of(moved(func, data).0).min(DWORD);
                votes[usize::from(number)][size.ilog2() as usize] += 1;
            }
        }
    }
    votes
}

/// The elements of one array.
pub struct Elements<'a> {
    pub target: &'a Target,
    pub surface: Surface,
    pub size: u32,
}

impl Elements<'_> {
    /// A load of values of these `types`, or a store of the `args` after the offset, as accesses to whole elements.
    pub fn transfer(&self, builder: &mut Builder, args: &[Value], types: &[Type]) -> Values {
        let (offset, stored) = (args[0], &args[1..]);
        let ty = stored.first().map_or_else(|| types[0], |&value| builder.ty(value));
        let size = self.target.size_of(ty);
        if size.min(DWORD) == self.size {
            let access = self.access(size);
            return builder.multi(if stored.is_empty() { Op::Load(access) } else { Op::Store(access) }, args, types);
        }
        let pieces = Pieces { target: self.target, access: self.access(self.size), ty: self.ty() };
        let mut results = Values::new();
        for index in 0..types.len() + stored.len() {
            let offset = builder.op_const(Op::Add, offset, index as u64 * u64::from(size));
            match (stored.get(index), size > self.size) {
                (Some(&value), true) => pieces.store(builder, offset, value),
                (None, true) => results.push(pieces.load(builder, offset, ty)),
                (Some(&value), false) => self.store_part(builder, offset, value),
                (None, false) => results.push(self.load_part(builder, offset, ty)),
            }
        }
        results
    }

    fn ty(&self) -> Type {
        Type::int(8 * self.size).expect("an element has the size of an integer")
    }

    fn access(&self, align: u32) -> Access {
        Access { surface: self.surface, ..Access::aligned(align) }
    }

    /// The element that a byte is in: its offset, its value as an `i32`, and the bits of it below that byte.
    fn around(&self, builder: &mut Builder, offset: Value) -> [Value; 3] {
        let start = builder.op_const(Op::And, offset, self.size.wrapping_neg().into());
        let element = builder.load(self.access(self.size), start, self.ty(), 1)[0];
        let within = builder.op_const(Op::And, offset, (self.size - 1).into());
        [start, builder.zext_or_trunc(element, Type::I32), builder.op_const(Op::Shl, within, 3)]
    }

    fn load_part(&self, builder: &mut Builder, offset: Value, ty: Type) -> Value {
        let [_, element, shift] = self.around(builder, offset);
        let shifted = builder.op(Op::ShrU, &[element, shift]);
        extract(builder, self.target, shifted, 0, ty)
    }

    fn store_part(&self, builder: &mut Builder, offset: Value, part: Value) {
        let [start, element, shift] = self.around(builder, offset);
        let shifted = builder.op(Op::ShrU, &[element, shift]);
        let wanted = insert(builder, self.target, shifted, 0, part);
        let change = builder.op(Op::Xor, &[shifted, wanted]);
        let change = builder.op(Op::Shl, &[change, shift]);
        let changed = builder.op(Op::Xor, &[element, change]);
        let changed = builder.zext_or_trunc(changed, self.ty());
        builder.store(self.access(self.size), start, &[changed]);
    }
}
