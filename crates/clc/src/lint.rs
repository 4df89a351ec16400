//! The kinds of warning, under the names that Clang's `-Wno-NAME` and `#pragma clang diagnostic` give them.
//!
//! `-Werror` must pass whatever Clang passes, so a warning is given only where Clang gives one too.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lint {
    ArrayBounds,
    AssignedCondition,
    ChangedValue,
    DivisionByZero,
    EmptyDeclaration,
    ExcessInitializers,
    ExtraTokens,
    IgnoredPragma,
    ImplicitInt,
    IntegerAsPointer,
    MismatchedPointers,
    MissingReturn,
    OldStyleDefinition,
    RedefinedMacro,
    UnknownAttribute,
    UnusedValue,
    WarningDirective,
    /// Advice that Clang does not give, or does not fail a build for. `-Werror` leaves it a warning.
    Remark,
}

/// Each kind's own name, then those of its parts and of the groups that hold it.
const NAMES: &[(Lint, &str)] = &[
    (Lint::ArrayBounds, "array-bounds"),
    (Lint::AssignedCondition, "parentheses all"),
    (Lint::ChangedValue, "constant-conversion literal-conversion conversion"),
    (Lint::DivisionByZero, "division-by-zero div-by-zero"),
    (Lint::EmptyDeclaration, "missing-declarations"),
    (Lint::ExcessInitializers, "excess-initializers"),
    (Lint::ExtraTokens, "extra-tokens endif-labels"),
    (Lint::IgnoredPragma, "ignored-pragmas"),
    (Lint::ImplicitInt, "implicit-int implicit all"),
    (Lint::IntegerAsPointer, "int-conversion pointer-integer-compare conditional-type-mismatch conversion"),
    (
        Lint::MismatchedPointers,
        "incompatible-pointer-types incompatible-pointer-types-discards-qualifiers pointer-sign \
         compare-distinct-pointer-types pointer-type-mismatch",
    ),
    (Lint::MissingReturn, "return-type all"),
    (Lint::OldStyleDefinition, "deprecated-non-prototype"),
    (Lint::RedefinedMacro, "macro-redefined"),
    (Lint::UnknownAttribute, "unknown-attributes attributes"),
    (Lint::UnusedValue, "unused-value unused-comparison unused all"),
    (Lint::WarningDirective, "#warnings cpp"),
    (Lint::Remark, "#pragma-messages"),
];

#[derive(Clone, Copy, Default)]
pub(crate) struct Lints(u32);

impl Lints {
    /// Adds the kinds that `name` covers. Clang has many more names, and those cover none.
    pub(crate) fn add(&mut self, name: &str) {
        for &(lint, names) in NAMES {
            if name == "everything" || names.split(' ').any(|known| known == name) {
                self.0 |= 1 << lint as u32;
            }
        }
    }

    pub(crate) fn contains(self, lint: Lint) -> bool {
        self.0 >> lint as u32 & 1 != 0
    }

    pub(crate) fn names(self) -> impl Iterator<Item = &'static str> {
        NAMES.iter().filter(move |(lint, _)| self.contains(*lint)).filter_map(|(_, names)| names.split(' ').next())
    }
}
