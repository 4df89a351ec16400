//! One rule, and the words that the tables of rules are written in.

use std::fmt;

use super::subject::Subject;
use crate::{Gen, Model};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The hardware misbehaves. No compiler's code may break such a rule.
    Fault,
    /// Cruller's own code keeps it, for safety. Other compilers may know better.
    Advice,
}

pub struct Rule {
    pub name: &'static str,
    pub severity: Severity,
    /// What must hold.
    pub text: &'static str,
    pub source: &'static str,
    applies: fn(Model) -> bool,
    /// Whether running fewer lanes at a time is a cure.
    pub(super) limits_width: bool,
    broken: fn(&Subject) -> bool,
}

impl Rule {
    pub fn applies_to(&self, model: Model) -> bool {
        (self.applies)(model)
    }

    pub fn is_fault(&self) -> bool {
        self.severity == Severity::Fault
    }

    pub(super) fn is_broken_by(&self, subject: &Subject) -> bool {
        self.applies_to(subject.model) && (self.broken)(subject)
    }

    pub(super) const fn on(self, applies: fn(Model) -> bool) -> Rule {
        Rule { applies, ..self }
    }

    pub(super) const fn limiting_width(self) -> Rule {
        Rule { limits_width: true, ..self }
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} [{}]", self.text, self.name)
    }
}

pub(super) const fn fault(
    name: &'static str,
    source: &'static str,
    text: &'static str,
    broken: fn(&Subject) -> bool,
) -> Rule {
    Rule { name, severity: Severity::Fault, text, source, applies: |_| true, limits_width: false, broken }
}

pub(super) const fn advice(
    name: &'static str,
    source: &'static str,
    text: &'static str,
    broken: fn(&Subject) -> bool,
) -> Rule {
    Rule { severity: Severity::Advice, ..fault(name, source, text, broken) }
}

pub(super) const MESA: &str = "Mesa";
pub(super) const MESA_WIDTHS: &str = "Mesa's elk_fs.cpp, get_lowered_simd_width";
pub(super) const MESA_EMIT: &str = "Mesa's elk_eu_emit.c";

pub(super) fn gen7(model: Model) -> bool {
    model.generation() == Gen::Gen7
}

pub(super) fn before_gen8(model: Model) -> bool {
    model.generation() < Gen::Gen8
}

pub(super) fn from_gen8(model: Model) -> bool {
    !before_gen8(model)
}
