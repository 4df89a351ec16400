//! Device-side enqueue. A kernel leaves records in a [nursery], and when it has ended the runtime launches the blocks
//! that they name, one at a time. All of that is one command, so it needs nothing of the application's threads.

mod nursery;
mod order;
mod record;

use std::sync::Arc;
use std::time::Instant;

use nursery::{Nursery, damaged};
use order::{Change, Order};
use record::{Call, Record};

use crate::device::{Arg, BufferRange, Failure, Grant, Launch, NdRange};
use crate::device_queue::DefaultQueues;
use crate::kernel::{Binding, Bindings, Fitted};
use crate::per_device::DeviceIndex;
use crate::{BASE_ALIGNMENT, Compiled, Context, DeviceQueue, Error, Result, printf, require};

/// What a launch needs for its kernel to enqueue others.
#[derive(Clone)]
pub(crate) struct Family {
    /// The kernel's usual code, which has its blocks.
    root: Arc<Compiled>,
    /// The code numbers them from 1.
    queues: Vec<Arc<DeviceQueue>>,
    /// The default queue's number, or 0.
    default: u32,
    /// The index of each argument that is a queue, and its value.
    queue_args: Vec<(usize, [u8; 8])>,
}

impl Family {
    /// `None` for a kernel that enqueues nothing.
    pub fn new(
        context: &Context,
        device: DeviceIndex,
        root: &Arc<Compiled>,
        bindings: &Bindings,
    ) -> Result<Option<Box<Family>>> {
        if !root.info().has_nursery() {
            return Ok(None);
        }
        let mut queues = Vec::from_iter(context.state::<DefaultQueues>().get(device));
        let (default, mut queue_args) = (queues.len() as u32, Vec::new());
        for (index, binding) in bindings.args.iter().enumerate() {
            let Some(Binding::Queue(queue)) = binding else { continue };
            require(queue.device == device, Error::InvalidKernelArgs)?;
            let place = queues.iter().position(|known| Arc::ptr_eq(known, queue)).unwrap_or(queues.len());
            if place == queues.len() {
                queues.push(queue.clone());
            }
            queue_args.push((index, (place as u64 + 1).to_le_bytes()));
        }
        Ok(Some(Box::new(Family { root: root.clone(), queues, default, queue_args })))
    }

    /// Runs `launch` with `code`, a form of the root, and then all of its descendants.
    pub fn run(
        &self,
        context: &Context,
        device: DeviceIndex,
        code: &Compiled,
        launch: &Launch<'_>,
    ) -> Result<(), Failure> {
        let mut nursery = Nursery::new(context, device, &self.root, &self.queues, self.default)?;
        let mut order = Order::default();
        let records = nursery.around(|buffer| {
            let mut args = with_nursery(launch.args, buffer);
            self.queue_args.iter().for_each(|(index, number)| args[*index] = Arg::Value(number));
            printf::launch(context, device, code, &Launch { args: &args, ..*launch }).map(drop)
        })?;
        records.into_iter().try_for_each(|record| order.add(record, None))?;

        let children = Children { context, device, root: &self.root, launch };
        loop {
            for change in std::mem::take(&mut order.changes) {
                match change {
                    Change::Times(event, times) => nursery.set_times(event, times)?,
                    Change::Store(call) => drop(children.run(&mut nursery, &call)?),
                    Change::Freed(event) => nursery.free_event(event),
                }
            }
            let Some(task) = order.next()? else { break };
            nursery.give_room(task.command.queue, task.command.words);
            let start = Instant::now();
            let records = task.command.call.as_ref().map_or(Ok(Vec::new()), |call| children.run(&mut nursery, call))?;
            let end = Instant::now();
            records.into_iter().try_for_each(|record| order.add(record, task.owner))?;
            order.finish(&task, [start, end])?;
        }
        order.leftovers().for_each(|event| nursery.free_event(event));
        nursery.retire(context, device);
        Ok(())
    }
}

/// A root's arguments, of which the nursery is the last.
fn with_nursery<'a>(args: &[Arg<'a>], nursery: BufferRange<'a>) -> Vec<Arg<'a>> {
    args[..args.len() - 1].iter().copied().chain([Arg::Buffer(Some(nursery))]).collect()
}

/// Launches the blocks of one launch of a root.
struct Children<'a> {
    context: &'a Context,
    device: DeviceIndex,
    root: &'a Compiled,
    launch: &'a Launch<'a>,
}

/// The offset of each `local` argument after a block's own variables, and the end of the last.
fn place_locals(block: &Compiled, sizes: &[u32]) -> (Vec<u64>, u64) {
    let mut end = u64::from(block.info().local_size);
    let mut place = |&size: &u32| {
        let offset = end.next_multiple_of(BASE_ALIGNMENT as u64);
        end = offset + u64::from(size);
        offset
    };
    (sizes.iter().map(&mut place).collect(), end)
}

impl Children<'_> {
    /// The kernel has checked the sizes, so any that are wrong here were written over.
    fn fit(&self, call: &Call) -> Result<Fitted, Failure> {
        let block = self.root.blocks.code.get(&call.block).ok_or_else(damaged)?;
        let NdRange { global, local, dimensions, .. } = call.range;
        let local = match local {
            [0, 0, 0] => block.unseen_size(global).map_or_else(|| block.local_size(global, None), Ok),
            given => block.local_size(global, Some(given)),
        };
        let local_bytes = |form: &Compiled| place_locals(form, &call.local_sizes).1;
        let is_sound = dimensions <= 3 && local_bytes(block) <= block.device().info().local_memory_size;
        let local = local.ok().filter(|_| is_sound).ok_or_else(damaged)?;
        block.fit(NdRange { local, ..call.range }, Vec::new(), local_bytes)
    }

    fn run(&self, nursery: &mut Nursery, call: &Call) -> Result<Vec<Record>, Failure> {
        if call.range.global.contains(&0) {
            return Ok(Vec::new());
        }
        let Fitted { compiled, range, local_bytes } = self.fit(call)?;
        let mut grants = self.launch.grants.to_vec();
        if !grants.is_empty() {
            grants.push(Grant::ALL);
            grants.extend(call.local_sizes.iter().map(|&local_size| Grant { local_size, ..Grant::ALL }));
        }
        nursery.around(|buffer| {
            let mut args = with_nursery(self.launch.args, buffer);
            for arg in args.iter_mut().filter(|arg| !matches!(arg, Arg::Buffer(_) | Arg::Image(_))) {
                *arg = Arg::Value(&[0; 4]);
            }
            args.push(Arg::Value(&call.captures));
            args.extend(
                place_locals(&compiled, &call.local_sizes).0.into_iter().map(|offset| Arg::Local(offset as u32)),
            );
            let launch = Launch { range, args: &args, grants: &grants, local_size: local_bytes as u32, ..*self.launch };
            printf::launch(self.context, self.device, &compiled, &launch).map(drop)
        })
    }
}
