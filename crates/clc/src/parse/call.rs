//! Calls.

use smallvec::SmallVec;

use super::expression::Arguments;
use super::overload::Candidate;
use super::scope::Entity;
use super::{Parser, block};
use crate::ast::{ExprId, ExprKind, FunctionId};
use crate::diagnostic::{Reported, Result};
use crate::lexer::{Kind, Token};
use crate::library;
use crate::source::Loc;
use crate::types::Type;

/// How many overloads an error lists.
const SHOWN_OVERLOADS: usize = 4;

impl Parser<'_, '_> {
    pub(super) fn call(&mut self, callee: ExprId) -> Result<ExprId> {
        let loc = self.loc(callee);
        if let Some(id) = self.unit.closure(self.ty(callee)) {
            return block::call(self, callee, id);
        }
        let ExprKind::Callee(symbol) = self.unit[callee].kind else {
            return Err(self.error(self.peek().loc, format!("`{}` is not a function", self.show(self.ty(callee)))));
        };
        let name = Token::new(Kind::Name, symbol, loc);
        let last = match self.lookup(symbol) {
            Some(Entity::Intrinsic(intrinsic)) => return self.intrinsic(intrinsic, name),
            Some(Entity::Function(last)) => Some(last),
            _ => None,
        };
        let arguments = self.arguments()?;
        match last {
            Some(id) if self.stands_alone(id) => {
                let call = self.call_candidate(Candidate::Function(id), name, arguments)?;
                Ok(self.fold_bit_function(call, name).unwrap_or(call))
            }
            _ => self.call_overloaded(name, last, arguments),
        }
    }

    /// Whether a function is the only meaning of its name.
    fn stands_alone(&self, id: FunctionId) -> bool {
        let function = &self.unit.functions[id];
        !function.is_overloadable && function.previous_overload.is_none()
    }

    /// Calls the best of the user's overloads, which end with `last`, and the library's.
    pub(super) fn call_overloaded(
        &mut self,
        name: Token,
        last: Option<FunctionId>,
        arguments: Arguments,
    ) -> Result<ExprId> {
        let builtins = self.unit.builtins_named(name.symbol, self.session.names.get(name.symbol), self.session.target);
        let functions = std::iter::successors(last, |&id| self.unit.functions[id].previous_overload);
        let types: SmallVec<[Type; 8]> = arguments.iter().map(|&argument| self.ty(argument)).collect();
        let builtins = builtins.filter(|&builtin| !functions.clone().any(|function| self.replaces(function, builtin)));
        let candidates = functions.clone().map(Candidate::Function).chain(builtins.map(Candidate::Builtin));
        let exact = candidates.clone().find(|&candidate| self.signature(candidate).0 == &types[..]);
        if let Some(exact) = exact {
            return self.call_candidate(exact, name, arguments);
        }
        let candidates: Vec<Candidate> = candidates.collect();
        let best = self.best_overloads(&candidates, &arguments);
        // The library's atomics would take such a pointer with a warning, and then update half of the number.
        let is_library = best.iter().all(|candidate| matches!(candidate, Candidate::Builtin(_)));
        if let Some(extension) = self.missing_extension(name, &types).filter(|_| is_library) {
            let text = self.text(name.symbol);
            let message = format!("`{text}` on 64 bits needs `{extension}`, which the device does not support");
            return Err(self.error(name.loc, message));
        }
        match best[..] {
            [] => Err(self.no_overload(name, &types, "has no overload for", &candidates)),
            [only] => self.call_candidate(only, name, arguments),
            _ => Err(self.no_overload(name, &types, "is ambiguous for", &best)),
        }
    }

    /// Calls a function that the library has on every target, for exactly these arguments.
    pub(super) fn call_helper(&mut self, name: &str, arguments: Arguments, loc: Loc) -> ExprId {
        let name = Token::new(Kind::Name, self.session.names.intern(name), loc);
        self.call_overloaded(name, None, arguments).expect("the library has this helper")
    }

    fn missing_extension(&self, name: Token, given: &[Type]) -> Option<&'static str> {
        let target = self.unit.types.pointee(*given.first()?)?.ty;
        let has_64_bits = matches!(target, Type::Number(_, 1) | Type::Atomic(_)) && self.unit.types.size(target) == 8;
        library::extension_for_64_bits(self.text(name.symbol))
            .filter(|extension| has_64_bits && !self.session.target.has(extension))
    }

    pub(super) fn call_candidate(
        &mut self,
        candidate: Candidate,
        name: Token,
        mut arguments: Arguments,
    ) -> Result<ExprId> {
        let (wanted, result) = (self.signature(candidate).0.len(), self.signature(candidate).1);
        if let Err(reported) = self.check_arity(name, wanted, arguments.len()) {
            if let Candidate::Function(id) = candidate {
                self.note(self.unit.functions[id].loc, "it is declared here");
            }
            return Err(reported);
        }
        for (index, argument) in arguments.iter_mut().enumerate() {
            let parameter = self.signature(candidate).0[index];
            let pointee = |ty| self.unit.types.pointee(ty).map(|pointee| pointee.ty);
            // The library's signatures leave out `const` and `volatile`, so losing those is no fault.
            let is_sound = matches!(candidate, Candidate::Builtin(_))
                && parameter.is_pointer()
                && [pointee(self.ty(*argument)), Some(Type::Void)].contains(&pointee(parameter));
            *argument =
                if is_sound { self.convert(*argument, parameter) } else { self.assigned(*argument, parameter)? };
        }
        if result != Type::Void {
            self.complete(result, name.loc)?;
        }
        let list = self.list(&arguments);
        let kind = match candidate {
            Candidate::Function(id) => {
                self.flow.is_dead |= self.unit.functions[id].never_returns;
                ExprKind::Call(id, list)
            }
            Candidate::Builtin(id) => ExprKind::Builtin(id, list),
        };
        Ok(self.node(kind, result, name.loc))
    }

    pub(super) fn check_arity(&mut self, name: Token, wanted: usize, given: usize) -> Result<()> {
        if wanted == given {
            return Ok(());
        }
        let plural = if wanted == 1 { "" } else { "s" };
        Err(self.error(name.loc, format!("`{}` takes {wanted} argument{plural}, not {given}", self.text(name.symbol))))
    }

    #[cold]
    fn no_overload(&mut self, name: Token, given: &[Type], problem: &str, candidates: &[Candidate]) -> Reported {
        let spell =
            |parser: &Self, types: &[Type]| types.iter().map(|&ty| parser.show(ty)).collect::<Vec<_>>().join(", ");
        let text = self.text(name.symbol).to_owned();
        let reported = self.error(name.loc, format!("`{text}` {problem} `({})`", spell(self, given)));
        let mut nearest = candidates.to_vec();
        nearest.sort_by_key(|&candidate| {
            let parameters = self.signature(candidate).0;
            let differences =
                parameters.iter().zip(given).map(|(a, b)| usize::from(a != b) + usize::from(a.lanes() != b.lanes()));
            (parameters.len().abs_diff(given.len()), differences.sum::<usize>())
        });
        let shown = nearest
            .iter()
            .take(SHOWN_OVERLOADS)
            .map(|&candidate| format!("`{text}({})`", spell(self, self.signature(candidate).0)));
        let more = nearest.len().saturating_sub(SHOWN_OVERLOADS);
        let rest = if more > 0 { format!(" and {more} more") } else { String::new() };
        let note = format!("the candidates are {}{rest}", shown.collect::<Vec<_>>().join(", "));
        self.note(Loc::NONE, note);
        reported
    }
}
