//! Statements. `break`, `continue` and `case` become labels and jumps.

use std::ops::Range;

use cranelift_entity::EntityList;
use cruller_ir::{Scalar, Unroll};
use rustc_hash::FxHashMap;

use super::attribute::Attributes;
use super::{Parser, is_identifier};
use crate::ast::{Case, ExprId, ExprKind, FunctionId, LabelId, Loop, Stmt, StmtId, Switch};
use crate::diagnostic::Result;
use crate::fold;
use crate::lexer::{Kind, Token};
use crate::lint::Lint;
use crate::source::Loc;
use crate::symbol::{Symbol, sym};
use crate::types::Type;

/// What the statements of one function share.
pub(super) struct BodyState {
    pub(super) function: FunctionId,
    /// It is a block whose result's type is left to the next `return`.
    pub(super) infers_result: bool,
    labels: Vec<NamedLabel>,
    label_indices: FxHashMap<Symbol, usize>,
    /// The meanings that `__label__` hides until its block ends.
    hidden_labels: Vec<(Symbol, Option<usize>)>,
    /// How many labels and cases have been placed.
    pub(super) entries: u32,
    on_break: Option<LabelId>,
    on_continue: Option<LabelId>,
    switch: Option<OpenSwitch>,
    /// The tokens of each statement expression. No jump may enter one, since values may be waiting for its result.
    enclosures: Vec<Range<usize>>,
}

struct NamedLabel {
    id: LabelId,
    /// Where the name is, among the tokens, in the first and the last `goto`.
    uses: Option<[usize; 2]>,
    definition: Option<usize>,
}

struct OpenSwitch {
    scalar: Scalar,
    /// Whether the `switch` itself is in dead code.
    is_dead: bool,
    /// The selector, if it is constant.
    known: Option<u64>,
    cases: Vec<Case>,
    default: Option<(LabelId, Loc)>,
}

impl BodyState {
    pub(super) fn new(function: FunctionId) -> Self {
        BodyState {
            function,
            infers_result: false,
            labels: Vec::new(),
            label_indices: FxHashMap::default(),
            hidden_labels: Vec::new(),
            entries: 0,
            on_break: None,
            on_continue: None,
            switch: None,
            enclosures: Vec::new(),
        }
    }
}

impl Parser<'_, '_> {
    fn state(&mut self) -> &mut BodyState {
        self.body.as_mut().expect("statements are only read inside a function")
    }

    fn add(&mut self, stmt: Stmt) -> StmtId {
        self.unit.stmts.push(stmt)
    }

    pub(super) fn sequence(&mut self, statements: &[StmtId]) -> StmtId {
        if let [only] = statements {
            return *only;
        }
        let list = EntityList::from_slice(statements, &mut self.unit.stmt_lists);
        self.add(Stmt::Block(list))
    }

    /// block: `{` (declaration | statement)* `}`, in the caller's scope
    pub(super) fn block_items(&mut self) -> Result<Vec<StmtId>> {
        let open = self.peek().loc;
        self.expect(sym::LBRACE)?;
        let (contract, hidden) = (self.contract, self.state().hidden_labels.len());
        let mut statements = Vec::new();
        while !self.at(sym::RBRACE) && self.peek().kind != Kind::End {
            self.recovering(|parser| parser.item(&mut statements));
        }
        self.contract = contract;
        let state = self.state();
        for (name, index) in state.hidden_labels.drain(hidden..).rev() {
            match index {
                Some(index) => state.label_indices.insert(name, index),
                None => state.label_indices.remove(&name),
            };
        }
        if !self.eat(sym::RBRACE) {
            return Err(self.session.diagnostics.fatal(open, "this `{` is never closed"));
        }
        Ok(statements)
    }

    /// The body of an `if`, a loop or a `switch`.
    fn substatement(&mut self) -> Result<StmtId> {
        let mut statements = Vec::new();
        self.nested(|parser| parser.scoped(|parser| parser.item(&mut statements)))?;
        Ok(self.sequence(&statements))
    }

