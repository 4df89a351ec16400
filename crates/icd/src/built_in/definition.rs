//! One built-in kernel.

pub struct BuiltIn {
    pub(super) name: String,
    pub largest_global_size: [usize; 3],
    /// Source that it shares with others.
    pub(super) prelude: &'static str,
    pub(super) definition: String,
}
