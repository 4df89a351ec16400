//! `cl_khr_command_buffer` and its mutable dispatch.

use std::ffi::CStr;

use crate::client::*;

type Record = extern "C" fn(
    Handle,
    Handle,
    *const u64,
    Handle,
    u32,
    *const usize,
    *const usize,
    *const usize,
    u32,
    *const u32,
    *mut u32,
    *mut Handle,
) -> cl_int;

/// `F` is the function's type in `cl_ext.h`.
fn function<F: Copy>(name: &CStr) -> F {
    let address = call!(clGetExtensionFunctionAddress(name.as_ptr()));
    assert!(!address.is_null(), "{name:?}");
    // SAFETY: each caller gives the type of the function that it names.
    unsafe { std::mem::transmute_copy(&address) }
}

#[derive(Clone, Copy)]
struct Buffer(Handle);

impl Buffer {
    fn new(s: Session, flags: u64) -> Buffer {
        let create: extern "C" fn(u32, &Handle, &[u64; 3], *mut cl_int) -> Handle =
            function(c"clCreateCommandBufferKHR");
        Buffer(create(1, &s.queue, &[CL_COMMAND_BUFFER_FLAGS_KHR, flags, 0], null_mut()))
    }

    /// Gives the launch's synchronisation point and its handle.
    fn launch(self, kernel: Handle, items: usize, after: &[u32]) -> Result<(u32, Handle), cl_int> {
        let (mut point, mut handle) = (0, null_mut());
        let (count, after) = (after.len() as u32, if after.is_empty() { null() } else { after.as_ptr() });
        let record: Record = function(c"clCommandNDRangeKernelKHR");
        match record(
            self.0,
            null_mut(),
            null(),
            kernel,
            1,
            null(),
            &items,
            null(),
            count,
            after,
            &mut point,
            &mut handle,
        ) {
            CL_SUCCESS => Ok((point, handle)),
            code => Err(code),
        }
    }

    fn call(self, name: &CStr) -> cl_int {
        function::<extern "C" fn(Handle) -> cl_int>(name)(self.0)
    }

    fn enqueue(self, after: Option<&Handle>) -> cl_int {
        let enqueue: extern "C" fn(u32, *const Handle, Handle, u32, Option<&Handle>, *mut Handle) -> cl_int =
            function(c"clEnqueueCommandBufferKHR");
        enqueue(0, null(), self.0, after.iter().len() as u32, after, null_mut())
    }

    /// Sets argument 1 of each launch to these bytes.
    fn update(self, changes: &[(Handle, &[u8])]) -> cl_int {
        let args: Vec<[usize; 3]> =
            changes.iter().map(|(_, bytes)| [1, bytes.len(), bytes.as_ptr() as usize]).collect();
        let config =
            |(&(launch, _), arg): (&(Handle, _), _)| [launch as usize, 1, 0, input(arg) as usize, 0, 0, 0, 0, 0];
        let configs: Vec<[usize; 9]> = changes.iter().zip(&args).map(config).collect();
        let (types, pointers) = (vec![0u32; configs.len()], configs.iter().map(input).collect::<Vec<_>>());
        let update: extern "C" fn(Handle, u32, *const u32, *const Handle) -> cl_int =
            function(c"clUpdateMutableCommandsKHR");
        update(self.0, configs.len() as u32, types.as_ptr(), pointers.as_ptr())
    }
}

const FINALIZE: &CStr = c"clFinalizeCommandBufferKHR";
const APPEND_DIGIT: &str = "kernel void k(global int *x, int digit) { *x = *x * 10 + digit; }";

#[test]
fn a_buffer_keeps_the_arguments_that_it_recorded_and_outlives_its_handle() {
    let s = Session::new();
    let (kernel, number, buffer) = (s.kernel(APPEND_DIGIT), s.buffer(&[0]), Buffer::new(s, 0));
    set_arg(kernel, 0, &number);
    assert_eq!(buffer.launch(kernel, 1, &[]), Err(CL_INVALID_KERNEL_ARGS));
    set_arg(kernel, 1, &1);
    let (point, launch) = buffer.launch(kernel, 1, &[]).unwrap();
    set_arg(kernel, 1, &2);
    assert_eq!(buffer.launch(kernel, 1, &[point + 1]), Err(CL_INVALID_SYNC_POINT_WAIT_LIST_KHR));
    buffer.launch(kernel, 1, &[point]).unwrap();
    ok!(clReleaseKernel(kernel));

    assert_eq!([buffer.enqueue(None), buffer.call(FINALIZE)], [CL_INVALID_OPERATION, CL_SUCCESS]);
    assert_eq!(buffer.update(&[(launch, &[0; 4])]), CL_INVALID_OPERATION);
    let gate = make!(clCreateUserEvent(s.context)).unwrap();
    assert_eq!([Some(&gate), None, None].map(|after| buffer.enqueue(after)), [CL_SUCCESS; 3]);
    assert_eq!(buffer.call(c"clReleaseCommandBufferKHR"), CL_SUCCESS);
    assert_eq!(buffer.enqueue(None), CL_INVALID_COMMAND_BUFFER_KHR);
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(s.read::<i32>(number), [121212]);
}

#[test]
fn an_update_is_whole_or_not_at_all_and_spares_earlier_runs() {
    let s = Session::new();
    let (kernel, number) = (s.kernel(APPEND_DIGIT), s.buffer(&[0]));
    let buffer = Buffer::new(s, CL_COMMAND_BUFFER_MUTABLE_KHR);
    set_arg(kernel, 0, &number);
    let [first, second] = [(); 2].map(|()| buffer.launch(kernel, 1, &[]).unwrap().1);
    assert_eq!([buffer.call(FINALIZE), buffer.enqueue(None)], [CL_SUCCESS, CL_INVALID_OPERATION]);

    let gate = make!(clCreateUserEvent(s.context)).unwrap();
    assert_eq!(buffer.update(&[(first, &[1, 0, 0, 0]), (second, &[2, 0, 0, 0])]), CL_SUCCESS);
    assert_eq!(buffer.enqueue(Some(&gate)), CL_SUCCESS);
    assert_eq!(buffer.update(&[(first, &[9, 0, 0, 0]), (second, &[9])]), CL_INVALID_ARG_SIZE);
    assert_eq!(buffer.update(&[(second, &[3, 0, 0, 0])]), CL_SUCCESS);
    assert_eq!(buffer.enqueue(None), CL_SUCCESS);
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(s.read::<i32>(number), [1213]);

    let other = Buffer::new(s, CL_COMMAND_BUFFER_MUTABLE_KHR);
    assert_eq!([other.call(FINALIZE), other.update(&[(first, &[0; 4])])], [CL_SUCCESS, CL_INVALID_MUTABLE_COMMAND_KHR]);
}
