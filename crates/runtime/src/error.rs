//! OpenCL's errors.

use opencl_sys as cl;

use crate::device::Failure;

pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! errors {
    ($($variant:ident = $code:ident,)*) => {
        #[derive(Clone, Debug, Eq, thiserror::Error)]
        pub enum Error {
            $(#[error("{}", stringify!($code))] $variant,)*
            /// A code that an extension defines.
            #[error("OpenCL error {0}")]
            Extension(i32),
            #[error(transparent)]
            Device(#[from] Failure),
            /// Another error with its reason. It compares equal to that error; to match, use [`Error::plain`].
            #[error("{}", .0.error)]
            Explained(Box<Explanation>),
        }

        impl Error {
            pub fn code(&self) -> i32 {
                match self {
                    $(Error::$variant => cl::$code,)*
                    Error::Extension(code) => *code,
                    Error::Explained(explanation) => explanation.error.code(),
                    Error::Device(Failure::OutOfHostMemory) => cl::CL_OUT_OF_HOST_MEMORY,
                    Error::Device(Failure::OutOfDeviceMemory) => cl::CL_MEM_OBJECT_ALLOCATION_FAILURE,
                    Error::Device(Failure::OutOfResources(_) | Failure::Fault(_)) => cl::CL_OUT_OF_RESOURCES,
                }
            }
        }
    };
}

errors! {
    DeviceNotFound = CL_DEVICE_NOT_FOUND,
    ProfilingInfoNotAvailable = CL_PROFILING_INFO_NOT_AVAILABLE,
    CopyOverlap = CL_MEM_COPY_OVERLAP,
    ImageFormatMismatch = CL_IMAGE_FORMAT_MISMATCH,
    ImageFormatNotSupported = CL_IMAGE_FORMAT_NOT_SUPPORTED,
    BuildFailure = CL_BUILD_PROGRAM_FAILURE,
    MisalignedSubBuffer = CL_MISALIGNED_SUB_BUFFER_OFFSET,
    FailedEventInWaitList = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
    CompileFailure = CL_COMPILE_PROGRAM_FAILURE,
    LinkFailure = CL_LINK_PROGRAM_FAILURE,
    ArgInfoNotAvailable = CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
    InvalidValue = CL_INVALID_VALUE,
    InvalidDeviceType = CL_INVALID_DEVICE_TYPE,
    InvalidPlatform = CL_INVALID_PLATFORM,
    InvalidDevice = CL_INVALID_DEVICE,
    InvalidContext = CL_INVALID_CONTEXT,
    InvalidQueueProperties = CL_INVALID_QUEUE_PROPERTIES,
    InvalidQueue = CL_INVALID_COMMAND_QUEUE,
    InvalidHostPointer = CL_INVALID_HOST_PTR,
    InvalidMemory = CL_INVALID_MEM_OBJECT,
    InvalidImageFormat = CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
    InvalidImageSize = CL_INVALID_IMAGE_SIZE,
    InvalidSampler = CL_INVALID_SAMPLER,
    InvalidBinary = CL_INVALID_BINARY,
    InvalidBuildOptions = CL_INVALID_BUILD_OPTIONS,
    InvalidProgram = CL_INVALID_PROGRAM,
    InvalidExecutable = CL_INVALID_PROGRAM_EXECUTABLE,
    InvalidKernelName = CL_INVALID_KERNEL_NAME,
    InvalidKernelDefinition = CL_INVALID_KERNEL_DEFINITION,
    InvalidKernel = CL_INVALID_KERNEL,
    InvalidArgIndex = CL_INVALID_ARG_INDEX,
    InvalidArgValue = CL_INVALID_ARG_VALUE,
    InvalidArgSize = CL_INVALID_ARG_SIZE,
    InvalidKernelArgs = CL_INVALID_KERNEL_ARGS,
    InvalidWorkDimension = CL_INVALID_WORK_DIMENSION,
    InvalidWorkGroupSize = CL_INVALID_WORK_GROUP_SIZE,
    InvalidWorkItemSize = CL_INVALID_WORK_ITEM_SIZE,
    InvalidGlobalOffset = CL_INVALID_GLOBAL_OFFSET,
    InvalidWaitList = CL_INVALID_EVENT_WAIT_LIST,
    InvalidEvent = CL_INVALID_EVENT,
    InvalidOperation = CL_INVALID_OPERATION,
    InvalidBufferSize = CL_INVALID_BUFFER_SIZE,
    InvalidGlobalWorkSize = CL_INVALID_GLOBAL_WORK_SIZE,
    InvalidProperty = CL_INVALID_PROPERTY,
    InvalidImageDescriptor = CL_INVALID_IMAGE_DESCRIPTOR,
    InvalidCompilerOptions = CL_INVALID_COMPILER_OPTIONS,
    InvalidLinkerOptions = CL_INVALID_LINKER_OPTIONS,
    InvalidPipeSize = CL_INVALID_PIPE_SIZE,
    InvalidDeviceQueue = CL_INVALID_DEVICE_QUEUE,
    InvalidSpecId = CL_INVALID_SPEC_ID,
    InvalidCommandBuffer = CL_INVALID_COMMAND_BUFFER_KHR,
    InvalidSyncPoints = CL_INVALID_SYNC_POINT_WAIT_LIST_KHR,
    InvalidMutableCommand = CL_INVALID_MUTABLE_COMMAND_KHR,
}

/// Why a call was refused, for `cruller check` to tell the programmer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    error: Error,
    pub reason: String,
    pub fix: Option<String>,
}

impl Error {
    /// Adds a reason: a clause that starts in lower case and names the values at fault. A build's log may follow it.
    #[cold]
    pub fn because(self, reason: impl Into<String>) -> Error {
        Error::Explained(Box::new(Explanation { error: self.plain().clone(), reason: reason.into(), fix: None }))
    }

    /// Adds what to do about the reason.
    #[cold]
    pub fn fix(mut self, fix: impl Into<String>) -> Error {
        if let Error::Explained(explanation) = &mut self {
            explanation.fix = Some(fix.into());
        }
        self
    }

    pub fn explanation(&self) -> Option<&Explanation> {
        if let Error::Explained(explanation) = self { Some(explanation) } else { None }
    }

    /// The error without any reason.
    pub fn plain(&self) -> &Error {
        self.explanation().map_or(self, |explanation| &explanation.error)
    }
}

impl PartialEq for Error {
    fn eq(&self, other: &Error) -> bool {
        match (self.plain(), other.plain()) {
            (Error::Device(ours), Error::Device(theirs)) => ours == theirs,
            (ours, theirs) => ours.code() == theirs.code(),
        }
    }
}

/// Like [`require`], for an error with a reason, which is only put into words if the rule is broken.
#[inline]
pub fn ensure(rule: bool, error: impl FnOnce() -> Error) -> Result<()> {
    if rule { Ok(()) } else { Err(error()) }
}

/// Gives `error` unless a rule holds.
pub fn require(rule: bool, error: Error) -> Result<()> {
    if rule { Ok(()) } else { Err(error) }
}
