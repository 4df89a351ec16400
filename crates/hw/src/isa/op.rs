//! The opcode table. Sources: Mesa's `elk_eu.c` and `brw_eu.c`; names as `iga64` prints them.

use super::GenType;
use crate::Gen;
use std::ops::RangeInclusive;

/// Which operands an instruction has, and so how its bits are laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// No operands.
    Bare,
    /// A destination and one or two sources.
    Basic,
    /// As `Basic`, with a [`MathFn`](super::MathFn) in place of the condition modifier.
    Math,
    /// A destination and three sources. Before Gen11 they are all general registers, in Align16.
    ThreeSrc,
    /// A message with one payload.
    Send,
    /// A message with two payloads.
    SplitSend,
    /// A branch with a JIP only.
    Jip,
    /// A branch with a JIP and a UIP.
    JipUip,
    /// `jmpi`: a JIP, or a distance in `src[0]`.
    Jump,
    /// A JIP, or a distance in `src[0]`. The destination receives the return address and the call mask.
    Call,
    /// One source and no destination.
    SrcOnly,
}

/// One row of the opcode table.
#[derive(Clone, Debug)]
pub struct OpInfo {
    pub name: &'static str,
    pub code: u8,
    /// Sources that carry data. `math` has one or two, by its function.
    pub srcs: u8,
    pub layout: Layout,
    pub gens: RangeInclusive<Gen>,
}

