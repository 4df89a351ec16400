//! Turns `printf` into a record in the printf buffer, in the layout that `KernelInfo::printf_sites` describes.

use cruller_ir::{
    Access, AtomicOp, Builder, Edge, Function, IntCond, Op, PrintfOperand, Query, Space, Surface, Type, Value,
};
use smallvec::smallvec;

use crate::Env;
use crate::edit::expand;

const BUFFER: Access = Access { surface: Surface::Printf, align: 4, volatile: false };
const HEADER_BYTES: u64 = 8;

pub fn expand_printf(func: &mut Function, env: &Env, sites: &mut Vec<Vec<PrintfOperand>>) {
    expand(func, |builder, data| {
        if data.op != Op::Printf {
            return None;
        }
        let mut words = vec![builder.constant(Type::I64, sites.len() as u64 + 1)];
        let (mut operands, values): (Vec<_>, Vec<_>) = data.args.iter().map(|&arg| encode(builder, env, arg)).unzip();
        words.extend(values);
        if operands.contains(&PrintfOperand::Pointer) {
            let data = builder.typed(Op::Query(Query::Address(Surface::Data)), &[], env.target.size_type());
            operands.push(PrintfOperand::DataAddress);
            words.push(builder.zext_or_trunc(data, Type::I64));
        }
        sites.push(operands);
        Some(smallvec![append(builder, &words)])
    });
}

fn encode(builder: &mut Builder, env: &Env, value: Value) -> (PrintfOperand, Value) {
    let (ty, size) = (builder.ty(value), env.target.size_type());
    let bits = ty.bits().max(8) as u8;
    let (operand, number) = match ty {
        Type::Ptr(Space::Constant) => {
            let address = builder.typed(Op::PtrToInt, &[value], size);
            let data = builder.typed(Op::Query(Query::Address(Surface::Data)), &[], size);
            (PrintfOperand::String, builder.op(Op::Sub, &[address, data]))
        }
        Type::Ptr(_) => (PrintfOperand::Pointer, builder.typed(Op::PtrToInt, &[value], size)),
        _ if ty.is_int() => (PrintfOperand::Int { bits }, value),
        _ => {
            let int = Type::int(ty.bits()).expect("a float has the width of an integer");
            (PrintfOperand::Float { bits }, builder.typed(Op::Bitcast, &[value], int))
        }
    };
    (operand, builder.zext_or_trunc(number, Type::I64))
}

/// Claims room for the words and writes them. Gives `printf`'s result.
fn append(builder: &mut Builder, words: &[Value]) -> Value {
    let [zero, four, size, failure] =
        [0, 4, 8 * words.len() as u64, u64::MAX].map(|bits| builder.constant(Type::I32, bits));
    let [claim, write, after] = [(); 3].map(|()| builder.func.add_block());
    let full = Edge { to: after, args: smallvec![failure] };
    // Looking first keeps the counter of a full buffer from ever wrapping round. A lost call leaves it past the capacity.
    let claimed = builder.load(Access { volatile: true, ..BUFFER }, zero, Type::I32, 1)[0];
    let capacity = builder.load(BUFFER, four, Type::I32, 1)[0];
    let has_room = builder.op(Op::ICmp(IntCond::LeU), &[claimed, capacity]);
    builder.branch(has_room, claim, full.clone());

    builder.block = claim;
    let start = builder.op(Op::Atomic(AtomicOp::Add, BUFFER), &[zero, size]);
    let end = builder.op(Op::Add, &[start, size]);
    let fits = builder.op(Op::ICmp(IntCond::LeU), &[end, capacity]);
    builder.branch(fits, write, full);

    builder.block = write;
    for (pair, index) in words.chunks(2).zip(0..) {
        let address = builder.op_const(Op::Add, start, HEADER_BYTES + 16 * index);
        builder.store(Access { align: 8, ..BUFFER }, address, pair);
    }
    builder.jump(after, &[zero]);
    builder.block = after;
    builder.func.add_param(after, Type::I32)
}
