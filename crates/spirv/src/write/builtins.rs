//! Chooses the instruction for a built-in, and writes those of `OpenCL.std`.

use std::sync::LazyLock;

use cruller_ir::{BuiltinKey, Scalar, SourceType};
use rustc_hash::FxHashMap;
use spirv::{CLOp, Decoration, FPRoundingMode, Op};

use super::call::Call;
use super::code::Code;
use super::groups::Collective;
use super::handles::width;
use super::images::ImageCall;
use super::work_items::WorkItemFact;
use crate::binary::Id;

pub enum Instruction {
    /// One of `OpenCL.std`, with the literal that follows its arguments.
    Extended(CLOp, Option<u32>),
    /// From a float to an integer.
    Saturating(Op),
    WorkItem(WorkItemFact),
    Group(Collective),
    Image(ImageCall),
}

pub fn instruction(key: &BuiltinKey) -> Option<Instruction> {
    (WorkItemFact::named(&key.name).map(Instruction::WorkItem))
        .or_else(|| Collective::of(key).map(Instruction::Group))
        .or_else(|| ImageCall::named(&key.name).map(Instruction::Image))
        .or_else(|| half_access(&key.name))
        .or_else(|| saturating(key))
        .or_else(|| math(key))
}

impl Instruction {
    /// Gives the result as one value.
    pub fn write(self, code: &mut Code, call: Call) -> Id {
        match self {
            Instruction::Extended(op, literal) => {
                let ty = code.out.bundle(call.results);
                code.extended(op, ty, &[call.args, literal.as_slice()].concat())
            }
            Instruction::Saturating(op) => {
                let id = code.scalar(op, call.results[0], call.args);
                code.out.decorate(id, Decoration::SaturatedConversion, &[]);
                id
            }
            Instruction::WorkItem(fact) => fact.write(code, call),
            Instruction::Group(collective) => collective.write(code, call),
            Instruction::Image(image) => image.write(code, call),
        }
    }
}

fn extended(name: &str) -> Option<CLOp> {
    static BY_NAME: LazyLock<FxHashMap<String, CLOp>> =
        LazyLock::new(|| (0..256).filter_map(CLOp::from_u32).map(|op| (format!("{op:?}"), op)).collect());
    BY_NAME.get(name).copied()
}

/// The library takes a vector apart where a function works lane by lane, so only scalars need an instruction.
fn math(BuiltinKey { name, params }: &BuiltinKey) -> Option<Instruction> {
    let &SourceType::Number(first, _) = params.first()? else { return None };
    let is_geometric = matches!(name.trim_start_matches("fast_"), "cross" | "distance" | "length" | "normalize");
    let points_to_vector = |ty: &SourceType| matches!(ty, SourceType::Pointer(_, cruller_ir::Pointee::Number(_, 2..)));
    if !is_geometric && params.iter().any(|ty| width(*ty) > 1 || points_to_vector(ty)) {
        return None;
    }
    let op = match (name.as_str(), first.ty().is_float()) {
        // The library's form is the plain choice that it is.
        ("select" | "bitselect", _) => None,
        ("clamp", true) => Some(CLOp::fclamp),
        ("max", true) => Some(CLOp::fmax_common),
        ("min", true) => Some(CLOp::fmin_common),
        _ => extended(name).or_else(|| extended(&format!("{}_{name}", if first.is_signed_int() { 's' } else { 'u' }))),
    };
    op.map(|op| Instruction::Extended(op, None))
}

/// `vload_half` and its kin, which devices that cannot compute with halves have too.
fn half_access(name: &str) -> Option<Instruction> {
    let (verb, rest) = name.split_once("_half").filter(|(verb, _)| verb.starts_with('v'))?;
    let (digits, suffix) = rest.split_once('_').unwrap_or((rest, ""));
    let rounding = match suffix {
        "rte" => Some(FPRoundingMode::RTE),
        "rtz" => Some(FPRoundingMode::RTZ),
        "rtp" => Some(FPRoundingMode::RTP),
        "rtn" => Some(FPRoundingMode::RTN),
        _ => None,
    };
    let lanes: Option<u32> = digits.parse().ok();
    // One half is aligned anyway.
    let (verb, count) = if lanes.is_some() { (verb, "n") } else { (verb.trim_end_matches('a'), "") };
    let op = extended(&format!("{verb}_half{count}{}", if rounding.is_some() { "_r" } else { "" }))?;
    Some(Instruction::Extended(op, if verb.starts_with("vload") { lanes } else { rounding.map(|mode| mode as u32) }))
}

/// The library builds every other conversion from these and plain ones.
fn saturating(BuiltinKey { name, params }: &BuiltinKey) -> Option<Instruction> {
    let to = Scalar::from_name(name.strip_prefix("convert_")?.trim_end_matches("_rtz").strip_suffix("_sat")?)?;
    let op = if to.is_signed_int() { Op::ConvertFToS } else { Op::ConvertFToU };
    matches!(params[..], [SourceType::Number(from, 1)] if from.ty().is_float()).then_some(Instruction::Saturating(op))
}
