//! Intel's unified memory, and buffers with device addresses.

use crate::client::*;

/// Calls a function of an extension, which has the type that `opencl-sys` gives it.
macro_rules! extension {
    ($name:ident: $ty:ty, $($arg:expr),*) => {{
        let name = concat!(stringify!($name), "\0");
        let address = call!(clGetExtensionFunctionAddress(name.as_ptr().cast()));
        // SAFETY: the type is that of the name, and each test passes pointers that are valid or null.
        #[allow(clippy::macro_metavars_in_unsafe)]
        unsafe { std::mem::transmute::<Handle, $ty>(address).unwrap()($($arg),*) }
    }};
}

fn allocated(allocate: impl FnOnce(&mut cl_int) -> Handle) -> Result<Handle, cl_int> {
    let mut code = 1;
    let pointer = allocate(&mut code);
    assert_eq!(pointer.is_null(), code != CL_SUCCESS);
    if code == CL_SUCCESS { Ok(pointer) } else { Err(code) }
}

impl Session {
    fn on_host(&self, properties: &[u64], size: usize, align: u32) -> Result<Handle, cl_int> {
        let list = properties.as_ptr();
        allocated(|code| extension!(clHostMemAllocINTEL: clHostMemAllocINTEL_t, self.context, list, size, align, code))
    }

    fn on_device(&self, device: Handle, size: usize) -> Result<Handle, cl_int> {
        allocated(
            |code| extension!(clDeviceMemAllocINTEL: clDeviceMemAllocINTEL_t, self.context, device, null(), size, 0, code),
        )
    }

    fn on_both(&self, device: Handle, properties: &[u64], size: usize) -> Result<Handle, cl_int> {
        let list = properties.as_ptr();
        allocated(
            |code| extension!(clSharedMemAllocINTEL: clSharedMemAllocINTEL_t, self.context, device, list, size, 0, code),
        )
    }

    fn free(&self, pointer: Handle) -> cl_int {
        extension!(clMemBlockingFreeINTEL: clMemBlockingFreeINTEL_t, self.context, pointer)
    }

    fn about<T: Copy + Default>(&self, pointer: Handle, name: u32) -> T {
        let query = |room, value, size| extension!(clGetMemAllocInfoINTEL: clGetMemAllocInfoINTEL_t, self.context, pointer, name, room, value, size);
        ask(query).unwrap()[0]
    }

    fn copy(&self, to: Handle, from: Handle, size: usize) -> cl_int {
        extension!(clEnqueueMemcpyINTEL: clEnqueueMemcpyINTEL_t, self.queue, CL_TRUE, to, from, size, 0, null(), null_mut())
    }

    fn fill(&self, to: Handle, value: i32, size: usize) -> cl_int {
        extension!(clEnqueueMemFillINTEL: clEnqueueMemFillINTEL_t, self.queue, to, input(&value), 4, size, 0, null(), null_mut())
    }
}

fn set_pointer(kernel: Handle, index: u32, pointer: Handle) -> cl_int {
    extension!(clSetKernelArgMemPointerINTEL: clSetKernelArgMemPointerINTEL_t, kernel, index, pointer)
}

#[test]
fn an_allocation_describes_itself() {
    let s = Session::new();
    let hint = CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;
    for (pointer, kind, device, flags) in [
        (s.on_host(&[0], 100, 8192), CL_MEM_TYPE_HOST_INTEL, null_mut(), 0),
        (s.on_device(s.device, 100), CL_MEM_TYPE_DEVICE_INTEL, s.device, 0),
        (s.on_both(s.device, &[CL_MEM_ALLOC_FLAGS_INTEL, hint, 0], 100), CL_MEM_TYPE_SHARED_INTEL, s.device, hint),
        (s.on_both(null_mut(), &[0], 100), CL_MEM_TYPE_SHARED_INTEL, null_mut(), 0),
    ] {
        let (start, last) = pointer.map(|start| (start, start.wrapping_byte_add(99))).unwrap();
        assert_eq!(start.addr() % if kind == CL_MEM_TYPE_HOST_INTEL { 8192 } else { 128 }, 0);
        assert_eq!(s.about::<u32>(last, CL_MEM_ALLOC_TYPE_INTEL), kind);
        assert_eq!(s.about::<u64>(last, CL_MEM_ALLOC_FLAGS_INTEL as u32), flags);
        let names = [CL_MEM_ALLOC_BASE_PTR_INTEL, CL_MEM_ALLOC_SIZE_INTEL, CL_MEM_ALLOC_DEVICE_INTEL];
        assert_eq!(names.map(|name| s.about::<usize>(last, name)), [start.addr(), 100, device.addr()]);
        assert_eq!(s.about::<u32>(last.wrapping_byte_add(1), CL_MEM_ALLOC_TYPE_INTEL), CL_MEM_TYPE_UNKNOWN_INTEL);
        assert_eq!([last, start, start].map(|at| s.free(at)), [CL_INVALID_VALUE, CL_SUCCESS, CL_INVALID_VALUE]);
    }
    let other = call!(clSVMAlloc(s.context, 0, 8, 0));
    assert_eq!(s.about::<u32>(other, CL_MEM_ALLOC_TYPE_INTEL), CL_MEM_TYPE_UNKNOWN_INTEL);
    assert_eq!([s.free(other), s.free(null_mut())], [CL_INVALID_VALUE, CL_SUCCESS]);
}

