//! What the drivers may assume of an executable. A checksum does not show that a binary's came from this compiler.

use cruller_hw::abi::{self, Binding, Block, Buffer, Sampler, Source};
use cruller_ir::{ArgInfo, ArgKind, Child, KernelInfo, Target};

use crate::{Backend, Code, Executable, Failure, Kernel, Machine};

/// Both are far above what devices promise, and bound the memory that a launch takes.
const MOST_ARGS: usize = 4096;
const MOST_ARG_BYTES: u64 = 64 << 10;
/// The arguments with their padding, and all else that a kernel can ask its driver for.
const MOST_BLOCK_BYTES: u32 = 1 << 20;
/// A launch has a table with a row for each. No program has as many functions.
const MOST_BLOCK_NUMBERS: u32 = 1 << 22;

pub fn check_arguments(info: &KernelInfo, pointer_bytes: u32) -> Result<(), Failure> {
    let size = |kind| match kind {
        ArgKind::Value { size, .. } | ArgKind::Aggregate { size, .. } => u64::from(size),
        _ => pointer_bytes.into(),
    };
    let counts = [
        ("arguments", info.args.len() as u64, MOST_ARGS as u64),
        ("bytes of arguments", info.args.iter().map(|arg| size(arg.kind)).sum(), MOST_ARG_BYTES),
    ];
    counts.into_iter().find(|(_, count, limit)| count > limit).map_or(Ok(()), |(what, count, limit)| {
        Err(Failure::new(format!("the kernel `{}` has {count} {what}, and the limit is {limit}", info.name)))
    })
}

/// Whether its parts agree with each other. The instructions are for the device to judge.
pub fn is_consistent(executable: &Executable, machine: &Machine) -> bool {
    let (data, pointer_bytes) = (&executable.data, machine.target.pointer_bits / 8);
    let is_in_data = |&offset: &u32| offset as usize + pointer_bytes as usize <= data.bytes.len();
    let has_width = |width| Target::POSSIBLE_SUB_GROUP_SIZES.contains(&width);
    let is_launchable = |Kernel { info, code }: &Kernel| {
        check_arguments(info, pointer_bytes).is_ok()
            && info.children.iter().all(|child| is_child_of(info, child, executable))
            && match (code, machine.backend) {
                (Code::Gen(code), Backend::Gen(_)) => has_width(code.simd_width) && Args(info).suit(code),
                (Code::Ptx(code), Backend::Ptx) => {
                    has_width(code.sub_group_size) && code.param_bytes <= MOST_BLOCK_BYTES
                }
                _ => false,
            }
    };
    data.relocations.iter().all(is_in_data) && executable.kernels.iter().all(is_launchable)
}

/// Whether a launch of `root` has what the child takes, as [`KernelInfo::is_child`] lists it.
fn is_child_of(root: &KernelInfo, child: &Child, executable: &Executable) -> bool {
    let kernel = executable.kernels.get(child.kernel as usize).filter(|kernel| kernel.info.is_child);
    let args = kernel.and_then(|kernel| kernel.info.args.split_at_checked(root.args.len()));
    let Some((inherited, [captures, locals @ ..])) = args else { return false };
    let follows = |(own, roots): (&ArgInfo, &ArgInfo)| match roots.kind {
        ArgKind::Buffer(_) | ArgKind::Image { .. } => own.kind == roots.kind,
        _ => own.kind == ArgKind::Value { size: 4, lanes: 1 },
    };
    child.number < MOST_BLOCK_NUMBERS
        && inherited.iter().zip(&root.args).all(follows)
        && matches!(captures.kind, ArgKind::Aggregate { .. })
        && locals.iter().all(|arg| matches!(arg.kind, ArgKind::Local { .. }))
}

/// The arguments that Gen code refers to.
#[derive(Clone, Copy)]
struct Args<'a>(&'a KernelInfo);

