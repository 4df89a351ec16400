//! The cycles that differ between generations. Source: Mesa's `elk_ir_performance.cpp`.

use crate::Gen;

/// Cycles for which a unit is busy with each register, and until the result can be read.
#[derive(Clone, Copy)]
pub struct Pace {
    pub busy: u32,
    pub latency: u32,
}

#[derive(Clone, Copy)]
pub struct Timing {
    pub branch: u32,
    /// A write to `cr0`.
    pub mode_change: u32,
    pub math: Pace,
    /// `pow` and `fdiv`.
    pub slow_math: Pace,
    /// Until the result of `mov`, `cmp`, `add`, `mul` or `mad` on floats can be read.
    pub float_latency: u32,
    pub other_latency: u32,
    /// Whether 64-bit operations, dword products and `lrp` take twice as long as others.
    pub has_slow_path: bool,
}

const GEN7: Timing = Timing {
    branch: 2,
    mode_change: 28,
    math: Pace { busy: 2, latency: 14 },
    slow_math: Pace { busy: 4, latency: 22 },
    float_latency: 14,
    other_latency: 12,
    has_slow_path: false,
};

const GEN75: Timing = Timing {
    branch: 6,
    mode_change: 24,
    math: Pace { busy: 2, latency: 12 },
    slow_math: Pace { busy: 4, latency: 20 },
    float_latency: 12,
    other_latency: 10,
    has_slow_path: false,
};

const GEN8: Timing = Timing {
    branch: 8,
    mode_change: 20,
    math: Pace { busy: 4, latency: 16 },
    slow_math: Pace { busy: 8, latency: 24 },
    float_latency: 8,
    other_latency: 8,
    has_slow_path: true,
};

const GEN11: Timing = Timing { mode_change: 24, float_latency: 10, other_latency: 10, has_slow_path: false, ..GEN8 };

impl Timing {
    pub const fn of(generation: Gen) -> &'static Timing {
        match generation {
            Gen::Gen7 => &GEN7,
            Gen::Gen75 => &GEN75,
            Gen::Gen8 | Gen::Gen9 => &GEN8,
            Gen::Gen11 => &GEN11,
        }
    }
}
