//! Calls of functions, of blocks and of the library's built-ins.

use smallvec::SmallVec;

use super::checker::Checker;
use super::conversion::{convert, implicit};
use super::overload::{self, Candidate};
use super::types::require_complete_or_void;
use crate::ast::{Arguments, ExprId, ExprKind, FunctionId};
use crate::diagnostic::{Reported, Result};
use crate::lexer::{Kind, Token};
use crate::session::Session;
use crate::source::Loc;
use crate::types::{Type, Types, scalar_size};
use crate::{constant, library};

/// How many overloads an error lists.
const SHOWN_OVERLOADS: usize = 4;

/// Calls what `name` means: one of the user's functions, of which `last` is the last, or one of the library's.
pub(crate) fn by_name(
    checker: &mut Checker,
    name: Token,
    last: Option<FunctionId>,
    arguments: Arguments,
) -> Result<ExprId> {
    let stands_alone = |&id: &FunctionId| {
        let function = &checker.unit.functions[id];
        !function.is_overloadable && function.previous_overload.is_none()
    };
    let Some(id) = last.filter(stands_alone) else { return overloaded(checker, name, last, arguments) };
    let call = chosen(checker, Candidate::Function(id), name, arguments)?;
    Ok(fold_bit_function(checker, call, name).unwrap_or(call))
}

/// Calls the library's `function` for a call that the source spells as `name`.
pub(super) fn builtin(checker: &mut Checker, function: &str, name: Token, arguments: Arguments) -> Result<ExprId> {
    let symbol = checker.session.names.intern(function);
    overloaded(checker, Token { symbol, ..name }, None, arguments)
}

/// Calls a block, whose function is `id`.
pub(crate) fn block(checker: &mut Checker, block: ExprId, id: FunctionId, mut arguments: Arguments) -> Result<ExprId> {
    let function = &checker.unit.functions[id];
    let name = Token::new(Kind::Name, function.name, checker.loc(block));
    check_arity(checker.session, name, function.parameters.len() - 1, arguments.len())?;
    arguments.insert(0, block);
    chosen(checker, Candidate::Function(id), name, arguments)
}

fn overloaded(checker: &mut Checker, name: Token, last: Option<FunctionId>, arguments: Arguments) -> Result<ExprId> {
    let builtins = checker.unit.builtins_named(name.symbol, checker.session.text(name.symbol), checker.session.target);
    let unit = &*checker.unit;
    let types: SmallVec<[Type; 8]> = arguments.iter().map(|&argument| unit[argument].ty).collect();
    let functions = std::iter::successors(last, |&id| unit.functions[id].previous_overload);
    let builtins = builtins.filter(|&builtin| !functions.clone().any(|own| overload::replaces(unit, own, builtin)));
    let candidates = functions.clone().map(Candidate::Function).chain(builtins.map(Candidate::Builtin));
    let exact = candidates.clone().find(|candidate| candidate.parameters(unit) == &types[..]);
    if let Some(exact) = exact {
        return chosen(checker, exact, name, arguments);
    }
    let candidates: Vec<Candidate> = candidates.collect();
    let mut best = overload::best(unit, &candidates, &arguments);
    // In Clang these take their width from the pointer, so a pointer to another width is no mere warning.
    if checker.text(name.symbol).starts_with("__sync_") {
        best.retain(|each| !each.is_builtin() || point_to_like_integers(&unit.types, each.parameters(unit), &types));
    }
    // The library's atomics would take such a pointer with a warning, and then update half of the number.
    let is_library = best.iter().all(|candidate| candidate.is_builtin());
    if is_library && let Some(extension) = missing_extension(checker, name, &types) {
        let text = checker.text(name.symbol);
        let message = format!("`{text}` on 64 bits needs `{extension}`, which the device does not support");
        return Err(checker.error(name.loc, message));
    }
    match best[..] {
        [] => Err(no_overload(checker, name, &types, "has no overload for", &candidates)),
        [only] => chosen(checker, only, name, arguments),
        _ => Err(no_overload(checker, name, &types, "is ambiguous for", &best)),
    }
}

/// Whether the first types of both lists point to integers of one size.
fn point_to_like_integers(types: &Types, a: &[Type], b: &[Type]) -> bool {
    let size = |list: &[Type]| types.pointee(*list.first()?)?.ty.integer().map(scalar_size);
    size(a).is_some() && size(a) == size(b)
}

fn missing_extension(checker: &Checker, name: Token, given: &[Type]) -> Option<&'static str> {
    let types = &checker.unit.types;
    let target = types.pointee(*given.first()?)?.ty;
    let has_64_bits = matches!(target, Type::Number(_, 1) | Type::Atomic(_)) && types.size(target) == 8;
    library::extension_for_64_bits(checker.text(name.symbol))
        .filter(|extension| has_64_bits && !checker.session.target.has(extension))
}

