//! Turns a checking build's marks into probes, in the form that [`Checks`] describes.
//!
//! Each pointer gains two values, its root and its offset from that, which follow it through selects, branches and
//! calls. So an access is held to the object that its pointer came from, however far it has strayed.

mod flow;
mod loops;
mod marks;
mod taints;

use cranelift_entity::{EntitySet, SecondaryMap};
use cruller_ir::{
    Access, Builder, Checks, Event, FuncId, Function, Global, InstData, Op, Query, Site, Slot, Space, Surface,
    SyncKind, Terminator, Type, Value, Values, Variable,
};
use rustc_hash::FxHashMap;

use super::layout::{DataLayout, KernelLayout};
use super::origins::Root;
use super::pointers::base_address;
use crate::Env;
use crate::bit_fields::{extract, insert};
use crate::call_graph::Functions;
use crate::edit::{expand_all, prepend, result_types};
use flow::{Agreement, constants_behind};
use marks::{DWORDS_IN_PROBE, only_if};
use taints::{Role, follow_taints};

const PORT: Access = Access { surface: Surface::Probe, align: 4, volatile: true };
/// How deep in an integer expression the pointer that it was made from is looked for.
const CAST_DEPTH: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Home {
    Slot(FuncId, Slot),
    Global(Global),
}

/// A root, which is an `i64`, and a `size_t` offset.
type Trail = [Value; 2];

pub struct Probes<'a> {
    env: &'a Env<'a>,
    checks: Checks,
    /// The index of each variable.
    indices: FxHashMap<Home, usize>,
    has_fences: bool,
}

/// The state for one function.
struct Expansion<'a, 'p> {
    probes: &'p mut Probes<'a>,
    id: FuncId,
    trails: SecondaryMap<Value, Option<Trail>>,
    /// The linear local id.
    item: Value,
    agreement: Agreement,
    /// The values that anything but the mark after an atomic uses.
    used: EntitySet<Value>,
    /// The roots of the writes that may reach global memory.
    written_roots: Vec<Value>,
}

fn used_values(func: &Function) -> EntitySet<Value> {
    let users = func.all_insts().filter(|data| !matches!(data.op, Op::Watch(Event::AfterAtomic { .. })));
    let passed = func.blocks.values().flat_map(|block| block.terminator.uses());
    let mut used = EntitySet::new();
    users.flat_map(|data| data.args.iter().copied()).chain(passed).for_each(|value| _ = used.insert(value));
    used
}

