//! The hardware's restrictions, as tables of rules.
//!
//! In the rules' sources, "Mesa" alone means its `elk_eu_validate.c`, which quotes Intel's manuals for each one.

mod flow;
mod indirect;
mod opcodes;
mod regions;
mod rule;
mod sends;
mod subject;
#[cfg(test)]
mod tests;
mod types;

pub use rule::{Rule, Severity};
use subject::Subject;

use super::{ExecSize, Inst, Layout, Located, paired};
use crate::Model;

/// A rule that the instruction at `offset` breaks.
#[derive(Clone, Copy, Debug)]
pub struct Violation {
    pub offset: u32,
    pub inst: Inst,
    pub rule: &'static Rule,
}

const ARITHMETIC: [&[Rule]; 4] = [regions::RULES, indirect::RULES, types::RULES, opcodes::RULES];

impl Rule {
    /// Every rule.
    pub fn all() -> impl Iterator<Item = &'static Rule> {
        let tables = [flow::GENERAL, flow::PROGRAM, sends::RULES];
        tables.into_iter().chain(ARITHMETIC).flatten()
    }
}

/// The rules that can concern an instruction by itself.
fn rules_for(inst: &Inst) -> impl Iterator<Item = &'static Rule> + use<> {
    let tables: &[&[Rule]] = match inst.op.layout() {
        Layout::Basic | Layout::Math | Layout::ThreeSrc => &ARITHMETIC,
        Layout::Send | Layout::SplitSend => const { &[sends::RULES] },
        _ => &[],
    };
    flow::GENERAL.iter().chain(tables.iter().copied().flatten())
}

/// The rules that one instruction breaks.
pub fn validate(model: Model, inst: &Inst) -> Vec<&'static Rule> {
    let subject = Subject::new(model, inst);
    rules_for(inst).filter(|rule| rule.is_broken_by(&subject)).collect()
}

/// The first rule that it breaks, of those that hardware needs.
pub fn first_fault(model: Model, inst: &Inst) -> Option<&'static Rule> {
    let subject = Subject::new(model, inst);
    rules_for(inst).find(|rule| rule.is_fault() && rule.is_broken_by(&subject))
}

/// The rules that a whole program breaks, in the order of its instructions.
pub fn validate_program(model: Model, program: &[Located]) -> Vec<Violation> {
    let mut violations = Vec::new();
    for (index, &Located { offset, ref inst, .. }) in program.iter().enumerate() {
        let subject = Subject { program, index, ..Subject::new(model, inst) };
        let broken = rules_for(inst).chain(flow::PROGRAM).filter(|rule| rule.is_broken_by(&subject));
        violations.extend(broken.map(|rule| Violation { offset, inst: *inst, rule }));
    }
    violations
}

/// The most lanes, up to its own, at which an instruction keeps every rule that limits width. Split it into pieces of
/// that size; their operands may lie differently in their registers, so ask again for each.
///
/// It has a lane for each double, even where the model [counts otherwise](paired).
pub fn max_exec_size(model: Model, inst: &Inst) -> ExecSize {
    let fits = |exec_size: &ExecSize| {
        let narrowed = Inst { exec_size: *exec_size, ..*inst };
        let encoded = if paired::applies(model, inst) { paired::from_lanes(&narrowed) } else { Some(narrowed) };
        let Some(encoded) = encoded else { return false };
        let subject = Subject::new(model, &encoded);
        !rules_for(inst).any(|rule| rule.limits_width && rule.is_broken_by(&subject))
    };
    ExecSize::ALL.iter().rev().copied().filter(|&size| size <= inst.exec_size).find(fits).unwrap_or(ExecSize::Simd1)
}
