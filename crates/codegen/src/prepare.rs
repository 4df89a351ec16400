//! All that is worked out about a function before the SIMD width is chosen.

use std::borrow::Cow;

use cranelift_entity::SecondaryMap;
use cruller_ir::{Block, Cfg, Function, KernelInfo, Loops, Op, Surface, Terminator, Type, Uniformity, Value};
use rustc_hash::FxHashMap;

use crate::legalize::legalize;
use crate::mir::{HALF, WIDE};
use crate::structure::{Plan, structure};

#[derive(Clone, Copy)]
pub struct Usage {
    /// Where the value is defined.
    pub block: Block,
    pub count: u32,
    /// Whether it is used in another block, or passed along an edge.
    pub escapes: bool,
}

pub struct Prepared<'a> {
    pub func: Cow<'a, Function>,
    pub uniformity: Uniformity,
    /// In SIMD32, what the lanes of each half share, if that is more.
    pub half_uniformity: Option<Uniformity>,
    pub plan: Plan,
    pub usage: SecondaryMap<Value, Usage>,
    /// For each array that it uses, about how many accesses run.
    pub array_accesses: FxHashMap<u16, f32>,
    pub uses_private_memory: bool,
    pub uses_local_memory: bool,
    pub uses_floats: bool,
    pub uses_doubles: bool,
    pub uses_barrier: bool,
}

impl<'a> Prepared<'a> {
    pub fn new(func: &'a Function, info: &KernelInfo, widest: u32) -> Self {
        let graph = legalize(func);
        let among = |lanes| Uniformity::new(&graph.func, &graph.cfg, &graph.loops, uniform_local_ids(info, lanes));
        let uniformity = among(widest);
        let half_uniformity = (widest == WIDE && halves_may_differ(info)).then(|| among(HALF));
        let plan = structure(&graph, &uniformity);
        let usage = usage(&graph.func, &graph.cfg);
        let accesses = |surface| func.all_insts().any(|inst| inst.op.access().is_some_and(|it| it.surface == surface));
        let computes_with = |is_wanted: fn(Type) -> bool| {
            func.all_insts().any(|inst| {
                let only_moves =
                    inst.op.access().is_some() || matches!(inst.op, Op::Bitcast | Op::Shuffle | Op::ArgRead(_));
                !only_moves && inst.results().chain(inst.args.iter().copied()).any(|value| is_wanted(func.ty(value)))
            })
        };
        let uses_floats = computes_with(Type::is_float);
        let uses_doubles = uses_floats && computes_with(|ty| ty == Type::F64);
        let array_accesses = array_accesses(&graph.func, &graph.cfg, &graph.loops);
        let uses_private_memory = accesses(Surface::Private) || !array_accesses.is_empty();
        let uses_local_memory = accesses(Surface::Local);
        let uses_barrier = func.all_insts().any(|inst| matches!(inst.op, Op::Barrier(_)));
        let func = graph.func;
        Prepared {
            func,
            uniformity,
            half_uniformity,
            plan,
            usage,
            array_accesses,
            uses_private_memory,
            uses_local_memory,
            uses_floats,
            uses_doubles,
            uses_barrier,
        }
    }
}

/// Whether each half of SIMD32 shares a local id that the whole thread does not.
pub fn halves_may_differ(info: &KernelInfo) -> bool {
    uniform_local_ids(info, HALF) != uniform_local_ids(info, WIDE)
}

/// A thread's lanes share a local id if the dimensions before it fill whole threads, or if it is always zero.
fn uniform_local_ids(info: &KernelInfo, width: u32) -> [bool; 3] {
    let Some(size) = info.required_work_group_size else { return [false; 3] };
    let steps = [1, u64::from(size[0]), u64::from(size[0]) * u64::from(size[1])];
    // A smaller group at the range's edge has other steps.
    let fills_threads = |dimension: usize| info.uniform_work_groups && steps[dimension].is_multiple_of(width.into());
    [0, 1, 2].map(|dimension| size[dimension] == 1 || fills_threads(dimension))
}

fn array_accesses(func: &Function, cfg: &Cfg, loops: &Loops) -> FxHashMap<u16, f32> {
    /// A loop is taken to repeat this often.
    const ITERATIONS: f32 = 8.0;
    let mut counts = FxHashMap::default();
    for &block in cfg.order() {
        for access in func[block].insts.iter().filter_map(|&inst| func[inst].op.access()) {
            if let Surface::Array(number) = access.surface {
                *counts.entry(number).or_default() += ITERATIONS.powi(loops.depth(block) as i32);
            }
        }
    }
    counts
}

fn usage(func: &Function, cfg: &Cfg) -> SecondaryMap<Value, Usage> {
    let mut usage = SecondaryMap::with_default(Usage { block: Function::ENTRY, count: 0, escapes: false });
    usage.resize(func.value_count());
    for &block in cfg.order() {
        let insts = || func[block].insts.iter().map(|&inst| &func[inst]);
        for value in insts().flat_map(|inst| inst.results()).chain(func[block].params.iter().copied()) {
            usage[value].block = block;
        }
        let terminator: &Terminator = &func[block].terminator;
        let inside = insts().flat_map(|inst| &inst.args).chain(terminator.operands()).map(|&value| (value, false));
        let passed = terminator.edges().iter().flat_map(|edge| &edge.args).map(|&value| (value, true));
        for (value, on_edge) in inside.chain(passed) {
            let usage = &mut usage[value];
            usage.count += 1;
            usage.escapes |= on_edge || usage.block != block;
        }
    }
    usage
}
