//! The hardware's known faults that touch compute work, and what is done about each.

mod table;
mod watch;

use std::fmt;

pub use table::*;
pub use watch::Watch;

use crate::Part;

pub struct Erratum {
    pub name: &'static str,
    parts: fn(&Part) -> bool,
    /// What must hold, or what goes wrong.
    pub text: &'static str,
    pub source: &'static str,
    pub remedy: Remedy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// Cruller's batches keep the rule. A [`Watch`] refuses one that does not, from this scrutiny on.
    Batch(Scrutiny),
    /// Cruller's code keeps the validator's rule of this name.
    Code(&'static str),
    /// The driver works round it in this way.
    Driver(&'static str),
    /// Linux's i915 driver deals with it for every context.
    Linux,
    /// It cannot arise, for this reason.
    Unneeded(&'static str),
    /// Cruller follows Intel's own driver, which ignores it. This probe of `cruller doctor --full` looks for it.
    Doubted(&'static str),
}

/// Which rules a batch is held to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scrutiny {
    /// Those that Intel's and Mesa's drivers keep too.
    #[default]
    Common,
    /// Also those that the manuals state but one of these drivers does without.
    Full,
}

impl Erratum {
    pub fn affects(&self, part: &Part) -> bool {
        (self.parts)(part)
    }
}

impl fmt::Debug for Erratum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Display for Erratum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} [{}; {}]", self.text, self.name, self.source)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::isa::Rule;

    #[test]
    fn each_row_affects_a_part_and_names_a_rule_that_covers_it() {
        for erratum in ALL {
            let parts: Vec<_> = Part::all().filter(|part| erratum.affects(part)).collect();
            assert!(!parts.is_empty(), "{erratum:?}");
            if let Remedy::Code(name) = erratum.remedy {
                let rule = Rule::all().find(|rule| rule.name == name).unwrap_or_else(|| panic!("no rule is {name}"));
                assert!(parts.iter().all(|part| rule.applies_to(part.model)), "{erratum:?}");
            }
        }
    }
}
