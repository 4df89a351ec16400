//! The table of the macros and operators whose replacement is computed.

use super::include::Search;
use super::spelling::spell;
use crate::lexer::Token;
use crate::symbol::Names;
use crate::{attribute, intrinsic};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Special {
    File,
    Line,
    Counter,
    Pragma,
    HasInclude(Search),
    Query(Query),
}

/// A question about the compiler.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Query {
    HasAttribute,
    HasBuiltin,
    HasFeature,
    IsIdentifier,
    /// One of Clang's about something that Cruller has none of.
    HasNothing,
}

/// The features that Clang's `__has_feature` and `__has_extension` name, and that Cruller has.
const FEATURES: &[&str] = &[
    "attribute_ext_vector_type",
    "attribute_overloadable",
    "c_alignas",
    "c_alignof",
    "c_generic_selections",
    "c_static_assert",
];

impl Special {
    pub(super) fn named(name: &str) -> Option<Special> {
        Some(match name.strip_prefix('_')? {
            "_FILE__" | "_FILE_NAME__" => Special::File,
            "_LINE__" => Special::Line,
            "_COUNTER__" => Special::Counter,
            "Pragma" => Special::Pragma,
            "_has_include" => Special::HasInclude(Search::FromStart),
            "_has_include_next" => Special::HasInclude(Search::FromNext),
            "_has_attribute" => Special::Query(Query::HasAttribute),
            "_has_builtin" => Special::Query(Query::HasBuiltin),
            "_has_feature" | "_has_extension" => Special::Query(Query::HasFeature),
            "_is_identifier" => Special::Query(Query::IsIdentifier),
            "_has_warning" | "_has_c_attribute" | "_has_declspec_attribute" => Special::Query(Query::HasNothing),
            _ => return None,
        })
    }
}

impl Query {
    pub(super) fn holds(self, names: &Names, operand: &[Token]) -> bool {
        let text = spell(names, operand);
        match self {
            Query::HasAttribute => attribute::named(&text).is_some(),
            Query::HasBuiltin => intrinsic::is_clang_builtin(&text),
            Query::HasFeature => FEATURES.contains(&text.trim_matches('_')),
            Query::IsIdentifier => matches!(operand, [one] if one.is_identifier()),
            Query::HasNothing => false,
        }
    }
}