    /// item: (label | pragma | attributes)* (declaration | statement)
    fn item(&mut self, out: &mut Vec<StmtId>) -> Result<()> {
        let mut unroll = Unroll::Auto;
        loop {
            let token = self.peek();
            if token.kind == Kind::Pragma {
                unroll = self.pragma()?.unwrap_or(unroll);
            } else if matches!(token.symbol, sym::CASE | sym::DEFAULT)
                || (self.peek_ahead(1).is(sym::COLON) && is_identifier(token))
            {
                let label = self.label()?;
                out.push(self.add(Stmt::Label(label)));
            } else if let Some(attributes) = self.statement_attributes()? {
                unroll = attributes.unroll;
            } else if !self.eat(sym::EXTENSION) {
                break;
            }
            if self.at(sym::RBRACE) {
                return Ok(());
            }
        }
        if self.at_declaration() {
            return self.declaration(out);
        }
        out.extend(self.statement(unroll)?);
        Ok(())
    }

    /// Takes attributes, unless they start a declaration.
    fn statement_attributes(&mut self) -> Result<Option<Attributes>> {
        if !self.at_attribute() {
            return Ok(None);
        }
        let start = self.at;
        while self.at_attribute() {
            self.take();
            self.skip_parenthesized()?;
        }
        let declares = self.at_declaration();
        self.at = start;
        let mut attributes = Attributes::default();
        if declares { Ok(None) } else { self.attributes(&mut attributes).map(|()| Some(attributes)) }
    }

    fn at_declaration(&mut self) -> bool {
        let (token, next) = (self.peek(), self.peek_ahead(1));
        // An unknown name before another is more likely an unknown type than anything else.
        let is_unknown_type = is_identifier(token) && is_identifier(next) && token.symbol != sym::ASM;
        self.at_type() || token.symbol == sym::STATIC_ASSERT || (is_unknown_type && self.lookup(token.symbol).is_none())
    }

    fn statement(&mut self, unroll: Unroll) -> Result<Option<StmtId>> {
        let keyword = self.peek();
        let stmt = match keyword.symbol {
            sym::SEMI => return self.expect_semicolon().map(|()| None),
            sym::LBRACE => {
                let statements = self.nested(|parser| parser.scoped(Self::block_items))?;
                Stmt::Block(EntityList::from_slice(&statements, &mut self.unit.stmt_lists))
            }
            sym::IF => return self.if_statement(),
            sym::FOR | sym::WHILE | sym::DO => return self.scoped(|parser| parser.loop_statement(unroll)).map(Some),
            sym::SWITCH => self.switch_statement()?,
            sym::LABEL => return self.local_labels().map(|()| None),
            sym::ASM | sym::ASM_ | sym::ASM__ if self.lookup(keyword.symbol).is_none() => {
                return self.assembly_statement().map(Some);
            }
            _ => {
                let stmt = self.simple_statement(keyword)?;
                self.expect_semicolon()?;
                stmt
            }
        };
        Ok(Some(self.add(stmt)))
    }

    /// A statement that a `;` ends.
    fn simple_statement(&mut self, keyword: Token) -> Result<Stmt> {
        if !matches!(keyword.symbol, sym::RETURN | sym::GOTO | sym::BREAK | sym::CONTINUE) {
            return self.expression_statement();
        }
        self.take();
        let target = match keyword.symbol {
            sym::RETURN => return self.return_statement(keyword.loc).inspect(|_| self.flow.is_dead = true),
            sym::BREAK => self.state().on_break.ok_or("`break` is outside any loop or `switch`"),
            sym::CONTINUE => self.state().on_continue.ok_or("`continue` is outside any loop"),
            _ => {
                let (at, name) = (self.at, self.identifier()?);
                let label = self.named_label(name.symbol);
                label.uses.get_or_insert([at; 2])[1] = at;
                Ok(label.id)
            }
        };
        let target = target.map_err(|problem| self.error(keyword.loc, problem))?;
        self.flow.jump(target);
        Ok(Stmt::Goto(target))
    }

