//! A hardware context, and waiting for its work.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cruller_hw::i915::{ContextCreate, ContextDestroy, GemWait, ResetStats};
use cruller_runtime::device::Failure;

use super::node::Node;

/// How often a long wait looks for a reset.
const POLL: Duration = Duration::from_secs(1);

/// When to give up on a batch. The kernel's own hang check acts within seconds, unless it was turned off.
const PATIENCE: Duration = Duration::from_secs(600);

/// It is replaced after any reset, so its counts of them start at 0.
pub(super) struct Context {
    node: Arc<Node>,
    pub id: u32,
}

impl Context {
    pub fn new(node: &Arc<Node>) -> io::Result<Context> {
        let id = node.ask(ContextCreate::default())?.ctx_id;
        node.make_disposable(id);
        Ok(Context { node: node.clone(), id })
    }

    /// Waits until the batch in this object has run to its end. After an error the context is of no more use.
    pub fn wait(&self, bo_handle: u32) -> Result<(), Failure> {
        let start = Instant::now();
        loop {
            let waited = self.node.ask(GemWait { bo_handle, flags: 0, timeout_ns: POLL.as_nanos() as i64 });
            // A reset ends the wait like a success.
            self.check_for_reset()?;
            match waited {
                Ok(_) => return Ok(()),
                Err(error) if error.raw_os_error() != Some(libc::ETIME) => {
                    return Err(Failure::Fault(format!("waiting for the GPU: {error}")));
                }
                Err(_) if start.elapsed() > PATIENCE => {
                    return Err(Failure::Fault(format!("the GPU did not finish in {} seconds", PATIENCE.as_secs())));
                }
                Err(_) => {}
            }
        }
    }

    fn check_for_reset(&self) -> Result<(), Failure> {
        let request = ResetStats { ctx_id: self.id, ..Default::default() };
        let unanswered = |error| Failure::Fault(format!("asking about resets: {error}"));
        let reason = match self.node.ask(request).map_err(unanswered)? {
            ResetStats { batch_active: 1.., .. } => "the kernel hung the GPU or ran too long, and the GPU was reset",
            ResetStats { batch_pending: 1.., .. } => {
                "another program hung the GPU, and this work was lost in the reset"
            }
            _ => return Ok(()),
        };
        Err(Failure::Fault(reason.to_owned()))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // Nothing can be done about a failure, and closing the node frees the context too.
        let _ = self.node.ask(ContextDestroy { ctx_id: self.id, pad: 0 });
    }
}
