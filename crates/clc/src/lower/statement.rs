//! Function bodies and control flow.

use cruller_ir::{self as ir, Edge, FuncId, IntCond, Op, Space, Terminator, Value, Values};

use super::emitter::Emitter;
use super::expression::Expressions;
use super::program::Program;
use super::variables::Variables;
use crate::ast::{Body, ExprId, FunctionId, Loop, Stmt, StmtId, Switch, Unit, VarId};
use crate::lint::Lint;
use crate::types::Type;

/// Gives the module's function `id` the body of `function`.
pub(super) fn lower_function(program: &mut Program, unit: &Unit, id: FuncId, function: FunctionId) {
    let function = &unit.functions[function];
    let Some(body) = &function.body else { return };
    let mut emitter = Emitter::new(program, unit, id, function);
    emitter.locate(function.loc);
    let variables = Variables::new(&mut emitter, unit, body, function.result);
    let mut expressions = Expressions::new(unit, emitter, variables, statement);
    statement(&mut expressions, body.block);
    fall_off_end(&mut expressions.emitter, body, function.result);
    expressions.emitter.finish(function.loc);
}

fn fall_off_end(emitter: &mut Emitter, body: &Body, result: Type) {
    if let Some(end) = body.reached_end.filter(|_| result != Type::Void) {
        emitter.warning(Lint::MissingReturn, end, "this function can end without returning a value");
    }
    // A checker follows the missing value. In any other build it is zero.
    let place = body.reached_end.filter(|_| emitter.watches_unset_values()).map(|end| {
        emitter.locate(end);
        emitter.builder.constant(ir::Type::I64, emitter.builder.loc.to_bits())
    });
    let builder = &mut emitter.builder;
    let missing = builder.func.results.clone().into_iter().map(|ty| match place {
        Some(place) => builder.typed(Op::Unset, &[place], ty),
        None => builder.constant(ty, 0),
    });
    let missing = missing.collect();
    builder.terminate(Terminator::Return(missing));
}

fn statement(expressions: &mut Expressions, id: StmtId) {
    let (unit, emitter) = (expressions.unit, &mut expressions.emitter);
    match &unit[id] {
        _ if emitter.is_full() => {}
        Stmt::Expr(expr) => expressions.discard(*expr),
        Stmt::Initialize(var) => declaration(expressions, *var),
        Stmt::Block(list) => unit.statements(*list).iter().for_each(|&inner| statement(expressions, inner)),
        Stmt::If(condition, then, otherwise) => if_statement(expressions, *condition, *then, *otherwise),
        Stmt::Loop(looping) => loop_statement(expressions, looping),
        Stmt::Switch(switch) => {
            let selector = expressions.scalar(switch.selector);
            dispatch(&mut expressions.emitter, selector, switch);
            statement(expressions, switch.body);
            expressions.emitter.enter_if_used(switch.end);
        }
        Stmt::Label(label) => {
            let block = emitter.label(*label);
            emitter.enter(block);
        }
        Stmt::Goto(label) => {
            let block = emitter.label(*label);
            emitter.leave(Terminator::Jump(block.into()));
        }
        Stmt::Return(value) => return_statement(expressions, *value),
    }
}

fn declaration(expressions: &mut Expressions, id: VarId) {
    let var = &expressions.unit.vars[id];
    match var.initializer.as_ref().map(|initializer| &initializer.parts[..]) {
        Some(&[(_, value)]) if expressions.variables.can_keep(id) => {
            let values = expressions.value(value);
            expressions.variables.keep(id, values);
        }
        None if expressions.emitter.watches_unset_values() && var.ty.space() == Space::Private => {
            let place = expressions.initialize(id);
            expressions.emitter.builder.inst(Op::Watch(ir::Event::Declare), &[place.address], &[]);
        }
        _ => drop(expressions.initialize(id)),
    }
}

fn return_statement(expressions: &mut Expressions, value: Option<ExprId>) {
    let mut values = Values::new();
    match (value, expressions.variables.result()) {
        (Some(value), Some(result)) => expressions.evaluate_into(result, value),
        (Some(value), None) => values = expressions.value(value),
        (None, _) => {}
    }
    expressions.emitter.leave(Terminator::Return(values));
}

fn if_statement(expressions: &mut Expressions, condition: ExprId, then: StmtId, otherwise: Option<StmtId>) {
    let (then_block, after) = (expressions.emitter.new_block(), expressions.emitter.new_block());
    expressions.branch(condition, then_block, after);
    expressions.emitter.switch_to(then_block);
    statement(expressions, then);
    let Some(otherwise) = otherwise else { return expressions.emitter.enter(after) };
    let join = expressions.emitter.new_block();
    expressions.emitter.builder.jump(join, &[]);
    expressions.emitter.switch_to(after);
    statement(expressions, otherwise);
    expressions.emitter.enter(join);
}

fn loop_statement(expressions: &mut Expressions, looping: &Loop) {
    // Macros wrap their statements in `do … while (0)`, which is no loop.
    if !looping.tests_first && looping.condition.and_then(|condition| expressions.unit.as_const(condition)) == Some(0) {
        statement(expressions, looping.body);
        expressions.emitter.enter_if_used(looping.next);
        return expressions.emitter.enter_if_used(looping.end);
    }
    let header = expressions.emitter.new_block();
    expressions.emitter.enter(header);
    expressions.emitter.builder.func[header].unroll = looping.unroll;
    if let Some(condition) = looping.condition.filter(|_| looping.tests_first) {
        let (body, end) = (expressions.emitter.new_block(), expressions.emitter.label(looping.end));
        expressions.branch(condition, body, end);
        expressions.emitter.switch_to(body);
    }
    statement(expressions, looping.body);
    expressions.emitter.enter_if_used(looping.next);
    if let Some(step) = looping.step {
        expressions.discard(step);
    }
    let end = expressions.emitter.label(looping.end);
    match looping.condition.filter(|_| !looping.tests_first) {
        Some(condition) => expressions.branch(condition, header, end),
        None => expressions.emitter.builder.jump(header, &[]),
    }
    expressions.emitter.switch_to(end);
}

/// Jumps to the case that `selector` picks. Each range is tested on its own, and then the single values are searched.
fn dispatch(emitter: &mut Emitter, selector: Value, switch: &Switch) {
    let ty = emitter.builder.ty(selector);
    let mut singles: Vec<(u64, Edge)> = Vec::with_capacity(switch.cases.len());
    for case in &switch.cases {
        let (block, builder) = (emitter.label(case.label), &mut emitter.builder);
        if case.first == case.last {
            singles.push((case.first, block.into()));
            continue;
        }
        let [first, span] = [case.first, case.last.wrapping_sub(case.first)].map(|bits| builder.constant(ty, bits));
        let distance = builder.op(Op::Sub, &[selector, first]);
        let (inside, next) = (builder.op(Op::ICmp(IntCond::LeU), &[distance, span]), builder.func.add_block());
        builder.branch(inside, block, next);
        emitter.switch_to(next);
    }
    let default = emitter.label(switch.default);
    emitter.builder.switch(selector, &mut singles, &default.into());
    let unreachable = emitter.new_block();
    emitter.switch_to(unreachable);
}
