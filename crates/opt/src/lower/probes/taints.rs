//! Follows uninitialised values through a function. Each value that might be one gains a [`Taint`].
//!
//! The checker keeps the taints of memory: a watched load asks for its own, and a watched store tells of those that
//! are not zero. A taint that reaches an [`Event::Use`] or an address is sent too.

use cranelift_entity::{EntitySet, SecondaryMap};
use cruller_ir::{
    Block, Builder, Event, Function, InstData, IntCond, Loc, Op, Site, Taint, Target, Terminator, Type, Use, Value,
    Values,
};

use super::flow::Flow;
use super::marks::{DWORDS_IN_PROBE, mark_if};
use crate::edit::{expand_all, result_types};

/// A subroutine takes a taint for each of its parameters, and gives one for each of its results.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Kernel,
    Subroutine,
}

struct Tainter<'a> {
    target: &'a Target,
    sites: &'a mut Vec<Site>,
    role: Role,
    /// The values that might be uninitialised, and the taints of those that have been reached.
    suspects: EntitySet<Value>,
    taints: SecondaryMap<Value, Option<Value>>,
    /// Each block's parameters as they were.
    params: SecondaryMap<Block, Values>,
    /// The pointer of a watched read whose load is yet to come.
    watched: Option<Value>,
}

pub fn follow_taints(func: &mut Function, role: Role, target: &Target, sites: &mut Vec<Site>) {
    let is_source = |data: &&InstData| matches!(data.op, Op::Unset | Op::Load(_) | Op::Call(_));
    let incoming = func[Function::ENTRY].params.iter().copied().filter(|_| role == Role::Subroutine);
    let suspects = Flow::new(func).from(func.all_insts().filter(is_source).flat_map(InstData::results).chain(incoming));
    let (mut taints, mut params) = (SecondaryMap::new(), SecondaryMap::<_, Values>::new());
    for block in func.blocks.keys() {
        params[block] = func[block].params.clone();
        for &param in params[block].iter().filter(|&&param| suspects.contains(param)) {
            taints[param] = Some(func.add_param(block, Type::I32));
        }
    }
    func.params = func[Function::ENTRY].params.iter().map(|&param| func.ty(param)).collect();
    if role == Role::Subroutine {
        func.results.resize(2 * func.results.len(), Type::I32);
    }
    let mut tainter = Tainter { target, sites, role, suspects, taints, params, watched: None };
    expand_all(func, &mut tainter, Tainter::inst, Tainter::terminator);
}

fn is_zero(builder: &mut Builder, value: Value) -> Value {
    builder.op_const(Op::ICmp(IntCond::Eq), value, 0)
}

/// The taint of what is computed from a value: all of it is uninitialised, and it is no longer a mere copy.
fn spread(builder: &mut Builder, taint: Value) -> Value {
    builder.op_const(Op::And, taint, Taint::ORIGIN.into())
}

