//! An OpenCL client. It loads the library and calls through the dispatch table, with `opencl-sys`'s signatures.

use std::ffi::CString;
pub use std::ffi::c_void;
pub use std::ptr::{null, null_mut};
use std::sync::{LazyLock, Mutex};

use cruller_testkit::paths::built;
use opencl_sys::cl_icd::cl_icd_dispatch;
pub use opencl_sys::*;

pub type Handle = *mut c_void;

pub static TABLE: LazyLock<&cl_icd_dispatch> = LazyLock::new(|| {
    // SAFETY: the variable is set before the library can read it. The entry point has this signature, and a platform
    // starts with a pointer to the table.
    unsafe {
        std::env::set_var("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        let library = Box::leak(Box::new(libloading::Library::new(built("libcruller.so")).unwrap()));
        let list =
            library.get::<extern "C" fn(u32, *mut Handle, *mut u32) -> cl_int>(b"clIcdGetPlatformIDsKHR").unwrap();
        let mut platform = null_mut();
        assert_eq!(list(1, &mut platform, null_mut()), CL_SUCCESS);
        *platform.cast()
    }
});

/// Makes a call, and gives what it returns.
macro_rules! call {
    ($name:ident($($arg:expr),*)) => {{
        let function = $crate::client::TABLE.$name.unwrap();
        // SAFETY: each test passes pointers that are valid or null, as the call allows.
        #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
        unsafe { function($($arg),*) }
    }};
}

/// Makes a call that must succeed.
macro_rules! ok {
    ($($call:tt)*) => { assert_eq!(call!($($call)*), CL_SUCCESS, stringify!($($call)*)) };
}

/// Makes a call whose last argument, left out here, receives its code. Gives the object or the code.
macro_rules! make {
    ($name:ident($($arg:expr),*)) => {{
        let mut code = 1;
        let made = call!($name($($arg,)* &mut code));
        assert_eq!(made.is_null(), code != CL_SUCCESS);
        if code == CL_SUCCESS { Ok(made) } else { Err(code) }
    }};
}

/// Enqueues a command with no wait list and no event. Gives the code.
macro_rules! enqueue {
    ($name:ident($($arg:expr),*)) => { call!($name($($arg,)* 0, null(), null_mut())) };
}

/// Makes a query whose last three arguments are left out. Gives a list of this type, or the code.
macro_rules! query {
    ($ty:ty, $name:ident($($arg:expr),*)) => {
        $crate::client::ask::<$ty>(|room, value, size| call!($name($($arg,)* room, value, size)))
    };
}

/// A query whose answer is one value.
macro_rules! get {
    ($($query:tt)*) => { <[_; 1]>::try_from(query!($($query)*).unwrap()).unwrap()[0] };
}

/// A query whose answer is a string.
macro_rules! text {
    ($($query:tt)*) => { std::ffi::CString::from_vec_with_nul(query!(u8, $($query)*).unwrap()).unwrap().into_string().unwrap() };
}
pub(crate) use {call, enqueue, get, make, ok, query, text};

pub fn ask<T: Copy + Default>(query: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> Result<Vec<T>, cl_int> {
    let mut size = 0;
    match query(0, null_mut(), &mut size) {
        CL_SUCCESS => assert_eq!(size % size_of::<T>(), 0),
        code => return Err(code),
    }
    let mut answer = vec![T::default(); size / size_of::<T>()];
    assert_eq!(query(size, answer.as_mut_ptr().cast(), null_mut()), CL_SUCCESS);
    Ok(answer)
}

pub fn input<T: ?Sized>(value: &T) -> *mut c_void {
    std::ptr::from_ref(value).cast_mut().cast()
}

pub fn output<T: ?Sized>(value: &mut T) -> *mut c_void {
    std::ptr::from_mut(value).cast()
}

/// What callbacks have been told, in order. Pass [`Log::data`] as their user data.
pub struct Log<T>(Mutex<Vec<T>>);

impl<T: Clone> Log<T> {
    pub fn new() -> &'static Log<T> {
        Box::leak(Box::new(Log(Mutex::default())))
    }

    pub fn data(&self) -> *mut c_void {
        input(self)
    }

    pub fn add(data: *mut c_void, entry: T) {
        // SAFETY: `data` came from a log of this type, which is never freed.
        unsafe { &*data.cast::<Log<T>>() }.0.lock().unwrap().push(entry);
    }

    pub fn entries(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }
}

/// A context on the software GPU, and an in-order queue.
#[derive(Clone, Copy)]
pub struct Session {
    pub device: Handle,
    pub context: Handle,
    pub queue: Handle,
    /// What the context's callback has heard.
    pub heard: &'static Log<String>,
}

// SAFETY: OpenCL's handles may be used from any thread.
unsafe impl Sync for Session {}

extern "C" fn hear(reason: *const std::ffi::c_char, _: *const c_void, _: usize, data: *mut c_void) {
    // SAFETY: the reason is a C string.
    Log::add(data, unsafe { std::ffi::CStr::from_ptr(reason) }.to_string_lossy().into_owned());
}

impl Session {
    pub fn new() -> Session {
        let (mut device, heard) = (null_mut(), Log::new());
        ok!(clGetDeviceIDs(null_mut(), CL_DEVICE_TYPE_CPU, 1, &mut device, null_mut()));
        let context = make!(clCreateContext(null(), 1, &device, Some(hear), heard.data())).unwrap();
        Session { device, context, queue: null_mut(), heard }.with_queue(0)
    }

    /// The same context with another queue.
    pub fn with_queue(self, flags: u64) -> Session {
        Session { queue: make!(clCreateCommandQueue(self.context, self.device, flags)).unwrap(), ..self }
    }

    pub fn buffer<T>(&self, values: &[T]) -> Handle {
        make!(clCreateBuffer(self.context, CL_MEM_COPY_HOST_PTR, size_of_val(values), input(values))).unwrap()
    }

    pub fn read<T: Copy + Default>(&self, buffer: Handle) -> Vec<T> {
        let size = get!(usize, clGetMemObjectInfo(buffer, CL_MEM_SIZE));
        let mut values = vec![T::default(); size / size_of::<T>()];
        assert_eq!(
            enqueue!(clEnqueueReadBuffer(self.queue, buffer, CL_TRUE, 0, size, output(&mut values[..]))),
            CL_SUCCESS
        );
        values
    }

    pub fn source(&self, source: &str) -> Handle {
        make!(clCreateProgramWithSource(self.context, 1, &mut source.as_ptr().cast(), &source.len())).unwrap()
    }

    pub fn log(&self, program: Handle) -> String {
        text!(clGetProgramBuildInfo(program, self.device, CL_PROGRAM_BUILD_LOG))
    }

    /// Builds the program, and gives its kernel `k`.
    pub fn kernel_of(&self, program: Handle, options: &str) -> Handle {
        assert_eq!(build(program, options), CL_SUCCESS, "{}", self.log(program));
        make!(clCreateKernel(program, c"k".as_ptr())).unwrap()
    }

    /// Built programs of OpenCL C 2.0: from the source, from Clang's SPIR-V, and from the first one's binary.
    pub fn in_every_form(&self, source: &str) -> [Handle; 3] {
        let module = cruller_testkit::clang::compile(source, "-target spir64 -O0").unwrap();
        let from_module = make!(clCreateProgramWithIL(self.context, input(&module[..]), module.len())).unwrap();
        let built = |program| {
            assert_eq!(build(program, "-cl-std=CL2.0"), CL_SUCCESS, "{}", self.log(program));
            program
        };
        let first = built(self.source(source));
        let mut binary = vec![0u8; get!(usize, clGetProgramInfo(first, CL_PROGRAM_BINARY_SIZES))];
        ok!(clGetProgramInfo(first, CL_PROGRAM_BINARIES, 8, output(&mut binary.as_mut_ptr()), null_mut()));
        let (size, mut bytes) = (binary.len(), binary.as_ptr());
        let again = make!(clCreateProgramWithBinary(self.context, 1, &self.device, &size, &mut bytes, null_mut()));
        [first, built(from_module), built(again.unwrap())]
    }

    pub fn kernel(&self, source: &str) -> Handle {
        self.kernel_of(self.source(source), "")
    }

    /// An empty `local` leaves the choice to the driver.
    pub fn launch(&self, kernel: Handle, global: &[usize], local: &[usize]) -> cl_int {
        let local = if local.is_empty() { null() } else { local.as_ptr() };
        enqueue!(clEnqueueNDRangeKernel(self.queue, kernel, global.len() as u32, null(), global.as_ptr(), local))
    }

    /// Runs a kernel whose first argument takes one `int` from each work-item.
    pub fn results(&self, kernel: Handle, items: usize) -> Vec<i32> {
        let out = self.buffer(&vec![-1; items]);
        assert_eq!((set_arg(kernel, 0, &out), self.launch(kernel, &[items], &[])), (CL_SUCCESS, CL_SUCCESS));
        self.read(out)
    }
}

pub fn build(program: Handle, options: &str) -> cl_int {
    let options = CString::new(options).unwrap();
    call!(clBuildProgram(program, 0, null(), options.as_ptr(), None, null_mut()))
}

pub fn set_arg<T>(kernel: Handle, index: u32, value: &T) -> cl_int {
    call!(clSetKernelArg(kernel, index, size_of::<T>(), input(value)))
}

pub fn status(event: Handle) -> cl_int {
    get!(cl_int, clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS))
}

/// Reads `count` values at an address that the driver gave.
pub fn peek<T: Copy>(address: *mut c_void, count: usize) -> Vec<T> {
    // SAFETY: the tests only pass mapped memory of this size.
    unsafe { std::slice::from_raw_parts(address.cast(), count) }.to_vec()
}

pub fn poke<T: Copy>(address: *mut c_void, values: &[T]) {
    // SAFETY: the tests only pass mapped memory of this size.
    unsafe { address.cast::<T>().copy_from(values.as_ptr(), values.len()) }
}
