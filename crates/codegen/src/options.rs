//! What the caller may choose.

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// 8, 16, or 32, which means 16 before Gen8. A kernel's required sub-group size overrides it.
    pub simd_width: Option<u32>,
    /// Narrower threads would be too many for the kernel's work-groups. It overrides `simd_width`.
    pub least_width: u32,
    /// Check the register allocation, and every instruction against the hardware's rules.
    pub verify: bool,
    /// Treat denormal `float`s as zero, as Gen7 always does.
    pub flush_denormals: bool,
}
