//! `printf`. The IR has its arguments as scalars, and only the format says which of them make a vector.

use cruller_ir::{Function, Module, Op as Ir, Target, Type, Value};
use spirv::{CLOp, Op};

use super::code::Code;
use super::operations::Operation;
use super::sections::is_vector_width;
use crate::binary::Id;

/// The text of a format that is a literal.
pub fn format<'a>(module: &'a Module, func: &Function, pointer: Value) -> &'a [u8] {
    match func.producer(pointer).map(|data| data.op) {
        Some(Ir::GlobalAddr(global)) => module.globals[global].init.as_deref().unwrap_or_default(),
        _ => &[],
    }
}

/// How many lanes each argument has.
fn widths(format: &[u8]) -> Vec<usize> {
    let (mut widths, text) = (Vec::new(), String::from_utf8_lossy(format).replace("%%", ""));
    for conversion in text.split('%').skip(1) {
        let rest = conversion.trim_start_matches(|c: char| c.is_ascii_digit() || "-+ #.*".contains(c));
        widths.extend(conversion[..conversion.len() - rest.len()].matches('*').map(|_| 1));
        let digits = rest.strip_prefix('v').and_then(|after| after.split(|c: char| !c.is_ascii_digit()).next());
        widths.push(digits.and_then(|digits| digits.parse().ok()).filter(|&lanes| is_vector_width(lanes)).unwrap_or(1));
    }
    widths
}

pub fn write(code: &mut Code, Operation { args, types, .. }: Operation, format: &[u8], target: &Target) -> Id {
    let widest = if target.has("cl_khr_fp64") { Type::F64 } else { Type::F32 };
    let (mut operands, mut widths, mut next) = (vec![args[0]], widths(format).into_iter(), 1);
    while let Some(&ty) = types.get(next) {
        let is_vector = |&lanes: &usize| {
            ty.space().is_none() && types[next..].iter().take_while(|&&other| other == ty).take(lanes).count() == lanes
        };
        let lanes = widths.next().filter(is_vector).unwrap_or(1);
        operands.push(match lanes {
            1 if ty.is_float() && ty != widest => code.scalar(Op::FConvert, widest, &[args[next]]),
            _ => code.pack(&types[next..][..lanes], &args[next..][..lanes]),
        });
        next += lanes;
    }
    let int = code.out.scalar(Type::I32);
    code.extended(CLOp::printf, int, &operands)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_format_gives_each_arguments_lanes() {
        assert_eq!(super::widths(b"%d%% v4 %-8.2v4hlf %%v2d %v16hhx%*s %v5d\n"), [1, 4, 16, 1, 1, 1]);
    }
}