    fn expression_statement(&mut self) -> Result<Stmt> {
        let expr = self.expression()?;
        if !matches!(self.unit[expr].ty, Type::Array(_)) {
            self.value(expr)?;
        }
        let ends_statement_expression = self.peek_ahead(1).is(sym::RBRACE) && self.peek_ahead(2).is(sym::RPAREN);
        let node = self.unit[expr];
        let is_idle = match node.kind {
            ExprKind::Binary { op, .. } => !op.is_logical(),
            ExprKind::Const(_) => self.last_literal == Some(expr),
            ExprKind::Var(_) | ExprKind::Index(..) => node.is_lvalue,
            kind => matches!(kind, ExprKind::Unary(..)),
        };
        let is_spelled_here = self.session.sources.expansion(node.loc.expansion).is_none();
        if is_idle && is_spelled_here && !ends_statement_expression && !node.qualifiers.is_volatile {
            self.warn_if_live(Lint::UnusedValue, node.loc, "the result of this expression is unused");
        }
        Ok(Stmt::Expr(expr))
    }

    fn return_statement(&mut self, loc: Loc) -> Result<Stmt> {
        let function = self.state().function;
        if std::mem::take(&mut self.state().infers_result) && !self.at(sym::SEMI) {
            let value = self.expression().and_then(|value| self.value(value))?;
            self.unit.functions[function].result = self.ty(value);
            return Ok(Stmt::Return(Some(value)));
        }
        let result = self.unit.functions[function].result;
        if self.at(sym::SEMI) && result != Type::Void {
            return Err(self.error(loc, format!("this function must return a value of type `{}`", self.show(result))));
        }
        if self.at(sym::SEMI) {
            return Ok(Stmt::Return(None));
        }
        let expr = self.expression()?;
        if result == Type::Void && self.ty(expr) != Type::Void {
            return Err(self.error(loc, "a `void` function cannot return a value"));
        }
        Ok(Stmt::Return(Some(self.assigned(expr, result)?)))
    }

    fn condition(&mut self) -> Result<ExprId> {
        let (is_bracketed, expr) = (self.at(sym::LPAREN), self.expression()?);
        if matches!(self.unit[expr].kind, ExprKind::Assign(..)) && !is_bracketed {
            self.warning(
                Lint::AssignedCondition,
                self.loc(expr),
                "this condition is an assignment; put it in brackets if `==` is not meant",
            );
        }
        self.truth(expr)
    }

    /// `if` `(` expression `)` statement (`else` statement)?
    fn if_statement(&mut self) -> Result<Option<StmtId>> {
        self.take();
        let condition = self.parenthesized(Self::condition)?;
        let entries = self.state().entries;
        let (is_dead, known) = (self.flow.is_dead, self.known_truth(condition));
        self.flow.is_dead |= known == Some(false);
        let then = self.substatement()?;
        let then_ends_dead = std::mem::replace(&mut self.flow.is_dead, is_dead || known == Some(true));
        let otherwise = if self.eat(sym::ELSE) { Some(self.substatement()?) } else { None };
        self.flow.is_dead &= then_ends_dead;
        let taken = match self.as_const(condition).filter(|_| self.state().entries == entries) {
            Some(0) => otherwise,
            Some(_) => Some(then),
            None => return Ok(Some(self.add(Stmt::If(condition, then, otherwise)))),
        };
        Ok(taken.map(|taken| {
            let list = EntityList::from_slice(&[taken], &mut self.unit.stmt_lists);
            self.add(Stmt::Block(list))
        }))
    }

