//! What a back end offers.

/// Whatever is missing here is built from plainer operations, so a new back end can start with none of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Target {
    /// Dwords in a vector: 8 or 16.
    pub lanes: usize,
    /// The vector registers that values can have.
    pub registers: u32,
    /// Masks have registers of their own, and can guard arithmetic and stores of any element.
    pub masks: bool,
    /// Any choice of lanes from two vectors is one instruction. Otherwise the cheap shuffles stay within quads.
    pub permutes_pairs: bool,
    /// An operand can be one dword in memory, which stands for all lanes.
    pub spreads_operands: bool,
    /// Any function of three bits is one instruction.
    pub ternary_logic: bool,
    pub rotates: bool,
    /// Compares and conversions have unsigned forms.
    pub unsigned: bool,
    /// Qwords have whole products and arithmetic shifts.
    pub full_qwords: bool,
    pub counts_zeros: bool,
    pub counts_ones: bool,
    /// Up to this many bytes, permuting a table beats gathering from it.
    pub table_bytes: u32,
}
