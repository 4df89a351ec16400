//! Makes every image and sampler operand a constant, and answers questions about them from the launch.

use cranelift_entity::EntitySet;
use cruller_ir::{
    ArgKind, Builder, Cfg, Function, ImageAccess, ImageDim, IntCond, Op, Query, SamplerRef, Type, Value, ValueDef,
    Values,
};
use smallvec::smallvec;

use crate::edit::{contains, expand, first_that_holds, result_types};
use crate::{Env, Error};

pub fn resolve_handles(func: &mut Function, env: &Env) -> Result<(), Error> {
    if !contains(func, |op| op.handle_count() > 0) {
        return Ok(());
    }
    let (original, mut is_traceable) = (func.clone(), true);
    let cfg = Cfg::new(&original);
    expand(func, |builder, data| {
        let handles = data.args.get(..data.op.handle_count()).filter(|handles| !handles.is_empty())?;
        let mut choices: Vec<_> = handles.iter().map(|&handle| possible_handles(&original, &cfg, handle)).collect();
        choices[0] = choices[0].take().or_else(|| captured_images(data.op, env));
        let choices: Option<Vec<_>> = choices.into_iter().collect();
        is_traceable &= choices.is_some();
        let results = result_types(&builder.func, data);
        Some(specialise(builder, data.op, data.args.clone(), &choices?, &results))
    });
    if is_traceable { Ok(()) } else { Err(Error::UnknownHandle(func.name.clone())) }
}

/// The constants that reach a value through selects and parameters, if nothing else does.
fn possible_handles(func: &Function, cfg: &Cfg, handle: Value) -> Option<Vec<u64>> {
    let (mut found, mut seen, mut pending) = (Vec::new(), EntitySet::new(), vec![handle]);
    while let Some(value) = pending.pop() {
        if seen.contains(value) {
            continue;
        }
        seen.insert(value);
        match func.def(value) {
            ValueDef::Const(bits) => found.push(bits),
            ValueDef::Result(inst) if func[inst].op == Op::Select => pending.extend(&func[inst].args[1..]),
            // This is what a select between handles 0 and 1 is simplified to.
            ValueDef::Result(inst) if func[inst].op == Op::ZExt && func.ty(func[inst].args[0]) == Type::I1 => {
                found.extend([0, 1])
            }
            ValueDef::Param(block) if block != Function::ENTRY => pending.extend(cfg.incoming(func, block, value)),
            _ => return None,
        }
    }
    Some(found)
}

/// In a block, an image that cannot be traced was captured. It is one of the arguments that suit `op`.
fn captured_images(op: Op, env: &Env) -> Option<Vec<u64>> {
    let suits = |kind| match (op, kind) {
        (Op::ImageSample(used), ArgKind::Image { dim, access, .. }) => used == dim && access == ImageAccess::Read,
        (Op::ImageLoad(used), ArgKind::Image { dim, access, .. }) => used == dim && access != ImageAccess::Write,
        (Op::ImageStore(used), ArgKind::Image { dim, access, .. }) => used == dim && access != ImageAccess::Read,
        (Op::TexelLoad, ArgKind::Image { dim: ImageDim::D2, access, .. }) => access != ImageAccess::Write,
        (Op::TexelStore, ArgKind::Image { dim: ImageDim::D2, .. }) => true,
        (Op::ImageQuery(_), ArgKind::Image { .. }) => true,
        _ => false,
    };
    let found: Vec<u64> = (0..).zip(env.args).filter(|(_, arg)| suits(arg.kind)).map(|(index, _)| index).collect();
    (env.is_child && !found.is_empty()).then_some(found)
}

/// Branches on the last handle that still has `choices`, then on those before it.
fn specialise(builder: &mut Builder, op: Op, args: Values, choices: &[Vec<u64>], results: &[Type]) -> Values {
    let Some((last, rest)) = choices.split_last() else { return emit(builder, op, &args, results) };
    let test = |builder: &mut Builder, bits| builder.op_const(Op::ICmp(IntCond::Eq), args[rest.len()], bits);
    first_that_holds(builder, last, results, test, |builder, bits| {
        let mut args = args.clone();
        args[rest.len()] = builder.constant(Type::I32, bits);
        specialise(builder, op, args, rest, results)
    })
}

fn emit(builder: &mut Builder, op: Op, args: &[Value], results: &[Type]) -> Values {
    let handle = builder.func.as_const(args[0]).expect("the handle was made constant");
    let query = match (op, SamplerRef::from_handle(handle)) {
        (Op::ImageQuery(property), _) => Query::Image(handle as u16, property),
        (Op::SamplerBits, SamplerRef::Arg(arg)) => Query::SamplerBits(arg),
        (Op::SamplerBits, SamplerRef::Literal(_)) => return smallvec![args[0]],
        _ => return builder.multi(op, args, results),
    };
    builder.multi(Op::Query(query), &[], results)
}
