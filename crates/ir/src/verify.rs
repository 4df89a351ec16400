//! Checks that a function is well formed.

use cranelift_entity::{PrimaryMap, SecondaryMap};

use crate::{
    Block, Cfg, Dominators, Event, FuncId, Function, InstData, Op, Query, Shape, Space, Surface, Target, Terminator,
    Type, Value, ValueDef,
};

#[derive(Debug, thiserror::Error)]
#[error("in `{function}`, {place}: {problem}")]
pub struct VerifyError {
    function: String,
    place: String,
    problem: String,
}

/// Checks `func`, whose calls refer to `functions`.
pub fn verify(func: &Function, functions: &PrimaryMap<FuncId, Function>, target: &Target) -> Result<(), VerifyError> {
    if !func.is_defined() {
        return Ok(());
    }
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let mut verifier = Verifier { func, functions, target, dominators: &dominators, homes: SecondaryMap::new() };
    let error = |place: String, problem: String| VerifyError { function: func.name.clone(), place, problem };
    if verifier.types(&func[Function::ENTRY].params) != func.params || !cfg.predecessors(Function::ENTRY).is_empty() {
        return Err(error("b0".into(), "the entry must take the function's parameters, and only once".into()));
    }
    for &block in dominators.preorder() {
        func[block].params.iter().for_each(|&param| verifier.homes[param] = Some(block));
        for &inst in &func[block].insts {
            verifier.inst(block, &func[inst]).map_err(|problem| error(format!("`{}`", func.show(inst)), problem))?;
        }
        verifier.terminator(block).map_err(|problem| error(format!("the end of {block}"), problem))?;
    }
    Ok(())
}

struct Verifier<'a> {
    func: &'a Function,
    functions: &'a PrimaryMap<FuncId, Function>,
    target: &'a Target,
    dominators: &'a Dominators,
    /// The block of each value defined so far.
    homes: SecondaryMap<Value, Option<Block>>,
}

