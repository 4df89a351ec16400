//! Rewrites run-time indexing of a small private array as selects among its elements, so that it can be promoted.

use cranelift_entity::SecondaryMap;
use cruller_ir::{
    Access, Builder, Cfg, Dominators, Function, InstData, IntCond, Loops, Op, Slot, Type, Uniformity, Value, Values,
};

use super::slot_uses::{SlotUses, moved};
use crate::Env;
use crate::edit::{contains, expand};

/// Beyond this many elements, a comparison and a select for each cost more than a trip to memory.
const MOST_ELEMENTS: u32 = 16;
/// Up to this many, they cost no more than bounding an index.
const FEW_ELEMENTS: u32 = 4;
/// The most selects that one array is worth.
const MOST_SELECTS: u32 = 256;

/// Says whether anything changed.
pub fn index_by_select(func: &mut Function, env: &Env) -> bool {
    if !contains(func, |op| matches!(op, Op::SlotAddr(_))) {
        return false;
    }
    let cfg = Cfg::new(func);
    let uses = SlotUses::new(func, &cfg, env.target);
    let mut chosen = SecondaryMap::<Slot, bool>::new();
    for (slot, data) in &func.slots {
        let uses = &uses.slots[slot];
        let Some(&ty) = uses.indexed.first() else { continue };
        let size = env.target.size_of(ty);
        let elements = data.size / size;
        chosen[slot] = !uses.escapes
            && uses.indexed.iter().all(|&other| other == ty)
            && data.align >= size
            && (1..=MOST_ELEMENTS).contains(&elements)
            && elements * uses.indexed.len() as u32 <= MOST_SELECTS;
    }
    if env.target.register_array_bytes > 0 && !env.checks && chosen.values().any(|&chosen| chosen) {
        leave_uniform_indices(func, env, &cfg, &uses, &mut chosen);
    }
    if !chosen.values().any(|&chosen| chosen) {
        return false;
    }
    expand(func, |builder, data| {
        let place = uses.places[*data.args.first()?].filter(|place| chosen[place.slot] && place.offset.is_none())?;
        matches!(data.op, Op::Load(_) | Op::Store(_)).then(|| select_elements(builder, env, place.slot, data))
    });
    true
}

/// A back end that indexes registers takes one move for a uniform index. But it takes one for a constant index too,
/// which promotion would not.
fn leave_uniform_indices(
    func: &Function,
    env: &Env,
    cfg: &Cfg,
    uses: &SlotUses,
    chosen: &mut SecondaryMap<Slot, bool>,
) {
    let loops = Loops::new(cfg, &Dominators::new(cfg));
    let uniformity = Uniformity::new(func, cfg, &loops, Uniformity::NO_SHARED_IDS);
    // For each slot, the greatest loop depth of an index, and whether one there varies.
    let mut hottest = SecondaryMap::<Slot, (u32, bool)>::new();
    for &block in cfg.order() {
        let steps = func[block].insts.iter().map(|&inst| &func[inst]).filter(|data| data.op == Op::PtrAdd);
        for step in steps.filter(|data| func.as_const(data.args[1]).is_none()) {
            let Some(place) = uses.places[step.args[0]] else { continue };
            hottest[place.slot] = hottest[place.slot].max((loops.depth(block), !uniformity.is_uniform(step.args[1])));
        }
    }
    for (slot, data) in &func.slots {
        let uses = &uses.slots[slot];
        let Some(&ty) = uses.indexed.first().filter(|_| chosen[slot] && !hottest[slot].1) else { continue };
        let elements = data.size / env.target.size_of(ty);
        chosen[slot] = elements <= FEW_ELEMENTS || elements as usize * uses.indexed.len() <= uses.scalars.len();
    }
}

/// The low 32 bits of a pointer's distance from the start of its slot.
fn offset_of(builder: &mut Builder, mut pointer: Value) -> Value {
    let mut offset = builder.constant(Type::I32, 0);
    while let Some(data) = builder.func.producer(pointer).filter(|data| !data.args.is_empty()) {
        let step = data.args.get(1).copied();
        pointer = data.args[0];
        if let Some(step) = step {
            let step = builder.zext_or_trunc(step, Type::I32);
            offset = builder.op(Op::Add, &[offset, step]);
        }
    }
    offset
}

fn select_elements(builder: &mut Builder, env: &Env, slot: Slot, data: &InstData) -> Values {
    let (ty, count) = moved(&builder.func, data);
    let size = env.target.size_of(ty);
    let (access, base) = (Access::aligned(size), builder.slot_addr(slot));
    let mut elements = builder.load(access, base, ty, (builder.func.slots[slot].size / size) as usize);
    let mut results: Values = data.results().map(|_| elements[0]).collect();
    let offset = offset_of(builder, data.args[0]);
    for start in 0..(elements.len() + 1).saturating_sub(count as usize) {
        let here = builder.op_const(Op::ICmp(IntCond::Eq), offset, start as u64 * u64::from(size));
        for (result, &element) in results.iter_mut().zip(&elements[start..]) {
            *result = builder.op(Op::Select, &[here, element, *result]);
        }
        for (element, &stored) in elements[start..].iter_mut().zip(&data.args[1..]) {
            *element = builder.op(Op::Select, &[here, stored, *element]);
        }
    }
    if results.is_empty() {
        builder.store(access, base, &elements);
    }
    results
}
