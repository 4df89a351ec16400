//! Connects a kernel's parameters to its arguments.

use cruller_ir::{Access, ArgKind, Function, Op, SamplerRef, Surface, Type, Value, Values};

use super::origins::{Origin, Root};
use crate::Env;
use crate::edit::prepend;
use crate::passes::expand_copies;

/// How many buffer arguments can have a surface of their own. The rest are reached through their addresses.
fn spare_surfaces(env: &Env) -> usize {
    let images = env.args.iter().filter(|arg| matches!(arg.kind, ArgKind::Image { .. }));
    env.target.argument_surfaces.saturating_sub(images.count())
}

/// Replaces the uses of numbers and handles. Gives the pointers, which stay parameters until they are lowered.
pub fn bind(func: &mut Function, env: &Env) -> Vec<Root> {
    let (mut roots, mut surfaces) = (Vec::new(), 0..spare_surfaces(env));
    prepend(func, |builder| {
        let mut params = builder.params().into_iter();
        for (info, arg) in env.args.iter().zip(0..) {
            let lanes = if let ArgKind::Value { lanes, .. } = info.kind { lanes.into() } else { 1 };
            for (param, lane) in params.by_ref().take(lanes).zip(0..) {
                let mut root = |origin| roots.push(Root { param, arg, origin });
                let value = match info.kind {
                    ArgKind::Value { .. } => {
                        let ty = builder.ty(param);
                        let offset = builder.constant(Type::I32, lane * u64::from(env.target.size_of(ty)));
                        builder.typed(Op::ArgRead(arg), &[offset], ty)
                    }
                    ArgKind::Image { .. } => builder.constant(Type::I32, arg.into()),
                    ArgKind::Sampler => builder.constant(Type::I32, SamplerRef::Arg(arg).handle()),
                    pointer => {
                        root(match pointer {
                            ArgKind::Aggregate { .. } => Origin::ByValue(arg),
                            ArgKind::Local { .. } => Origin::In(Surface::Local),
                            _ if env.large_buffers.contains(&arg) => Origin::In(Surface::Flat),
                            _ => Origin::of_buffer(surfaces.next().map_or(Surface::Flat, |_| Surface::Arg(arg)), env),
                        });
                        continue;
                    }
                };
                builder.func.replace(param, value);
            }
        }
    });
    func.resolve_aliases();
    roots
}

/// Gives private copies to the by-value arguments that are written, or whose address gets away.
pub fn copy_to_slots(func: &mut Function, roots: &[Root], escaping: &[u16], env: &Env) {
    let mut copies = Vec::new();
    prepend(func, |builder| {
        for root in roots.iter().filter(|root| escaping.contains(&root.arg)) {
            let ArgKind::Aggregate { size, align } = env.args[usize::from(root.arg)].kind else { continue };
            let slot = builder.slot(size, align);
            let address = builder.slot_addr(slot);
            let copy = builder.inst(Op::Copy { size, align: Access::aligned(align).align }, &[address, address], &[]);
            copies.push((copy, root.param, address));
        }
    });
    let redirect = |value: &mut Value| {
        if let Some(&(.., address)) = copies.iter().find(|(_, param, _)| param == value) {
            *value = address;
        }
    };
    func.change_insts(|data| data.args.iter_mut().for_each(redirect));
    func.blocks.values_mut().for_each(|block| block.terminator.uses_mut().for_each(redirect));
    for &(copy, param, address) in &copies {
        func[copy].args = Values::from_slice(&[address, param]);
    }
    expand_copies(func, env);
}
