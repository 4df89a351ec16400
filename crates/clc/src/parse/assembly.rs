//! Inline assembly. Only the empty kind is accepted, which programs use to hold the optimiser back.

use cruller_ir::Scalar;

use super::Parser;
use crate::ast::{ExprId, ExprKind, Stmt, StmtId};
use crate::diagnostic::{Reported, Result};
use crate::lexer::Kind;
use crate::source::Loc;
use crate::symbol::sym;
use crate::types::Type;

impl Parser<'_, '_> {
    pub(super) fn assembly_unsupported(&mut self, loc: Loc) -> Reported {
        self.error(loc, "Cruller does not support inline assembly, unless it is empty")
    }

    /// `asm` qualifier* `(` string (`:` operands (`:` operands (`:` string,*)?)?)? `)` `;`
    pub(super) fn assembly_statement(&mut self) -> Result<StmtId> {
        let loc = self.take().loc;
        while self.peek().symbol.is_specifier_keyword() {
            self.take();
        }
        let effects = self.parenthesized(|parser| parser.assembly_effects(loc))?;
        self.expect_semicolon()?;
        let statements: Vec<_> = effects.into_iter().map(|expr| self.unit.stmts.push(Stmt::Expr(expr))).collect();
        Ok(self.sequence(&statements))
    }

    fn assembly_effects(&mut self, loc: Loc) -> Result<Vec<ExprId>> {
        if !self.string_bytes()?.trim_ascii().is_empty() {
            return Err(self.assembly_unsupported(loc));
        }
        let (outputs, inputs) = (self.assembly_operands()?, self.assembly_operands()?);
        let mut effects = Vec::new();
        for (constraint, input) in inputs {
            // A number puts the input where that output is taken from.
            let tied = constraint.parse().ok().and_then(|index: usize| outputs.get(index));
            effects.push(match tied {
                Some(&(_, output)) => {
                    let value = self.explicit_cast(input, self.ty(output), loc)?;
                    self.assign(output, value, loc)?
                }
                None => self.value(input)?,
            });
        }
        for (constraint, output) in outputs {
            self.check_assignable(output, loc)?;
            effects.extend(constraint.starts_with('+').then_some(output));
        }
        let mut more = self.eat(sym::COLON) && self.peek().kind == Kind::String;
        while more {
            if self.string_bytes()? == b"memory" {
                // A fence of no memory takes no instruction, but no access moves across it.
                let flags = self.node(ExprKind::Const(0), Type::Number(Scalar::UInt, 1), loc);
                effects.push(self.call_helper("mem_fence", [flags].into_iter().collect(), loc));
            }
            more = self.eat(sym::COMMA);
        }
        Ok(effects)
    }

    /// `:` ((`[` name `]`)? string `(` expression `)`),*
    fn assembly_operands(&mut self) -> Result<Vec<(String, ExprId)>> {
        let mut operands = Vec::new();
        let mut more = self.eat(sym::COLON) && !self.at(sym::COLON) && !self.at(sym::RPAREN);
        while more {
            if self.eat(sym::LBRACKET) {
                self.identifier()?;
                self.expect(sym::RBRACKET)?;
            }
            let constraint = String::from_utf8_lossy(&self.string_bytes()?).into_owned();
            operands.push((constraint, self.parenthesized(Self::expression)?));
            more = self.eat(sym::COMMA);
        }
        Ok(operands)
    }
}
