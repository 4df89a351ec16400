//! The choice among overloads. It is Clang's; where Clang finds a call ambiguous, a few plain preferences decide.

use std::cmp::Ordering;

use cruller_ir::Scalar;
use smallvec::SmallVec;

use super::Parser;
use super::conversion::encloses;
use super::wide::narrow_type;
use crate::ast::{BuiltinId, ExprId, FunctionId};
use crate::types::{Qualified, Type};

#[derive(Clone, Copy)]
pub(super) enum Candidate {
    Function(FunctionId),
    Builtin(BuiltinId),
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

#[derive(Clone, Copy)]
struct Fit {
    rank: Rank,
    /// A bit for each of `const`, `volatile` and `generic` that a pointer gains.
    gains: u8,
}

impl Fit {
    /// `Equal` also where neither is better.
    fn compare(self, other: Fit) -> Ordering {
        let (gains_more, gains_less) = (self.gains & !other.gains != 0, other.gains & !self.gains != 0);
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

impl Parser<'_, '_> {
    pub(super) fn signature(&self, candidate: Candidate) -> (&[Type], Type) {
        match candidate {
            Candidate::Function(id) => (&self.unit.functions[id].parameters, self.unit.functions[id].result),
            Candidate::Builtin(id) => (&self.unit.builtins[id].parameters, self.unit.builtins[id].result),
        }
    }

    /// Whether a function is the user's own version of a built-in, whose signature has no `const` or `volatile`.
    pub(super) fn replaces(&self, function: FunctionId, builtin: BuiltinId) -> bool {
        let plain = |&ty: &Type| self.unit.types.pointee(ty).map_or((ty, None), |to| (to.ty, to.qualifiers.space));
        self.unit.functions[function]
            .parameters
            .iter()
            .map(plain)
            .eq(self.unit.builtins[builtin].parameters.iter().map(plain))
    }

    /// The candidates that no other beats. One is a choice, and more are an ambiguity.
    pub(super) fn best_overloads(&self, candidates: &[Candidate], arguments: &[ExprId]) -> Vec<Candidate> {
        let best = self.unbeaten(candidates, arguments, Rules::Clang);
        if best.len() < 2 {
            return best;
        }
        // Programs that never mention `half` should not be made ambiguous by a device that has it.
        let types: SmallVec<[Type; 8]> = arguments.iter().map(|&argument| self.ty(argument)).collect();
        let is_wanted = |&candidate: &Candidate| has_half(&types) || !has_half(self.signature(candidate).0);
        let wanted: Vec<Candidate> = candidates.iter().copied().filter(is_wanted).collect();
        let mut best = match self.unbeaten(&wanted, arguments, Rules::Lenient) {
            none if none.is_empty() => self.unbeaten(&best, arguments, Rules::Lenient),
            some => some,
        };
        // A program that brings its own function keeps it when the library gains one that fits no better.
        let is_own = |candidate: &Candidate| matches!(candidate, Candidate::Function(_));
        if best.iter().any(is_own) {
            best.retain(is_own);
        }
        best
    }

    fn unbeaten(&self, candidates: &[Candidate], arguments: &[ExprId], rules: Rules) -> Vec<Candidate> {
        let fits = |&candidate: &Candidate| {
            let parameters = Some(self.signature(candidate).0).filter(|all| all.len() == arguments.len())?;
            let each = arguments.iter().zip(parameters).map(|(&from, &to)| self.fit(from, to, candidate, rules));
            Some((candidate, each.collect::<Option<Fits>>()?))
        };
        let viable: SmallVec<[(Candidate, Fits); 8]> = candidates.iter().filter_map(fits).collect();
        let best = viable.iter().filter(|(_, fits)| !viable.iter().any(|(_, other)| beats(other, fits)));
        best.map(|&(candidate, _)| candidate).collect()
    }

    fn fit(&self, argument: ExprId, parameter: Type, candidate: Candidate, rules: Rules) -> Option<Fit> {
        let (is_lenient, types) = (rules == Rules::Lenient, &self.unit.types);
        let ty = if is_lenient { narrow_type(self.ty(argument)) } else { self.ty(argument) };
        let rank = match (ty, parameter) {
            _ if ty == parameter => Rank::Exact,
            (Type::Number(from, 1), Type::INT) if from < Scalar::Int => Rank::Promotion,
            (Type::Number(Scalar::Float, 1), Type::Number(Scalar::Double, 1)) => Rank::Promotion,
            (Type::Number(Scalar::Half, 1), Type::Number(Scalar::Float, 1)) if is_lenient => Rank::Promotion,
            _ if ty.is_arithmetic() && parameter.is_arithmetic() => Rank::Conversion,
            (Type::Pointer(_), Type::BOOL) => Rank::PointerToBool,
            (_, Type::Number(lane, _)) if ty.is_arithmetic() => {
                if is_lenient && ty.scalar() != Some(lane) {
                    Rank::ConvertedSplat
                } else {
                    Rank::Splat
                }
            }
            (_, Type::Pointer(_) | Type::Event) if self.is_null(argument) => Rank::Conversion,
            _ if parameter.is_handle() && self.is_null(argument) => Rank::Conversion,
            (_, Type::Sampler) if ty.is_integer() && self.as_const(argument).is_some() => Rank::Conversion,
            _ => return self.pointer_fit(types.pointee(ty)?, types.pointee(parameter)?, candidate, rules),
        };
        Some(Fit { rank, gains: 0 })
    }

    fn pointer_fit(&self, from: Qualified, to: Qualified, candidate: Candidate, rules: Rules) -> Option<Fit> {
        let bits =
            |pointee: Qualified| u8::from(pointee.qualifiers.is_const) | u8::from(pointee.qualifiers.is_volatile) << 1;
        let loses_qualifier = bits(from) & !bits(to) != 0 && matches!(candidate, Candidate::Function(_));
        let rank = match (from.ty, to.ty) {
            _ if !encloses(to.space(), from.space()) => return None,
            _ if loses_qualifier => Rank::Dubious,
            _ if self.unit.types.compatible(from.ty, to.ty) => Rank::Exact,
            (_, Type::Void) => Rank::Conversion,
            (Type::Void, _) => Rank::FromVoidPointer,
            _ => Rank::Dubious,
        };
        let gains = bits(to) & !bits(from) | u8::from(from.space() != to.space()) << 2;
        Some(Fit { rank, gains: if rank <= Rank::Conversion || rules == Rules::Lenient { gains } else { 0 } })
    }
}
