//! A launch that fails is heard of by a program that checks only what its calls return.

use std::process::Command as Process;
use std::sync::Arc;

use cruller_runtime::device::Failure;
use cruller_runtime::{Command, Context, Error, Event, Kernel, Program, Queue};

use crate::devices::{broken, launch};
use crate::loader::{run, with_program};

fn hang() -> Result<(), Error> {
    Err(Failure::Fault("a hang".into()).into())
}

fn failing_kernel() -> (Arc<Kernel>, [Arc<Queue>; 2]) {
    let context = Context::new(broken());
    let program = Program::from_source(&context, "kernel void k() {}");
    program.build(&[], "").unwrap();
    (Kernel::new(&program, "k").unwrap(), [(); 2].map(|()| Queue::new(&context)))
}

fn marker(queue: &Arc<Queue>, after: &[Arc<Event>]) -> Arc<Event> {
    queue.enqueue(Command::marker(), after).unwrap()
}

#[test]
fn the_next_wait_that_covers_a_failure_reports_it_once() {
    let (kernel, [queue, other]) = failing_kernel();
    let before = marker(&queue, &[]);
    let failed = launch(&queue, &kernel).unwrap();
    let between = marker(&queue, &[]);
    launch(&queue, &kernel).unwrap();
    queue.flush();
    assert_eq!([before.wait(), other.finish()], [Ok(()), Ok(())]);
    assert_eq!([between.wait(), between.wait()], [Err(Error::FailedEventInWaitList), Ok(())]);
    assert_eq!([queue.finish(), queue.finish()], [hang(), Ok(())]);
    assert_eq!(failed.wait(), hang());

    assert_eq!([launch(&queue, &kernel).unwrap().wait(), queue.finish()], [hang(), Ok(())]);
}

#[test]
fn a_queue_that_waits_for_another_reports_its_failures() {
    for has_ended in [false, true] {
        let (kernel, [queue, other]) = failing_kernel();
        let gate = Event::user(queue.context());
        marker(&queue, std::slice::from_ref(&gate));
        launch(&queue, &kernel).unwrap();
        let after = [marker(&queue, &[])];
        if !has_ended {
            marker(&other, &after);
        }
        gate.set_status(cruller_runtime::Status::COMPLETE).unwrap();
        if has_ended {
            while after[0].status() != cruller_runtime::Status::COMPLETE {
                std::thread::yield_now();
            }
            marker(&other, &after);
        }
        assert_eq!([other.finish(), queue.finish()], [hang(), hang()]);
    }
}

#[test]
fn every_kind_of_blocking_call_reports_one() {
    // Each launch fails, since its statistics cannot be written.
    let printed =
        with_program("guest.c", |program| run(program.arg("failed_launches").env("CRULLER_STATS", "/dev/null/x")));
    assert_eq!(printed, "done\n");
}

#[test]
fn pyopencl_does_not_retry_its_way_past_one() {
    let script = "import numpy, pyopencl as cl
queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()))
buffer = cl.Buffer(queue.context, 0, 4)
cl.Program(queue.context, 'kernel void k(global int *x) { *x = 1; }').build().k(queue, (1,), None, buffer)
try: cl.enqueue_copy(queue, numpy.zeros(1, 'i4'), buffer)
except cl.Error as error: print(error.code)";
    assert_eq!(run(Process::new("python3").args(["-c", script]).env("CRULLER_STATS", "/dev/null/x")), "-14\n");
}
