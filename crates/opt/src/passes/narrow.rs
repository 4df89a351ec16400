//! Computes in 32 bits the 64-bit integers whose high half nothing needs. Most are `size_t` indices.

use cranelift_entity::EntitySet;
use cruller_ir::{Cfg, Function, InstData, Op, Type, Value, ValueDef, Values};
use smallvec::smallvec;

use crate::Env;
use crate::edit::build;
use crate::rewrite::rewrite;

pub fn narrow_int64(func: &mut Function, env: &Env) {
    let cfg = Cfg::new(func);
    let whole = needed_whole(func, &cfg);
    narrow_params(func, &cfg, &whole);
    rewrite(func, env, |rewriter, data| {
        if !keeps_halves_apart(rewriter.func, data) || whole.contains(data.result()) {
            return None;
        }
        let low =
            |&arg: &Value| if rewriter.ty(arg) == Type::I64 { rewriter.zext_or_trunc(arg, Type::I32) } else { arg };
        let args: Values = data.args.iter().map(low).collect();
        let result = rewriter.op(data.op, &args);
        Some(smallvec![rewriter.zext_or_trunc(result, Type::I64)])
    });
}

/// Whether this is a 64-bit operation whose low half depends on its operands' low halves alone.
fn keeps_halves_apart(func: &Function, data: &InstData) -> bool {
    let is_such = match data.op {
        Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Select => true,
        Op::Shl => func.as_const(data.args[1]).is_some_and(|count| count < 32),
        _ => false,
    };
    is_such && func.ty(data.result()) == Type::I64
}

/// The 64-bit values whose high half matters.
fn needed_whole(func: &Function, cfg: &Cfg) -> EntitySet<Value> {
    let mut pending: Vec<Value> = Vec::new();
    for &block in cfg.order() {
        let insts = func[block].insts.iter().map(|&inst| &func[inst]);
        let users = insts.filter(|data| data.op != Op::Trunc && !keeps_halves_apart(func, data));
        let used = users.flat_map(|data| &data.args).chain(func[block].terminator.operands());
        pending.extend(used.filter(|&&value| func.ty(value) == Type::I64));
    }
    let mut whole = EntitySet::with_capacity(func.value_count());
    while let Some(value) = pending.pop() {
        if whole.contains(value) {
            continue;
        }
        whole.insert(value);
        match func.def(value) {
            ValueDef::Result(inst) if keeps_halves_apart(func, &func[inst]) => {
                pending.extend(func[inst].args.iter().filter(|&&arg| func.ty(arg) == Type::I64));
            }
            ValueDef::Param(block) => pending.extend(cfg.incoming(func, block, value)),
            _ => {}
        }
    }
    whole
}

/// Gives each parameter that can be narrow a narrow twin, which takes over its uses.
fn narrow_params(func: &mut Function, cfg: &Cfg, whole: &EntitySet<Value>) {
    build(func, Function::ENTRY, |builder| {
        for &block in &cfg.order()[1..] {
            let params = builder.func[block].params.clone().into_iter().enumerate();
            let chosen: Vec<_> =
                params.filter(|&(_, param)| builder.ty(param) == Type::I64 && !whole.contains(param)).collect();
            let mut widenings = Vec::new();
            for (index, param) in chosen {
                let count = builder.func[block].params.len();
                for &from in cfg.predecessors(block) {
                    builder.block = from;
                    let mut terminator = std::mem::take(&mut builder.func[from].terminator);
                    for edge in
                        terminator.edges_mut().iter_mut().filter(|edge| edge.to == block && edge.args.len() == count)
                    {
                        edge.args.push(builder.zext_or_trunc(edge.args[index], Type::I32));
                    }
                    builder.terminate(terminator);
                }
                let twin = builder.func.add_param(block, Type::I32);
                let widening = builder.func.add_inst(Op::ZExt, smallvec![twin], &[Type::I64], builder.loc);
                builder.func.replace(param, builder.func[widening].result());
                widenings.push(widening);
            }
            builder.func[block].insts.splice(0..0, widenings);
        }
    });
    func.resolve_aliases();
}
