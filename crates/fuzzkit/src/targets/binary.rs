//! Program binaries with a good checksum: loaded, built and launched.
//!
//! A body is the length of the units in two bytes, the units, and the executable. The checksum and the tag of the build
//! are added, so that inputs outlast the build that found them.

use std::sync::{Arc, LazyLock};

use cruller_compiler::{BUILD, Code, Executable, Input, Machine, Options};
use cruller_hw::Model;
use cruller_intel::{Engine, Settings};
use cruller_ir::{ArgKind, ImageDim};
use cruller_runtime::device::{ChannelOrder, ChannelType, ImageFormat, ImageKind, ImageShape, SamplerMode};
use cruller_runtime::{
    ArgValue, Command, Context, HostMemory, ImageDescription, Kernel, Memory, MemoryFlags, Program, Queue, Result,
    Sampler, WorkSize,
};
use cruller_softgpu::Cancel;
use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::IndexedMutRandom;

use super::compile::{self, VERSION_3};
use crate::{Header, Target, guarded, mutations, patience, samples};

pub const BINARY: Target = Target { name: "binary", seeds, mutation, run };

/// The binary comes from another build, so its units are compiled again.
const STALE: u8 = 1;
const JIT: u8 = 4;
/// It is also linked with a copy of itself.
const TWICE: u8 = 8;

const MAGIC_AND_VERSION: &[u8] = b"CRULLER\0\x01\0\0\0";
const LONGEST_SEED: usize = 2500;

macro_rules! encode {
    ($value:expr) => {
        postcard::to_stdvec(&$value).expect("plain data always serialises")
    };
}

fn tagged(machine: &Machine, code: &[u8]) -> Vec<u8> {
    encode!((encode!((BUILD, machine)), code))
}

fn split(body: &[u8]) -> (&[u8], &[u8]) {
    let (&length, rest) = body.split_first_chunk().unwrap_or((&[0; 2], &[]));
    rest.split_at(rest.len().min(u16::from_le_bytes(length).into()))
}

fn join(units: &[u8], code: &[u8]) -> Vec<u8> {
    [&(units.len() as u16).to_le_bytes(), units, code].concat()
}

fn seed(header: Header, source: &str) -> Option<Vec<u8>> {
    let program = compile::build(header, Input::Source(source.as_bytes()))?;
    let (binary, code) = (program.to_binary(), encode!(**program.executable()?));
    let contents = &binary[MAGIC_AND_VERSION.len() + blake3::OUT_LEN..];
    let units = contents.strip_suffix(&tagged(&compile::compiler(header).machine, &code)[..]);
    Some(join(units.expect("a binary ends with its tag and its code"), &code))
}

fn seeds(sparseness: usize) -> Vec<Vec<u8>> {
    let models = [Model::Skl, Model::Ivb, Model::Bdw, Model::Hsw].into_iter().cycle();
    let kernels = samples::kernels().into_iter().rev().step_by(sparseness).zip(models);
    let bodies = kernels.filter_map(|(text, model)| Some((model, seed(Header::new(model, VERSION_3), &text)?)));
    let short = bodies.filter(|(_, body)| split(body).1.len() < LONGEST_SEED);
    short.map(|(model, body)| Header::new(model, 0).join(&body)).collect()
}

/// Changes a byte, or writes a number over it as postcard would.
fn change_byte(bytes: &mut Vec<u8>, random: &mut SmallRng) {
    let at = random.random_range(0..=bytes.len());
    let end = bytes.len().min(at + 1);
    match (random.random_range(0..6), bytes.choose_mut(random)) {
        (0 | 1, Some(byte)) => *byte ^= 1 << random.random_range(0..8),
        (2, Some(byte)) => *byte = random.random_range(0..12),
        _ => drop(bytes.splice(at..end, encode!(mutations::edge(32, random)))),
    }
}

/// The machine code and the line tables, which are most of the bytes and the least worth changing here.
fn bulk(code: &[u8]) -> Option<Vec<u8>> {
    let executable: Executable = postcard::from_bytes(code).ok()?;
    let bulk = executable.kernels.iter().filter_map(|kernel| match &kernel.code {
        Code::Gen(abi) => Some(encode!((&abi.code, &abi.lines))),
        _ => None,
    });
    Some(bulk.flatten().collect())
}

