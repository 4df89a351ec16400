//! One row for each erratum: its parts, the rule, its source, and the remedy.
//!
//! "BDW p. 5" is a page of the workarounds volume of Broadwell's manual, and "SKL 0240" an entry in Skylake's; so too
//! for CHV, BXT and KBL. Gen7 and 7.5 have no such volume. Entries on 3D, video, the blitter and the display are left out.
//! Gen11's rows come from Mesa, IGC, Intel's driver and Linux: its own volume has not been gone through.

use super::Erratum;
use super::Remedy::*;
use super::Scrutiny::*;
use crate::Model::*;
use crate::Part;
use crate::state::Format;

macro_rules! errata {
    ($($name:ident: $parts:tt, $text:literal, $source:literal, $remedy:expr;)*) => {
        $(
            #[doc = $text]
            pub const $name: Erratum =
                Erratum { name: stringify!($name), parts: parts!($parts), text: $text, source: $source, remedy: $remedy };
        )*

        pub const ALL: &[&Erratum] = &[$(&$name),*];
    };
}

/// Models in brackets, or a capability of the model, or a test of the part in braces.
macro_rules! parts {
    ([$models:pat]) => {
        |part| matches!(part.model, $models)
    };
    ($capability:ident) => {
        |part| part.model.$capability()
    };
    ({ $test:expr }) => {
        $test
    };
}

