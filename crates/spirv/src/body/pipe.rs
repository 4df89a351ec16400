//! The instructions on pipes.

use cruller_ir::{Pointee, Scalar, SourceType, Space, Type};
use spirv::Op;

use super::helper::{BYTES, Helper, UINT, ULONG};
use super::{Body, Computation, Computed};
use crate::Result;
use crate::binary::Words;

const PIPE: SourceType = SourceType::Pointer(Space::Global, Pointee::Number(Scalar::UInt, 1));

/// The library's helper for an instruction: its name, its parameters and its result. Operands after those are not needed.
fn helper_for(op: Op) -> Option<(&'static str, &'static [SourceType], &'static [Type])> {
    const PLAIN: &[SourceType] = &[PIPE, BYTES, UINT, UINT];
    const RESERVED: &[SourceType] = &[PIPE, ULONG, UINT, BYTES, UINT, UINT];
    Some(match op {
        Op::ReadPipe => ("read_pipe", PLAIN, &[Type::I32]),
        Op::WritePipe => ("write_pipe", PLAIN, &[Type::I32]),
        Op::ReservedReadPipe => ("read_pipe", RESERVED, &[Type::I32]),
        Op::ReservedWritePipe => ("write_pipe", RESERVED, &[Type::I32]),
        Op::ReserveReadPipePackets | Op::GroupReserveReadPipePackets => {
            ("reserve_read_pipe", &[PIPE, UINT], &[Type::I64])
        }
        Op::ReserveWritePipePackets | Op::GroupReserveWritePipePackets => {
            ("reserve_write_pipe", &[PIPE, UINT], &[Type::I64])
        }
        Op::CommitReadPipe | Op::GroupCommitReadPipe => ("commit_read_pipe", &[PIPE, ULONG], &[]),
        Op::CommitWritePipe | Op::GroupCommitWritePipe => ("commit_write_pipe", &[PIPE, ULONG], &[]),
        Op::IsValidReserveId => ("is_valid_reserve_id", &[ULONG], &[Type::I1]),
        Op::GetNumPipePackets => ("get_pipe_num_packets", &[PIPE], &[Type::I32]),
        Op::GetMaxPipePackets => ("get_pipe_max_packets", &[PIPE], &[Type::I32]),
        _ => return None,
    })
}

fn call(body: &mut Body, op: Op, mut words: Words) -> Computed {
    let Some((name, params, results)) = helper_for(op) else { return Ok(None) };
    let name = match op {
        Op::GroupReserveReadPipePackets
        | Op::GroupReserveWritePipePackets
        | Op::GroupCommitReadPipe
        | Op::GroupCommitWritePipe => format!("{}_{name}", body.group_prefix(&mut words)?),
        _ => name.to_owned(),
    };
    let operands = params.iter().map(|&ty| Ok((words.word()?, ty))).collect::<Result<Vec<_>>>()?;
    Ok(Some(Helper::default().with_operands(body, &operands)?.call(body, &name, results)))
}

pub(super) fn compute(body: &mut Body, Computation { op, words, .. }: Computation) -> Computed {
    call(body, op, words)
}

/// Translates an instruction of this family that has no result. Says whether it was one.
pub(super) fn perform(body: &mut Body, op: Op, words: Words) -> Result<bool> {
    let has_no_result = helper_for(op).is_some_and(|(_, _, results)| results.is_empty());
    Ok(has_no_result && call(body, op, words)?.is_some())
}
