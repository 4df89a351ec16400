//! Makes a [`LoweredKernel`] of each kernel in an optimised module.

use cruller_ir::{LoweredKernel, Module, Needs, Op, ProgramData};

use crate::call_graph::{CallGraph, keep_reached};
use crate::edit::contains;
use crate::error::count_instructions;
use crate::lower::{DataLayout, KernelState};
use crate::steps::run_on_kernel;
use crate::variant::habits;
use crate::{Env, Error, Settings, pipeline};

/// What a module's kernels share while they are lowered, perhaps on several threads.
pub struct Lowering<'a> {
    module: &'a Module,
    settings: Settings<'a>,
    layout: DataLayout,
}

impl<'a> Lowering<'a> {
    pub fn new(module: &'a Module, settings: Settings<'a>) -> Result<Self, Error> {
        // Each kernel gets its own copy of its subroutines.
        let mut total = 0;
        for kernel in &module.kernels {
            let reached = CallGraph::new(&module.functions, [kernel.function])?.order;
            reached.iter().try_for_each(|&id| count_instructions(&mut total, &module.functions[id]))?;
        }
        Ok(Lowering { module, settings, layout: DataLayout::new(module, settings.target)? })
    }

    pub fn into_data(self) -> ProgramData {
        self.layout.data
    }

    /// Lowers the kernel at this index of the module's list.
    pub fn kernel(&self, index: usize) -> Result<LoweredKernel, Error> {
        self.kernel_for(index, &Needs::default())
    }

    pub fn kernel_for(&self, index: usize, needs: &Needs) -> Result<LoweredKernel, Error> {
        let kernel = &self.module.kernels[index];
        let mut info = kernel.info.clone();
        info.required_sub_group_size = info.required_sub_group_size.or(needs.sub_group_size);
        let env = Env {
            sub_group_size: info.required_sub_group_size,
            largest_sub_group: Some(*self.settings.target.sub_group_range(&info).end()),
            large_buffers: &needs.large_buffers,
            ..Env::new(self.settings, &self.module.globals, Some(&kernel.info))
        };
        let mut state = KernelState::new(self.module, kernel.function, info, &self.layout, &env)?;
        run_on_kernel(pipeline::LOWER, &mut state)?;
        let (entry, mut info) = (state.entry, state.info);
        let functions = keep_reached(state.functions, entry)?;
        info.uses_barrier = functions.values().any(|func| contains(func, |op| matches!(op, Op::Barrier(_))));
        info.habits = habits(&functions, &info);
        Ok(LoweredKernel { info, functions })
    }
}
