//! The order of commands, events and callbacks.

use std::sync::mpsc;

use crate::client::*;

const OUT_OF_ORDER: u64 = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

fn list(events: &[Handle]) -> (u32, *const Handle) {
    (events.len() as u32, if events.is_empty() { null() } else { events.as_ptr() })
}

/// Fills a buffer of one `int`, after these events.
fn set(s: Session, buffer: Handle, value: i32, after: &[Handle]) -> Handle {
    let (mut event, (count, after)) = (null_mut(), list(after));
    ok!(clEnqueueFillBuffer(s.queue, buffer, input(&value), 4, 0, 4, count, after, &mut event));
    event
}

fn gate(s: Session) -> Handle {
    make!(clCreateUserEvent(s.context)).unwrap()
}

fn wait(event: Handle) -> cl_int {
    call!(clWaitForEvents(1, &event))
}

#[test]
fn an_in_order_queue_holds_back_all_that_follows() {
    let s = Session::new();
    let (buffer, gate) = (s.buffer(&[0]), gate(s));
    let events = [set(s, buffer, 1, &[gate]), set(s, buffer, 2, &[])];
    ok!(clFlush(s.queue));
    assert_eq!(s.with_queue(0).read::<i32>(buffer), [0]);
    assert_eq!(events.map(status), [CL_QUEUED; 2]);
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(call!(clSetUserEventStatus(gate, CL_COMPLETE)), CL_INVALID_OPERATION);
    assert_eq!(s.read::<i32>(buffer), [2]);
    assert_eq!(events.map(status), [CL_COMPLETE; 2]);
}

#[test]
fn an_out_of_order_queue_passes_a_marker_but_not_a_barrier() {
    let s = Session::new().with_queue(OUT_OF_ORDER);
    let (buffer, gate) = (s.buffer(&[0]), gate(s));
    let (mut marker, mut barrier) = (null_mut(), null_mut());
    set(s, buffer, 1, &[gate]);
    ok!(clEnqueueMarkerWithWaitList(s.queue, 0, null(), &mut marker));
    assert_eq!(wait(set(s, buffer, 2, &[])), CL_SUCCESS);
    ok!(clEnqueueBarrierWithWaitList(s.queue, 0, null(), &mut barrier));
    let last = set(s, buffer, 3, &[]);
    assert_eq!([marker, barrier, last].map(status), [CL_QUEUED; 3]);
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    ok!(clFinish(s.queue));
    assert_eq!((s.read::<i32>(buffer), status(marker)), (vec![3], CL_COMPLETE));
}

#[test]
fn a_chain_runs_across_queues_that_nobody_flushed() {
    let first = Session::new();
    let queues = [first, first.with_queue(OUT_OF_ORDER), first.with_queue(0)];
    let buffer = first.buffer(&[0]);
    let last =
        (1..=300).fold(set(first, buffer, 0, &[]), |event, step| set(queues[step % 3], buffer, step as i32, &[event]));
    assert_eq!((wait(last), first.read::<i32>(buffer)), (CL_SUCCESS, vec![300]));
    assert_eq!(call!(clEnqueueMarkerWithWaitList(Session::new().queue, 1, &last, null_mut())), CL_INVALID_CONTEXT);
}

extern "C" fn note(_: Handle, status: cl_int, data: *mut c_void) {
    Log::add(data, status);
}

#[test]
fn a_failure_reaches_wait_lists_and_callbacks_and_spares_the_rest() {
    let (s, log) = (Session::new(), Log::<cl_int>::new());
    let (buffer, gate) = (s.buffer(&[0]), gate(s));
    let first = set(s, buffer, 1, &[gate]);
    let second = set(s, buffer, 2, &[first]);
    ok!(clSetEventCallback(second, CL_COMPLETE, Some(note), log.data()));
    ok!(clSetUserEventStatus(gate, -77));
    let failed = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    assert_eq!((wait(second), status(gate), status(first), log.entries()), (failed, -77, failed, vec![failed]));
    assert_eq!(
        call!(clEnqueueReadBuffer(s.queue, buffer, CL_TRUE, 0, 4, output(&mut 0), 1, &second, null_mut())),
        failed
    );
    assert_eq!(s.read::<i32>(buffer), [0]);
}

#[test]
fn callbacks_hear_each_status_in_turn_even_when_late() {
    let (s, log) = (Session::new(), Log::<cl_int>::new());
    let gate = gate(s);
    let event = set(s, s.buffer(&[0]), 1, &[gate]);
    for awaited in [CL_COMPLETE, CL_RUNNING, CL_SUBMITTED] {
        ok!(clSetEventCallback(event, awaited, Some(note), log.data()));
    }
    assert_eq!(call!(clSetEventCallback(event, CL_QUEUED, Some(note), log.data())), CL_INVALID_VALUE);
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    ok!(clFinish(s.queue));
    ok!(clSetEventCallback(event, CL_RUNNING, Some(note), log.data()));
    assert_eq!(log.entries(), [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE, CL_RUNNING]);
}

type Reaction = Box<dyn FnOnce(Handle)>;

