//! Launching a kernel.

use super::uses;
use crate::children::Family;
use crate::device::{Failure, NdRange};
use crate::kernel::Fitted;
use crate::work::{Action, Prepared};
use crate::{Command, Error, Kernel, Queue, Result, require};

/// The sizes of a launch as the application gives them, one number for each dimension.
#[derive(Clone, Copy, Debug, Default)]
pub struct WorkSize<'a> {
    pub global: &'a [usize],
    pub local: Option<&'a [usize]>,
    pub offset: Option<&'a [usize]>,
}

impl Command {
    pub fn launch(queue: &Queue, kernel: &Kernel, size: WorkSize) -> Result<Command> {
        let mut range = kernel.range_on(queue, size)?;
        let compiled = kernel.compiled_for(queue.device_index())?;
        if size.local.is_none() {
            range.local = compiled.unseen_size(range.global).unwrap_or(range.local);
        }
        let bindings = kernel.bindings();
        let objects = bindings.objects(kernel.info())?;
        let (needed, offered) = (bindings.local_size(compiled.info()), queue.device().info().local_memory_size);
        if needed > offered {
            let reason = format!("`{}` needs {needed} bytes of local memory, of {offered}", kernel.info().name);
            return Err(queue.context().report(Failure::OutOfResources(reason)));
        }
        if range.global.contains(&0) {
            return Ok(Command::empty());
        }
        if queue.context().devices().len() > 1 {
            bindings.check_on(queue.device().info(), compiled.info())?;
        }
        let uses = uses(queue, objects.iter().map(|memory| &memory.storage))?;
        let family = Family::new(queue.context(), queue.device_index(), compiled, &bindings)?;
        let large_buffers =
            if queue.device().machine().target.surfaces { bindings.large_buffers() } else { Vec::new() };
        let fitted = compiled.fit(range, large_buffers, |form| bindings.local_size(form.info()));
        let Fitted { compiled, range, local_bytes } = fitted.map_err(|failure| queue.context().report(failure))?;
        let prepared = Prepared {
            context: queue.context().clone(),
            compiled,
            range,
            local_size: local_bytes as u32,
            bindings,
            objects,
            family,
        };
        prepared.rehearse(queue.device_index());
        Ok(Command::doing(uses, Action::Launch(prepared)))
    }
}

impl Kernel {
    /// Checks a launch's sizes, and chooses a local size if there is none.
    pub fn range_on(&self, queue: &Queue, size: WorkSize) -> Result<NdRange> {
        queue.context().require_same(self.program().context())?;
        let dimensions = size.global.len();
        require((1..=3).contains(&dimensions), Error::InvalidWorkDimension)?;
        let padded = |given: &[usize], rest| std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(rest));
        let (global, offset): ([usize; 3], _) = (padded(size.global, 1), padded(size.offset.unwrap_or_default(), 0));
        let device = queue.device();
        let largest = u64::MAX >> (64 - device.machine().target.pointer_bits);
        // Work-items are numbered in 32 bits before the offset is added.
        require(global.iter().all(|&items| u32::try_from(items).is_ok()), Error::InvalidGlobalWorkSize)?;
        let in_reach = |axis: usize| offset[axis] as u64 <= largest - global[axis] as u64;
        require((0..3).all(in_reach), Error::InvalidGlobalOffset)?;
        let compiled = self.compiled_for(queue.device_index())?;
        let local = compiled.local_size(global, size.local.map(|local| padded(local, 1)))?;
        Ok(NdRange { dimensions: dimensions as u32, offset, global, local })
    }
}
