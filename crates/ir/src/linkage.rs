//! How functions and variables are matched between modules.

use crate::BuiltinKey;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    /// Seen by its own module only.
    #[default]
    Internal,
    /// Matched by name when modules are linked.
    External,
    /// The same, but several modules may define it. Any of the definitions serves.
    Weak,
    /// A function of the built-in library, matched by this key.
    Builtin(BuiltinKey),
}
