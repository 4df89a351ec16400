//! A hardware context, and waiting for its work.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use cruller_hw::i915::{ContextCreate, ContextDestroy, GemWait, ResetStats, limit};
use cruller_runtime::HostMemory;
use cruller_runtime::device::Failure;

use super::node::Node;

/// How often a long wait looks for a reset.
const POLL: Duration = Duration::from_secs(1);

/// When to give up on a batch. The kernel's own hang check acts within seconds, unless it was turned off.
const PATIENCE: Duration = Duration::from_secs(600);

/// No clock of 36 bits writes this.
const UNMARKED: [u8; 8] = [0xff; 8];

/// It is retired after any reset, so its counts of them start at 0.
pub(super) struct Context {
    pub node: Arc<Node>,
    pub id: u32,
    retired: AtomicBool,
}

/// A batch that the kernel has taken.
pub(crate) struct Queued {
    context: Arc<Context>,
    heap: u32,
    end_mark: HostMemory,
}

impl Context {
    pub fn new(node: &Arc<Node>) -> io::Result<Context> {
        let id = node.ask(ContextCreate::default())?.ctx_id;
        node.make_disposable(id);
        Ok(Context { node: node.clone(), id, retired: false.into() })
    }

    pub fn retire(&self) {
        self.retired.store(true, Relaxed);
    }

    pub fn is_retired(&self) -> bool {
        self.retired.load(Relaxed)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // Nothing can be done about a failure, and closing the node frees the context too.
        let _ = self.node.ask(ContextDestroy { ctx_id: self.id, pad: 0 });
    }
}

impl Queued {
    /// Must be made before the batch in the object `heap` is sent.
    pub(super) fn new(context: Arc<Context>, heap: u32, end_mark: HostMemory) -> Queued {
        end_mark.write(0, &UNMARKED);
        Queued { context, heap, end_mark }
    }

    /// Waits until the batch has run to its end. After an error, batches get a new context.
    pub fn wait(self) -> Result<(), Failure> {
        self.outcome().map_err(Failure::Fault).inspect_err(|_| self.context.retire())
    }

    fn outcome(&self) -> Result<(), String> {
        let (node, start) = (&self.context.node, Instant::now());
        loop {
            let waited = node.ask(GemWait { bo_handle: self.heap, flags: 0, timeout_ns: POLL.as_nanos() as i64 });
            // A reset or a cancellation ends the wait like a success.
            let resets = node
                .ask(ResetStats { ctx_id: self.context.id, ..Default::default() })
                .map_err(|error| format!("asking about resets: {error}"))?;
            match waited {
                _ if resets.batch_pending != 0 => {
                    return Err("another program hung the GPU, and this work was lost in the reset".to_owned());
                }
                Ok(_) if self.reached_its_end() => return Ok(()),
                _ if resets.batch_active != 0 => {
                    return Err("the kernel hung the GPU or ran too long, and the GPU was reset".to_owned());
                }
                Ok(_) => {
                    let seconds = limit::REQUEST.as_secs();
                    return Err(format!("Linux cancelled the work, as it does after {seconds} seconds"));
                }
                Err(error) if error.raw_os_error() != Some(libc::ETIME) => {
                    return Err(format!("waiting for the GPU: {error}"));
                }
                Err(_) if start.elapsed() > PATIENCE => {
                    return Err(format!("the GPU did not finish in {} seconds", PATIENCE.as_secs()));
                }
                Err(_) => {}
            }
        }
    }

    fn reached_its_end(&self) -> bool {
        let mut mark = UNMARKED;
        self.end_mark.read(0, &mut mark);
        mark != UNMARKED
    }
}
