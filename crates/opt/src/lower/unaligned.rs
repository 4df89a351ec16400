//! Splits each access that is aligned below the size of its values, as in packed structs, into pieces that are not.

use cruller_ir::{Function, Op, Type, Values};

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
        let piece = Type::int(8 * align).filter(|_| align < size)?;
        let shifts = (0..8 * size).step_by(piece.bits() as usize);
        let mut results = Values::new();
        for index in 0..count {
            let offset = builder.constant(target.size_type(), (index * size).into());
            let address = builder.op(Op::PtrAdd, &[data.args[0], offset]);
            if let Some(&stored) = data.args.get(1 + index as usize) {
                let pieces: Values =
                    shifts.clone().map(|shift| extract(builder, target, stored, shift, piece)).collect();
                builder.store(access, address, &pieces);
            } else {
                let (pieces, zero) = (builder.load(access, address, piece, shifts.len()), builder.constant(ty, 0));
                results.push(
                    shifts
                        .clone()
                        .zip(pieces)
                        .fold(zero, |whole, (shift, part)| insert(builder, target, whole, shift, part)),
                );
            }
        }
        Some(results)
    });
}
