//! Function bodies and control flow.

use cruller_ir::{self as ir, Block, Builder, Edge, FuncId, IntCond, Linkage, Op, Terminator, Value, Values};
use rustc_hash::FxHashMap;

use super::Lowering;
use super::memory::{Place, Target};
use crate::ast::{Body, ExprId, FunctionId, LabelId, Loop, Stmt, StmtId, Switch, Unit, VarId};
use crate::limits;
use crate::lint::Lint;
use crate::source::{Loc, Pos};
use crate::types::Type;

pub(super) struct FunctionLowering<'f, 'l, 'a> {
    pub(super) outer: &'f mut Lowering<'l, 'a>,
    pub(super) unit: &'f Unit,
    pub(super) id: FuncId,
    pub(super) builder: Builder,
    pub(super) is_library: bool,
    /// Where each variable in use is. The addresses are made in the entry block.
    pub(super) homes: FxHashMap<VarId, Place>,
    /// The variables that keep their first value. They need no memory, which leaves the optimiser less to do.
    pub(super) settled: FxHashMap<VarId, Values>,
    has_entries: bool,
    /// The targets of the compound assignments being lowered, and their old values once read.
    pub(super) updates: Vec<(Target, Values)>,
    labels: FxHashMap<LabelId, Block>,
    /// Where an aggregate result goes.
    result: Option<Place>,
    /// The line of the last location, as positions and as the IR counts it.
    line: (std::ops::Range<Pos>, ir::Loc),
}

impl<'f, 'l, 'a> FunctionLowering<'f, 'l, 'a> {
    pub(super) fn run(outer: &'f mut Lowering<'l, 'a>, unit: &'f Unit, id: FuncId, function: FunctionId) {
        let function = &unit.functions[function];
        let Some(body) = &function.body else { return };
        let mut declaration = outer.module.functions[id].clone();
        declaration.inline = function.inline;
        let mut lowering = FunctionLowering {
            outer,
            unit,
            id,
            is_library: matches!(declaration.linkage, Linkage::Builtin(_)),
            builder: Builder::new(declaration),
            homes: FxHashMap::default(),
            settled: FxHashMap::default(),
            has_entries: body.has_entries,
            updates: Vec::new(),
            labels: FxHashMap::default(),
            result: None,
            line: (Pos::NONE..Pos::NONE, ir::Loc::NONE),
        };
        lowering.locate(function.loc);
        lowering.receive_parameters(body, function.result);
        lowering.statement(body.block);
        lowering.fall_off_end(body, function.result);
        if lowering.is_full() {
            let message = format!("the program exceeds the limit of {} instructions", limits::INSTRUCTIONS);
            lowering.outer.session.diagnostics.fatal(function.loc, message);
        }
        lowering.outer.room = lowering.outer.room.saturating_sub(lowering.size());
        lowering.outer.module.functions[id] = lowering.builder.func;
    }

    fn size(&self) -> usize {
        self.builder.func.inst_count() + self.builder.func.blocks.len()
    }

    /// From then on the build has failed, and the rest of the program is skipped.
    pub(super) fn is_full(&self) -> bool {
        self.size() > self.outer.room
    }

    fn receive_parameters(&mut self, body: &Body, result: Type) {
        let mut incoming = self.builder.params().into_iter();
        let unit = self.unit;
        let by_pointer = |address: Value, ty: Type| Place::new(address, unit.types.align(ty.into()));
        self.result =
            result.is_aggregate().then(|| incoming.next()).flatten().map(|address| by_pointer(address, result));
        for &var in &body.parameters {
            let ty = unit.vars[var].ty.ty;
            if ty.is_aggregate() {
                self.homes.extend(incoming.next().map(|address| (var, by_pointer(address, ty))));
            } else if unit.vars[var].keeps_first_value() {
                self.settled.insert(var, incoming.by_ref().take(ty.lanes()).collect());
            } else {
                let (values, home): (Values, _) =
                    (incoming.by_ref().take(ty.lanes()).collect(), self.home(var, Loc::NONE));
                self.store(home, &values);
            }
        }
    }

    fn fall_off_end(&mut self, body: &Body, result: Type) {
        if let Some(end) = body.reached_end.filter(|_| result != Type::Void && !self.is_library) {
            self.outer.session.diagnostics.warning(
                Lint::MissingReturn,
                end,
                "this function can end without returning a value",
            );
        }
        // A checker follows the missing value. In any other build it is zero.
        let checked_end = body.reached_end.filter(|_| self.outer.checks && !self.is_library);
        let place = checked_end.map(|end| {
            self.locate(end);
            self.builder.constant(ir::Type::I64, self.builder.loc.to_bits())
        });
        let missing = self.builder.func.results.clone().into_iter().map(|ty| match place {
            Some(place) => self.builder.typed(Op::Unset, &[place], ty),
            None => self.builder.constant(ty, 0),
        });
        let missing = missing.collect();
        self.builder.terminate(Terminator::Return(missing));
    }

    /// Gives the instructions that follow this place in the user's source.
    #[inline]
    pub(super) fn locate(&mut self, loc: Loc) {
        let pos = self.outer.session.sources.origin(loc);
        if !self.line.0.contains(&pos) {
            let Some(line) = self.outer.session.sources.line(pos) else { return };
            let file = self.outer.file_index(line.file);
            self.line = (line.positions, ir::Loc { line: line.number, column: 0, file });
        }
        let column = u16::try_from(pos.0 - self.line.0.start.0 + 1).unwrap_or(u16::MAX);
        self.builder.loc = ir::Loc { column, ..self.line.1 };
    }