impl Tainter<'_> {
    fn of(&self, builder: &mut Builder, value: Value) -> Value {
        self.taints[value].unwrap_or_else(|| builder.constant(Type::I32, 0))
    }

    fn all_of(&self, builder: &mut Builder, values: &[Value]) -> Values {
        values.iter().map(|&value| self.of(builder, value)).collect()
    }

    /// One of their taints that is not zero, if there is one. `None` if there cannot be.
    fn any_of(&self, builder: &mut Builder, values: &[Value]) -> Option<Value> {
        values.iter().filter_map(|&value| self.taints[value]).reduce(|a, b| builder.op(Op::MaxU, &[a, b]))
    }

    fn terminator(&mut self, builder: &mut Builder, terminator: &mut Terminator) {
        if let (Terminator::Return(values), Role::Subroutine) = (&mut *terminator, self.role) {
            values.extend(self.all_of(builder, &values.clone()));
        }
        for edge in terminator.edges_mut() {
            let passed = edge.args.iter().zip(&self.params[edge.to]);
            let followed: Values =
                passed.filter(|&(_, &param)| self.suspects.contains(param)).map(|(&arg, _)| arg).collect();
            edge.args.extend(self.all_of(builder, &followed));
        }
    }

    fn inst(&mut self, builder: &mut Builder, data: &InstData) -> Option<Values> {
        match data.op {
            Op::Watch(Event::Use(purpose)) => {
                self.tell_use(builder, purpose, &data.args);
                return Some(Values::new());
            }
            Op::Watch(Event::Access { kind, .. }) => {
                self.tell_use(builder, Use::Address, &data.args[..1]);
                self.tell_stored(builder, &data.args[1..]);
                self.watched = kind.is_load().then_some(data.args[0]);
            }
            Op::Unset => return Some(Values::from_slice(&[self.unset(builder, data)])),
            Op::Call(_) => return Some(self.call(builder, data)),
            Op::Load(_) if self.watched.take() == Some(data.args[0]) => self.ask_loaded(builder, data),
            // The checker judges what an atomic reads, and images are not followed.
            Op::Atomic(..) | Op::ImageLoad(_) | Op::ImageSample(_) | Op::TexelLoad | Op::Printf => {}
            _ if data.results().len() > 0 => {
                let taint = self.computed(builder, data);
                data.results().for_each(|result| self.taints[result] = taint);
            }
            _ => {}
        }
        None
    }

    fn tell_use(&self, builder: &mut Builder, purpose: Use, values: &[Value]) {
        if let Some(taint) = self.any_of(builder, values) {
            let is_tainted = builder.op_const(Op::ICmp(IntCond::Ne), taint, 0);
            mark_if(builder, is_tainted, Event::Use(purpose), &[taint]);
        }
    }

    /// Each probe's share of the values of a load or a store.
    fn pieces<'v>(
        &self,
        builder: &Builder,
        values: &'v [Value],
    ) -> impl Iterator<Item = (Event, &'v [Value])> + use<'v> {
        let size = values.first().map_or(0, |&first| self.target.size_of(builder.ty(first))) as u8;
        let firsts = (0..).step_by(DWORDS_IN_PROBE);
        values.chunks(DWORDS_IN_PROBE).zip(firsts).map(move |(part, first)| (Event::Taints { first, size }, part))
    }

    fn tell_stored(&self, builder: &mut Builder, values: &[Value]) {
        for (event, part) in self.pieces(builder, values) {
            if let Some(any) = self.any_of(builder, part) {
                let (is_tainted, taints) =
                    (builder.op_const(Op::ICmp(IntCond::Ne), any, 0), self.all_of(builder, part));
                mark_if(builder, is_tainted, event, &taints);
            }
        }
    }

    fn ask_loaded(&mut self, builder: &mut Builder, load: &InstData) {
        let results: Values = load.results().collect();
        for (event, part) in self.pieces(builder, &results) {
            let answers = builder.multi(Op::Watch(event), &[], &[Type::I32; DWORDS_IN_PROBE][..part.len()]);
            part.iter().zip(answers).for_each(|(&value, taint)| self.taints[value] = Some(taint));
        }
    }

    /// The value is zero, as in any other build.
    fn unset(&mut self, builder: &mut Builder, data: &InstData) -> Value {
        let loc = Loc::from_bits(builder.func.as_const(data.args[0]).expect("the place is a constant"));
        let taint = Taint::from_site(self.sites.len() as u32);
        self.sites.push(Site { event: Event::Declare, loc });
        self.taints[data.result()] = Some(builder.constant(Type::I32, taint.0.into()));
        builder.constant(builder.ty(data.result()), 0)
    }

    fn call(&mut self, builder: &mut Builder, data: &InstData) -> Values {
        let (mut args, mut types) = (data.args.clone(), result_types(&builder.func, data));
        args.extend(self.all_of(builder, &data.args));
        types.resize(2 * types.len(), Type::I32);
        let results = builder.multi(data.op, &args, &types);
        let taints = &results[data.results().len()..];
        data.results().zip(taints).for_each(|(result, &taint)| self.taints[result] = Some(taint));
        results
    }

    fn computed(&self, builder: &mut Builder, data: &InstData) -> Option<Value> {
        let any = self.any_of(builder, &data.args)?;
        Some(match (data.op, &data.args[..]) {
            (Op::Bitcast | Op::SpaceCast | Op::PtrToInt | Op::IntToPtr, _) => any,
            (Op::Select, &[condition, then, otherwise]) => {
                let [then, otherwise] = [then, otherwise].map(|arm| self.of(builder, arm));
                let chosen = builder.op(Op::Select, &[condition, then, otherwise]);
                self.with_choice(builder, chosen, condition)
            }
            (Op::Shuffle, &[value, lane]) => {
                let own = self.of(builder, value);
                let fetched = builder.op(Op::Shuffle, &[own, lane]);
                self.with_choice(builder, fetched, lane)
            }
            (Op::Trunc, _) => of_bits(builder, any, builder.ty(data.result()).mask()),
            (Op::And, &[_, mask]) if let Some(kept) = builder.func.as_const(mask) => of_bits(builder, any, kept),
            (Op::ShrU | Op::ShrS, &[value, count]) if let Some(count) = builder.func.as_const(count) => {
                let bits = builder.ty(value).bits();
                shifted_down(builder, any, bits, count as u32 % bits)
            }
            (Op::And | Op::Mul, &[a, b]) => self.unless_absorbed(builder, [a, b], 0, any),
            (Op::Or, &[a, b]) => self.unless_absorbed(builder, [a, b], u64::MAX, any),
            _ => spread(builder, any),
        })
    }

    /// For a value that is copied from one of several, as `choice` says.
    fn with_choice(&self, builder: &mut Builder, chosen: Value, choice: Value) -> Value {
        let Some(choice) = self.taints[choice] else { return chosen };
        let (is_sure, computed) = (is_zero(builder, choice), spread(builder, choice));
        builder.op(Op::Select, &[is_sure, chosen, computed])
    }

    /// An initialised operand that is `absorbing` decides the result alone, as in `false && x`.
    fn unless_absorbed(&self, builder: &mut Builder, operands: [Value; 2], absorbing: u64, any: Value) -> Value {
        let clean = builder.constant(Type::I32, 0);
        operands.into_iter().fold(spread(builder, any), |taint, operand| {
            let absorbs = match builder.ty(operand) {
                Type::I1 => builder.op_const(Op::Xor, operand, !absorbing),
                _ => builder.op_const(Op::ICmp(IntCond::Eq), operand, absorbing),
            };
            let own = self.of(builder, operand);
            let is_sure = is_zero(builder, own);
            let decides = builder.op(Op::And, &[absorbs, is_sure]);
            builder.op(Op::Select, &[decides, clean, taint])
        })
    }
}