macro_rules! ops {
    ($($(#[$doc:meta])* $op:ident $name:literal $code:literal $srcs:literal $layout:ident $from:ident $to:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op { $($(#[$doc])* $op,)* }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op),*];

            /// The opcode that `code` means on a generation.
            pub fn from_code(code: u8, generation: Gen) -> Option<Op> {
                match code {
                    $($code if (Gen::$from..=Gen::$to).contains(&generation) => Some(Op::$op),)*
                    _ => None,
                }
            }
        }

        static TABLE: &[OpInfo] = &[
            $(OpInfo { name: $name, code: $code, srcs: $srcs, layout: Layout::$layout, gens: Gen::$from..=Gen::$to },)*
        ];
    };
}

ops! {
    /// All zero bits. Faults when run.
    Illegal "illegal" 0x00 0 Bare Gen7 Gen11;
    Mov "mov" 0x01 1 Basic Gen7 Gen11;
    /// `src0` where the predicate or the condition between the sources holds, else `src1`. Writes no flag.
    Sel "sel" 0x02 2 Basic Gen7 Gen11;
    /// A move whose indirect source picks elements within one register.
    Movi "movi" 0x03 1 Basic Gen7 Gen11;
    Not "not" 0x04 1 Basic Gen7 Gen11;
    And "and" 0x05 2 Basic Gen7 Gen11;
    Or "or" 0x06 2 Basic Gen7 Gen11;
    Xor "xor" 0x07 2 Basic Gen7 Gen11;
    Shr "shr" 0x08 2 Basic Gen7 Gen11;
    Shl "shl" 0x09 2 Basic Gen7 Gen11;
    /// Moves a 64-bit float immediate.
    Dim "dim" 0x0a 1 Basic Gen75 Gen75;
    /// Scattered move.
    Smov "smov" 0x0a 2 Basic Gen8 Gen11;
    Asr "asr" 0x0c 2 Basic Gen7 Gen11;
    Ror "ror" 0x0e 2 Basic Gen11 Gen11;
    Rol "rol" 0x0f 2 Basic Gen11 Gen11;
    Cmp "cmp" 0x10 2 Basic Gen7 Gen11;
    /// `cmp` with the NaN rules of minimum and maximum.
    Cmpn "cmpn" 0x11 2 Basic Gen7 Gen11;
    /// `src0` where `src2` meets the condition against zero, else `src1`. Writes no flag.
    Csel "csel" 0x12 3 ThreeSrc Gen8 Gen11;
    F32to16 "f32to16" 0x13 1 Basic Gen7 Gen75;
    F16to32 "f16to32" 0x14 1 Basic Gen7 Gen75;
    Bfrev "bfrev" 0x17 1 Basic Gen7 Gen11;
    /// Extracts `src0` bits at offset `src1` from `src2`.
    Bfe "bfe" 0x18 3 ThreeSrc Gen7 Gen11;
    /// A mask of `src0` bits at offset `src1`.
    Bfi1 "bfi1" 0x19 2 Basic Gen7 Gen11;
    /// Inserts `src1` into `src2` under the mask `src0`.
    Bfi2 "bfi2" 0x1a 3 ThreeSrc Gen7 Gen11;
    /// Moves the whole thread. The predicate's first lane decides.
    Jmpi "jmpi" 0x20 0 Jump Gen7 Gen11;
    Brd "brd" 0x21 0 Jip Gen7 Gen11;
    If "if" 0x22 0 JipUip Gen7 Gen11;
    Brc "brc" 0x23 0 JipUip Gen7 Gen11;
    /// Its UIP is encoded from Gen8 on.
    Else "else" 0x24 0 JipUip Gen7 Gen11;
    Endif "endif" 0x25 0 Jip Gen7 Gen11;
    While "while" 0x27 0 Jip Gen7 Gen11;
    Break "break" 0x28 0 JipUip Gen7 Gen11;
    Cont "cont" 0x29 0 JipUip Gen7 Gen11;
    Halt "halt" 0x2a 0 JipUip Gen7 Gen11;
    /// A call whose JIP is an address from the instruction base, not a distance.
    Calla "calla" 0x2b 0 Call Gen75 Gen11;
    Call "call" 0x2c 0 Call Gen7 Gen11;
    Ret "ret" 0x2d 1 SrcOnly Gen7 Gen11;
    Goto "goto" 0x2e 0 JipUip Gen8 Gen11;
    Join "join" 0x2f 0 Jip Gen8 Gen11;
    /// Sleeps until the notification register in `src[0]` is signalled.
    Wait "wait" 0x30 1 SrcOnly Gen7 Gen11;
    Send "send" 0x31 1 Send Gen7 Gen11;
    Sendc "sendc" 0x32 1 Send Gen7 Gen11;
    Sends "sends" 0x33 2 SplitSend Gen9 Gen11;
    Sendsc "sendsc" 0x34 2 SplitSend Gen9 Gen11;
    Math "math" 0x38 2 Math Gen7 Gen11;
    Add "add" 0x40 2 Basic Gen7 Gen11;
    Mul "mul" 0x41 2 Basic Gen7 Gen11;
    Avg "avg" 0x42 2 Basic Gen7 Gen11;
    Frc "frc" 0x43 1 Basic Gen7 Gen11;
    Rndu "rndu" 0x44 1 Basic Gen7 Gen11;
    Rndd "rndd" 0x45 1 Basic Gen7 Gen11;
    Rnde "rnde" 0x46 1 Basic Gen7 Gen11;
    Rndz "rndz" 0x47 1 Basic Gen7 Gen11;
    /// `acc + src0 * src1`.
    Mac "mac" 0x48 2 Basic Gen7 Gen11;
    /// The high half of a dword product that a `mul` began in the accumulator, or [the low](Gen::has_low_mach).
    Mach "mach" 0x49 2 Basic Gen7 Gen11;
    Lzd "lzd" 0x4a 1 Basic Gen7 Gen11;
    Fbh "fbh" 0x4b 1 Basic Gen7 Gen11;
    Fbl "fbl" 0x4c 1 Basic Gen7 Gen11;
    Cbit "cbit" 0x4d 1 Basic Gen7 Gen11;
    /// Adds, and leaves the carry in the accumulator.
    Addc "addc" 0x4e 2 Basic Gen7 Gen11;
    /// Subtracts, and leaves the borrow in the accumulator.
    Subb "subb" 0x4f 2 Basic Gen7 Gen11;
    Sad2 "sad2" 0x50 2 Basic Gen7 Gen11;
    Sada2 "sada2" 0x51 2 Basic Gen7 Gen11;
    Dp4 "dp4" 0x54 2 Basic Gen7 Gen9;
    Dph "dph" 0x55 2 Basic Gen7 Gen9;
    Dp3 "dp3" 0x56 2 Basic Gen7 Gen9;
    Dp2 "dp2" 0x57 2 Basic Gen7 Gen9;
    Line "line" 0x59 2 Basic Gen7 Gen9;
    Pln "pln" 0x5a 2 Basic Gen7 Gen9;
    /// `src0 + src1 * src2`, fused.
    Mad "mad" 0x5b 3 ThreeSrc Gen7 Gen11;
    /// `src0 * src1 + (1 - src0) * src2`.
    Lrp "lrp" 0x5c 3 ThreeSrc Gen7 Gen9;
    /// `mad` with a [`SpecialAcc`](super::SpecialAcc) on each operand.
    Madm "madm" 0x5d 3 ThreeSrc Gen8 Gen9;
    Nop "nop" 0x7e 0 Bare Gen7 Gen11;
}

impl Op {
    pub fn info(self) -> &'static OpInfo {
        &TABLE[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.info().name
    }

    pub fn layout(self) -> Layout {
        self.info().layout
    }

    pub fn from_name(name: &str) -> Option<Op> {
        Op::ALL.iter().copied().find(|op| op.name() == name)
    }

    pub fn exists_on(self, generation: Gen) -> bool {
        self.info().gens.contains(&generation)
    }

    pub fn is_send(self) -> bool {
        matches!(self.layout(), Layout::Send | Layout::SplitSend)
    }

    /// Whether the instruction carries a [`Branch`](super::Branch).
    pub fn is_branch(self) -> bool {
        matches!(self.layout(), Layout::Jip | Layout::JipUip | Layout::Jump | Layout::Call)
    }

    pub fn has_dst(self) -> bool {
        !matches!(self.layout(), Layout::Bare | Layout::Jip | Layout::JipUip | Layout::Jump | Layout::SrcOnly)
    }

    pub fn has_uip(self, generation: Gen) -> bool {
        self.layout() == Layout::JipUip && (self != Op::Else || generation >= Gen::Gen8)
    }

    pub(super) fn has_branch_control(self, generation: Gen) -> bool {
        matches!(self, Op::If | Op::Else | Op::Goto) && generation >= Gen::Gen8
    }

    /// The type of the register operands of a jump, call, return or wait, whatever their fields say.
    pub(super) fn implied_type(self) -> GenType {
        if self == Op::Wait { GenType::UD } else { GenType::D }
    }

    /// Bitwise operations. From Gen8 on, `negate` on their sources inverts the bits.
    pub fn is_logic(self) -> bool {
        matches!(self, Op::Not | Op::And | Op::Or | Op::Xor)
    }
}