#[test]
fn bad_requests_are_refused() {
    let s = Session::new();
    let placed = [CL_MEM_ALLOC_FLAGS_INTEL, CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL, 0];
    assert_eq!(s.on_host(&placed, 8, 0), Err(CL_INVALID_PROPERTY));
    assert_eq!(s.on_both(s.device, &[CL_MEM_ALLOC_FLAGS_INTEL, 6, 0], 8), Err(CL_INVALID_PROPERTY));
    assert_eq!(s.on_host(&[7, 0, 0], 8, 0), Err(CL_INVALID_PROPERTY));
    assert_eq!(s.on_host(&[0], 8, 3), Err(CL_INVALID_VALUE));
    assert_eq!([0, usize::MAX].map(|size| s.on_device(s.device, size)), [Err(CL_INVALID_BUFFER_SIZE); 2]);
    assert_eq!(s.on_device(null_mut(), 8), Err(CL_INVALID_DEVICE));

    let pointer = s.on_device(s.device, 64).unwrap();
    assert_eq!([s.fill(pointer, 1, 68), s.fill(pointer.wrapping_byte_add(2), 1, 4)], [CL_INVALID_VALUE; 2]);
    assert_eq!(s.copy(pointer, pointer.wrapping_byte_add(4), 8), CL_MEM_COPY_OVERLAP);
    assert_eq!(s.copy(pointer, null_mut(), 8), CL_INVALID_VALUE);
    let kernel = s.kernel("kernel void k(ulong number) {}");
    assert_eq!([0, 1].map(|index| set_pointer(kernel, index, pointer)), [CL_INVALID_ARG_VALUE, CL_INVALID_ARG_INDEX]);
    let code = extension!(clSetKernelArgDevicePointerEXT: clSetKernelArgDevicePointerEXT_t, kernel, 0, 0);
    assert_eq!(code, CL_INVALID_ARG_INDEX);
}

#[test]
fn a_blocking_free_waits_for_kernels_but_not_for_the_application() {
    let s = Session::new();
    let (table, value) = (s.on_host(&[0], 16, 0).unwrap(), s.on_device(s.device, 4).unwrap());
    poke(table, &[value.addr(), 0]);
    let kernel = s.kernel("kernel void k(global ulong *table) { table[1] += *(global int *)table[0]; }");
    ok!(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, 4, input(&CL_TRUE)));
    assert_eq!([set_pointer(kernel, 0, table), s.fill(value, 3, 4)], [CL_SUCCESS; 2]);
    (0..200).for_each(|_| assert_eq!(s.launch(kernel, &[1], &[]), CL_SUCCESS));
    let gate = make!(clCreateUserEvent(s.context)).unwrap();
    ok!(clEnqueueMarkerWithWaitList(s.queue, 1, &gate, null_mut()));
    assert_eq!(s.free(value), CL_SUCCESS);
    assert_eq!(peek::<u64>(table, 2)[1], 600);
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
}

#[test]
fn a_buffer_has_an_address_if_it_asks() {
    let s = Session::new();
    let (properties, values) = ([CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, 1, 0], Vec::from_iter(0..100));
    let with_flags =
        |flags| make!(clCreateBufferWithProperties(s.context, properties.as_ptr(), flags, 400, input(&values[..])));
    for buffer in [CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR].map(|flags| with_flags(flags).unwrap()) {
        let address = get!(u64, clGetMemObjectInfo(buffer, CL_MEM_DEVICE_ADDRESS_EXT));
        let part = make!(clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, input(&[128usize, 8]))).unwrap();
        assert_eq!(get!(u64, clGetMemObjectInfo(part, CL_MEM_DEVICE_ADDRESS_EXT)), address + 128);
        assert_eq!(s.read::<i32>(part), [32, 33]);

        let kernel =
            s.kernel("kernel void k(global int *out, global int *p, ulong q) { *out = p[-1] + *(global int *)q; }");
        let set = extension!(clSetKernelArgDevicePointerEXT: clSetKernelArgDevicePointerEXT_t, kernel, 1, address + 40);
        assert_eq!([set, set_arg(kernel, 2, &(address + 396))], [CL_SUCCESS; 2]);
        ok!(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT, 8, input(&address)));
        assert_eq!(s.results(kernel, 1), [108]);
        assert_eq!(s.free(address as Handle), CL_INVALID_VALUE);

        ok!(clReleaseMemObject(part));
        ok!(clReleaseMemObject(buffer));
        assert_eq!(
            call!(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT, 8, input(&address))),
            CL_INVALID_VALUE
        );
    }
    assert_eq!(query!(u64, clGetMemObjectInfo(s.buffer(&[0]), CL_MEM_DEVICE_ADDRESS_EXT)), Err(CL_INVALID_OPERATION));
}