extern "C" fn react(event: Handle, _: cl_int, data: *mut c_void) {
    // SAFETY: `data` is a boxed reaction, and the callback comes once.
    let reaction = unsafe { Box::from_raw(data.cast::<Reaction>()) };
    reaction(event);
}

#[test]
fn work_that_nobody_waits_for_runs_and_its_callback_may_release_and_block() {
    let s = Session::new();
    let (buffer, gate, (sender, receiver)) = (s.buffer(&[0]), gate(s), mpsc::channel());
    let event = set(s, buffer, 5, &[gate]);
    let reaction: Reaction = Box::new(move |event| {
        let codes = [wait(event), call!(clReleaseEvent(event)), call!(clFinish(s.queue))];
        sender.send((codes, s.read::<i32>(buffer))).unwrap();
    });
    ok!(clSetEventCallback(event, CL_COMPLETE, Some(react), Box::into_raw(Box::new(reaction)).cast()));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(receiver.recv().unwrap(), ([CL_SUCCESS; 3], vec![5]));

    let unflushed = set(s, buffer, 6, &[]);
    while status(unflushed) != CL_COMPLETE {
        std::thread::yield_now();
    }
}

#[test]
fn profiling_times_rise_on_the_hosts_clock() {
    let plain = Session::new();
    let s = plain.with_queue(CL_QUEUE_PROFILING_ENABLE);
    let (mut before, mut after, buffer) = (0, 0, s.buffer(&[0]));
    ok!(clGetHostTimer(s.device, &mut before));
    let events = [set(s, buffer, 1, &[]), set(plain, s.buffer(&[0]), 1, &[])];
    ok!(clWaitForEvents(2, events.as_ptr()));
    ok!(clGetHostTimer(s.device, &mut after));
    let times = (CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE)
        .map(|name| get!(u64, clGetEventProfilingInfo(events[0], name)));
    assert!([before].into_iter().chain(times).chain([after]).is_sorted());
    for event in [events[1], gate(s)] {
        assert_eq!(
            query!(u64, clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END)),
            Err(CL_PROFILING_INFO_NOT_AVAILABLE)
        );
    }
}

#[test]
fn a_long_chain_behind_a_gate_fails_without_recursion() {
    let chain = || {
        let s = Session::new().with_queue(OUT_OF_ORDER);
        let gate = gate(s);
        let mut last = gate;
        ok!(clRetainEvent(gate));
        for _ in 0..20_000 {
            let before = last;
            ok!(clEnqueueMarkerWithWaitList(s.queue, 1, &before, &mut last));
            ok!(clReleaseEvent(before));
        }
        ok!(clSetUserEventStatus(gate, -1));
        wait(last)
    };
    let code = std::thread::Builder::new().stack_size(256 << 10).spawn(chain).unwrap().join().unwrap();
    assert_eq!(code, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

#[test]
fn enqueueing_runs_no_callback_and_outlasts_one_that_wants_its_lock() {
    static LOCK: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let (s, (sender, threads)) = (Session::new(), mpsc::channel());
    let (buffer, gate, held) = (s.buffer(&[0]), gate(s), LOCK.lock());
    let reaction: Reaction = Box::new(move |_| {
        sender.send(std::thread::current().id()).unwrap();
        drop(LOCK.lock());
    });
    let first = set(s, buffer, 0, &[gate]);
    ok!(clSetEventCallback(first, CL_COMPLETE, Some(react), Box::into_raw(Box::new(reaction)).cast()));
    for value in 1..=10_000 {
        set(s, buffer, value, &[]);
        if value == 5000 {
            ok!(clSetUserEventStatus(gate, CL_COMPLETE));
        }
    }
    assert_ne!(threads.recv().unwrap(), std::thread::current().id());
    drop(held);
    assert_eq!(s.read::<i32>(buffer), [10_000]);
}

#[test]
fn enqueueing_never_runs_far_ahead_of_the_work() {
    let s = Session::new();
    let buffer = s.buffer(&[0]);
    let events: Vec<_> = (0..10_000).map(|value| set(s, buffer, value, &[])).collect();
    assert_eq!(status(events[5000]), CL_COMPLETE);
}

#[test]
fn independent_commands_of_an_out_of_order_queue_run_side_by_side() {
    let s = Session::new().with_queue(OUT_OF_ORDER);
    // Each waits for the other, and gives up after far longer than a thread takes to start.
    let kernel = s.kernel(
        "kernel void k(global int *x, int me) {
            atomic_xchg(x + me, 1);
            for (int tries = 0; tries < 2000000000 && !atomic_or(x + 1 - me, 0); tries++) {}
            x[2 + me] = atomic_or(x + 1 - me, 0);
        }",
    );
    let flags = s.buffer(&[0; 4]);
    for me in 0..2 {
        assert_eq!(
            [set_arg(kernel, 0, &flags), set_arg(kernel, 1, &me), s.launch(kernel, &[1], &[1])],
            [CL_SUCCESS; 3]
        );
    }
    ok!(clFinish(s.queue));
    assert_eq!(s.read::<i32>(flags), [1; 4]);
}
