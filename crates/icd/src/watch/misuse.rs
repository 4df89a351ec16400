//! A call that fails, or that might have, as a finding.

use cruller_debug::{Class, Finding, Frame, Party};
use cruller_runtime::Error;
use cruller_runtime::device::Failure;

/// The entry point in a path such as `cruller::ffi::enqueue<cruller::kernel::clEnqueueTask::{{closure}}>`.
pub fn call_in(path: &str) -> &str {
    let is_call = |word: &&str| word.strip_prefix("cl").is_some_and(|rest| rest.starts_with(char::is_uppercase));
    path.split(|c: char| !c.is_alphanumeric() && c != '_').find(is_call).unwrap_or("an OpenCL call")
}

/// Whether the program is to blame for a failure.
fn is_fault(call: &str, error: &Error) -> bool {
    let is_query = call.starts_with("clGet") && call.contains("Info");
    match error {
        // The object does not have what is asked for.
        _ if is_query && matches!(error.plain(), Error::InvalidOperation) => false,
        // A name that gets no reason is one that a binding tries for its own ends.
        Error::InvalidKernelName => false,
        // This is how a program finds out which devices there are.
        Error::DeviceNotFound => false,
        // These pass on the end of a command, which is reported by itself, or which the program chose.
        Error::FailedEventInWaitList | Error::Device(Failure::Fault(_)) => false,
        // A query for what the driver does not have gives no reason. One with a bad handle or too little room does.
        _ => error.explanation().is_some() || !is_query,
    }
}

/// What a code means where the refusal gave no reason of its own, and the usual fix.
fn meaning(error: &Error) -> Option<(&'static str, Option<&'static str>)> {
    Some(match error {
        Error::CopyOverlap => ("the source and the destination overlap", Some("copy by way of another buffer")),
        Error::ImageFormatMismatch => ("the two images have different formats", None),
        Error::ImageFormatNotSupported => {
            ("the device does not offer this format", Some("choose one that clGetSupportedImageFormats lists"))
        }
        Error::InvalidContext => ("the objects belong to different contexts", Some("create them all in one")),
        Error::InvalidDeviceType => ("the type is none of the CL_DEVICE_TYPE_ values", None),
        Error::InvalidQueueProperties => ("the device does not offer these properties", None),
        Error::InvalidHostPointer => ("the host pointer does not suit the flags", None),
        Error::InvalidMemory => ("the memory object is of the wrong kind for this call", None),
        Error::InvalidImageFormat => ("the channel order and the channel type make no valid format", None),
        Error::InvalidImageSize => ("a side of the image is 0, or passes the device's limit", None),
        Error::InvalidImageDescriptor => {
            ("the descriptor's type, pitches or buffer are wrong", Some("set the fields that are not used to 0"))
        }
        Error::InvalidBufferSize => ("the size is 0, or too large", None),
        Error::InvalidBinary => ("the bytes are no program binary of Cruller's", Some("build from source instead")),
        Error::InvalidExecutable => ("the program is not built for this device", Some("call clBuildProgram for it")),
        Error::InvalidGlobalWorkSize => {
            ("a global size is 2^32 or more", Some("pass an array of size_t, one for each dimension"))
        }
        Error::InvalidGlobalOffset => ("an offset and its global size together overflow a size_t", None),
        Error::InvalidProperty => ("a property is unknown, repeated or has a bad value", Some("end the list with 0")),
        Error::InvalidOperation => ("the object's flags or state, or the device, do not allow this", None),
        Error::InvalidValue => ("an argument is out of range, or does not suit the others", None),
        _ => return None,
    })
}

pub fn describe(call: &str, error: &Error, stack: impl FnOnce() -> Vec<Frame>) -> Option<Finding> {
    if !is_fault(call, error) {
        return None;
    }
    let (reason, fix) = match (error.explanation(), meaning(error)) {
        (Some(explanation), _) => (Some(&*explanation.reason), explanation.fix.as_deref()),
        (None, meaning) => meaning.map_or((None, None), |(reason, fix)| (Some(reason), fix)),
    };
    let (reason, log) = reason
        .and_then(|reason| reason.split_once('\n'))
        .map_or((reason, None), |(first, rest)| (Some(first), Some(rest)));
    let message = match (error.plain(), reason) {
        (Error::Device(failure), _) => {
            let code = match failure {
                Failure::OutOfHostMemory => "CL_OUT_OF_HOST_MEMORY",
                Failure::OutOfDeviceMemory => "CL_MEM_OBJECT_ALLOCATION_FAILURE",
                Failure::OutOfResources(_) | Failure::Fault(_) => "CL_OUT_OF_RESOURCES",
            };
            format!("{call} fails with {code}: {failure}")
        }
        (_, Some(reason)) => format!("{call} fails with {error}: {reason}"),
        (_, None) => format!("{call} fails with {error}"),
    };
    let finding = Finding::of_host(Class::Api, call, message, vec![caller(stack())]);
    Some(Finding { help: fix.map(str::to_owned), log: log.map(str::to_owned), ..finding })
}

/// A wrong call that has not failed.
pub fn unrefused(name: &str, message: String, fix: &str, stack: Vec<Frame>) -> Finding {
    Finding::of_host(Class::Api, name, message, vec![caller(stack)]).with_help(fix)
}

fn caller(stack: Vec<Frame>) -> Party {
    Party::host("the call is made here", stack)
}
