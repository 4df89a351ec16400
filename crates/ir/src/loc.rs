//! Places in the source.

/// A place in the user's source. `file` indexes [`Module::files`](crate::Module::files); line 0 means nowhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Loc {
    pub line: u32,
    pub column: u16,
    pub file: u16,
}

impl Loc {
    /// Library code has no place of its own, and takes its caller's when inlined.
    pub const NONE: Loc = Loc { line: 0, column: 0, file: 0 };

    pub fn to_bits(self) -> u64 {
        u64::from(self.line) << 32 | u64::from(self.column) << 16 | u64::from(self.file)
    }

    pub fn from_bits(bits: u64) -> Loc {
        Loc { line: (bits >> 32) as u32, column: (bits >> 16) as u16, file: bits as u16 }
    }
}
