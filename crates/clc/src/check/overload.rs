//! The choice among overloads. It is Clang's; where Clang finds a call ambiguous, a few plain preferences decide.

use std::cmp::Ordering;

use cruller_ir::Scalar;
use smallvec::SmallVec;

use super::conversion::has_null;
use crate::ast::{BuiltinId, ExprId, FunctionId, Unit};
use crate::constant::is_null;
use crate::types::{Qualified, Type, Types, encloses};

#[derive(Clone, Copy)]
pub(super) enum Candidate {
    Function(FunctionId),
    Builtin(BuiltinId),
}

impl Candidate {
    pub(super) fn parameters(self, unit: &Unit) -> &[Type] {
        match self {
            Candidate::Function(id) => &unit.functions[id].parameters,
            Candidate::Builtin(id) => &unit.builtin(id).parameters,
        }
    }

    pub(super) fn result(self, unit: &Unit) -> Type {
        match self {
            Candidate::Function(id) => unit.functions[id].result,
            Candidate::Builtin(id) => unit.builtin(id).result,
        }
    }

    pub(super) fn is_builtin(self) -> bool {
        matches!(self, Candidate::Builtin(_))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rules {
    Clang,
    /// Prefers the lanes' own type to others, a pointer's own space, `float` for a `half` and `long` for a `long long`.
    Lenient,
}

/// How an argument becomes a parameter, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Exact,
    Promotion,
    Conversion,
    PointerToBool,
    /// A scalar goes to every lane.
    Splat,
    ConvertedSplat,
    FromVoidPointer,
    /// A pointer to another type, or one that loses a qualifier. C allows it with a warning.
    Dubious,
}

bitflags::bitflags! {
    /// What a pointer can gain as it is passed.
    #[derive(Clone, Copy)]
    struct Gains: u8 {
        const CONST = 1;
        const VOLATILE = 2;
        const GENERIC = 4;
    }
}

#[derive(Clone, Copy)]
struct Fit {
    rank: Rank,
    gains: Gains,
}

impl Fit {
    /// `Equal` also where neither is better.
    fn compare(self, other: Fit) -> Ordering {
        let (gains_more, gains_less) = (!other.gains.contains(self.gains), !self.gains.contains(other.gains));
        self.rank.cmp(&other.rank).then(gains_more.cmp(&gains_less))
    }
}

type Fits = SmallVec<[Fit; 8]>;

/// One dubious argument outweighs any number of merely worse ones.
fn beats(a: &Fits, b: &Fits) -> bool {
    let is_dubious = |fit: &Fit| fit.rank == Rank::Dubious;
    let by_doubt = a.iter().zip(b).map(|(a, b)| is_dubious(a).cmp(&is_dubious(b)));
    is_better(by_doubt) || is_better(a.iter().zip(b).map(|(a, &b)| a.compare(b)))
}

fn is_better(mut orders: impl Iterator<Item = Ordering> + Clone) -> bool {
    orders.clone().all(Ordering::is_le) && orders.any(Ordering::is_lt)
}

fn has_half(types: &[Type]) -> bool {
    types.iter().any(|ty| matches!(ty, Type::Number(Scalar::Half, _)))
}

/// Whether a function is the user's own version of a built-in, whose signature has no `const` or `volatile`.
pub(super) fn replaces(unit: &Unit, function: FunctionId, builtin: BuiltinId) -> bool {
    let plain = |&ty: &Type| unit.types.pointee(ty).map_or((ty, None), |to| (to.ty, to.qualifiers.space));
    unit.functions[function].parameters.iter().map(plain).eq(unit.builtin(builtin).parameters.iter().map(plain))
}

/// The candidates that no other beats. One is a choice, and more are an ambiguity.
pub(super) fn best(unit: &Unit, candidates: &[Candidate], arguments: &[ExprId]) -> Vec<Candidate> {
    let best = unbeaten(unit, candidates, arguments, Rules::Clang);
    if best.len() < 2 {
        return best;
    }
    // Programs that never mention `half` should not be made ambiguous by a device that has it.
    let types: SmallVec<[Type; 8]> = arguments.iter().map(|&argument| unit[argument].ty).collect();
    let is_wanted = |candidate: &Candidate| has_half(&types) || !has_half(candidate.parameters(unit));
    let wanted: Vec<Candidate> = candidates.iter().copied().filter(is_wanted).collect();
    let mut best = match unbeaten(unit, &wanted, arguments, Rules::Lenient) {
        none if none.is_empty() => unbeaten(unit, &best, arguments, Rules::Lenient),
        some => some,
    };
    // A program that brings its own function keeps it when the library gains one that fits no better.
    if !best.iter().all(|candidate| candidate.is_builtin()) {
        best.retain(|candidate| !candidate.is_builtin());
    }
    best
}

fn unbeaten(unit: &Unit, candidates: &[Candidate], arguments: &[ExprId], rules: Rules) -> Vec<Candidate> {
    let fits = |&candidate: &Candidate| {
        let parameters = Some(candidate.parameters(unit)).filter(|all| all.len() == arguments.len())?;
        let each = arguments.iter().zip(parameters).map(|(&from, &to)| fit(unit, from, to, candidate, rules));
        Some((candidate, each.collect::<Option<Fits>>()?))
    };
    let viable: SmallVec<[(Candidate, Fits); 8]> = candidates.iter().filter_map(fits).collect();
    let best = viable.iter().filter(|(_, fits)| !viable.iter().any(|(_, other)| beats(other, fits)));
    best.map(|&(candidate, _)| candidate).collect()
}

fn fit(unit: &Unit, argument: ExprId, parameter: Type, candidate: Candidate, rules: Rules) -> Option<Fit> {
    let (is_lenient, types) = (rules == Rules::Lenient, &unit.types);
    let ty = if is_lenient { unit[argument].ty.narrowed() } else { unit[argument].ty };
    let rank = match (ty, parameter) {
        _ if ty == parameter => Rank::Exact,
        (Type::Number(from, 1), Type::INT) if from < Scalar::Int => Rank::Promotion,
        (Type::Number(Scalar::Float, 1), Type::Number(Scalar::Double, 1)) => Rank::Promotion,
        (Type::Number(Scalar::Half, 1), Type::Number(Scalar::Float, 1)) if is_lenient => Rank::Promotion,
        _ if ty.is_arithmetic() && parameter.is_arithmetic() => Rank::Conversion,
        (Type::Pointer(_), Type::BOOL) => Rank::PointerToBool,
        (_, Type::Number(lane, _)) if ty.is_arithmetic() && is_lenient && ty.scalar() != Some(lane) => {
            Rank::ConvertedSplat
        }
        (_, Type::Number(..)) if ty.is_arithmetic() => Rank::Splat,
        _ if has_null(parameter) && is_null(unit, argument) => Rank::Conversion,
        (_, Type::Sampler) if ty.is_integer() && unit.as_const(argument).is_some() => Rank::Conversion,
        _ => return pointer_fit(types, types.pointee(ty)?, types.pointee(parameter)?, candidate, rules),
    };
    Some(Fit { rank, gains: Gains::empty() })
}

fn pointer_fit(types: &Types, from: Qualified, to: Qualified, candidate: Candidate, rules: Rules) -> Option<Fit> {
    let (had, has) = (from.qualifiers, to.qualifiers);
    let loses_qualifier = (had.is_const && !has.is_const) || (had.is_volatile && !has.is_volatile);
    let rank = match (from.ty, to.ty) {
        _ if !encloses(to.space(), from.space()) => return None,
        _ if loses_qualifier && !candidate.is_builtin() => Rank::Dubious,
        _ if types.compatible(from.ty, to.ty) => Rank::Exact,
        (_, Type::Void) => Rank::Conversion,
        (Type::Void, _) => Rank::FromVoidPointer,
        _ => Rank::Dubious,
    };
    let mut gains = Gains::empty();
    if rank <= Rank::Conversion || rules == Rules::Lenient {
        gains.set(Gains::CONST, has.is_const && !had.is_const);
        gains.set(Gains::VOLATILE, has.is_volatile && !had.is_volatile);
        gains.set(Gains::GENERIC, from.space() != to.space());
    }
    Some(Fit { rank, gains })
}
