//! The table of what `__attribute__((…))` can name.

use cruller_ir::Inline;

/// The attributes that Clang knows and that change no result: hints, checks, calling conventions and other targets' own.
const IGNORED: &str = "align_value alloc_align alloc_size amdgpu_flat_work_group_size amdgpu_num_sgpr amdgpu_num_vgpr \
    amdgpu_waves_per_eu analyzer_noreturn annotate artificial assume assume_aligned availability btf_decl_tag \
    btf_type_tag cdecl cold common const convergent deprecated diagnose_as_builtin diagnose_if \
    disable_sanitizer_instrumentation disable_tail_calls endian enum_extensibility error fallthrough fastcall \
    flag_enum flatten format format_arg gnu_inline hot internal_linkage launch_bounds leaf loader_uninitialized malloc \
    max_work_group_size may_alias maybe_unused min_vector_width minsize musttail no_builtin no_instrument_function \
    no_profile_instrument_function no_sanitize no_sanitize_address no_sanitize_memory no_sanitize_thread \
    no_speculative_load_hardening no_split_stack no_stack_protector no_thread_safety_analysis nocommon nodebug noderef \
    noduplicate noescape nomerge nonnull nosvm not_tail_called nothrow optnone preserve_all preserve_most pure \
    regcall retain returns_nonnull section selectany sentinel speculative_load_hardening stdcall target unavailable \
    uninitialized unused used vectorcall visibility warn_unused warn_unused_result warning weak weak_import";

/// Those that would change a result, and so cannot be ignored.
const UNSUPPORTED: &str = "address_space alias cleanup constructor destructor enable_if matrix_type mode \
    opencl_constant opencl_generic opencl_global opencl_local opencl_private transparent_union weakref";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attribute {
    Aligned,
    Packed,
    Overloadable,
    NoReturn,
    Inline(Inline),
    VectorLanes,
    VectorBytes,
    WorkGroupSize,
    WorkGroupSizeHint,
    VectorTypeHint,
    SubGroupSize,
    UnrollHint,
    Ignored,
}

pub(crate) fn named(name: &str) -> Option<Attribute> {
    Some(match name.trim_matches('_') {
        "aligned" => Attribute::Aligned,
        "packed" => Attribute::Packed,
        "overloadable" => Attribute::Overloadable,
        "noreturn" => Attribute::NoReturn,
        "always_inline" => Attribute::Inline(Inline::Always),
        "noinline" => Attribute::Inline(Inline::Never),
        "ext_vector_type" => Attribute::VectorLanes,
        "vector_size" => Attribute::VectorBytes,
        "reqd_work_group_size" => Attribute::WorkGroupSize,
        "work_group_size_hint" => Attribute::WorkGroupSizeHint,
        "vec_type_hint" => Attribute::VectorTypeHint,
        "intel_reqd_sub_group_size" => Attribute::SubGroupSize,
        "opencl_unroll_hint" => Attribute::UnrollHint,
        name => IGNORED.split_whitespace().any(|ignored| ignored == name).then_some(Attribute::Ignored)?,
    })
}

pub(crate) fn is_unsupported(name: &str) -> bool {
    UNSUPPORTED.split(' ').any(|known| known == name)
}