errata! {
    // Waits and flushes.
    STALL_BEFORE_DISPATCHER: [_], "a stall must come before MEDIA_VFE_STATE",
        "SKL 0794; Mesa's crocus_state.c", Batch(Common);
    STALL_BEFORE_SELECT: [_], "a stall must come before a change of pipeline",
        "Mesa's crocus_state.c", Batch(Common);
    STALL_BEFORE_L3: [_], "a stall must come before the L3 is divided anew",
        "Mesa's crocus_state.c", Batch(Common);
    STALL_COMPANION: needs_stall_companion, "a PIPE_CONTROL that stalls must also flush, write, or stall at the scoreboard",
        "Mesa's crocus_state.c", Batch(Common);
    FOURTH_STALL: needs_every_fourth_stall, "every fourth PIPE_CONTROL must stall",
        "Mesa's crocus_state.c", Batch(Common);
    FLUSH_WITH_INVALIDATE: races_flush_with_invalidate, "a PIPE_CONTROL that both flushes and invalidates races with the walker before it",
        "Beignet, commit c8ce6819", Batch(Common);
    STALLING_FLUSH: [Bdw], "a PIPE_CONTROL that flushes or writes must stall",
        "BDW p. 23; Mesa's crocus_state.c", Batch(Common);
    SCOREBOARD_BEFORE_INVALIDATE: [Bdw], "a stall at the scoreboard must come just before the state cache is invalidated",
        "BDW p. 5", Batch(Full);
    STALL_BEFORE_WRITE: [Skl | Bxt], "a stall must come just before a PIPE_CONTROL that writes, and that must stall too",
        "SKL 0673, 0876; KBL 0673, 0876", Batch(Full);
    FLUSH_BEFORE_BASES: [Skl], "a stall that flushes the render targets must come just before STATE_BASE_ADDRESS",
        "SKL 0290", Batch(Full);

    // The GPGPU pipeline's state.
    COLOR_CALC_BEFORE_SELECT: clears_color_calc_before_select, "the colour calculator's pointer must be cleared before GPGPU is selected",
        "BDW p. 24; CHV p. 21; SKL 0642", Batch(Full);
    DISPATCHER_AFTER_SELECT: [Bdw | Chv], "MEDIA_VFE_STATE must come just after GPGPU is selected",
        "BDW p. 23; CHV p. 21", Batch(Full);
    BARRIER_MODE: { Part::is_gemini_lake }, "the barrier mode must be set after GPGPU is selected",
        "init_glk_barrier_mode in Mesa's iris_state.c; glk_whitelist_build in Linux", Batch(Full);
    L3_ERROR_HANG: [Bdw | Skl | Bxt | Icl | Ehl], "a GPGPU context must set bit 9 of the L3's control register",
        "BDW p. 25; SKL 0703; Wa_1406697149 in Mesa's iris_state.c; the values that Intel's driver writes", Batch(Full);
    GENERAL_SIZE: [Bdw | Chv], "the general state's size must not be 0, or local memory and 64-bit addresses are out of bounds",
        "BDW pp. 3 and 8", Batch(Common);
    BINDLESS_SIZE: [Skl | Bxt], "a STATE_BASE_ADDRESS of full length must set the bindless base",
        "SKL 0696; KBL 0696", Batch(Full);
    CURBE_SIZE: [_], "the CURBE must not pass the part's limit",
        "Beignet, commit 43138b8d; Ivy Bridge PRM, vol. 2 part 2, p. 53", Batch(Common);
    STALL_AFTER_CURBE: [Bdw | Skl], "a stall must come just after MEDIA_CURBE_LOAD",
        "BDW p. 27, SKL 0743 and KBL 0699, whose MI_ATOMIC_FLUSH no public volume describes", Batch(Full);

    // Walkers.
    STATE_FLUSH_BEFORE_LOAD: [_], "MEDIA_STATE_FLUSH must come between a walker and the next descriptor or CURBE",
        "Ivy Bridge PRM, vol. 2 part 2, p. 57; Broxton PRM, vol. 6, p. 9", Batch(Common);
    STATE_FLUSH_AFTER_WALKER: [Bdw | Chv | Skl | Bxt], "a MEDIA_STATE_FLUSH with no watermark must come just after a walker",
        "BDW pp. 10 and 26; CHV p. 9; SKL 0243; BXT 0303", Batch(Full);
    SECOND_STATE_FLUSH: [Bdw | Chv | Skl], "it takes two MEDIA_STATE_FLUSH commands to finish a walker",
        "BDW p. 10; CHV p. 8; SKL 0240", Batch(Full);
    EMPTY_WALKER: [Bdw | Chv | Skl], "a walker must start below its ends",
        "BDW pp. 4 and 27; SKL 0778", Batch(Full);
    WALKER_ROWS: [_], "a walker's later rows and planes start at 0 by the manual, but at its start for Intel's driver: it must not matter",
        "Ivy Bridge PRM, vol. 2 part 2, p. 79", Batch(Full);

    // Pre-emption.
    MID_THREAD_PREEMPTION: has_preemption, "threads must not be pre-empted in mid-flight",
        "SKL 0551; KBL 0551; BXT 0891", Batch(Full);
    SAMPLER_PREEMPTION: has_preemption, "sampler messages need headers while a walker can be pre-empted",
        "Broxton PRM, vol. 6, p. 10; forceSamplerHeader in IGC",
        Driver("a kernel that has images is pre-empted only between slices");
    CONTEXT_SAVE: [Bdw | Chv | Skl], "the routine that saves a thread must repair several registers",
        "BDW pp. 5 to 10; SKL 0234, 0237, 0261, 0263, 0266, 0301", Unneeded("no thread is ever saved");
    RESUMED_WALKER: [Skl], "early steppings resume a pre-empted walker with a wrong context image",
        "KBL 0566, which neither Linux nor Intel's driver applies there", Doubted("preemption");
    MEDIA_STATE_CLEAR: [Bdw | Chv | Skl], "MEDIA_VFE_STATE must follow a PIPE_CONTROL that clears the media state",
        "BDW p. 11; SKL 0245", Unneeded("that state is never cleared");
    POOLED_EUS: [Bxt], "pooled execution units hang at barriers, and after pre-emption",
        "SKL 0760; BXT 0891", Unneeded("Cruller does not ask for pools");

    // Surfaces and memory.
    BORDER_ALPHA: [Bdw | Chv], "outside an image, R32_FLOAT, R32G32_FLOAT and R8G8_UNORM take their alpha from the border colour",
        "BDW p. 1; CHV p. 1", Driver("their surfaces select the constant 1 for alpha");
    INTEGER_BORDER: { |part| !part.model.has_integer_borders() }, "the sampler has no border colour for integer formats",
        "Beignet, commit b8354331", Driver("the library addresses such texels itself, and loads them");
    TEXTURES_IN_L3: [Hsw], "images that the L3 caches are corrupted under load",
        "Beignet, commit 8a51c74d", Driver("sampled images bypass the L3");
    REDESCRIBED_SURFACE: [Bdw | Skl | Bxt | Icl | Ehl], "the sampler's cache must be flushed before memory is read in another format",
        "waSamplerCacheFlushBetweenRedescribedSurfaceReads in Intel's driver", Driver("it is invalidated between launches that share an image");
    TYPED_READS: [Ivb | Byt | Hsw | Bdw | Chv], "typed reads take few formats, and on Broadwell give no alpha outside the image",
        "Mesa's isl_format.c; BDW p. 3", Unneeded("every image is read through the sampler, even one that is also written");
    UPPER_DWORD: [Bdw], "the upper dword that a PIPE_CONTROL writes can be corrupt",
        "BDW p. 23", Driver("only the clock's lower dword is read");
    LOW_STATE: has_wide_addresses, "scratch and kernels must lie in the first 4 GiB",
        "BDW p. 20; CHV pp. 18 and 19", Driver("they are pinned there");
    BLOCK_BOUNDS: [Bdw], "block reads do not check the surface's bounds",
        "BDW p. 8", Unneeded("a block holds only bytes that the kernel itself reads");
    REUSED_CURBE: [Ivb | Byt], "the vertex fetch cache must be invalidated before a CURBE's or descriptor's memory is used again",
        "Ivy Bridge PRM, vol. 2 part 2, pp. 56 and 58", Unneeded("Linux does so before each batch, and no batch uses such memory twice");
    INDIRECT_DISPATCH: [Bdw | Chv], "a walker with indirect dimensions needs a predicate and a CURBE",
        "BDW pp. 3, 4 and 11; CHV p. 5", Unneeded("dimensions are never indirect");
    STORE_THEN_LOAD: [Bdw | Chv], "a register load does not wait for a store to the same memory",
        "BDW p. 5; CHV p. 5", Unneeded("no register is loaded from memory");
    ATOMIC_COUNTERS: [Bdw | Chv | Skl | Bxt], "atomic counter messages hang, and refuse headers",
        "BDW p. 4; BXT 0915; KBL 0915", Unneeded("none is sent");
    MASKED_MEDIA_WRITES: [Bdw | Skl], "media block writes mishandle byte masks",
        "BDW pp. 9 and 25; SKL 0712", Unneeded("none has a mask");
    PAGE_FAULTS: [Bdw | Skl], "sends and fences misbehave where pages may fault",
        "BDW pp. 5 and 16; SKL 0715; KBL 0867", Unneeded("Linux binds every page before a batch runs");

    // Instructions.
    STATELESS_UNTYPED: { |part| !part.model.has_wide_addresses() }, "untyped and atomic messages cannot be stateless",
        "Beignet, commits 51e45fa9 and bc0b12d7, which binds a surface for them", Code("stateless-untyped");
    STATELESS_BYTES: [Ivb | Byt | Hsw | Bdw], "byte-scattered messages with 32-bit addresses cannot be stateless",
        "BDW pp. 3, 6 and 8", Code("stateless-bytes");
    SWITCH_AFTER_CALL: [Bdw | Chv | Skl], "a thread switch must follow a call",
        "BDW p. 10; CHV p. 9; SKL 0242, 0257", Code("call-switch");
    FLAGS_AT_END: [Chv | Skl], "flags must be read before a thread ends",
        "CHV p. 10; SKL 0262", Code("flags-at-end");
    NOTIFICATION_RESET: resets_notification, "n0 must be cleared before a barrier",
        "WaResetN0BeforeGatewayMessage in IGC", Code("barrier-reset");
    DIVISION_MODIFIERS: [Skl], "integer division ignores source modifiers",
        "SKL 0270", Code("division-modifier");
    REGION_HALVES: [Bdw | Chv], "a source of two registers must be split evenly over a destination of one",
        "BDW p. 25; CHV p. 22", Code("oword-split");
    CONSTANT_GATHER: [Byt], "a dword gather through the constant cache hangs",
        "Beignet, commit f766b48b", Code("constant-gather");
    MACH_MODIFIER: [Bdw | Chv | Skl], "the second source of mach must have no modifier",
        "BDW p. 9; CHV p. 8; SKL 0236", Code("mach-modifier");
    BROKEN_CSEL: [Bdw], "csel must not be used",
        "BDW p. 8", Unneeded("the code generator never does");
    QUOTIENT_WITH_REMAINDER: [Bdw | Chv], "a division that gives both quotient and remainder can hang",
        "BDW p. 24; CHV p. 22", Code("whole-division");
    SHORT_SAMPLER_RESPONSE: [Skl], "a sampler's response must be longer than one register",
        "SKL 0752; KBL 0752", Unneeded("all four channels are asked for");
    ODD_FORMS: [Bdw | Chv | Skl], "smov, movi, an immediate double in Align16, a strided accumulator and an indirect second payload misbehave",
        "BDW pp. 24 to 26; SKL 0671, 0719, 0732", Unneeded("the code generator has none of them");
    SEND_FROM_R2: guards_sends_from_r2, "a send whose payload starts at r2 must not be pre-empted",
        "needsNoPreemptR2ForSend in IGC's HWCaps.inc", Code("r2-preemption");
    SEND_OVERLAP: [Icl | Ehl], "a response must not overlap a payload",
        "WaDisableSendSrcDstOverlap in IGC's HWCaps.inc", Code("response-apart");
    IDLE_ADDRESSES: reads_all_of_a0, "with an address for each lane, those of idle lanes must be valid too",
        "needResetA0forVxHA0 in IGC; generate_mov_indirect in Mesa", Driver("the code generator first sets all of a0");
    PENDING_SENDS: [Icl], "steppings A and B must wait for a thread's sends before it ends",
        "Wa_2201674230 in IGC", Unneeded("IGC drops it from stepping C on");
    EXECUTION_MASK_READ: [Icl | Ehl], "ce0 must not be read",
        "Wa_1406950495 in IGC", Unneeded("the active lanes are found by a compare");
    TEXEL_OFFSETS: [Icl | Ehl], "texel offsets lose precision unless a bit of HALF_SLICE_CHICKEN7 is set",
        "iris_init_common_context in Mesa's iris_state.c", Unneeded("no message has an offset");
    DENORMAL_DIVISOR: [Bdw | Chv], "fdiv gives 0 for a denormal divisor",
        "BDW p. 25; CHV p. 22", Doubted("denormals");

    // Registers that only the kernel may write.
    COHERENCY: [Bdw | Chv | Skl | Bxt], "coherent lines of the L3 need care at context switches and invalidations",
        "BDW pp. 7 and 20 to 22; SKL 0540, 0572; KBL 0550; Linux's intel_workarounds.c and intel_lrc.c", Linux;
    CLOCK_GATING: [Bdw | Chv | Skl], "several units must not have their clocks or power gated",
        "BDW pp. 21 and 22; SKL 0831; KBL 0574; Linux's intel_workarounds.c and intel_pm.c", Linux;
    CONTEXT_RESTORE: [Bdw | Chv | Skl | Bxt], "a context must be restored without arbitration, and never with an empty ring",
        "BDW pp. 18 and 19; BXT 0522, 0523; Linux's intel_lrc.c and gen8_engine_cs.c", Linux;
    GEN11_CONTEXT: [Icl | Ehl], "a context needs non-coherent data ports, headerless sampler messages allowed, and no choice of a second EU",
        "icl_ctx_workarounds_init in Linux's intel_workarounds.c", Linux;
    PARTIAL_SHOOTDOWN: [Bdw | Chv | Skl | Bxt], "partial instruction shoot-down must be off",
        "Linux's intel_workarounds.c", Linux;
    L3_ATOMICS: [Skl | Bxt], "atomics in the L3 can hang for good",
        "rcs_engine_wa_init in Linux's intel_workarounds.c", Linux;
}

/// Whether reads of this format meet [`BORDER_ALPHA`].
pub fn leaks_border_alpha(part: &Part, format: Format) -> bool {
    matches!(format, Format::R32Float | Format::R32G32Float | Format::R8G8Unorm) && BORDER_ALPHA.affects(part)
}
