//! Why a kernel's argument or size was refused, in words.

use cruller_ir::KernelInfo;

use crate::Error;

/// As in `64x8`, without the axes that are not used.
pub(super) fn size(size: [usize; 3]) -> String {
    let used = size.iter().rposition(|&side| side != 1).unwrap_or(0);
    size[..=used].iter().map(usize::to_string).collect::<Vec<_>>().join("x")
}

pub(super) fn no_such_arg(kernel: &KernelInfo, index: usize) -> Error {
    let reason = format!("kernel `{}` has no argument {index}: it takes {}", kernel.name, kernel.given_args().len());
    Error::InvalidArgIndex.because(reason).fix("count the arguments from 0")
}

pub(super) fn title(kernel: &KernelInfo, index: usize) -> String {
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