    /// `for` `(` … `)` statement | `while` `(` … `)` statement | `do` statement `while` `(` … `)` `;`
    fn loop_statement(&mut self, unroll: Unroll) -> Result<StmtId> {
        let keyword = self.take().symbol;
        let mut statements = Vec::new();
        let (mut condition, step) = match keyword {
            sym::FOR => self.parenthesized(|parser| parser.for_clauses(&mut statements))?,
            sym::WHILE => (Some(self.parenthesized(Self::condition)?), None),
            _ => (None, None),
        };
        let (next, end) = (self.unit.labels.push(()), self.unit.labels.push(()));
        let outer = (self.state().on_continue.replace(next), self.state().on_break.replace(end));
        let mut test_is_dead = self.flow.is_dead;
        self.flow.is_dead |= condition.is_some_and(|condition| self.known_truth(condition) == Some(false));
        let body = self.substatement();
        (self.state().on_continue, self.state().on_break) = outer;
        let body = body?;
        if keyword == sym::DO {
            self.flow.place(next);
            test_is_dead = self.flow.is_dead;
            self.expect(sym::WHILE)?;
            condition = Some(self.parenthesized(Self::condition)?);
            self.expect_semicolon()?;
        }
        self.flow.is_dead = test_is_dead || condition.is_none_or(|condition| self.known_truth(condition) == Some(true));
        self.flow.place(end);
        let tests_first = keyword != sym::DO;
        statements.push(self.add(Stmt::Loop(Box::new(Loop { condition, tests_first, body, step, next, end, unroll }))));
        Ok(self.sequence(&statements))
    }

    /// Appends the first clause to `out`, and returns the other two.
    fn for_clauses(&mut self, out: &mut Vec<StmtId>) -> Result<(Option<ExprId>, Option<ExprId>)> {
        if self.at_declaration() {
            self.declaration(out)?;
        } else if !self.eat(sym::SEMI) {
            let first = self.expression_statement()?;
            out.push(self.add(first));
            self.expect(sym::SEMI)?;
        }
        let condition = if self.at(sym::SEMI) { None } else { Some(self.condition()?) };
        self.expect(sym::SEMI)?;
        let step = if self.at(sym::RPAREN) { None } else { Some(self.expression().and_then(|step| self.value(step))?) };
        Ok((condition, step))
    }

    fn switch_statement(&mut self) -> Result<Stmt> {
        self.take();
        let selector = self.parenthesized(Self::expression)?;
        let selector = self.promoted(selector).map(|selector| self.saturated(selector))?;
        let Some(scalar) = self.ty(selector).scalar().filter(|_| self.ty(selector).is_integer()) else {
            return Err(self.error(
                self.loc(selector),
                format!("`switch` needs an integer, not `{}`", self.show(self.ty(selector))),
            ));
        };
        let end = self.unit.labels.push(());
        let outer_break = self.state().on_break.replace(end);
        let (is_dead, known) = (std::mem::replace(&mut self.flow.is_dead, true), self.as_const(selector));
        let outer_switch =
            self.state().switch.replace(OpenSwitch { scalar, is_dead, known, cases: Vec::new(), default: None });
        let body = self.substatement();
        self.state().on_break = outer_break;
        let open = std::mem::replace(&mut self.state().switch, outer_switch);
        let OpenSwitch { mut cases, default, .. } = open.expect("an inner switch puts this one back");
        let value = |bits| fold::integer_value(scalar, bits);
        cases.retain(|case| value(case.first) <= value(case.last));
        cases.sort_by_key(|case| value(case.first));
        for pair in cases.windows(2).filter(|pair| value(pair[0].last) >= value(pair[1].first)) {
            self.error(pair[1].loc, format!("there are two cases for {}", value(pair[1].first)));
            self.note(pair[0].loc, "the other is here");
        }
        let values: Vec<i128> = cases.iter().map(|case| value(case.first)).collect();
        let is_covered = default.is_some() || known.is_some() || self.flow.is_enumeration(&values);
        self.flow.is_dead &= is_dead || is_covered;
        self.flow.place(end);
        let default = default.map_or(end, |(label, _)| label);
        Ok(Stmt::Switch(Box::new(Switch { selector, cases, default, body: body?, end })))
    }

