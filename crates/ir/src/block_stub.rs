//! How code names a block that it enqueues.

use smallvec::smallvec;

use crate::{Builder, BuiltinKey, FuncId, Function, Linkage, Module, Op, Scalar, SourceType, Terminator, Type, Values};

/// A function that stands for a block's number, which is only known once the program is linked.
///
/// It calls [`BlockStub::marker`] with the layout of the captures, and then the block. It never runs in that form. Being
/// plain calls, it passes through linking and SPIR-V as any function does.
#[derive(Clone, Copy, Debug)]
pub struct BlockStub {
    /// It takes a pointer to its captures, then `local` pointers.
    pub block: FuncId,
    pub size: u32,
    pub align: u32,
}

impl BlockStub {
    pub fn marker() -> BuiltinKey {
        BuiltinKey { name: "__as_kernel".into(), params: vec![SourceType::Number(Scalar::UInt, 1); 2] }
    }

    /// Adds the function to a module that has declared the `marker`.
    pub fn add_to(self, module: &mut Module, marker: FuncId) -> FuncId {
        let mut builder = Builder::new(Function::declare("block_number", Linkage::Internal, vec![], vec![Type::I32]));
        let layout = [self.size, self.align].map(|bytes| builder.constant(Type::I32, bytes.into()));
        builder.inst(Op::Call(marker), &layout, &[]);
        let nulls: Values = module.functions[self.block].params.iter().map(|&ty| builder.constant(ty, 0)).collect();
        builder.inst(Op::Call(self.block), &nulls, &[]);
        let number = builder.constant(Type::I32, 0);
        builder.terminate(Terminator::Return(smallvec![number]));
        module.functions.push(builder.func)
    }

    /// What a function stands for, if it is a stub.
    pub fn read(func: &Function, is_marker: impl Fn(FuncId) -> bool) -> Option<BlockStub> {
        let mut calls = func.all_insts().filter_map(|data| match data.op {
            Op::Call(callee) => Some((callee, &data.args[..])),
            _ => None,
        });
        let (_, &[size, align]) = calls.next().filter(|&(callee, _)| is_marker(callee))? else { return None };
        let bytes = |value| u32::try_from(func.as_const(value)?).ok();
        Some(BlockStub { block: calls.next()?.0, size: bytes(size)?, align: bytes(align)? })
    }
}