impl Args<'_> {
    fn suit(self, code: &abi::Kernel) -> bool {
        // Each use of the overflow block takes its own room in a batch.
        let overflows = code.bindings.iter().filter(|&&binding| binding == Binding::Overflow).count();
        self.can_fill(&code.cross_thread, abi::MAX_CROSS_THREAD_BYTES)
            && self.can_fill(&code.overflow, MOST_BLOCK_BYTES)
            && overflows <= 1
            && code.bindings.len() <= abi::MAX_BINDINGS
            && code.bindings.iter().all(|&binding| self.can_bind(binding))
            && code.samplers.len() <= abi::MAX_SAMPLERS
            && code.samplers.iter().all(|&sampler| !matches!(sampler, Sampler::Arg(arg) if !self.is_sampler(arg)))
    }

    fn can_fill(self, block: &Block, most_bytes: u32) -> bool {
        let fits = |field: &abi::Field| u64::from(field.offset) + u64::from(field.size) <= block.size.into();
        block.size <= most_bytes
            && block.size.is_multiple_of(cruller_hw::isa::GRF_BYTES)
            && block.fields.iter().all(|field| fits(field) && self.can_give(field.source, field.size))
    }

    fn can_give(self, source: Source, size: u32) -> bool {
        let exists = match source {
            Source::ArgBytes { arg, .. } => {
                return matches!(self.kind(arg), Some(ArgKind::Value { .. } | ArgKind::Aggregate { .. }));
            }
            Source::Address(Buffer::Arg(arg)) | Source::ArgOffset(arg) => self.kind(arg).is_some(),
            Source::LocalSize(axis)
            | Source::EnqueuedLocalSize(axis)
            | Source::NumGroups(axis)
            | Source::GroupOffset(axis)
            | Source::GlobalSize(axis)
            | Source::GlobalOffset(axis) => axis < 3,
            Source::PrivateStride(term) => term < 7,
            Source::Image(arg, _) => self.is_image(arg),
            Source::SamplerBits(arg) => self.is_sampler(arg),
            Source::Address(_) | Source::WorkDim | Source::Constant(_) => true,
        };
        exists && size <= 8
    }

    fn can_bind(self, binding: Binding) -> bool {
        match binding {
            Binding::Buffer(Buffer::Arg(arg)) => self.kind(arg).is_some(),
            Binding::SampledImage(arg, _) | Binding::TypedImage(arg, _) => self.is_image(arg),
            _ => true,
        }
    }

    fn kind(self, arg: u16) -> Option<ArgKind> {
        self.0.args.get(usize::from(arg)).map(|arg| arg.kind)
    }

    fn is_image(self, arg: u16) -> bool {
        matches!(self.kind(arg), Some(ArgKind::Image { .. }))
    }

    fn is_sampler(self, arg: u16) -> bool {
        self.kind(arg) == Some(ArgKind::Sampler)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use cruller_hw::Model;
    use cruller_ir::Target;

    use super::*;
    use crate::{Compiler, Input, InvalidBinary, Options};

    fn field(size: u32, source: Source) -> abi::Field {
        abi::Field { offset: 0, size, source }
    }

    #[test]
    fn a_forged_binary_with_a_good_checksum_is_refused() {
        let machine = Machine { backend: Backend::Gen(Model::Skl), target: Target::with_features(&[]) };
        let compiler = Compiler { cache: None, ..Compiler::new(machine) };
        let source = Input::Source(b"kernel void k(global int *x, int y) { *x = y; }");
        let program = compiler.build(source, &Options::default()).program.unwrap();
        let load = |forge: &dyn Fn(&mut Executable)| {
            let mut program = program.clone();
            forge(Arc::make_mut(program.executable.as_mut().unwrap()));
            compiler.load(&program.to_binary()).err()
        };
        assert_eq!(load(&|_| ()), None);
        assert_eq!(load(&|forged| forged.data.relocations.push(0)), Some(InvalidBinary::Damaged));
        let forgeries: [fn(&mut abi::Kernel); _] = [
            |code| code.simd_width = 0,
            |code| code.cross_thread.size = 1 << 16,
            |code| code.overflow.size = 1 << 31,
            |code| code.overflow.fields.push(field(4, Source::WorkDim)),
            |code| code.cross_thread.fields.push(field(12, Source::WorkDim)),
            |code| code.cross_thread.fields.push(field(4, Source::GlobalSize(3))),
            |code| code.cross_thread.fields.push(field(4, Source::ArgOffset(2))),
            |code| code.cross_thread.fields.push(field(4, Source::ArgBytes { arg: 0, start: 0 })),
            |code| code.bindings.push(Binding::Buffer(Buffer::Arg(2))),
            |code| code.bindings.push(Binding::SampledImage(0, cruller_hw::abi::View::Colours)),
            |code| code.bindings.extend([Binding::Overflow; 2]),
            |code| code.samplers.push(Sampler::Arg(1)),
        ];
        for (index, forge) in forgeries.into_iter().enumerate() {
            let refusal = load(&|forged| {
                let Code::Gen(code) = &mut forged.kernels[0].code else { unreachable!() };
                forge(code);
            });
            assert_eq!(refusal, Some(InvalidBinary::Damaged), "forgery {index}");
        }
    }
}