fn mutation(header: Header, body: &mut Vec<u8>, _: &[u8], random: &mut SmallRng) {
    let (mut units, mut code) = (split(body).0.to_vec(), split(body).1.to_vec());
    if header.has(STALE | TWICE) {
        change_byte(&mut units, random);
    } else {
        let kept = bulk(&code).filter(|_| random.random_ratio(7, 8));
        let is_good = |code: &Vec<u8>| bulk(code).is_some_and(|bulk| kept.as_ref().is_none_or(|kept| *kept == bulk));
        mutations::until(&mut code, random, change_byte, is_good);
    }
    *body = join(&units, &code);
}

fn run(header: Header, body: &[u8]) -> bool {
    let ((units, code), compiler) = (split(body), compile::compiler(header));
    let contents = [units, &tagged(&compiler.machine, if header.has(STALE) { &[] } else { code })].concat();
    let binary = [MAGIC_AND_VERSION, blake3::hash(&contents).as_bytes(), &contents].concat();
    let Ok(program) = compiler.load(&binary) else { return false };
    if header.has(TWICE) {
        compile::judge(compiler.link(&[&program, &program], &Options::default()));
    }
    let Some(program) = compile::judge(compiler.finish(&program, &Options::default())) else { return false };
    header.gen_model().is_none() || launch_all(header, &program.to_binary()).is_ok()
}

fn launch_all(header: Header, binary: &[u8]) -> Result<()> {
    let settings = Settings::new(header.model(), if header.has(JIT) { Engine::Jit } else { Engine::Interpret });
    let cancel = Arc::new(Cancel::new());
    let device = cruller_intel::cancellable_software_device(&settings, cancel.clone());
    let context = Context::new(device.clone());
    let program = Program::from_binaries(&context, &[(device, binary)], &mut Vec::new())?;
    program.build(&[], "")?;
    let queue = Queue::new(&context);
    patience::cancel_if_slow(&cancel, || {
        program.kernel_names()?.iter().try_for_each(|name| launch(&queue, &*Kernel::new(&program, name)?))
    })
}

fn launch(queue: &Arc<Queue>, kernel: &Kernel) -> Result<()> {
    static PAGE: LazyLock<HostMemory> = LazyLock::new(|| guarded::pages(HostMemory::PAGE));
    PAGE.fill(&[1, 0, 0, 0]);
    let context = queue.context();
    let mut objects = vec![Memory::buffer(context, MemoryFlags::USE_HOST, PAGE.len(), Some(PAGE.clone()))?];
    let sampler = Sampler::new(context, SamplerMode::from_bits(0));
    let ones = [1; 4096];
    for (index, arg) in kernel.info().given_args().iter().enumerate() {
        let value = match arg.kind {
            ArgKind::Value { size, .. } | ArgKind::Aggregate { size, .. } => {
                ArgValue::Bytes(ones.get(..size as usize).unwrap_or_default())
            }
            ArgKind::Buffer(_) => ArgValue::Memory(&objects[0]),
            ArgKind::Local { .. } => ArgValue::Local(256),
            ArgKind::Image { dim, .. } => ArgValue::Memory(objects.push_mut(image(context, dim)?)),
            ArgKind::Sampler => ArgValue::Sampler(&sampler),
        };
        kernel.set_arg(index, value)?;
    }
    let compiled = kernel.compiled(None)?;
    let global = compiled.required_size().or(compiled.size_for_sub_groups(1)).unwrap_or([1; 3]);
    queue.run(Command::launch(queue, kernel, WorkSize { global: &global, ..WorkSize::default() })?).map(drop)
}

fn image(context: &Arc<Context>, dim: ImageDim) -> Result<Arc<Memory>> {
    let (kind, size) = match dim {
        ImageDim::D3 => (ImageKind::D3, [4; 3]),
        ImageDim::D2Array => (ImageKind::D2Array, [4; 3]),
        ImageDim::D2 => (ImageKind::D2, [4, 4, 1]),
        _ => (ImageKind::D1, [4, 1, 1]),
    };
    let format = ImageFormat { order: ChannelOrder::Rgba, channel_type: ChannelType::Unorm8 };
    Memory::image(context, MemoryFlags::new(0)?, ImageDescription::new(ImageShape { kind, format, size }), None)
}
