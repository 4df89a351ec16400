//! The selector and the cases of a `switch`.

use std::ops::RangeInclusive;

use cruller_ir::Scalar;

use super::checker::Checker;
use super::conversion::promoted;
use super::flow::Reach;
use super::wide;
use crate::ast::{Case, ExprId, LabelId, StmtId, Switch};
use crate::diagnostic::Result;
use crate::fold;
use crate::lexer::Token;
use crate::source::Loc;

/// A `switch` whose body is being read.
pub(crate) struct OpenSwitch {
    selector: ExprId,
    scalar: Scalar,
    /// The selector's value, if it is constant.
    known: Option<i128>,
    /// Whether control gets to the `switch` itself.
    entry: Reach,
    cases: Vec<Case>,
    default: Option<(LabelId, Loc)>,
    end: LabelId,
}

impl OpenSwitch {
    pub(crate) fn new(checker: &mut Checker, selector: ExprId) -> Result<OpenSwitch> {
        let selector = promoted(checker, selector)?;
        let selector = wide::saturated(checker, selector);
        let Some(scalar) = checker.ty(selector).integer() else {
            let message = format!("`switch` needs an integer, not `{}`", checker.show(checker.ty(selector)));
            return Err(checker.error(checker.loc(selector), message));
        };
        let known = checker.unit.as_const(selector).map(|bits| fold::integer_value(scalar, bits));
        let (entry, end) = (checker.flow.continue_from(Reach::Dead), checker.unit.add_label());
        Ok(OpenSwitch { selector, scalar, known, entry, cases: Vec::new(), default: None, end })
    }

    /// Where `break` goes.
    pub(crate) fn end(&self) -> LabelId {
        self.end
    }

    pub(crate) fn add_case(&mut self, checker: &mut Checker, values: RangeInclusive<i128>, loc: Loc) -> LabelId {
        checker.flow.join(self.entry.dead_if(self.known.is_some_and(|known| !values.contains(&known))));
        let [first, last] = [values.start(), values.end()].map(|&value| fold::narrow(self.scalar, value as u64));
        let label = checker.unit.add_label();
        self.cases.push(Case { first, last, label, loc });
        label
    }

    pub(crate) fn add_default(&mut self, checker: &mut Checker, keyword: Token) -> Result<LabelId> {
        let label = checker.unit.add_label();
        if let Some((_, earlier)) = self.default.replace((label, keyword.loc)) {
            return Err(checker.session.conflict(keyword, "is repeated", earlier));
        }
        checker.flow.join(self.entry.dead_if(self.known.is_some()));
        Ok(label)
    }

    /// The cases are checked even if the body has failed.
    pub(crate) fn finish(self, checker: &mut Checker, body: Result<StmtId>) -> Result<Switch> {
        let OpenSwitch { selector, mut cases, default, end, .. } = self;
        let value = |bits| fold::integer_value(self.scalar, bits);
        cases.retain(|case| value(case.first) <= value(case.last));
        cases.sort_by_key(|case| value(case.first));
        for pair in cases.windows(2).filter(|pair| value(pair[0].last) >= value(pair[1].first)) {
            checker.error(pair[1].loc, format!("there are two cases for {}", value(pair[1].first)));
            checker.session.diagnostics.note(pair[0].loc, "the other is here");
        }
        let values: Vec<i128> = cases.iter().map(|case| value(case.first)).collect();
        let is_covered = default.is_some() || self.known.is_some() || checker.flow.is_enumeration(&values);
        checker.flow.join(self.entry.dead_if(is_covered));
        checker.flow.place(end);
        Ok(Switch { selector, cases, default: default.map_or(end, |(label, _)| label), body: body?, end })
    }
}