    /// label: (name | `case` constant (`...` constant)? | `default`) `:`
    fn label(&mut self) -> Result<LabelId> {
        let (at, token) = (self.at, self.take());
        self.state().entries += 1;
        let mut range = None;
        if token.symbol == sym::CASE {
            let first = self.integer_constant()?;
            range = Some((first, if self.eat(sym::ELLIPSIS) { self.integer_constant()? } else { first }));
        }
        self.expect(sym::COLON)?;
        if is_identifier(token) {
            let label = self.named_label(token.symbol);
            return match (label.id, label.definition.replace(at)) {
                (_, Some(earlier)) => Err(self.conflict(token, "is already a label", self.tokens[earlier].loc)),
                (id, None) => {
                    self.flow.place(id);
                    Ok(id)
                }
            };
        }
        let label = self.unit.labels.push(());
        let Some(switch) = &mut self.state().switch else {
            return Err(self.error(token.loc, format!("`{}` is outside any `switch`", self.text(token.symbol))));
        };
        let is_chosen = |known| {
            range.is_some_and(|(first, last)| (first..=last).contains(&fold::integer_value(switch.scalar, known)))
        };
        let is_dead = switch.is_dead || !switch.known.is_none_or(is_chosen);
        if let Some((first, last)) = range {
            let [first, last] = [first, last].map(|value| fold::narrow(switch.scalar, value as u64));
            switch.cases.push(Case { first, last, label, loc: token.loc });
        } else if let Some((_, earlier)) = switch.default.replace((label, token.loc)) {
            return Err(self.conflict(token, "is repeated", earlier));
        }
        self.flow.is_dead &= is_dead;
        Ok(label)
    }

    fn named_label(&mut self, name: Symbol) -> &mut NamedLabel {
        let (labels, state) =
            (&mut self.unit.labels, self.body.as_mut().expect("labels are only read inside a function"));
        let index = *state.label_indices.entry(name).or_insert_with(|| {
            state.labels.push(NamedLabel { id: labels.push(()), uses: None, definition: None });
            state.labels.len() - 1
        });
        &mut state.labels[index]
    }

    /// `__label__` name,+ `;`
    fn local_labels(&mut self) -> Result<()> {
        self.take();
        loop {
            let name = self.identifier()?.symbol;
            let state = self.state();
            state.hidden_labels.push((name, state.label_indices.remove(&name)));
            if !self.eat(sym::COMMA) {
                return self.expect_semicolon();
            }
        }
    }

    /// The block of a statement expression. The cases of a `switch` around it cannot be inside.
    pub(super) fn enclosed_block(&mut self) -> Result<Vec<StmtId>> {
        let (start, switch) = (self.at, self.state().switch.take());
        let statements = self.scoped(Self::block_items);
        let end = self.at;
        self.state().switch = switch;
        self.state().enclosures.push(start..end);
        statements
    }

    /// At the end of a function, reports the jumps that cannot be made.
    pub(super) fn check_labels(&mut self) {
        let enclosures = std::mem::take(&mut self.state().enclosures);
        for NamedLabel { uses, definition, .. } in std::mem::take(&mut self.state().labels) {
            let Some(uses) = uses else { continue };
            let Some(definition) = definition else {
                let name = self.tokens[uses[0]];
                self.error(name.loc, format!("this function has no label `{}`", self.text(name.symbol)));
                continue;
            };
            // They are in the order of their ends, so the first that holds the label is the innermost.
            let later = &enclosures[enclosures.partition_point(|enclosure| enclosure.end <= definition)..];
            let innermost = later.iter().find(|enclosure| enclosure.contains(&definition));
            if let Some(outside) = innermost.and_then(|enclosure| uses.into_iter().find(|at| !enclosure.contains(at))) {
                self.error(self.tokens[outside].loc, "`goto` cannot enter a statement expression");
            }
        }
    }
}
