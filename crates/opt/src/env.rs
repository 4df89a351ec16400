//! What a pass may know beyond its function.

use cranelift_entity::PrimaryMap;
use cruller_ir::{ArgInfo, ArgKind, FuncId, Global, GlobalData, KernelInfo, Space, Surface, Target};

#[derive(Clone, Copy, Debug)]
pub struct Settings<'a> {
    pub target: &'a Target,
    /// Without this, only the passes that a back end needs are run.
    pub optimise: bool,
    /// Checks the IR after each pass.
    pub verify: bool,
}

/// What becomes of a call in the function at hand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Inlining {
    Now,
    /// Once this function has been inlined into its own caller.
    Later,
    Never,
}

#[derive(Clone, Copy)]
pub struct Env<'a> {
    pub target: &'a Target,
    pub optimise: bool,
    pub verify: bool,
    /// This is a checking build.
    pub checks: bool,
    /// Whether float arithmetic may be folded, which can round it better than the hardware would.
    pub folds_floats: bool,
    pub globals: &'a PrimaryMap<Global, GlobalData>,
    /// For each callee.
    pub inlining: &'a dyn Fn(FuncId) -> Inlining,
    /// How many more times the steps that are being repeated may run.
    pub rounds_left: u32,
    /// The rest is known only where the function serves one kernel.
    pub args: &'a [ArgInfo],
    pub group_size: Option<[u32; 3]>,
    pub sub_group_size: Option<u32>,
    /// Known only from lowering on, since a launch may need larger sub-groups than usual.
    pub largest_sub_group: Option<u32>,
    /// The arguments that must be reached by their addresses.
    pub large_buffers: &'a [u16],
    /// No group is smaller than the others.
    pub whole_groups: bool,
    /// The kernel is a block, which finds the handles of its images among its captures.
    pub is_child: bool,
}

impl<'a> Env<'a> {
    pub fn new(
        settings: Settings<'a>,
        globals: &'a PrimaryMap<Global, GlobalData>,
        kernel: Option<&'a KernelInfo>,
    ) -> Env<'a> {
        Env {
            target: settings.target,
            optimise: settings.optimise,
            verify: settings.verify,
            checks: settings.target.has(Target::CHECKS),
            folds_floats: true,
            globals,
            inlining: &|_| Inlining::Never,
            rounds_left: 0,
            args: kernel.map_or(&[], |info| &info.args),
            group_size: kernel.and_then(|info| info.required_work_group_size),
            sub_group_size: kernel.and_then(|info| info.required_sub_group_size),
            largest_sub_group: None,
            large_buffers: &[],
            whole_groups: kernel.is_some_and(|info| info.uniform_work_groups),
            is_child: kernel.is_some_and(|info| info.is_child),
        }
    }

    /// Whether a write to one surface may change what the other holds.
    pub fn may_alias(&self, a: Surface, b: Surface) -> bool {
        let arg = |index: u16| self.args.get(usize::from(index));
        let is_constant = |index| arg(index).is_some_and(|arg| arg.kind == ArgKind::Buffer(Space::Constant));
        let is_restrict = |index| arg(index).is_some_and(|arg| arg.qualifiers.is_restrict);
        match (a.min(b), a.max(b)) {
            _ if a == b => true,
            (Surface::Pointer, _) | (Surface::Flat, Surface::Data) => true,
            (Surface::Flat, Surface::Arg(index)) => !is_constant(index),
            (Surface::Arg(a), Surface::Arg(b)) => {
                ![a, b].into_iter().any(|index| is_constant(index) || is_restrict(index))
            }
            _ => false,
        }
    }
}
