//! Shows the checker and the tracer each command, and each way in which the host learns that one is over.

use std::sync::{Arc, LazyLock};

use cruller_debug::{Blocking, Tracer};
use cruller_runtime::{Command, Event, Queue, Result};

use super::stack::Stack;
use super::{WATCH, misuse};

static TRACER: LazyLock<Option<Tracer>> = LazyLock::new(Tracer::from_env);

#[inline]
pub fn enqueue(
    queue: &Arc<Queue>,
    command: Command,
    wait_list: &[Arc<Event>],
    blocking: Blocking,
) -> Result<Arc<Event>> {
    if WATCH.is_none() && TRACER.is_none() {
        return queue.enqueue(command, wait_list);
    }
    enqueue_watched(queue, command, wait_list, blocking)
}

#[cold]
fn enqueue_watched(
    queue: &Arc<Queue>,
    command: Command,
    wait_list: &[Arc<Event>],
    blocking: Blocking,
) -> Result<Arc<Event>> {
    let trace = TRACER.as_ref().map(|tracer| tracer.frame_for(queue, &command));
    let enqueue = |command| queue.enqueue(trace.into_iter().fold(command, |command, trace| trace(command)), wait_list);
    let Some(watch) = &*WATCH else { return enqueue(command) };
    let stack = Stack::capture();
    watch.host.enqueue((queue, wait_list), command, (blocking, Box::new(move || stack.frames())), enqueue)
}

pub fn wait(event: &Event) -> Result<()> {
    match &*WATCH {
        Some(watch) => watch.host.wait(event, || event.wait()),
        None => event.wait(),
    }
}

/// The application is about to hear that an event is over.
pub fn note_end(event: &Event) {
    if let Some(watch) = &*WATCH {
        watch.host.note_end(event);
    }
}

/// The application is about to get the times of an event, which has happened to end.
pub fn note_profiled(event: &Event) {
    if let Some(watch) = WATCH.as_ref().filter(|watch| !watch.host.has_seen_end(event)) {
        let call = "clGetEventProfilingInfo";
        let message = format!("{call} asks for the times of a command that the program has not waited for");
        watch.report(misuse::unrefused(
            call,
            message,
            "call clWaitForEvents or clFinish first",
            Stack::capture().frames(),
        ));
    }
    note_end(event);
}

/// `wait` does not return before all that is in the queue is over.
pub fn finish<T>(queue: &Arc<Queue>, wait: impl FnOnce() -> T) -> T {
    match &*WATCH {
        Some(watch) => watch.host.finish(Some(queue), wait),
        None => wait(),
    }
}

/// The same, for every queue.
pub fn finish_all<T>(wait: impl FnOnce() -> T) -> T {
    match &*WATCH {
        Some(watch) => watch.host.finish(None, wait),
        None => wait(),
    }
}