impl Verifier<'_> {
    fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.func.ty(value)).collect()
    }

    fn used(&self, block: Block, value: Value) -> Result<(), String> {
        match (self.func.def(value), self.homes[value]) {
            (ValueDef::Const(_), _) => Ok(()),
            (ValueDef::Alias(_), _) => Err(format!("{value} was replaced")),
            (_, Some(home)) if self.dominators.dominates(home, block) => Ok(()),
            _ => Err(format!("{value} is not defined on every path to here")),
        }
    }

    fn inst(&mut self, block: Block, data: &InstData) -> Result<(), String> {
        data.args.iter().try_for_each(|&arg| self.used(block, arg))?;
        for result in data.results() {
            if self.homes[result].replace(block).is_some() {
                return Err(format!("{result} is defined twice"));
            }
        }
        let (args, results) = (self.types(&data.args), self.types(&data.results().collect::<Vec<_>>()));
        if self.well_typed(data.op, &args, &results) {
            return Ok(());
        }
        Err(format!("`{}` cannot take {args:?} to {results:?}", data.op.name()))
    }

    fn terminator(&self, block: Block) -> Result<(), String> {
        let terminator = &self.func[block].terminator;
        terminator.uses().try_for_each(|value| self.used(block, value))?;
        let wanted: &[Type] = match terminator {
            Terminator::Branch(..) => &[Type::I1],
            Terminator::Return(_) => &self.func.results,
            Terminator::Jump(_) | Terminator::Unreachable => &[],
        };
        if self.types(terminator.operands()) != wanted {
            return Err(format!("its operands must be {wanted:?}"));
        }
        match terminator.edges().iter().find(|edge| self.types(&edge.args) != self.types(&self.func[edge.to].params)) {
            Some(edge) => Err(format!("the arguments do not match the parameters of {}", edge.to)),
            None => Ok(()),
        }
    }

    fn well_typed(&self, op: Op, args: &[Type], results: &[Type]) -> bool {
        use Op::*;
        let same = |count: u8, ty: Type| args.len() == count.into() && args.iter().all(|&arg| arg == ty);
        match (op.shape(), args, results) {
            (Shape::Int(count), _, &[ty]) => {
                let width_is_right = match op {
                    And | Or | Xor => true,
                    Clz | Popcount | BitReverse => ty == Type::I32,
                    _ => ty != Type::I1,
                };
                ty.is_int() && same(count, ty) && width_is_right
            }
            (Shape::Shift, &[value, Type::I32], &[ty]) => value == ty && ty.is_int() && ty != Type::I1,
            (Shape::Float(count), _, &[ty]) => {
                let single_only =
                    matches!(op, Floor | Ceil | FTrunc | Rint | Lerp | Rcp | Rsqrt | Exp2 | Log2 | Sin | Cos | Pow);
                ty.is_float() && same(count, ty) && (!single_only || ty == Type::F32)
            }
            (Shape::Convert, &[from], &[to]) => self.converts(op, from, to),
            (Shape::Special, ..) => self.special(op, args, results) || self.accesses(op, args, results),
            _ => false,
        }
    }

    fn converts(&self, op: Op, from: Type, to: Type) -> bool {
        let number = |ty: Type| ty.is_int() && ty != Type::I1;
        let generic = Type::Ptr(Space::Generic);
        match op {
            Op::ZExt | Op::SExt => from.is_int() && to.is_int() && from.bits() < to.bits(),
            Op::Trunc => number(from) && number(to) && from.bits() > to.bits(),
            Op::FConvert => from.is_float() && to.is_float() && from != to,
            Op::FToS | Op::FToU => from.is_float() && number(to),
            Op::SToF | Op::UToF => number(from) && to.is_float(),
            Op::Bitcast => {
                from.bits() == to.bits() && (from.is_int() && to.is_float() || from.is_float() && to.is_int())
            }
            Op::PtrToInt => from.space().is_some() && to == self.target.size_type(),
            Op::IntToPtr => from == self.target.size_type() && to.space().is_some(),
            _ => from.space().is_some() && to.space().is_some() && (from == generic) != (to == generic),
        }
    }

    fn special(&self, op: Op, args: &[Type], results: &[Type]) -> bool {
        use Type::{I1, I32, Ptr};
        let size = self.target.size_type();
        match (op, args, results) {
            (Op::Join, [Type::I32, Type::I32], [Type::I64 | Type::F64]) => true,
            (Op::LowHalf | Op::HighHalf, [Type::I64 | Type::F64], [Type::I32]) => true,
            (Op::Select, &[I1, a, b], &[ty]) => a == ty && b == ty,
            (Op::PtrAdd, &[base @ Ptr(_), offset], &[ty]) => base == ty && offset == size,
            (Op::TexelLoad, [I32, I32, I32], [I32, I32, I32, I32]) => true,
            (Op::TexelStore, [I32, I32, I32, I32, I32, I32, I32], []) => true,
            (Op::Shuffle, &[value, I32], &[ty]) => value == ty && ty != I1,
            (Op::ICmp(_), &[a, b], [I1]) => a == b && a != I1 && !a.is_float(),
            (Op::FCmp(_), &[a, b], [I1]) => a == b && a.is_float(),
            (Op::SlotAddr(slot), [], [Ptr(Space::Private)]) => self.func.slots.is_valid(slot),
            (Op::Query(Query::GlobalSize(_) | Query::GlobalOffset(_) | Query::Address(_)), [], &[ty]) => ty == size,
            (Op::ArgRead(_), [I32], &[ty]) => ty != I1,
            (Op::Call(callee), ..) => {
                self.functions.get(callee).is_some_and(|callee| callee.params == args && callee.results == results)
            }
            (Op::Watch(Event::Subscript { .. }), &[Ptr(_), index], []) => index == size,
            (Op::Ballot | Op::FirstLane, [I1], [I32])
            | (Op::Watch(Event::Access { .. }), [Ptr(_), ..], [])
            | (Op::Watch(Event::Texel(_)), [I32, I32, I32, I32, ..], [])
            | (Op::Watch(Event::Sync(..)), [] | [I32], [])
            | (Op::Watch(Event::Use(_) | Event::GroupCopy), _, [])
            | (Op::Watch(Event::Undefined(_)), [I1], [])
            | (Op::Watch(Event::CopyEvent | Event::Awaited), [I32], [])
            | (Op::Watch(Event::AfterAtomic { .. }), [_], [])
            | (Op::Unset, [Type::I64], [_])
            | (Op::Watch(Event::BeforeAtomic | Event::Declare | Event::Vector { .. }), [Ptr(_)], [])
            | (Op::Printf, [Ptr(Space::Constant), ..], [I32])
            | (Op::SamplerBits | Op::ImageQuery(_), [I32], [I32])
            | (Op::InSpace(_), [Ptr(Space::Generic)], [I1])
            | (Op::GlobalAddr(_), [], [Ptr(_)])
            | (Op::Query(_), [], [I32])
            | (Op::Copy { .. }, [Ptr(_), Ptr(_)], [])
            | (Op::Zero { .. }, [Ptr(_)], [])
            | (Op::Fence(_) | Op::SubGroupBarrier(_) | Op::Barrier(_), [], []) => true,
            _ => false,
        }
    }

    fn accesses(&self, op: Op, args: &[Type], results: &[Type]) -> bool {
        use Type::{F32, I1, I32};
        let Some((&first, rest)) = args.split_first() else { return false };
        let all =
            |types: &[Type], count: usize, ty: Type| types.len() == count && types.iter().all(|&other| other == ty);
        let run =
            |types: &[Type]| (1..=16).contains(&types.len()) && types[0] != I1 && all(types, types.len(), types[0]);
        let texel = |types: &[Type]| all(types, 4, F32) || all(types, 4, I32);
        let first_is_right = match op.access().map(|access| access.surface) {
            Some(Surface::Pointer) => first.space().is_some(),
            Some(Surface::Flat) => first == self.target.size_type(),
            _ => first == I32,
        };
        first_is_right
            && match op {
                Op::Load(_) => rest.is_empty() && run(results),
                Op::Store(_) => run(rest) && results.is_empty(),
                Op::Atomic(update, _) => {
                    matches!(results, &[ty] if update.takes(ty) && all(rest, update.operand_count(), ty))
                }
                Op::ImageLoad(dim) => all(rest, dim.coordinates(), I32) && texel(results),
                Op::ImageSample(dim) => {
                    rest.first() == Some(&I32) && all(&rest[1..], dim.coordinates(), F32) && texel(results)
                }
                Op::ImageStore(dim) => rest.split_at_checked(dim.coordinates()).is_some_and(|(place, channels)| {
                    all(place, place.len(), I32) && texel(channels) && results.is_empty()
                }),
                _ => false,
            }
    }
}
