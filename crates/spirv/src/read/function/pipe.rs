//! The instructions on pipes.

use cruller_ir::{Pointee, Scalar, SourceType, Space, Type};
use spirv::Op;

use super::body::Body;
use super::group;
use super::helper::{BYTES, Row, UINT, ULONG, call_with_operands};
use super::operand::{Computation, Computed};
use crate::binary::Words;

const PIPE: SourceType = SourceType::Pointer(Space::Global, Pointee::Number(Scalar::UInt, 1));

fn helper_for(op: Op) -> Option<Row> {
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

pub fn call(body: &mut Body, op: Op, mut words: Words) -> Computed {
    let Some((name, params, results)) = helper_for(op) else { return Ok(None) };
    let name = match op {
        Op::GroupReserveReadPipePackets
        | Op::GroupReserveWritePipePackets
        | Op::GroupCommitReadPipe
        | Op::GroupCommitWritePipe => format!("{}_{name}", group::prefix(body.declared, &mut words)?),
        _ => name.to_owned(),
    };
    call_with_operands(body, &name, params, results, words).map(Some)
}

pub fn compute(body: &mut Body, Computation { op, words, .. }: Computation) -> Computed {
    call(body, op, words)
}
