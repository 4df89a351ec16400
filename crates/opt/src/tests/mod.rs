//! The passes are private, so their tests live inside the crate.

mod files;
mod random;

use cruller_ir::Target;

fn target(pointer_bits: u32) -> Target {
    Target { pointer_bits, native_int64: pointer_bits == 64, ..Target::with_features(&[]) }
}