/// The taint of what is computed from only some bits of a value, such as the first `char`s in an `int`.
fn of_bits(builder: &mut Builder, taint: Value, bits: u64) -> Value {
    let bytes = (0..8).filter(|byte| bits >> (8 * byte) & 0xff != 0).map(|byte| 1 << byte).sum();
    let set = builder.op_const(Op::And, taint, bytes);
    let are_set = builder.op_const(Op::ICmp(IntCond::Eq), set, bytes);
    let (clean, computed) = (builder.constant(Type::I32, 0), spread(builder, taint));
    builder.op(Op::Select, &[are_set, clean, computed])
}

/// The taint of a value of some `bits` that is shifted right, as when a byte is taken out of a word.
fn shifted_down(builder: &mut Builder, taint: Value, bits: u32, count: u32) -> Value {
    let whole = of_bits(builder, taint, u64::MAX >> (64 - bits) >> count << count);
    if !count.is_multiple_of(8) {
        return whole;
    }
    // The bytes that have values move down too. Those that come in at the top count as having none.
    let set = builder.op_const(Op::And, taint, (1 << (bits / 8)) - 1);
    let moved = builder.op_const(Op::ShrU, set, (count / 8).into());
    let (is_clean, partly) = (is_zero(builder, whole), builder.op(Op::Or, &[whole, moved]));
    builder.op(Op::Select, &[is_clean, whole, partly])
}
