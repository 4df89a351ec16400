//! Machine code before emission: Gen instructions of the thread's full width, over variables.
//!
//! A function is one list, in the order in which the thread runs it. Markers in the list carry the structure.
//! `docs/internals/codegen.md` describes its text form.

mod function;
mod ids;
mod inst;
mod operand;
mod parse;
mod print;
mod verify;

pub use function::{Function, VarData, VarKind};
pub use ids::{Label, Node, Var};
pub use inst::{Condition, Exec, HALF, Inst, Marker, Opcode, Origin, WIDE};
pub use operand::{Base, Bits, Operand, REPEATED_LANES, Sign, int_type, sign_bit, sign_of};
