//! The pragmas that the preprocessor passes on.

use cruller_ir::Unroll;

use super::Parser;
use crate::diagnostic::Result;
use crate::lexer::Kind;
use crate::symbol::sym;

/// The state of `#pragma pack`.
#[derive(Default)]
pub(super) struct Packing {
    /// The most that a member is aligned to.
    pub(super) limit: Option<u32>,
    saved: Vec<Option<u32>>,
}

impl Parser<'_, '_> {
    /// Carries out the pragma that starts here, and returns what it asks of a loop that follows.
    pub(super) fn pragma(&mut self) -> Result<Option<Unroll>> {
        let name = self.take();
        let has_operands = !self.peek().ends_line();
        let result = match name.symbol {
            sym::UNROLL if has_operands => self.unroll_count().map(Some),
            sym::UNROLL => Ok(Some(Unroll::Full)),
            sym::NOUNROLL => Ok(Some(Unroll::By(1))),
            sym::PACK => self.parenthesized(Self::pack).map(|()| None),
            _ => {
                self.contract = !self.at(sym::ZERO);
                Ok(None)
            }
        };
        while !self.take().ends_line() {}
        result
    }

    fn unroll_count(&mut self) -> Result<Unroll> {
        let loc = self.peek().loc;
        let count = u32::try_from(self.integer_constant()?);
        count.map(|count| Unroll::By(count.max(1))).map_err(|_| self.error(loc, "this unroll count is out of range"))
    }

    /// pack: (`push` | `pop`)? (`,` name)? (`,`? number)?
    fn pack(&mut self) -> Result<()> {
        if self.at(sym::RPAREN) {
            self.packing.limit = None;
            return Ok(());
        }
        loop {
            let token = self.peek();
            match self.text(token.symbol) {
                "push" => self.packing.saved.push(self.packing.limit),
                "pop" => self.packing.limit = self.packing.saved.pop().flatten(),
                _ if token.kind != Kind::Name => return self.alignment().map(|limit| self.packing.limit = Some(limit)),
                _ => {}
            }
            self.take();
            if !self.eat(sym::COMMA) {
                return Ok(());
            }
        }
    }
}
