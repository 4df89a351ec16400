//! The names that a program has without declaring them. Each is worked out from its spelling when first met.

use cruller_ir::{ImageAccess, ImageDim, Scalar};
use rustc_hash::FxHashMap;

use super::checker::Checker;
use super::scope::{Entity, NameKind, Scopes};
use crate::ast::{FunctionId, Unit};
use crate::diagnostic::{Reported, Result};
use crate::intrinsic::Intrinsic;
use crate::intrinsic::opaque::Form;
use crate::lexer::Token;
use crate::library;
use crate::options::Version;
use crate::session::{Dialect, Session};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::{Opaque, Type, Types, is_vector_width};

const PIPES: &str = "__opencl_c_pipes";
pub(crate) const DEVICE_ENQUEUE: &str = "__opencl_c_device_enqueue";

/// Adds the functions in a piece of Cruller's own source to the unit, and returns the last.
type ReadLibrary = fn(&mut Session, &mut Unit, &str) -> Result<Option<FunctionId>>;

pub(crate) struct Predeclared {
    /// Every name that has been asked for.
    known: FxHashMap<Symbol, Option<Entity>>,
    /// Some intrinsics are written in OpenCL C.
    read_library: ReadLibrary,
}

impl Predeclared {
    pub(crate) fn new(read_library: ReadLibrary) -> Predeclared {
        Predeclared { known: FxHashMap::default(), read_library }
    }

    pub(crate) fn get(&mut self, checker: &mut Checker, name: Symbol) -> Option<Entity> {
        *self.known.entry(name).or_insert_with(|| meaning(checker, name, self.read_library))
    }
}

fn meaning(checker: &mut Checker, name: Symbol, read_library: ReadLibrary) -> Option<Entity> {
    let text = checker.session.text(name);
    let type_named = |name| named_type(name, &checker.unit.types, checker.dialect);
    if let Some(ty) = type_named(text) {
        return Some(Entity::Typedef(ty.into()));
    }
    if let Some(value) = enumerator(text) {
        return Some(Entity::Enumerator(Scalar::Int, value));
    }
    if let Some(ty) = text.strip_prefix("as_").and_then(type_named) {
        return matches!(ty, Type::Number(..)).then_some(Entity::Intrinsic(Intrinsic::As(ty)));
    }
    match Intrinsic::named(text, checker.dialect) {
        Some(Intrinsic::Source(source)) => Some(match read_library(checker.session, checker.unit, source) {
            Ok(last) => last.map_or(Entity::Builtin, Entity::Function),
            Err(reported) => Entity::Broken(NameKind::Value, reported),
        }),
        Some(intrinsic) => Some(Entity::Intrinsic(intrinsic)),
        None => (checker.unit.builtins_named(name, text, checker.session.target).len() > 0).then_some(Entity::Builtin),
    }
}

fn named_type(name: &str, types: &Types, dialect: Dialect) -> Option<Type> {
    Some(match name {
        "size_t" | "uintptr_t" => types.size_t(),
        "ptrdiff_t" | "intptr_t" => types.ptrdiff_t(),
        "cl_mem_fence_flags" | "memory_order" | "memory_scope" => Type::UINT,
        "_Float16" | "__fp16" => Type::Number(Scalar::Half, 1),
        "sampler_t" => Type::Sampler,
        "event_t" => Type::Event,
        "reserve_id_t" if dialect.pipes => Type::Opaque(Opaque::Reservation),
        _ if let Some(ty) = enqueue_type(name).filter(|_| dialect.device_enqueue) => ty,
        _ => match name.strip_prefix("atomic_").filter(|_| dialect.version >= Version::V2_0) {
            Some("flag") => Type::Atomic(Scalar::Int),
            Some(base) => Type::Atomic(named_type(base, types, dialect)?.scalar().filter(|&base| base >= Scalar::Int)?),
            None => number_type(name).or_else(|| image_type(name))?,
        },
    })
}

