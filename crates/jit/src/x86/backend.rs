//! The kinds of x86 processor that code is made for.

use crate::ssa::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backend {
    /// With the F, BW, CD, DQ and VL parts. Otherwise it is AVX2.
    pub(super) avx512: bool,
    counts_ones: bool,
    /// Whether the gather and scatter instructions beat an access for each lane.
    pub(super) gathers: bool,
}

#[cfg(all(target_arch = "x86_64", unix))]
macro_rules! has {
    ($($feature:tt),*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
}

#[cfg(not(all(target_arch = "x86_64", unix)))]
macro_rules! has {
    ($($feature:tt),*) => {
        false
    };
}

impl Backend {
    /// If this processor has it.
    pub fn avx2() -> Option<Backend> {
        let backend = Backend { avx512: false, counts_ones: false, gathers: false };
        has!("avx2", "fma", "f16c", "bmi1", "bmi2", "popcnt").then_some(backend)
    }

    fn avx512() -> Option<Backend> {
        // AMD's gathers are microcode, and so are Intel's before Sapphire Rapids since the fix for Downfall. That is the
        // first with half floats.
        let backend = Backend { avx512: true, counts_ones: has!("avx512vpopcntdq"), gathers: has!("avx512fp16") };
        Self::avx2().and(has!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl").then_some(backend))
    }

    /// The fastest on this processor.
    pub fn best() -> Option<Backend> {
        Self::avx512().or_else(Self::avx2)
    }

    /// For tests: between them, these use every path that this processor can run.
    pub fn all() -> Vec<Backend> {
        let other = Self::avx512().map(|best| Backend { counts_ones: false, gathers: !best.gathers, ..best });
        [Self::avx2(), Self::avx512(), other].into_iter().flatten().collect()
    }

    pub fn target(self) -> Target {
        // One vector register is kept for scratch.
        if !self.avx512 {
            return Target { lanes: 8, registers: 15, ..Target::default() };
        }
        Target {
            lanes: 16,
            registers: 31,
            masks: true,
            permutes_pairs: true,
            spreads_operands: true,
            ternary_logic: true,
            rotates: true,
            unsigned: true,
            full_qwords: true,
            counts_zeros: true,
            counts_ones: self.counts_ones,
            table_bytes: if self.gathers { 512 } else { 1024 },
        }
    }
}
