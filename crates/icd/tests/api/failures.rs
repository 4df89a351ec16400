//! A launch that fails is heard of by a program that checks only what its calls return.

use std::sync::Arc;

use cruller_runtime::device::Failure;
use cruller_runtime::{Command, Context, Error, Event, Kernel, Program, Queue};

use crate::devices::{broken, launch};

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
    assert_eq!([between.wait(), between.wait(), queue.finish(), queue.finish()], [hang(), Ok(()), hang(), Ok(())]);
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