fn enqueue_type(name: &str) -> Option<Type> {
    let opaque = [Opaque::Queue, Opaque::DeviceEvent, Opaque::Range].into_iter().find(|opaque| opaque.name() == name);
    let is_number = matches!(name, "kernel_enqueue_flags_t" | "clk_profiling_info");
    opaque.map(Type::Opaque).or(is_number.then_some(Type::INT))
}

/// `uint`, `float4` and the like.
fn number_type(name: &str) -> Option<Type> {
    let (base, digits) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
    let scalar = Scalar::from_name(base).filter(|&scalar| scalar != Scalar::Bool)?;
    let lanes = if digits.is_empty() { 1 } else { digits.parse().ok().filter(|&lanes| is_vector_width(lanes))? };
    (!digits.starts_with('0')).then_some(Type::Number(scalar, lanes as u8))
}

fn image_type(name: &str) -> Option<Type> {
    let shape = name.strip_prefix("image")?.strip_suffix("_t")?;
    let flat = shape.strip_suffix("_depth");
    let dim = ImageDim::from_name(flat.unwrap_or(shape))?;
    let exists = flat.is_none() || matches!(dim, ImageDim::D2 | ImageDim::D2Array);
    exists.then_some(Type::Image { dim, access: ImageAccess::Read, depth: flat.is_some() })
}

/// The values are Clang's.
fn enumerator(name: &str) -> Option<u64> {
    Some(match name.strip_prefix("memory_")? {
        "order_relaxed" | "scope_work_item" => 0,
        "scope_work_group" => 1,
        "order_acquire" | "scope_device" => 2,
        "order_release" | "scope_all_svm_devices" | "scope_all_devices" => 3,
        "order_acq_rel" | "scope_sub_group" => 4,
        "order_seq_cst" => 5,
        _ => return None,
    })
}

/// Reports a name that means nothing, with the reason if there is one. `what` is what was expected of it.
#[cold]
pub(crate) fn report_undeclared(checker: &mut Checker, scopes: &Scopes, name: Token, what: &str) -> Reported {
    let text = checker.text(name.symbol);
    if let Some(feature) = feature_of(text) {
        let what = format!("`{text}`");
        return report_feature_off(checker.session, &what, feature, name.loc);
    }
    let message = if let Some(feature) = library::missing_feature(text, checker.session.target) {
        format!("`{text}` needs `{feature}`, which the device does not support")
    } else if checker.dialect.version < Version::V2_0 && needs_version_2(text) {
        format!("`{text}` needs `-cl-std=CL2.0` or `-cl-std=CL3.0`")
    } else if let Some(similar) = scopes.similar_name(&checker.session.names, text) {
        format!("unknown {what} `{text}`; did you mean `{}`?", checker.text(similar))
    } else {
        format!("unknown {what} `{text}`")
    };
    checker.error(name.loc, message)
}

/// Reports a use of an optional feature of OpenCL C 2.0 that is not on.
#[cold]
pub(crate) fn report_feature_off(session: &mut Session, what: &str, feature: &str, loc: Loc) -> Reported {
    if session.target.has(feature) {
        session.error(loc, format!("{what} needs `-cl-std=CL2.0` or `-cl-std=CL3.0`"))
    } else {
        session.error(loc, format!("{what} needs `{feature}`, which the device does not support"))
    }
}

/// The feature that a name belongs to, if that is pipes or device-side enqueue.
fn feature_of(name: &str) -> Option<&'static str> {
    match name {
        "pipe" | "reserve_id_t" | "CLK_NULL_RESERVE_ID" => Some(PIPES),
        "CLK_NULL_EVENT" | "CLK_NULL_QUEUE" => Some(DEVICE_ENQUEUE),
        _ if name.starts_with("CLK_ENQUEUE_") || enqueue_type(name).is_some() => Some(DEVICE_ENQUEUE),
        _ => Form::of_pipes(name).map(|_| PIPES).or(Form::of_enqueue(name).map(|_| DEVICE_ENQUEUE)),
    }
}

fn needs_version_2(name: &str) -> bool {
    matches!(name, "atomic_flag" | "to_global" | "to_local" | "to_private" | "ATOMIC_VAR_INIT")
        || name.strip_prefix("atomic_").and_then(number_type).is_some()
}
