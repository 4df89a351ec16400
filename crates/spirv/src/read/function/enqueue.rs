//! The instructions of device-side enqueue.

use cruller_ir::{Access, BlockStub, Op as Ir, Pointee, Scalar, SourceType, Space, Type, Value, Values};
use spirv::Op;

use super::access::{load, natural};
use super::body::Body;
use super::emitter::Emitter;
use super::helper::{BYTES, Helper, INT, Row, UINT, ULONG, call_with_operands};
use super::operand::{Computation, Computed, Operand};
use crate::binary::{Id, Words};
use crate::error::{Result, bail, ensure};

const WORDS: SourceType = SourceType::Pointer(Space::Generic, Pointee::Number(Scalar::ULong, 1));
const TIMES: SourceType = SourceType::Pointer(Space::Global, Pointee::Void);
/// A range, or a whole command, as the library's `enqueue.cl` describes it.
const COMMAND: SourceType = SourceType::Number(Scalar::ULong, COMMAND_LANES as u8);
const COMMAND_LANES: usize = 16;
/// A range is its number of dimensions, then three each of its offset, global size and local size.
const RANGE_SCALARS: usize = 10;

/// The library's helper for an instruction that involves no block.
fn helper_for(op: Op) -> Option<Row> {
    Some(match op {
        Op::GetDefaultQueue => ("get_default_queue", &[], &[Type::I64]),
        Op::EnqueueMarker => ("enqueue_marker", &[ULONG, UINT, WORDS, WORDS], &[Type::I32]),
        Op::CreateUserEvent => ("create_user_event", &[], &[Type::I64]),
        Op::IsValidEvent => ("is_valid_event", &[ULONG], &[Type::I1]),
        Op::RetainEvent => ("retain_event", &[ULONG], &[]),
        Op::ReleaseEvent => ("release_event", &[ULONG], &[]),
        Op::SetUserEventStatus => ("set_user_event_status", &[ULONG, INT], &[]),
        Op::CaptureEventProfilingInfo => ("capture_event_profiling_info", &[ULONG, INT, TIMES], &[]),
        _ => return None,
    })
}

pub fn call(body: &mut Body, op: Op, words: Words) -> Computed {
    helper_for(op).map(|(name, params, results)| call_with_operands(body, name, params, results, words)).transpose()
}

pub fn compute(body: &mut Body, Computation { op, mut words, .. }: Computation) -> Computed {
    let (name, helper) = match op {
        Op::BuildNDRange => return build_range(body, words).map(Some),
        Op::EnqueueKernel => return enqueue_kernel(body, words).map(Some),
        Op::GetKernelWorkGroupSize => ("get_kernel_work_group_size", Helper::default()),
        Op::GetKernelPreferredWorkGroupSizeMultiple => {
            ("get_kernel_preferred_work_group_size_multiple", Helper::default())
        }
        Op::GetKernelNDrangeSubGroupCount => {
            ("get_kernel_sub_group_count_for_ndrange", with_range(body, words.word()?)?)
        }
        Op::GetKernelNDrangeMaxSubGroupSize => {
            ("get_kernel_max_sub_group_size_for_ndrange", with_range(body, words.word()?)?)
        }
        _ => return call(body, op, words),
    };
    let number = block_number(body, words.take()?)?;
    Ok(Some(helper.with(UINT, &[number]).call(&mut body.emit, name, &[Type::I32])))
}

/// The operands are the global size, the local size and the offset: each a scalar or an array.
fn build_range(body: &mut Body, mut words: Words) -> Result<Values> {
    let [global, local, offset] = body.operands(&mut words)?;
    let dimensions = global.values.len();
    ensure!((1..=3).contains(&dimensions), "a range has 1 to 3 dimensions");
    let mut range = Values::from_elem(body.emit.ir.constant(Type::I32, dimensions as u64), 1);
    for sizes in [offset, global, local] {
        ensure!(sizes.values.len() == dimensions, "a range's sizes differ in their dimensions");
        range.extend(sizes.values);
        range.extend((dimensions..3).map(|_| body.emit.size(0)));
    }
    Ok(range)
}

