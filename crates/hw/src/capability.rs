//! What each model can do, and what it demands. Other crates ask here by name, and never compare generations.
//!
//! A row is a question, the generations or models for which the answer is yes, and where that is written. Files are
//! Mesa's unless the row says otherwise.

use crate::Gen::{self, *};
use crate::Model::{self, *};

/// Each row becomes a method of [`Gen`] and of [`Model`].
macro_rules! by_generation {
    ($($(#[$doc:meta])+ $name:ident: $generations:pat, $source:literal;)*) => {
        impl Gen {$(
            $(#[$doc])+
            #[doc = concat!("\nSource: ", $source, ".")]
            pub const fn $name(self) -> bool {
                matches!(self, $generations)
            }
        )*}

        impl Model {$(
            #[doc = concat!("See [`Gen::", stringify!($name), "`].")]
            pub const fn $name(self) -> bool {
                self.generation().$name()
            }
        )*}
    };
}

/// Each row becomes a method of [`Model`] alone.
macro_rules! by_model {
    ($($(#[$doc:meta])+ $name:ident: $models:pat, $source:literal;)*) => {
        impl Model {$(
            $(#[$doc])+
            #[doc = concat!("\nSource: ", $source, ".")]
            pub const fn $name(self) -> bool {
                matches!(self, $models)
            }
        )*}
    };
}

// Images.
by_generation! {
    /// A 3D surface may be as wide and as high as a 2D one. Otherwise each side is at most 2,048.
    has_large_volumes: Gen9 | Gen11, "`image3DMaxWidth` in Intel's compute runtime";
}

// Types and arithmetic.
by_generation! {
    /// The types Q and UQ.
    has_qwords: Gen8 | Gen9, "`has_64bit_int` in `intel_device_info.c`";
    /// The type DF.
    has_doubles: Gen7 | Gen75 | Gen8 | Gen9, "`has_64bit_float` in `intel_device_info.c`";
    /// An instruction with doubles counts its lanes and strides in dwords: see [`paired`](crate::isa::paired).
    counts_doubles_as_pairs: Gen7, "Ivy Bridge PRM, vol. 4 part 3, pp. 13 and 71; `brw_fs_generator.cpp`";
    /// An instruction that writes dwords a qword apart can obey the mask. Otherwise eight lanes would take the wrong
    /// half of it, and only doubles may have four.
    masks_spaced_dwords: Gen8 | Gen9 | Gen11, "`get_fpu_lowered_simd_width` in `brw_fs.cpp`; Ivy Bridge PRM, vol. 4 part 3, p. 109";
    /// A three-source instruction can work on a single double.
    has_lone_double_mad: Gen8 | Gen9, "Intel's compiler, which uses it there; Mesa never does on Gen7";
    /// The type HF. Without it, `f16to32` and `f32to16` convert words.
    has_halves: Gen8 | Gen9 | Gen11, "`elk_reg_type.c`";
    /// `cr0` can keep denormal floats and halves, and not only doubles. Otherwise floats are always flushed.
    has_denormal_modes: Gen8 | Gen9 | Gen11, "`elk_eu_defines.h`";
    /// `mul` reads all 32 bits of its second source. Otherwise it reads the low 16.
    has_dword_multiply: Gen8 | Gen9, "`lower_mul_dword_inst` in `elk_fs.cpp`";
    /// The `mul` before a `mach` must name the low word of its second source.
    starts_mach_with_word: Gen8 | Gen9 | Gen11, "`lower_mulh_inst` in `elk_fs.cpp`";
    /// `mach` works in lanes 8 to 15. Otherwise it would use `acc1` there, which holds no integers.
    has_mach_in_upper_lanes: Gen75 | Gen8 | Gen9 | Gen11, "`lower_mulh_inst` in `elk_fs.cpp`";
    /// `math.fdiv` and `math.inv` are right for all floats, denormal and huge divisors included.
    has_full_range_divide: Gen8 | Gen9 | Gen11, "Intel's compiler, which uses them bare for OpenCL's `/`";
    /// `math.invm`, `math.rsqtm` and `madm`, the steps of correctly rounded division and square root. Without them,
    /// the conversion of a double to a float also truncates (Ivy Bridge PRM, vol. 4 part 3, p. 27).
    has_math_macros: Gen8 | Gen9, "Beignet's `gen8_encoder.cpp`";
    /// `mach` gives the low half of the product unless it also writes the accumulator.
    has_low_mach: Gen11, "`hasMacl` and `fixMULInst` in IGC; the code that it makes for Ice Lake";
    /// The Align16 access mode, which three-source instructions then must use.
    has_align16: Gen7 | Gen75 | Gen8 | Gen9, "`brw_eu_validate.c`; `hasAlign1Ternary` in IGC's `HWCaps.inc`";
    /// The second and third sources can be bytes.
    has_bytes_in_any_source: Gen7 | Gen75 | Gen8 | Gen9, "`brw_eu_validate.c`; `noSrc1Byte` in IGC's `HWCaps.inc`";
    /// `mad` takes integers too.
    has_integer_mad: Gen11, "`brw_reg_type.c`; IGC's `HWConformity.cpp`";
    /// Negating a source of a logic operation inverts its bits.
    inverts_logic_sources: Gen8 | Gen9 | Gen11, "`elk_fs_copy_propagation.cpp`";
    /// A compare into null costs a thread switch.
    switches_on_null_compare: Gen7 | Gen75, "`elk_eu_validate.c`";
}

// Threads, branches and registers.
by_generation! {
    /// The execution mask has 32 bits. Otherwise the low 16 serve both halves.
    has_simd32: Gen8 | Gen9 | Gen11, "Ivy Bridge PRM, vol. 4 part 3, p. 72; Intel's compiler builds SIMD32 from Broadwell on";
    /// A branch's distance has 32 bits. Otherwise it has 16, which count 8 bytes.
    has_far_branches: Gen8 | Gen9 | Gen11, "`elk_inst.h`";
    /// `ce` holds the enabled lanes even for an instruction with NoMask.
    shows_mask_under_no_mask: Gen8 | Gen9 | Gen11, "`generate_find_live_channel` in `elk_eu_emit.c`";
    /// An indirect operand's offset carries out of its low five bits into the register number.
    indirect_offset_carries: Gen8 | Gen9 | Gen11, "`generate_mov_indirect` in `elk_fs_generator.cpp`";
    /// `n0` must be cleared just before a barrier message. Mesa and Beignet do without, but Intel lists a hang.
    resets_notification: Gen9, "`WaResetN0BeforeGatewayMessage` in IGC's `sku_wa_defs.h` and `Optimizer.cpp`";
    /// `pow` and `fdiv` may not be followed by an instruction that writes two registers.
    needs_gap_after_slow_math: Gen8 | Gen9, "`brw_fs_generator.cpp`; `hasFdivPowWA` in IGC's `HWCaps.inc`";
    /// A thread may not end while a write to a flag is still on its way.
    reads_flags_before_end: Gen8 | Gen9, "`WaClearArfDependenciesBeforeEot` in IGC's `skuwa` tables and `Optimizer.cpp`";
    /// A kernel must itself copy its group's place in local memory from bits 27:24 of `r0.0` to bits 11:8 of `sr0.1`.
    places_local_memory_in_kernel: Gen75, "Beignet, commit db86e874";
}

// Messages and images.
by_generation! {
    /// `sends`, whose payload is in two pieces.
    has_split_sends: Gen9 | Gen11, "`brw_eu.c`";
    /// A forward `goto` takes the channels whose predicate holds. Earlier ones take the others.
    goes_to_on_true: Gen11, "`gotoJumpOnTrue` in IGC's `HWCaps.inc`";
    /// A send whose payload starts at `r2` needs `{NoPreempt}`.
    guards_sends_from_r2: Gen11, "`needsNoPreemptR2ForSend` in IGC's `HWCaps.inc`";
    /// With an address for each lane, every word of `a0` must be valid, however few lanes there are.
    reads_all_of_a0: Gen11, "`needResetA0forVxHA0` in IGC's `HWCaps.inc`";
    /// `bfi2` has a SIMD16 form, which is as fast as a `mad`.
    inserts_bits_at_full_width: Gen8 | Gen9 | Gen11, "`get_lowered_simd_width` in `brw_fs.cpp`; `brw_ir_performance.cpp`";
    /// Reads and writes at 64-bit addresses have a SIMD16 form.
    has_simd16_a64: Gen9 | Gen11, "`get_lowered_simd_width` in `elk_fs.cpp` and `brw_lower_simd_width.cpp`";
    /// The atomic minimum and maximum of a float.
    has_float_atomics: Gen9 | Gen11, "`brw_dp_untyped_atomic_float_desc` in `brw_eu.h`";
    /// `sample_lz` and `ld_lz`, which take no level.
    has_zero_level_sampling: Gen9 | Gen11, "`brw_lower_logical_sends.cpp`";
    /// The sampler gives the border colour for integer formats too.
    has_integer_borders: Gen75 | Gen8 | Gen9 | Gen11, "Beignet, commit b8354331";
    /// Typed messages go through the render cache, which has a fence of its own.
    writes_images_through_render_cache: Gen7, "`elk_lower_logical_sends.cpp`";
    /// Local memory is a unit of its own, with a fence of its own. Otherwise it is carved out of the L3, and serves its
    /// messages in order.
    has_separate_local_memory: Gen11, "`brw_fs_nir.cpp` and `gen11.xml`; `hasSLMFence` in IGC's `HWCaps.inc`";
    /// A fence can flush what the sampler is about to read.
    has_flushing_fence: Gen9 | Gen11, "IGC's `emitMemoryFence`";
    /// The slices of a 1D array lie end to end, in multiples of 64 texels.
    packs_1d_arrays: Gen9 | Gen11, "`isl_gfx9.c`";
    /// Each slice of a tiled 3D image starts on a row of tiles.
    aligns_3d_slices_to_tiles: Gen9 | Gen11, "`isl_calc_array_pitch_el_rows_gfx4_2d` in `isl.c`";
    /// The memory controller may swizzle the addresses of tiled surfaces.
    may_swizzle_tiles: Gen7 | Gen75, "`detect_bit_6_swizzle` in i915's `intel_ggtt_fencing.c`";
}

// Commands.
by_generation! {
    /// Addresses in commands have 48 bits, and each context has a whole address space that its owner may lay out.
    has_wide_addresses: Gen8 | Gen9 | Gen11, "`gen8.xml`; `ppgtt_type` in i915's `i915_pci.c`";
    /// `MI_COPY_MEM_MEM`.
    has_copy_command: Gen8 | Gen9 | Gen11, "`gen8.xml`";
    /// `PIPELINE_SELECT` changes only the fields that its mask names.
    masks_pipeline_select: Gen9 | Gen11, "`gen9.xml`";
    /// The colour calculator's state pointer must be cleared before `PIPELINE_SELECT`.
    clears_color_calc_before_select: Gen8 | Gen9 | Gen11, "`emit_pipeline_select` in `iris_state.c`";
    /// A `PIPE_CONTROL` that stalls must also flush, write, or stall at the scoreboard.
    needs_stall_companion: Gen7 | Gen75 | Gen8, "`crocus_emit_raw_pipe_control` in `crocus_state.c`";
    /// Every fourth `PIPE_CONTROL` must stall.
    needs_every_fourth_stall: Gen7, "`crocus_emit_raw_pipe_control` in `crocus_state.c`";
    /// A `PIPE_CONTROL` that both flushes and invalidates races with the walker before it.
    races_flush_with_invalidate: Gen75, "Beignet, commit c8ce6819";
    /// A walker needs the GPGPU mode of `MEDIA_VFE_STATE`.
    has_gpgpu_mode: Gen7 | Gen75, "`gen7.xml`";
    /// The count of URB entries and a descriptor's count of threads may not be zero, even where nothing uses them.
    forbids_zero_counts: Gen8 | Gen9 | Gen11, "Beignet's `intel_gpgpu.c`";
    /// The division of the L3 outlives a context.
    leaks_l3_division: Gen7 | Gen75, "Beignet, commit a3abcd37";
}

// What Linux does with them.
by_generation! {
    /// A batch may write registers only if the kernel's command parser has passed it.
    has_command_parser: Gen7 | Gen75, "i915's `i915_cmd_parser.c`";
    /// The parser also passes the general-purpose registers, and the bits that enable L3 atomics.
    parser_passes_more_registers: Gen75, "`hsw_render_regs` in i915's `i915_cmd_parser.c`";
    /// The kernel reads the fuses that tell which units exist.
    has_readable_fuses: Gen75 | Gen8 | Gen9 | Gen11, "i915's `intel_sseu.c`";
    /// The kernel orders batches by priority.
    has_scheduler: Gen8 | Gen9 | Gen11, "`has_logical_ring_contexts` in i915's `i915_pci.c`";
    /// The kernel can pre-empt a batch, and so cancel it.
    has_preemption: Gen9 | Gen11, "`can_preempt` in i915's `intel_execlists_submission.c`";
    /// The page tables can forbid writes.
    has_read_only_pages: Gen8 | Gen9, "`has_read_only` in i915's `gen8_ppgtt.c` and `gen6_ppgtt.c`";
}

by_model! {
    /// The GPU shares the processor's last-level cache, and so sees its writes without a flush.
    has_llc: Ivb | Hsw | Bdw | Skl | Icl | Ehl, "`has_llc` in `intel_device_info.c`";
    /// Atomic operations on 64-bit integers, at 64-bit addresses only.
    has_qword_atomics: Bdw | Chv | Skl | Bxt | Icl, "`elk_eu.h`; `ftrSupportsInteger64BitAtomics` in Intel's runtime";
    /// Thread ids go well past the number of threads, even with no unit fused off.
    has_sparse_thread_ids: Hsw | Chv, "`init_max_scratch_ids` in `intel_device_info.c`";
    /// 64-bit elements can be addressed indirectly. Elsewhere, move them as two dwords.
    has_wide_indirect: Hsw | Bdw | Skl, "`generate_mov_indirect` in `elk_fs_generator.cpp`";
    /// 64-bit operations and dword multiplies must keep each lane in place: equal strides of whole qwords and equal
    /// offsets, in directly addressed general registers.
    has_strict_wide_regions: Chv | Bxt, "`elk_eu_validate.c` and `brw_eu_validate.c`; Beignet, commit 9dedb7bb";
    /// One instruction can mix F and HF operands, other than to convert.
    has_mixed_floats: Chv | Skl | Bxt | Icl | Ehl, "`elk_eu_validate.c` and `elk_eu_emit.c`";
    /// The sources of `math` may have modifiers. Mesa uses them on Haswell too, but Intel's assembler knows none there.
    has_math_modifiers: Ivb | Byt | Bdw | Chv | Skl | Bxt | Icl | Ehl, "`fix_math_operand` in `elk_fs_builder.h`; `iga64 -p=7p5`";
    /// A three-source instruction's halves must start on a register, one for each lane. A pair of halves would be
    /// replicated where one is meant.
    needs_whole_half_vectors: Bdw, "`isGoodAlign16Src` and `generateFPMad` in IGC's `HWConformity.cpp`";
}
