//! Cruller's SSA form: the code of one work-item, in scalars.
//!
//! Blocks take parameters in place of phi nodes. Constants are values, not instructions. An instruction may have
//! several results, so a vector is a list of scalars and only loads and stores are wide.
//!
//! # What a front end delivers
//!
//! - A variable is a [`Slot`], a `local` or program-scope variable a [`Global`]. Layout is the front end's job.
//! - `bool` is [`Type::I1`] as a value and [`Type::I8`] in memory. `size_t` and `event_t` are [`Target::size_type`].
//! - A vector parameter or result is one scalar a lane (three for a 3-vector). An aggregate parameter is a private
//!   pointer to a copy, and an aggregate result goes through a private pointer passed first.
//! - An image or sampler is an [`Type::I32`] handle. A literal sampler is its `CLK_` bits.
//! - A kernel is an ordinary function, listed in [`Module::kernels`].
//! - Blocks may be unreachable, and the graph may be irreducible. Nothing may recurse, but through a [`BlockStub`].
//!
//! # What a back end receives
//!
//! A [`LoweredKernel`], whose documentation lists what is left of the above.

#![forbid(unsafe_code)]

mod analysis;
mod atomic;
mod block_stub;
mod builder;
mod builtin;
mod derived;
mod entities;
mod function;
mod image;
mod kernel;
mod linkage;
mod loc;
mod lowered;
mod memory;
mod module;
mod named_enum;
mod op;
mod target;
mod text;
mod types;
mod variant;
mod verify;
mod watch;

pub use analysis::{Cfg, Dominators, Loop, LoopData, Loops, Uniformity};
pub use atomic::{AtomicOp, NativeAtomics};
pub use block_stub::BlockStub;
pub use builder::Builder;
pub use builtin::{BuiltinKey, Pointee, Scalar, SourceType};
pub use entities::{Block, FuncId, Global, Inst, Slot, Value, Values};
pub use function::{BlockData, Edge, Function, Inline, InstData, SlotData, Terminator, Unroll, ValueDef};
pub use image::{ImageAccess, ImageDim, ImageProperty};
pub use kernel::{
    ArgInfo, ArgKind, ArgRole, Child, KernelInfo, PrintfOperand, PrivateArray, ProgramData, SamplerRef, TypeQualifiers,
};
pub use linkage::Linkage;
pub use loc::Loc;
pub use lowered::LoweredKernel;
pub use memory::{Access, Fence, Scope, Surface};
pub use module::{GlobalData, Kernel, Module, Relocation, SourceLine};
pub use op::{Effect, FloatCond, IntCond, Op, Query, Shape};
pub use target::Target;
pub use text::ParseError;
pub use types::{Sign, Space, Type};
pub use variant::{Arrangement, Habits, Needs, Variant};
pub use verify::{VerifyError, verify};
pub use watch::{
    AccessKind, Checks, Event, Numbers, Sameness, Site, SyncKind, Taint, TexelAccess, Undefined, Use, Variable,
};