/// LLVM's translator passes a pointer to a range or a size, where SPIR-V has the value.
fn value_or_pointee(emit: &mut Emitter, operand: Operand) -> Result<Values> {
    match emit.types.pointee(&operand.ty) {
        Ok(ty) => load(emit, operand.scalar()?, &ty, natural(&ty)),
        Err(_) => Ok(operand.values),
    }
}

/// A call whose first argument is this range.
fn with_range(body: &mut Body, id: Id) -> Result<Helper> {
    let (range, emit) = (body.operand(id)?, &mut body.emit);
    let scalars = value_or_pointee(emit, range)?;
    ensure!(scalars.len() == RANGE_SCALARS, "%{id} is not a range");
    let mut lanes =
        scalars.into_iter().map(|scalar| emit.zext_or_trunc(scalar, Type::I64)).collect::<Result<Values>>()?;
    lanes.resize(COMMAND_LANES, emit.ir.constant(Type::I64, 0));
    Ok(Helper::default().with(COMMAND, &lanes))
}

/// The operands are the block's function, its captures, and their size and alignment.
fn block_number(body: &mut Body, [function, _, size, align]: [Id; 4]) -> Result<Value> {
    let declared = body.declared;
    let stub = body.emit.output.block_stub(function, || {
        let layout = [size, align].map(|id| u32::try_from(declared.constants.integer(id).ok()?).ok());
        let [Some(size @ 1..), Some(align)] = layout else { bail!("a block's captures need a constant size") };
        Ok(BlockStub { block: declared.signatures.get(function)?.function, size, align })
    })?;
    Ok(body.emit.ir.typed(Ir::Call(stub), &[], Type::I32))
}

fn enqueue_kernel(body: &mut Body, mut words: Words) -> Result<Values> {
    let [queue, flags, range, waits, list, event] = words.take()?;
    let block @ [function, captures, size, align] = words.take()?;
    let locals = body.declared.signatures.get(function)?.parameters.len().saturating_sub(1);
    ensure!(words.0.len() == locals, "a block needs one size for each of its `local` pointers");
    let number = block_number(body, block)?;
    let command = with_range(body, range)?.with_operands(body, &[(queue, ULONG), (flags, INT)])?.with(UINT, &[number]);
    let command = command.with_operands(body, &[(size, UINT), (align, UINT)])?.call(
        &mut body.emit,
        "describe",
        &[Type::I64; COMMAND_LANES],
    );

    let sizes = local_sizes(body, words.0)?;
    let operands = [(waits, UINT), (list, WORDS), (event, WORDS), (captures, BYTES)];
    let helper = Helper::default().with(COMMAND, &command).with_operands(body, &operands)?.with(WORDS, &[sizes]);
    Ok(helper.call(&mut body.emit, "enqueue_kernel", &[Type::I32]))
}

/// A generic pointer to the sizes as `ulong`s.
fn local_sizes(body: &mut Body, ids: &[Id]) -> Result<Value> {
    const BYTES_EACH: u32 = 8;
    let slot = body.emit.ir.slot(BYTES_EACH * ids.len().max(1) as u32, BYTES_EACH);
    let array = body.emit.ir.slot_addr(slot);
    let (sizes, emit) = (body.list(ids)?, &mut body.emit);
    for (size, offset) in sizes.into_iter().zip((0..).step_by(BYTES_EACH as usize)) {
        let [value] = value_or_pointee(emit, size)?[..] else { bail!("a local size is an integer") };
        let (value, address) = (emit.zext_or_trunc(value, Type::I64)?, emit.offset(array, offset));
        emit.ir.store(Access::aligned(BYTES_EACH), address, &[value]);
    }
    emit.cast_pointer(array, Type::Ptr(Space::Generic))
}
