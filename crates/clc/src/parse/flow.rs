//! Which code can run. Clang warns of a bad operation, or of a missing `return`, only there.

use rustc_hash::FxHashSet;

use super::Parser;
use crate::ast::{ExprId, ExprKind, LabelId, UnaryOp};
use crate::fold;
use crate::lint::Lint;
use crate::source::Loc;
use crate::types::Type;

/// In doubt, code counts as dead.
#[derive(Default)]
pub(super) struct Flow {
    /// Whether the code being read can never run.
    pub(super) is_dead: bool,
    /// The labels that live code has jumped to.
    reached: FxHashSet<LabelId>,
    /// The distinct values of each enumeration, in order.
    enumerations: FxHashSet<Vec<i128>>,
}

impl Flow {
    pub(super) fn jump(&mut self, label: LabelId) {
        if !std::mem::replace(&mut self.is_dead, true) {
            self.reached.insert(label);
        }
    }

    pub(super) fn place(&mut self, label: LabelId) {
        self.is_dead &= !self.reached.contains(&label);
    }

    pub(super) fn add_enumeration(&mut self, mut values: Vec<i128>) {
        values.sort_unstable();
        values.dedup();
        self.enumerations.insert(values);
    }

    /// A `switch` with these cases is taken to handle every value that it can get.
    pub(super) fn is_enumeration(&self, values: &[i128]) -> bool {
        self.enumerations.contains(values)
    }
}

impl Parser<'_, '_> {
    /// Whether a scalar is not zero, if that is certain.
    pub(super) fn known_truth(&self, expr: ExprId) -> Option<bool> {
        match self.unit[expr].kind {
            ExprKind::Const(bits) => {
                Some(self.ty(expr).scalar().map_or(bits != 0, |scalar| fold::is_true(scalar, bits)))
            }
            ExprKind::Comma(_, last) => self.as_const(last).and_then(|_| self.known_truth(last)),
            ExprKind::Convert(from) if self.ty(expr) == Type::BOOL => self.known_truth(from),
            ExprKind::Unary(UnaryOp::Not, operand) => self.known_truth(operand).map(|holds| !holds),
            _ => self.as_wide_const(expr).map(|bits| bits != 0),
        }
    }

    /// Reads an operand, which is never evaluated if `is_skipped`.
    #[inline]
    pub(super) fn dead_if<T>(&mut self, is_skipped: bool, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.flow.is_dead;
        self.flow.is_dead |= is_skipped;
        let result = inside(self);
        self.flow.is_dead = outer;
        result
    }

    pub(super) fn warn_if_live(&mut self, lint: Lint, loc: Loc, message: impl Into<String>) {
        if !self.flow.is_dead {
            self.warning(lint, loc, message);
        }
    }
}
