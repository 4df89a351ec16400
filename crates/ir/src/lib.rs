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
mod block;
mod builder;
mod builtin;
mod derived;
mod function;
mod kernel;
mod module;
mod op;
mod target;
mod text;
mod types;
mod variant;
mod verify;
mod watch;

pub use analysis::{Cfg, Dominators, Loop, LoopData, Loops, Uniformity};
pub use atomic::{AtomicOp, NativeAtomics};
pub use block::{BlockStub, Child};
pub use builder::Builder;
pub use builtin::{BuiltinKey, ImageAccess, Pointee, Scalar, SourceType};
pub use function::{
    Block, BlockData, Edge, Function, Inline, Inst, InstData, Loc, Slot, SlotData, Terminator, Unroll, Value, ValueDef,
    Values,
};
pub use kernel::{
    ArgInfo, ArgKind, ArgRole, KernelInfo, LoweredKernel, PrintfOperand, PrivateArray, ProgramData, SamplerRef,
    TypeQualifiers,
};
pub use module::{FuncId, Global, GlobalData, Kernel, Linkage, Module, Relocation, SourceLine};
pub use op::{Access, Effect, Fence, FloatCond, ImageDim, ImageProperty, IntCond, Op, Query, Scope, Shape, Surface};
pub use target::Target;
pub use text::ParseError;
pub use types::{Space, Type};
pub use variant::{Arrangement, Habits, Needs, Variant};
pub use verify::{VerifyError, verify};
pub use watch::{AccessKind, Checks, Event, Sameness, Site, SyncKind, Taint, Undefined, Use, Variable};

/// Declares a field-less enum together with the word for each variant in the text form.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            pub fn from_name(text: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|item| item.name() == text)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}
pub(crate) use named_enum;
