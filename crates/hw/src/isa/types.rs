//! Operand types.

super::coded_enum! {
    /// The type of an operand. The codes are those of Gen8's register operands; the vector types exist only as
    /// immediates.
    pub enum GenType {
        UD = 0, "ud";
        D = 1, "d";
        UW = 2, "uw";
        W = 3, "w";
        UB = 4, "ub";
        B = 5, "b";
        DF = 6, "df";
        F = 7, "f";
        UQ = 8, "uq";
        Q = 9, "q";
        HF = 10, "hf";
        /// Eight unsigned 4-bit integers, read as `UW`.
        UV = 16, "uv";
        /// Eight signed 4-bit integers, read as `W`.
        V = 17, "v";
        /// Four 8-bit floats, read as `F`.
        VF = 18, "vf";
    }
}

use GenType::*;

impl GenType {
    /// Bytes in one element; for a vector immediate, in the element it expands to.
    pub const fn bytes(self) -> u32 {
        match self {
            UB | B => 1,
            UW | W | HF | UV | V => 2,
            UD | D | F | VF => 4,
            UQ | Q | DF => 8,
        }
    }

    pub const fn is_float(self) -> bool {
        matches!(self, HF | F | DF | VF)
    }

    pub const fn is_int(self) -> bool {
        !self.is_float()
    }

    pub const fn is_signed_int(self) -> bool {
        matches!(self, B | W | D | Q | V)
    }

    pub const fn is_vector(self) -> bool {
        matches!(self, UV | V | VF)
    }

    /// The type that each lane sees.
    pub const fn element(self) -> GenType {
        match self {
            UV => UW,
            V => W,
            VF => F,
            scalar => scalar,
        }
    }

    /// The integer type of 1, 2, 4 or 8 bytes.
    pub const fn int(bytes: u32, signed: bool) -> Option<GenType> {
        Some(match (bytes, signed) {
            (1, false) => UB,
            (1, true) => B,
            (2, false) => UW,
            (2, true) => W,
            (4, false) => UD,
            (4, true) => D,
            (8, false) => UQ,
            (8, true) => Q,
            _ => return None,
        })
    }
}