impl<'a> Probes<'a> {
    /// The kernel's entry is the last function, and `roots` are its pointers.
    pub fn expand(functions: &mut Functions, roots: &[Root], env: &'a Env<'a>) -> Probes<'a> {
        let [local_base, private_base] = [Space::Local, Space::Private].map(|space| base_address(space, env.target));
        let sites = vec![Site { event: Event::Start, loc: Default::default() }];
        let checks = Checks { sites, variables: Vec::new(), written_roots: Some(Vec::new()), local_base, private_base };
        let is_fence = |data: &InstData| matches!(data.op, Op::Watch(Event::Sync(SyncKind::Fence, _)));
        let has_fences = functions.values().flat_map(Function::all_insts).any(is_fence);
        let mut probes = Probes { env, checks, indices: FxHashMap::default(), has_fences };
        let entry = functions.keys().next_back();
        for (id, func) in functions.iter_mut() {
            probes.expand_function(id, func, (Some(id) == entry).then_some(roots));
        }
        probes
    }

    /// Lists every variable with its place, since a pointer in memory may lead to any.
    pub fn finish(mut self, functions: &Functions, layout: &KernelLayout, data: &DataLayout) -> Checks {
        let globals =
            self.env.globals.keys().filter_map(|global| {
                Some((Home::Global(global), None, layout.locals[global].or(data.offsets[global])?))
            });
        let slots = functions.iter().flat_map(|(id, func)| {
            func.slots.keys().map(move |slot| (Home::Slot(id, slot), Some(func), layout.slots[id][slot]))
        });
        for (home, func, offset) in globals.chain(slots) {
            let index = self.variable(home, func);
            self.checks.variables[index].offset = Some(offset);
        }
        self.checks
    }

    fn variable(&mut self, home: Home, func: Option<&Function>) -> usize {
        *self.indices.entry(home).or_insert_with(|| {
            let (name, space, size) = match home {
                Home::Global(global) => {
                    let data = &self.env.globals[global];
                    (data.name.as_str(), data.space, data.size)
                }
                Home::Slot(_, slot) => {
                    let data = &func.expect("a slot comes with its function").slots[slot];
                    (data.name.as_deref().unwrap_or_default(), Space::Private, data.size)
                }
            };
            self.checks.variables.push(Variable { name: name.to_owned(), space, size, offset: None });
            self.checks.variables.len() - 1
        })
    }

    fn trail_types(&self) -> [Type; 2] {
        [Type::I64, self.env.target.size_type()]
    }

    /// Appends the types of a trail for each pointer.
    fn extend_signature(&self, types: &mut impl Extend<Type>, old: &[Type]) {
        types.extend(old.iter().filter(|ty| ty.space().is_some()).flat_map(|_| self.trail_types()));
    }

    fn named(&self, func: &mut Function, index: usize) -> Trail {
        [func.constant(Type::I64, Checks::NAMED + index as u64), func.constant(self.env.target.size_type(), 0)]
    }

    fn expand_function(&mut self, id: FuncId, func: &mut Function, roots: Option<&[Root]>) {
        let role = if roots.is_some() { Role::Kernel } else { Role::Subroutine };
        loops::mark_loops(func);
        follow_taints(func, role, self.env.target, &mut self.checks.sites);
        let (agreement, used) = (Agreement::new(func), used_values(func));
        let mut trails = SecondaryMap::new();
        for root in roots.into_iter().flatten() {
            trails[root.param] = Some(self.named(func, root.arg.into()));
        }
        for block in func.blocks.keys().filter(|&block| roots.is_none() || block != Function::ENTRY) {
            for param in func[block].params.clone() {
                if func.ty(param).space().is_some() {
                    trails[param] = Some(self.trail_types().map(|ty| func.add_param(block, ty)));
                }
            }
        }
        func.params = func[Function::ENTRY].params.iter().map(|&param| func.ty(param)).collect();
        let results = func.results.clone();
        self.extend_signature(&mut func.results, &results);

        let mut item = None;
        prepend(func, |builder| {
            let id = *item.insert(linear_local_id(builder));
            if roots.is_some() {
                let group = [0, 1, 2].map(|axis| builder.typed(Op::Query(Query::GroupId(axis)), &[], Type::I32));
                builder.store(PORT, id, &group);
            }
        });
        let item = item.expect("the prologue was built");
        let mut expansion = Expansion { probes: self, id, trails, item, agreement, used, written_roots: Vec::new() };
        expand_all(func, &mut expansion, Expansion::inst, Expansion::terminator);
        let written = constants_behind(func, expansion.written_roots);
        let all = self.checks.written_roots.take().zip(written);
        self.checks.written_roots = all.map(|(before, own)| before.into_iter().chain(own).collect());
    }
}

fn linear_local_id(builder: &mut Builder) -> Value {
    let mut id = builder.constant(Type::I32, 0);
    for axis in [2, 1, 0] {
        let [size, own] =
            [Query::LocalSize, Query::LocalId].map(|query| builder.typed(Op::Query(query(axis)), &[], Type::I32));
        let before = builder.op(Op::Mul, &[id, size]);
        id = builder.op(Op::Add, &[before, own]);
    }
    id
}

/// Collects the casts from pointers that an integer is computed from.
fn find_casts(func: &Function, number: Value, depth: u32, casts: &mut Vec<(Value, Value)>) {
    let Some(data) = func.producer(number) else { return };
    match data.op {
        Op::PtrToInt => casts.push((number, data.args[0])),
        Op::Add | Op::Sub | Op::And | Op::Or if depth > 0 => {
            data.args.iter().for_each(|&arg| find_casts(func, arg, depth - 1, casts));
        }
        _ => {}
    }
}