/// Converts the arguments for the function that has been chosen, and calls it.
fn chosen(checker: &mut Checker, callee: Candidate, name: Token, mut arguments: Arguments) -> Result<ExprId> {
    if let Err(reported) = check_arity(checker.session, name, callee.parameters(checker.unit).len(), arguments.len()) {
        if let Candidate::Function(id) = callee {
            checker.session.diagnostics.note(checker.unit.functions[id].loc, "it is declared here");
        }
        return Err(reported);
    }
    for (index, argument) in arguments.iter_mut().enumerate() {
        let parameter = callee.parameters(checker.unit)[index];
        let pointee = |ty| checker.unit.types.pointee(ty).map(|pointee| pointee.ty);
        // The library's signatures leave out `const` and `volatile`, so losing those is no fault.
        let is_sound = callee.is_builtin()
            && parameter.is_pointer()
            && [pointee(checker.ty(*argument)), Some(Type::Void)].contains(&pointee(parameter));
        *argument =
            if is_sound { convert(checker, *argument, parameter) } else { implicit(checker, *argument, parameter)? };
    }
    let result = callee.result(checker.unit);
    require_complete_or_void(checker, result, name.loc)?;
    let list = checker.unit.add_list(&arguments);
    let kind = match callee {
        Candidate::Function(id) => {
            if checker.unit.functions[id].never_returns {
                checker.flow.stop();
            }
            ExprKind::Call(id, list)
        }
        Candidate::Builtin(id) => ExprKind::Builtin(id, list),
    };
    Ok(checker.rvalue(kind, result, name.loc))
}

fn check_arity(session: &mut Session, name: Token, wanted: usize, given: usize) -> Result<()> {
    if wanted == given {
        return Ok(());
    }
    let plural = if wanted == 1 { "" } else { "s" };
    Err(session
        .error(name.loc, format!("`{}` takes {wanted} argument{plural}, not {given}", session.text(name.symbol))))
}

#[cold]
pub(super) fn wrong_count(session: &mut Session, name: Token) -> Reported {
    session.error(name.loc, format!("`{}` has the wrong number of arguments", session.text(name.symbol)))
}

#[cold]
fn no_overload(
    checker: &mut Checker,
    name: Token,
    given: &[Type],
    problem: &str,
    candidates: &[Candidate],
) -> Reported {
    let (text, unit) = (checker.text(name.symbol), &*checker.unit);
    let spell = |types: &[Type]| types.iter().map(|&ty| checker.show(ty)).collect::<Vec<_>>().join(", ");
    let mut nearest = candidates.to_vec();
    nearest.sort_by_key(|candidate| {
        let parameters = candidate.parameters(unit);
        let differences =
            parameters.iter().zip(given).map(|(a, b)| usize::from(a != b) + usize::from(a.lanes() != b.lanes()));
        (parameters.len().abs_diff(given.len()), differences.sum::<usize>())
    });
    let shown = nearest.iter().take(SHOWN_OVERLOADS).map(|each| format!("`{text}({})`", spell(each.parameters(unit))));
    let more = nearest.len().saturating_sub(SHOWN_OVERLOADS);
    let rest = if more > 0 { format!(" and {more} more") } else { String::new() };
    let note = format!("the candidates are {}{rest}", shown.collect::<Vec<_>>().join(", "));
    let message = format!("`{text}` {problem} `({})`", spell(given));
    let reported = checker.error(name.loc, message);
    checker.session.diagnostics.note(Loc::NONE, note);
    reported
}

/// Clang takes its bit functions of constants as constants, and programs size arrays with them.
fn fold_bit_function(checker: &mut Checker, call: ExprId, name: Token) -> Option<ExprId> {
    let (function, unit) = (checker.text(name.symbol).strip_prefix("__builtin_")?, &*checker.unit);
    let ExprKind::Call(_, arguments) = unit[call].kind else { return None };
    let &[argument] = unit.list(arguments) else { return None };
    let bits = unit.as_const(argument).map(u128::from).or_else(|| constant::wide(unit, argument))?;
    let unused = u128::BITS - 8 * unit.types.size(unit[argument].ty);
    let value = match function.trim_end_matches(|c: char| c == 'l' || c.is_ascii_digit()) {
        "clz" => (bits.leading_zeros() - unused).into(),
        "ctz" => bits.trailing_zeros().min(u128::BITS - unused).into(),
        "ffs" => ((bits.trailing_zeros() + 1) % (u128::BITS + 1)).into(),
        "popcount" => bits.count_ones().into(),
        "parity" => (bits.count_ones() % 2).into(),
        "bswap" => (bits.swap_bytes() >> unused) as u64,
        "bitreverse" => (bits.reverse_bits() >> unused) as u64,
        _ => return None,
    };
    Some(checker.constant(value, checker.ty(call), name.loc))
}
