//! Splits each access that is aligned below the size of its values, as in packed structs, into pieces that are not.

use cruller_ir::{Access, Builder, Function, Op, Target, Type, Value, Values};

use crate::Env;
use crate::bit_fields::{extract, insert};
use crate::edit::expand;
use crate::passes::moved;

pub fn split_unaligned(func: &mut Function, env: &Env) {
    let target = env.target;
    expand(func, |builder, data| {
        let (Op::Load(access) | Op::Store(access)) = data.op else { return None };
        let (ty, count) = moved(&builder.func, data);
        let (size, align) = (target.size_of(ty), u32::from(access.align));
        let pieces = Pieces { target, access, ty: Type::int(8 * align).filter(|_| align < size)? };
        let mut results = Values::new();
        for index in 0..count {
            let offset = builder.constant(target.size_type(), (index * size).into());
            let address = builder.op(Op::PtrAdd, &[data.args[0], offset]);
            match data.args.get(1 + index as usize) {
                Some(&stored) => pieces.store(builder, address, stored),
                None => results.push(pieces.load(builder, address, ty)),
            }
        }
        Some(results)
    });
}

/// Moves a value as several integers of a smaller type.
pub struct Pieces<'a> {
    pub target: &'a Target,
    pub access: Access,
    pub ty: Type,
}

impl Pieces<'_> {
    fn shifts(&self, whole: Type) -> impl ExactSizeIterator<Item = u32> + use<> {
        (0..8 * self.target.size_of(whole)).step_by(self.ty.bits() as usize)
    }

    pub fn load(&self, builder: &mut Builder, address: Value, ty: Type) -> Value {
        let pieces = builder.load(self.access, address, self.ty, self.shifts(ty).len());
        let zero = builder.constant(ty, 0);
        self.shifts(ty).zip(pieces).fold(zero, |whole, (shift, part)| insert(builder, self.target, whole, shift, part))
    }

    pub fn store(&self, builder: &mut Builder, address: Value, value: Value) {
        let shifts = self.shifts(builder.ty(value));
        let pieces: Values = shifts.map(|shift| extract(builder, self.target, value, shift, self.ty)).collect();
        builder.store(self.access, address, &pieces);
    }
}
