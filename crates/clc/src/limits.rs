//! What bounds the time, memory and stack of a build. `docs/writing/limits.md` lists the same figures.

/// Open `#include`s.
pub(crate) const INCLUDE_DEPTH: usize = 200;
/// `#include`s that open a file.
pub(crate) const INCLUDES: usize = 100_000;
/// Bytes of source, counting a header each time it is included; also of the tokens after preprocessing.
pub(crate) const SOURCE_BYTES: usize = 64 << 20;
/// Macro calls within the arguments of macro calls.
pub(crate) const MACRO_NESTING: u32 = 1024;
/// Tokens that macro expansion reads and writes, intermediate ones included.
pub(crate) const MACRO_TOKENS: usize = 1 << 25;
/// Bytes that `#` and `##` make.
pub(crate) const MACRO_BYTES: usize = 64 << 20;
/// Tokens after preprocessing; also those in directives.
pub(crate) const TOKENS: usize = 1 << 23;
/// Brackets, statements, declarators and prefix operators inside each other; also the depth of a type.
pub(crate) const NESTING: u32 = 4096;
/// The height of an expression tree, which a chain such as `a + b + c` raises without any bracket.
pub(crate) const EXPRESSION_DEPTH: u16 = 20_000;
/// Bytes in one object or type.
pub(crate) const OBJECT_BYTES: u64 = (1 << 31) - 1;
/// Bytes of all program-scope variables together.
pub(crate) const PROGRAM_DATA_BYTES: u64 = 64 << 20;
/// Instructions and blocks of IR, in all functions together.
pub(crate) const INSTRUCTIONS: usize = 4_000_000;
/// Errors reported before the build gives up.
pub(crate) const ERRORS: usize = 20;
/// Warnings shown in one log.
pub(crate) const WARNINGS: usize = 100;
