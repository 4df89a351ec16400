//! Blocks: their literals, the variables that name them, and calls of them.
//!
//! OpenCL C lets no block be assigned, passed or chosen, so every use knows its function. Each literal has a type of its
//! own, which a variable takes from its initialiser.

use cruller_ir::{Inline, Space};

use super::Parser;
use super::declarator::Naming;
use super::overload::Candidate;
use super::parameter::Parameter;
use super::statement::BodyState;
use crate::ast::{ExprId, ExprKind, Function, FunctionId, Initializer, Stmt, Var};
use crate::diagnostic::Result;
use crate::lexer::{Kind, Token};
use crate::limits;
use crate::source::Loc;
use crate::symbol::sym;
use crate::types::{Qualifiers, Signature, Type};

/// What messages call a block's function, and its type.
const NAME: &str = "block";

/// What stands between a literal's `^` and its body.
#[derive(Default)]
struct Head {
    /// Without one, the first `return` decides.
    result: Option<Type>,
    parameters: Vec<Parameter>,
}

impl Head {
    fn read(parser: &mut Parser) -> Result<Head> {
        match parser.peek().symbol {
            sym::LBRACE => Ok(Head::default()),
            sym::LPAREN => Ok(Head { result: None, parameters: parser.parameters()? }),
            _ => {
                let specifiers = parser.specifiers()?;
                let declarator = parser.declarator(&specifiers, Naming::Absent)?;
                Ok(Head { result: Some(declarator.ty.ty), parameters: declarator.parameters.unwrap_or_default() })
            }
        }
    }
}

/// Takes a `^`, where the dialect has blocks.
pub(super) fn caret(parser: &mut Parser) -> Result<Loc> {
    let loc = parser.take().loc;
    if parser.dialect.device_enqueue { Ok(loc) } else { Err(parser.lacks(loc, "a block", "__opencl_c_device_enqueue")) }
}

/// literal: `^` type? parameters? `{` … `}`
pub(super) fn literal(parser: &mut Parser) -> Result<ExprId> {
    let (loc, Head { result, parameters }) = (caret(parser)?, Head::read(parser)?);
    if let Some(result) = result.filter(|&result| result != Type::Void) {
        parser.complete(result, loc)?;
    }
    let name = parser.session.names.intern(NAME);
    let ty = parser.captures.open(parser.unit, name, loc);
    let id = parser.unit.functions.push(Function {
        name,
        loc,
        parameters: [ty].into_iter().chain(parameters.iter().map(|parameter| parameter.ty.ty)).collect(),
        result: result.unwrap_or(Type::Void),
        is_static: true,
        is_inline_only: false,
        is_overloadable: false,
        never_returns: false,
        inline: Inline::Auto,
        kernel: None,
        previous_overload: None,
        body: None,
    });
    let mut state = BodyState::new(id);
    state.infers_result = result.is_none();
    let body = parser.function_body(state, &parameters);
    let closure = parser.captures.close(parser.unit);
    let mut body = body?;
    parser.checked_size(closure.size.into(), loc)?;
    if parser.session.stack.stops_at(parser.unit.types.depth(ty), limits::NESTING) {
        return Err(parser.too_deep(loc, "this block"));
    }

    let mut statements: Vec<_> =
        closure.copies.iter().map(|&var| parser.unit.stmts.push(Stmt::Initialize(var))).collect();
    statements.push(body.block);
    body.block = parser.sequence(&statements);
    body.parameters.insert(0, closure.parameter);
    parser.unit.functions[id].body = Some(body);
    parser.unit.closures.insert(closure.record, id);
    Ok(temporary(parser, ty, closure.value, loc))
}

/// A nameless private object with this value.
pub(super) fn temporary(parser: &mut Parser, ty: Type, value: Initializer, loc: Loc) -> ExprId {
    let ty = ty.with(Qualifiers::in_space(Space::Private));
    let var = Var { initializer: Some(value), ..Var::new(sym::EMPTY, loc, ty, parser.unit.types.align(ty)) };
    let var = parser.unit.vars.push(var);
    parser.object(ExprKind::Literal(var), ty, false, loc)
}

/// Reads the `=` and the value of a variable that is declared as a block of type `wanted`.
pub(super) fn initial_value(parser: &mut Parser, name: Token, wanted: Type) -> Result<ExprId> {
    if !parser.eat(sym::ASSIGN) {
        return Err(parser.error(name.loc, "a block variable needs an initialiser"));
    }
    let value = parser.assignment().and_then(|value| parser.value(value))?;
    let given = match parser.unit.closure(parser.ty(value)).map(|id| &parser.unit.functions[id]) {
        Some(function) => {
            let signature = Signature { parameters: function.parameters[1..].to_vec(), result: function.result };
            parser.unit.types.block_of(signature)
        }
        None => parser.ty(value),
    };
    if given != wanted {
        let message = format!("`{}` cannot be converted to `{}`", parser.show(given), parser.show(wanted));
        return Err(parser.error(parser.loc(value), message));
    }
    Ok(value)
}

/// Reads the brackets after a block, whose function is `id`.
pub(super) fn call(parser: &mut Parser, block: ExprId, id: FunctionId) -> Result<ExprId> {
    let name = Token::new(Kind::Name, parser.unit.functions[id].name, parser.loc(block));
    let mut arguments = parser.arguments()?;
    parser.check_arity(name, parser.unit.functions[id].parameters.len() - 1, arguments.len())?;
    arguments.insert(0, block);
    parser.call_candidate(Candidate::Function(id), name, arguments)
}