impl Expansion<'_, '_> {
    fn trail(&self, builder: &mut Builder, pointer: Value) -> Trail {
        self.trails[pointer].unwrap_or_else(|| {
            let size = self.probes.env.target.size_type();
            let address = builder.typed(Op::PtrToInt, &[pointer], size);
            [builder.zext_or_trunc(address, Type::I64), builder.constant(size, 0)]
        })
    }

    fn moved_by(&self, builder: &mut Builder, pointer: Value, step: Value) -> Trail {
        let [root, offset] = self.trail(builder, pointer);
        [root, builder.op(Op::Add, &[offset, step])]
    }

    fn append_trails(&self, builder: &mut Builder, values: &mut Values) {
        for value in values.clone() {
            if builder.ty(value).space().is_some() {
                values.extend(self.trail(builder, value));
            }
        }
    }

    fn terminator(&mut self, builder: &mut Builder, terminator: &mut Terminator) {
        if let Terminator::Return(values) = terminator {
            self.append_trails(builder, values);
        }
        terminator.edges_mut().iter_mut().for_each(|edge| self.append_trails(builder, &mut edge.args));
    }

    fn inst(&mut self, builder: &mut Builder, data: &InstData) -> Option<Values> {
        match data.op {
            // Without a fence, atomics order nothing.
            Op::Watch(Event::BeforeAtomic | Event::AfterAtomic { .. }) if !self.probes.has_fences => {
                Some(Values::new())
            }
            Op::Watch(Event::AfterAtomic { .. }) if !self.used.contains(data.args[0]) => Some(Values::new()),
            Op::Watch(event @ Event::Undefined(_)) => {
                only_if(builder, data.args[0], |builder| self.probe(builder, event, &[]));
                Some(Values::new())
            }
            Op::Watch(event @ Event::Taints { .. }) if data.args.is_empty() => {
                let tag = self.tag(builder, event);
                Some(builder.load(PORT, tag, Type::I32, data.results().len()))
            }
            Op::Watch(event) => {
                self.probe(builder, event, &data.args);
                Some(Values::new())
            }
            Op::Call(_) => Some(self.call(builder, data)),
            _ => {
                let pointer = data.results().next().filter(|&result| builder.ty(result).space().is_some())?;
                self.trails[pointer] = self.trail_of_result(builder, data);
                None
            }
        }
    }

    fn trail_of_result(&mut self, builder: &mut Builder, data: &InstData) -> Option<Trail> {
        let home = match data.op {
            Op::SlotAddr(slot) => Home::Slot(self.id, slot),
            Op::GlobalAddr(global) => Home::Global(global),
            Op::SpaceCast => return Some(self.trail(builder, data.args[0])),
            Op::PtrAdd => return Some(self.moved_by(builder, data.args[0], data.args[1])),
            Op::Select => {
                let [then, otherwise] = [1, 2].map(|arm| self.trail(builder, data.args[arm]));
                return Some([0, 1].map(|part| builder.op(Op::Select, &[data.args[0], then[part], otherwise[part]])));
            }
            Op::IntToPtr => {
                let mut casts = Vec::new();
                find_casts(&builder.func, data.args[0], CAST_DEPTH, &mut casts);
                let [(address, pointer)] = casts[..] else { return None };
                let step = builder.op(Op::Sub, &[data.args[0], address]);
                return Some(self.moved_by(builder, pointer, step));
            }
            _ => return None,
        };
        let index = self.probes.env.args.len() + self.probes.variable(home, Some(&builder.func));
        Some(self.probes.named(&mut builder.func, index))
    }

    fn call(&mut self, builder: &mut Builder, data: &InstData) -> Values {
        let (mut args, old) = (data.args.clone(), result_types(&builder.func, data));
        self.append_trails(builder, &mut args);
        let mut types = old.clone();
        self.probes.extend_signature(&mut types, &old);
        let results = builder.multi(data.op, &args, &types);
        let pointers = data.results().filter(|&result| builder.ty(result).space().is_some());
        for (pointer, &trail) in pointers.zip(results[old.len()..].as_chunks().0) {
            self.trails[pointer] = Some(trail);
        }
        results
    }