    pub(super) fn new_block(&mut self) -> Block {
        self.builder.func.add_block()
    }

    fn label(&mut self, label: LabelId) -> Block {
        *self.labels.entry(label).or_insert_with(|| self.builder.func.add_block())
    }

    /// Falls into `block`, and goes on there.
    fn enter(&mut self, block: Block) {
        self.builder.jump(block, &[]);
        self.builder.block = block;
    }

    /// Ends the block. Any code that follows is unreachable, up to the next label.
    fn leave(&mut self, terminator: Terminator) {
        self.builder.terminate(terminator);
        self.builder.block = self.new_block();
    }

    pub(super) fn statement(&mut self, id: StmtId) {
        let unit = self.unit;
        match &unit.stmts[id] {
            _ if self.is_full() => {}
            Stmt::Expr(expr) => self.discard(*expr),
            Stmt::Initialize(var) => self.declaration(*var),
            Stmt::Block(list) => list.as_slice(&unit.stmt_lists).iter().for_each(|&inner| self.statement(inner)),
            Stmt::If(condition, then, otherwise) => self.if_statement(*condition, *then, *otherwise),
            Stmt::Loop(looping) => self.loop_statement(looping),
            Stmt::Switch(switch) => self.switch_statement(switch),
            Stmt::Label(label) => {
                let block = self.label(*label);
                self.enter(block);
            }
            Stmt::Goto(label) => {
                let block = self.label(*label);
                self.leave(Terminator::Jump(block.into()));
            }
            Stmt::Return(value) => self.return_statement(*value),
        }
    }

    fn declaration(&mut self, id: VarId) {
        let var = &self.unit.vars[id];
        match var.initializer.as_ref().map(|initializer| &initializer.parts[..]) {
            Some(&[(_, value)]) if var.keeps_first_value() && !self.has_entries => {
                let values = self.value(value);
                self.settled.insert(id, values);
            }
            None if self.outer.checks && !self.is_library && var.ty.space() == ir::Space::Private => {
                let home = self.initialize(id);
                self.builder.inst(Op::Watch(ir::Event::Declare), &[home.address], &[]);
            }
            _ => drop(self.initialize(id)),
        }
    }

    fn return_statement(&mut self, value: Option<ExprId>) {
        let mut values = Values::new();
        match (value, self.result) {
            (Some(value), Some(result)) => self.evaluate_into(result, value),
            (Some(value), None) => values = self.value(value),
            (None, _) => {}
        }
        self.leave(Terminator::Return(values));
    }

    fn if_statement(&mut self, condition: ExprId, then: StmtId, otherwise: Option<StmtId>) {
        let (then_block, after) = (self.new_block(), self.new_block());
        self.branch(condition, then_block, after);
        self.builder.block = then_block;
        self.statement(then);
        let Some(otherwise) = otherwise else { return self.enter(after) };
        let join = self.new_block();
        self.builder.jump(join, &[]);
        self.builder.block = after;
        self.statement(otherwise);
        self.enter(join);
    }

    fn loop_statement(&mut self, looping: &Loop) {
        let runs_once =
            !looping.tests_first && looping.condition.is_some_and(|condition| self.constant_bits(condition) == Some(0));
        let header = if runs_once { self.builder.block } else { self.new_block() };
        if !runs_once {
            self.enter(header);
            self.builder.func[header].unroll = looping.unroll;
        }
        if let (true, Some(condition)) = (looping.tests_first, looping.condition) {
            let (body, end) = (self.new_block(), self.label(looping.end));
            self.branch(condition, body, end);
            self.builder.block = body;
        }
        self.statement(looping.body);
        self.enter_if_used(looping.next);
        if runs_once {
            return self.enter_if_used(looping.end);
        }
        looping.step.into_iter().for_each(|step| self.discard(step));
        let end = self.label(looping.end);
        match looping.condition.filter(|_| !looping.tests_first) {
            Some(condition) => self.branch(condition, header, end),
            None => self.builder.jump(header, &[]),
        }
        self.builder.block = end;
    }

    /// Places a label that only earlier code can jump to.
    fn enter_if_used(&mut self, label: LabelId) {
        if let Some(&block) = self.labels.get(&label) {
            self.enter(block);
        }
    }

    fn switch_statement(&mut self, switch: &Switch) {
        let selector = self.scalar(switch.selector);
        let ty = self.builder.ty(selector);
        let mut cases: Vec<(u64, Edge)> = Vec::with_capacity(switch.cases.len());
        for case in &switch.cases {
            let block = self.label(case.label);
            if case.first == case.last {
                cases.push((case.first, block.into()));
                continue;
            }
            let [first, span] =
                [case.first, case.last.wrapping_sub(case.first)].map(|bits| self.builder.constant(ty, bits));
            let distance = self.builder.op(Op::Sub, &[selector, first]);
            let (inside, next) = (self.builder.op(Op::ICmp(IntCond::LeU), &[distance, span]), self.new_block());
            self.builder.branch(inside, block, next);
            self.builder.block = next;
        }
        let default = self.label(switch.default);
        self.builder.switch(selector, &mut cases, &default.into());
        self.builder.block = self.new_block();
        self.statement(switch.body);
        self.enter_if_used(switch.end);
    }
}
