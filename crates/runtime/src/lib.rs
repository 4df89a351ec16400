//! OpenCL's objects and rules in safe Rust, over the [`device::Device`] trait.
//!
//! ```no_run
//! # use cruller_runtime::*;
//! # fn double(device: std::sync::Arc<dyn device::Device>) -> Result<()> {
//! let context = Context::new(device);
//! let queue = Queue::new(&context);
//! let program = Program::from_source(&context, "kernel void twice(global uchar *x) { x[get_global_id(0)] *= 2; }");
//! program.build(&[], "")?;
//! let kernel = Kernel::new(&program, "twice")?;
//! let buffer = Memory::buffer_from(&context, &[1, 2, 3])?;
//! kernel.set_arg(0, ArgValue::Memory(&buffer))?;
//! queue.run(Command::launch(&queue, &kernel, WorkSize { global: &[3], ..WorkSize::default() })?)?;
//! assert_eq!(queue.read(&buffer)?, [2, 4, 6]);
//! # Ok(()) }
//! ```
//!
//! Each part imports only those above it in this list, which is also the order in which to read them.
//!
//! | part | its job |
//! |---|---|
//! | [`device`] | what a back end implements |
//! | `context` | a set of devices |
//! | `memory` | buffers, images, pipes and shared allocations, and their movement between devices |
//! | `program`, `kernel` | builds, arguments, and the choice of a launch's code and groups |
//! | `printf`, `children` | what the host does around a launch that prints, or that enqueues others |
//! | `work` | what a command does, as a value, and how a device is made to do it |
//! | `queue` | events, and which thread runs a command when |
//! | `command`, `command_buffer` | making commands for a queue, with every check of their arguments |

#![deny(unsafe_code)]

mod children;
mod command;
mod command_buffer;
mod context;
pub mod device;
mod device_queue;
mod error;
mod host;
mod kernel;
mod memory;
mod object;
mod per_device;
mod printf;
mod program;
mod queue;
mod sampler;
mod type_map;
mod work;

pub use command::{Backing, Direction, Handover, Original, Reach, Realm, Role, WorkSize};
pub use command_buffer::{BufferState, CommandBuffer, Dispatch, MutableLaunch};
pub use context::{Context, Listener};
pub use device_queue::DeviceQueue;
pub use error::{Error, Explanation, Result, ensure, require};
pub use host::HostMemory;
pub use kernel::{ArgValue, Compiled, Kernel};
pub use memory::{
    Allocation, BASE_ALIGNMENT, Image, ImageDescription, MapAccess, Mapped, Memory, MemoryFlags, Pipe, SharedPointer,
    SharedRequest,
};
pub use object::{Attachment, Object};
pub use printf::PRINTF_BUFFER_SIZE;
pub use program::{Build, BuildStatus, Origin, Program};
pub use queue::{Event, Profile, Queue, QueueFlags, Status, timestamp};
pub use sampler::Sampler;
pub use work::{Command, Order, Place, Rectangle};
