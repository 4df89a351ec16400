//! Blocks: their functions, and the variables that name them.
//!
//! OpenCL C lets no block be assigned, passed or chosen, so every use knows its function. Each literal has a type of its
//! own, which a variable takes from its initialiser.

use cruller_ir::Inline;

use super::capture::{Captures, Closure};
use super::checker::Checker;
use super::declarator::Parameter;
use super::types::{checked_size, require_complete_or_void};
use super::value::temporary;
use crate::ast::{Body, ExprId, Function, FunctionId, Stmt};
use crate::diagnostic::Result;
use crate::source::Loc;
use crate::types::{Signature, Type};

/// What messages call a block's function, and its type.
const NAME: &str = "block";

/// Starts a literal, and declares its function.
pub(crate) fn open(
    checker: &mut Checker,
    captures: &mut Captures,
    result: Type,
    parameters: &[Parameter],
    loc: Loc,
) -> Result<FunctionId> {
    require_complete_or_void(checker, result, loc)?;
    let name = checker.session.names.intern(NAME);
    let record = captures.open(checker.unit, name, loc);
    Ok(checker.unit.functions.push(Function {
        name,
        loc,
        parameters: [record].into_iter().chain(parameters.iter().map(|parameter| parameter.ty.ty)).collect(),
        result,
        is_static: true,
        is_inline_only: false,
        is_overloadable: false,
        never_returns: false,
        inline: Inline::Auto,
        kernel: None,
        previous_overload: None,
        body: None,
    }))
}

/// Defines a literal's function, and returns the literal's value.
pub(crate) fn finish(checker: &mut Checker, id: FunctionId, mut body: Body, closure: Closure) -> Result<ExprId> {
    let (ty, loc, unit) = (Type::Record(closure.record), checker.unit.functions[id].loc, &mut *checker.unit);
    checked_size(checker.session, closure.size.into(), loc)?;
    checker.session.check_nesting(unit.types.depth(ty), "this block", loc)?;
    let mut statements: Vec<_> = closure.copies.iter().map(|&var| unit.add_stmt(Stmt::Initialize(var))).collect();
    statements.push(body.block);
    body.block = unit.sequence(&statements);
    body.parameters.insert(0, closure.parameter);
    unit.functions[id].body = Some(body);
    unit.add_closure(closure.record, id);
    Ok(temporary(checker, ty, closure.value, loc))
}

/// Checks the value of a variable that is declared as a block of type `wanted`.
pub(crate) fn check_initial_value(checker: &mut Checker, value: ExprId, wanted: Type) -> Result<()> {
    let given = match checker.unit.closure(checker.ty(value)).map(|id| &checker.unit.functions[id]) {
        Some(function) => {
            let signature = Signature { parameters: function.parameters[1..].to_vec(), result: function.result };
            checker.unit.types.block_of(signature)
        }
        None => checker.ty(value),
    };
    if given != wanted {
        let message = format!("`{}` cannot be converted to `{}`", checker.show(given), checker.show(wanted));
        return Err(checker.error(checker.loc(value), message));
    }
    Ok(())
}
