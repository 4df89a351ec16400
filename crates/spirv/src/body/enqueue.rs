//! The instructions of device-side enqueue.

use cruller_ir::{Access, BlockStub, Op as Ir, Pointee, Scalar, SourceType, Space, Type, Value, Values};
use spirv::Op;

use super::helper::{BYTES, Helper, INT, UINT, ULONG};
use super::memory::natural;
use super::{Body, Computation, Computed};
use crate::binary::{Id, Words};
use crate::{Result, bail, ensure};

const WORDS: SourceType = SourceType::Pointer(Space::Generic, Pointee::Number(Scalar::ULong, 1));
const TIMES: SourceType = SourceType::Pointer(Space::Global, Pointee::Void);
/// A range, or a whole command, as the library's `enqueue.cl` describes it.
const COMMAND: SourceType = SourceType::Number(Scalar::ULong, 16);
/// A range is its number of dimensions, then three each of its offset, global size and local size.
const RANGE_SCALARS: usize = 10;

/// The library's helper for an instruction that involves no block: its name, its parameters and its result.
fn helper_for(op: Op) -> Option<(&'static str, &'static [SourceType], &'static [Type])> {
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

fn call(body: &mut Body, op: Op, mut words: Words) -> Computed {
    let Some((name, params, results)) = helper_for(op) else { return Ok(None) };
    let operands = params.iter().map(|&ty| Ok((words.word()?, ty))).collect::<Result<Vec<_>>>()?;
    Ok(Some(Helper::default().with_operands(body, &operands)?.call(body, name, results)))
}

/// Translates an instruction of this family that has no result. Says whether it was one.
pub(super) fn perform(body: &mut Body, op: Op, words: Words) -> Result<bool> {
    let has_no_result = helper_for(op).is_some_and(|(_, _, results)| results.is_empty());
    Ok(has_no_result && call(body, op, words)?.is_some())
}

pub(super) fn compute(body: &mut Body, Computation { op, mut words, .. }: Computation) -> Computed {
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
    Ok(Some(helper.with(UINT, &[number]).call(body, name, &[Type::I32])))
}

/// The operands are the global size, the local size and the offset: each a scalar or an array.
fn build_range(body: &mut Body, mut words: Words) -> Result<Values> {
    let [global, local, offset] = body.operands(&mut words)?;
    let dimensions = global.values.len();
    ensure!((1..=3).contains(&dimensions), "a range has 1 to 3 dimensions");
    let mut range = Values::from_elem(body.ir.constant(Type::I32, dimensions as u64), 1);
    for sizes in [offset, global, local] {
        ensure!(sizes.values.len() == dimensions, "a range's sizes differ in their dimensions");
        range.extend(sizes.values);
        range.extend((dimensions..3).map(|_| body.size(0)));
    }
    Ok(range)
}

/// A call whose first argument is this range. LLVM's translator passes a pointer to one.
fn with_range(body: &mut Body, id: Id) -> Result<Helper> {
    let range = body.operand(id)?;
    let scalars = match body.module.pointee(&range.ty) {
        Ok(ty) => body.load(range.scalar()?, &ty, natural(&ty))?,
        Err(_) => range.values,
    };
    ensure!(scalars.len() == RANGE_SCALARS, "%{id} is not a range");
    let mut lanes =
        scalars.into_iter().map(|scalar| body.resize(scalar, Type::I64, false)).collect::<Result<Values>>()?;
    lanes.resize(16, body.ir.constant(Type::I64, 0));
    Ok(Helper::default().with(COMMAND, &lanes))
}

/// The operands are the block's function, its captures, and their size and alignment.
fn block_number(body: &mut Body, [function, _, size, align]: [Id; 4]) -> Result<Value> {
    let stub = match body.module.block_stubs.get(&function) {
        Some(&known) => known,
        None => {
            let layout =
                [size, align].map(|id| body.module.integer(id).ok().and_then(|bytes| u32::try_from(bytes).ok()));
            let [Some(size @ 1..), Some(align)] = layout else { bail!("a block's captures need a constant size") };
            let stub = BlockStub { block: body.module.signature(function)?.function, size, align };
            let marker = body.declare_builtin(BlockStub::marker(), vec![Type::I32; 2], &[]);
            let stub = stub.add_to(&mut body.module.module, marker);
            body.module.block_stubs.insert(function, stub);
            stub
        }
    };
    Ok(body.ir.typed(Ir::Call(stub), &[], Type::I32))
}

fn enqueue_kernel(body: &mut Body, mut words: Words) -> Result<Values> {
    let [queue, flags, range, waits, list, event] = words.take()?;
    let block @ [function, captures, size, align] = words.take()?;
    let locals = body.module.signature(function)?.parameters.len().saturating_sub(1);
    ensure!(words.0.len() == locals, "a block needs one size for each of its `local` pointers");
    let number = block_number(body, block)?;
    let command = with_range(body, range)?.with_operands(body, &[(queue, ULONG), (flags, INT)])?.with(UINT, &[number]);
    let command = command.with_operands(body, &[(size, UINT), (align, UINT)])?.call(body, "describe", &[Type::I64; 16]);

    let sizes = local_sizes(body, words.0)?;
    let operands = [(waits, UINT), (list, WORDS), (event, WORDS), (captures, BYTES)];
    let helper = Helper::default().with(COMMAND, &command).with_operands(body, &operands)?.with(WORDS, &[sizes]);
    Ok(helper.call(body, "enqueue_kernel", &[Type::I32]))
}

/// A generic pointer to the sizes as `ulong`s. LLVM's translator passes a pointer to each.
fn local_sizes(body: &mut Body, ids: &[Id]) -> Result<Value> {
    let slot = body.ir.slot(8 * ids.len().max(1) as u32, 8);
    let array = body.ir.slot_addr(slot);
    for (size, offset) in body.list(ids)?.into_iter().zip((0..).step_by(8)) {
        let value = match body.module.pointee(&size.ty) {
            Ok(ty) => body.load(size.scalar()?, &ty, natural(&ty))?,
            Err(_) => size.values,
        };
        let &[value] = &value[..] else { bail!("a local size is an integer") };
        let (value, address) = (body.resize(value, Type::I64, false)?, body.offset(array, offset));
        body.ir.store(Access::aligned(8), address, &[value]);
    }
    body.cast_pointer(array, Type::Ptr(Space::Generic))
}