    fn probe(&mut self, builder: &mut Builder, event: Event, args: &[Value]) {
        let (head, written): (Values, &[Value]) = match event {
            Event::Access { .. }
            | Event::BeforeAtomic
            | Event::Subscript { .. }
            | Event::Declare
            | Event::Vector { .. } => {
                let [root, offset] = self.trail(builder, args[0]);
                let may_be_global = !matches!(builder.ty(args[0]), Type::Ptr(Space::Private | Space::Local));
                if may_be_global && matches!(event, Event::Access { kind, .. } if kind.writes()) {
                    self.written_roots.push(root);
                }
                let is_subscript = matches!(event, Event::Subscript { .. });
                let (number, written) = if is_subscript { (args[1], &[][..]) } else { (offset, &args[1..]) };
                let number = builder.sext_or_trunc(number, Type::I64);
                (self.dwords(builder, &[root, number]), written)
            }
            Event::Texel(_) => (Values::from_slice(&args[..DWORDS_IN_PROBE]), &args[DWORDS_IN_PROBE..]),
            Event::GroupCopy => {
                (args.iter().take(DWORDS_IN_PROBE).map(|&arg| self.digest(builder, arg)).collect(), &[])
            }
            Event::Sync(..) if args.is_empty() => {
                (Values::from_slice(&[builder.constant(Type::I32, Checks::ACQUIRE_RELEASE.into())]), &[])
            }
            Event::Sync(..) | Event::Use(_) | Event::Taints { .. } | Event::CopyEvent | Event::Awaited => {
                (Values::from_slice(args), &[])
            }
            _ => (Values::from_slice(&[self.item]), &[]),
        };
        // Values only serve to tell harmless races, and private memory has none.
        let is_private = args.first().is_some_and(|&first| builder.ty(first) == Type::Ptr(Space::Private));
        if let Some(sameness) = self.agreement.of(written).filter(|_| !is_private) {
            for part in self.dwords(builder, written).chunks(DWORDS_IN_PROBE) {
                self.send(builder, Event::Data(sameness), part);
            }
        }
        self.send(builder, event, &head);
    }

    /// A dword that is the same for equal pointers or sizes.
    fn digest(&self, builder: &mut Builder, value: Value) -> Value {
        if builder.ty(value).space().is_none() {
            return builder.zext_or_trunc(value, Type::I32);
        }
        let parts = self.trail(builder, value).map(|part| builder.zext_or_trunc(part, Type::I32));
        builder.op(Op::Add, &parts)
    }

    /// The values as memory would hold them.
    fn dwords(&self, builder: &mut Builder, values: &[Value]) -> Values {
        let (target, mut dwords, mut bits) = (self.probes.env.target, Values::new(), 0);
        for &value in values {
            let width = 8 * target.size_of(builder.ty(value));
            if width >= 32 {
                dwords.extend((0..width).step_by(32).map(|shift| extract(builder, target, value, shift, Type::I32)));
                continue;
            }
            let so_far = if bits % 32 == 0 { builder.constant(Type::I32, 0) } else { dwords.remove(dwords.len() - 1) };
            dwords.push(insert(builder, target, so_far, bits % 32, value));
            bits += width;
        }
        dwords
    }

    /// The address of a probe at a new site.
    fn tag(&mut self, builder: &mut Builder, event: Event) -> Value {
        let sites = &mut self.probes.checks.sites;
        sites.push(Site { event, loc: builder.loc });
        builder.op_const(Op::Add, self.item, (sites.len() as u64 - 1) << Checks::ITEM_BITS)
    }

    fn send(&mut self, builder: &mut Builder, event: Event, dwords: &[Value]) {
        let tag = self.tag(builder, event);
        builder.store(PORT, tag, dwords);
    }
}
