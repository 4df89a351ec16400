//! Many threads in one context.

use std::sync::Barrier;

use crate::client::*;

const THREADS: i32 = 8;
const ROUNDS: i32 = 4;
const LAUNCHES: i32 = 6;
const ITEMS: usize = 48;

/// Each thread builds its own programs, and clones one that all share. Launches alternate between a queue of the
/// thread's own and a common one, chained by events, and all of them count in one buffer.
#[test]
fn eight_threads_build_and_launch_at_once() {
    let common = &Session::new().with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let source = "kernel void k(global int *x, global int *total) { x[get_global_id(0)] += STEP; atomic_inc(total); }";
    let [shared, total] =
        [common.kernel_of(common.source(source), "-DSTEP=1000"), common.buffer(&[0])].map(Handle::expose_provenance);
    let start = &Barrier::new(THREADS as usize);
    let work = |thread: i32| {
        let own = common.with_queue(0);
        start.wait();
        for step in (0..ROUNDS).map(|round| thread * ROUNDS + round) {
            let kernels = [
                own.kernel_of(own.source(source), &format!("-DSTEP={step}")),
                make!(clCloneKernel(shared as Handle)).unwrap(),
            ];
            let (x, mut event) = (own.buffer(&[thread; ITEMS]), null_mut());
            ok!(clEnqueueMarker(own.queue, &mut event));
            for (&kernel, queue) in kernels.iter().zip([own.queue, common.queue]).cycle().take(2 * LAUNCHES as usize) {
                let before = event;
                assert_eq!([set_arg(kernel, 0, &x), set_arg(kernel, 1, &total)], [CL_SUCCESS; 2]);
                ok!(clEnqueueNDRangeKernel(queue, kernel, 1, null(), &ITEMS, null(), 1, &before, &mut event));
                ok!(clReleaseEvent(before));
            }
            ok!(clWaitForEvents(1, &event));
            assert_eq!(common.read::<i32>(x), [thread + LAUNCHES * (step + 1000); ITEMS]);
        }
    };
    std::thread::scope(|scope| (0..THREADS).for_each(|thread| drop(scope.spawn(move || work(thread)))));
    assert_eq!(common.read::<i32>(total as Handle), [THREADS * ROUNDS * 2 * LAUNCHES * ITEMS as i32]);
}
