//! The kinds of warning, under the names that Clang's `-Wno-NAME` and `#pragma clang diagnostic` give them.
//!
//! `-Werror` must pass whatever Clang passes, so a warning is given only where Clang gives one too.

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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

impl Lint {
    /// The kinds that `name` covers. Clang has many more names, and those cover none.
    pub(crate) fn covered_by(name: &str) -> impl Iterator<Item = Lint> {
        let covers = move |names: &str| name == "everything" || names.split(' ').any(|known| known == name);
        NAMES.iter().filter(move |(_, names)| covers(names)).map(|&(lint, _)| lint)
    }

    pub(crate) fn name(self) -> &'static str {
        let (_, names) = NAMES.iter().find(|&&(lint, _)| lint == self).expect("every kind has a name");
        names.split_once(' ').map_or(names, |(own, _)| own)
    }
}
