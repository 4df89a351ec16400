//! The instruction set, in one form for every generation.
//!
//! An [`Inst`] says what an instruction means, not where its bits lie: offsets are bytes, strides are elements and
//! branch distances are bytes from the start of the branch, whatever units a generation encodes.

mod codec;
mod control;
mod inst;
mod op;
mod operand;
pub mod paired;
mod reg;
pub mod rules;
mod text;
mod types;
mod validate;

pub use codec::{
    Compaction, DecodeError, EncodeError, Located, ProgramError, decode, decode_program, encode, encode_program,
    inst_size, trim_padding,
};
pub use control::{CondMod, ExecSize, MathFn, PredMode, Predicate, ThreadControl};
pub use inst::{Branch, Descriptor, Detail, Inst, SendInfo, Sfid};
pub use op::{Layout, Op, OpInfo};
pub use operand::{Dst, Imm, Place, RegSrc, Region, SpecialAcc, Src, Swizzle, WriteMask};
pub use reg::{Arf, Flag, GRF_BYTES, GRF_COUNT, Grf, Reg};
pub use text::{AsmError, assemble, assemble_with_lines, disassemble, listing, parse_program};
pub use types::GenType;
pub use validate::{Rule, Severity, Violation, first_fault, validate, validate_program};

/// Size of an instruction that is not compacted.
pub const INST_BYTES: usize = 16;
/// Size of a compacted instruction.
pub const COMPACT_INST_BYTES: usize = 8;

/// The longest program that is decoded.
pub const MAX_CODE_BYTES: usize = 64 << 20;

/// Declares an enum whose variants each have a hardware code and a name in assembly text.
macro_rules! coded_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $code:literal, $text:literal;)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$doc])* $variant = $code,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The value of the hardware's field.
            pub const fn code(self) -> u32 {
                self as u32
            }

            pub const fn from_code(code: u32) -> Option<Self> {
                match code { $($code => Some(Self::$variant),)* _ => None }
            }

            /// The name in assembly text.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|value| value.name() == name)
            }
        }
    };
}
pub(crate) use coded_enum;
