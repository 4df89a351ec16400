//! Why a kernel's name, argument or size was refused, in words.

use cruller_ir::KernelInfo;

use super::Binding;
use crate::{Error, Program};

/// As in `64x8`, without the axes that are not used.
pub(super) fn size(size: [usize; 3]) -> String {
    let used = size.iter().rposition(|&side| side != 1).unwrap_or(0);
    size[..=used].iter().map(usize::to_string).collect::<Vec<_>>().join("x")
}

pub(super) fn unknown_name(program: &Program, name: &str) -> Error {
    let error = Error::InvalidKernelName.because(format!("the program has no kernel `{name}`"));
    let names = program.kernel_names().unwrap_or_default();
    let distance = |known: &&String| strsim::osa_distance(&known.to_lowercase(), &name.to_lowercase());
    match names.iter().min_by_key(distance) {
        Some(nearest) => error.fix(format!("the nearest name is `{nearest}`")),
        None => error.fix("it has no kernel at all: declare the function with `kernel`"),
    }
}

pub(super) fn no_such_arg(kernel: &KernelInfo, index: usize) -> Error {
    let reason = format!("kernel `{}` has no argument {index}: it takes {}", kernel.name, kernel.given_args().len());
    Error::InvalidArgIndex.because(reason).fix("count the arguments from 0")
}

fn title(kernel: &KernelInfo, index: usize) -> String {
    let arg = &kernel.args[index];
    format!("argument {index} (`{} {}`) of kernel `{}`", arg.type_name, arg.name, kernel.name)
}

pub(super) fn about_arg(kernel: &KernelInfo, index: usize, error: Error) -> Error {
    let Some(inner) = error.explanation().cloned() else {
        return error.because(format!("{} cannot take this value", title(kernel, index)));
    };
    let error = error.because(format!("{}: {}", title(kernel, index), inner.reason));
    inner.fix.into_iter().fold(error, Error::fix)
}

/// For a launch with arguments that were never set, or whose memory is gone.
pub(super) fn missing_args(kernel: &KernelInfo, bindings: &[Option<Binding>]) -> Error {
    let fault = |(index, binding): (usize, &Option<Binding>)| match binding {
        None => Some(format!("{} was never set", title(kernel, index))),
        Some(Binding::Buffer(memory) | Binding::Image(memory)) if memory.strong_count() == 0 => {
            Some(format!("the memory object in {} has been released", title(kernel, index)))
        }
        Some(_) => None,
    };
    let faults: Vec<String> = bindings.iter().enumerate().filter_map(fault).collect();
    let fix = "set each argument with clSetKernelArg, and keep its memory object until the launch is enqueued";
    Error::InvalidKernelArgs.because(faults.join("; ")).fix(fix)
}
