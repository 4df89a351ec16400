//! The rules for statements that need no memory of the function around them.

use super::checker::Checker;
use super::conversion::implicit;
use super::value::value_of;
use crate::ast::{ExprId, ExprKind, Stmt, StmtId};
use crate::diagnostic::Result;
use crate::lint::Lint;
use crate::source::Loc;
use crate::types::Type;

/// Warns of an expression statement that does nothing.
pub(crate) fn warn_if_idle(checker: &mut Checker, expr: ExprId) {
    let node = checker.unit[expr];
    let is_idle = match node.kind {
        ExprKind::Binary { op, .. } => !op.is_logical(),
        ExprKind::Const(_) => checker.is_last_literal(expr),
        ExprKind::Var(_) | ExprKind::Index(..) => node.is_lvalue(),
        kind => matches!(kind, ExprKind::Unary(..)),
    };
    let is_from_macro = checker.session.sources.expansion(node.loc.expansion).is_some();
    if is_idle && !is_from_macro && !node.qualifiers.is_volatile {
        checker.warn_if_live(Lint::UnusedValue, node.loc, "the result of this expression is unused");
    }
}

/// `return`, in a function that gives `result`.
pub(crate) fn return_value(checker: &mut Checker, value: Option<ExprId>, result: Type, loc: Loc) -> Result<Stmt> {
    match (value, result) {
        (None, Type::Void) => Ok(Stmt::Return(None)),
        (None, _) => {
            Err(checker.error(loc, format!("this function must return a value of type `{}`", checker.show(result))))
        }
        (Some(value), Type::Void) if checker.ty(value) != Type::Void => {
            Err(checker.error(loc, "a `void` function cannot return a value"))
        }
        (Some(value), _) => Ok(Stmt::Return(Some(implicit(checker, value, result)?))),
    }
}

/// `({ … })`, whose value is that of its last statement.
pub(crate) fn as_expression(checker: &mut Checker, mut statements: Vec<StmtId>, loc: Loc) -> Result<ExprId> {
    let mut value = None;
    if let Some(&Stmt::Expr(last)) = statements.last().map(|&last| &checker.unit[last]) {
        statements.pop();
        value = Some(value_of(checker, last)?);
    }
    let block = checker.unit.sequence(&statements);
    Ok(checker.rvalue(ExprKind::Block(block, value), value.map_or(Type::Void, |value| checker.ty(value)), loc))
}
