//! Hands each instruction to its family.

use cruller_ir::{Loc, Values};
use spirv::Op;

use super::body::Body;
use super::operand::{Computation, Computed};
use super::{
    arithmetic, atomic, bits, call, composite, convert, enqueue, extended, group, image, intel_sub_group, memory, odd,
    pipe,
};
use crate::binary::Words;
use crate::error::{Result, bail, ensure};

/// Each is asked in turn whether an instruction with a result is one of its own.
const FAMILIES: &[fn(&mut Body, Computation) -> Computed] = &[
    odd::compute, // first, since it takes some instructions from the others
    memory::compute,
    arithmetic::compute,
    convert::compute,
    composite::compute,
    call::compute,
    extended::compute,
    atomic::compute,
    image::compute,
    group::compute,
    intel_sub_group::compute,
    bits::compute,
    pipe::compute,
    enqueue::compute,
];

/// Anything in a block but its phis and its end.
pub fn instruction(body: &mut Body, op: Op, mut words: Words) -> Result<()> {
    match op {
        Op::Line => body.emit.ir.loc = location(body, words)?,
        Op::NoLine => body.emit.ir.loc = Loc::NONE,
        Op::Nop | Op::SelectionMerge | Op::LifetimeStart | Op::LifetimeStop | Op::AssumeTrueKHR => {}
        Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL => {}
        Op::Store => memory::store(body, words)?,
        Op::CopyMemory | Op::CopyMemorySized => memory::copy(body, op, words)?,
        Op::ControlBarrier | Op::MemoryBarrier | Op::GroupWaitEvents => group::barrier(body, op, words)?,
        Op::AtomicStore | Op::AtomicFlagClear => atomic::store(body, op, words)?,
        Op::ImageWrite => image::write(body, words)?,
        Op::SubgroupImageMediaBlockWriteINTEL => intel_sub_group::write_media_block(body, words)?,
        Op::SubgroupBlockWriteINTEL | Op::SubgroupImageBlockWriteINTEL => intel_sub_group::write_block(body, words)?,
        Op::CommitReadPipe | Op::CommitWritePipe | Op::GroupCommitReadPipe | Op::GroupCommitWritePipe => {
            pipe::call(body, op, words)?;
        }
        Op::RetainEvent | Op::ReleaseEvent | Op::SetUserEventStatus | Op::CaptureEventProfilingInfo => {
            enqueue::call(body, op, words)?;
        }
        _ => {
            let Ok(ty) = body.declared.types.get(words.word()?) else {
                bail!("not supported, or its result has no type")
            };
            body.compute(Computation { op, ty: &ty, id: words.word()?, words })?;
        }
    }
    Ok(())
}

fn location(body: &mut Body, mut words: Words) -> Result<Loc> {
    let [file, line, column] = words.take()?;
    let Some(&name) = body.declared.strings.get(&file) else { return Ok(Loc::NONE) };
    let column = column.try_into().unwrap_or(0);
    Ok(body.emit.output.file(file, name)?.map_or(Loc::NONE, |file| Loc { line, column, file }))
}

/// The result of an instruction, checked against its type.
pub fn evaluate(body: &mut Body, computation: Computation) -> Result<Values> {
    for family in FAMILIES {
        if let Some(values) = family(body, computation)? {
            let given = values.iter().map(|&value| body.emit.ir.ty(value));
            ensure!(
                given.eq(body.declared.types.scalars(computation.ty)?),
                "the operands do not give the result's type"
            );
            return Ok(odd::with_sign_extended(&mut body.emit, computation.ty, values));
        }
    }
    bail!("this instruction is not supported")
}
