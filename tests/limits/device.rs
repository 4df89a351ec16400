//! The limits of memory objects and launches.

use cruller_runtime::device::{ChannelOrder, ChannelType, ImageFormat, ImageKind, ImageShape};
use cruller_runtime::{Context, Error, HostMemory, ImageDescription, Memory, MemoryFlags, WorkSize};
use cruller_testkit::{Engine, Local, Model, Setup};

use crate::capped;

const MEM_OBJECT_ALLOCATION_FAILURE: i32 = -4;
const OUT_OF_HOST_MEMORY: i32 = -6;

const SOURCE: &str = "
kernel void small(local int *x) { *x = 1; }
kernel void large(global int *x) { volatile int own[1 << 22]; own[*x] = 1; }";

fn memory_objects(setup: Setup) {
    let (device, flags) = (setup.device(), MemoryFlags::new(0).unwrap());
    let (largest, context) = (device.info().max_allocation as usize, Context::new(device));
    assert_eq!(Memory::buffer(&context, flags, largest + 1, None).err(), Some(Error::InvalidBufferSize));
    let image = |kind, size| {
        let format = ImageFormat { order: ChannelOrder::Rgba, channel_type: ChannelType::Float };
        Memory::image(&context, flags, ImageDescription::new(ImageShape { kind, format, size }), None).err()
    };
    for (kind, size) in [
        (ImageKind::D1, [16_385, 1, 1]),
        (ImageKind::D1Buffer, [(1 << 27) + 1, 1, 1]),
        (ImageKind::D2, [1, 16_385, 1]),
        (ImageKind::D2Array, [1, 1, 2049]),
        (ImageKind::D3, [16_385, 1, 2]),
        (ImageKind::D3, [1, 1, 2049]),
    ] {
        assert_eq!(image(kind, size), Some(Error::InvalidImageSize), "{kind:?}");
    }
    assert!(image(ImageKind::D3, [2048; 3]).is_some(), "an image is no larger than a buffer");
}

fn launches(setup: Setup) {
    let program = setup.build(SOURCE, "");
    let small = |global: usize, group: usize, bytes| {
        program.try_run("small", WorkSize { global: &[global], local: Some(&[group]), offset: None }, &[&Local(bytes)])
    };
    let group = program.queue().device().info().max_work_group_size;
    assert_eq!(small(group, group, 64 << 10), Ok(()));
    assert_eq!(small(group + 1, group + 1, 4), Err(Error::InvalidWorkGroupSize.to_string()));
    assert_eq!(small(1 << 32, 1, 4), Err(Error::InvalidGlobalWorkSize.to_string()));
    assert!(small(1, 1, (64 << 10) + 1).unwrap_err().contains("needs 65537 bytes of local memory, of 65536"));
    let large = |group: usize| {
        program.try_run(
            "large",
            WorkSize { global: &[group], local: Some(&[group]), offset: None },
            &[&program.buffer(&[0])],
        )
    };
    assert_eq!([large(1), large(256)], [Ok(()), Err(Error::InvalidWorkGroupSize.to_string())]);
}

#[test]
fn objects_and_launches_past_a_limit() {
    let _turn = capped();
    for setup in [Model::Ivb, Model::Skl].map(|model| Setup::new(model, Engine::Jit)) {
        memory_objects(setup);
        launches(setup);
    }
}

/// Makes buffers until one fails, and gives how many there were. One can then be made again.
fn buffers_until_full(model: Model, flags: MemoryFlags, size: usize, host: Option<HostMemory>) -> usize {
    let context = Context::new(Setup::new(model, Engine::Jit).device());
    let (buffer, mut held) = (|| Memory::buffer(&context, flags, size, host.clone()), Vec::new());
    let refusal = loop {
        match buffer() {
            Ok(made) if held.len() < 100 => held.push(made),
            outcome => break outcome.err().map(|error| error.code()),
        }
    };
    assert!(matches!(refusal, Some(MEM_OBJECT_ALLOCATION_FAILURE | OUT_OF_HOST_MEMORY)), "{refusal:?}");
    let count = std::mem::take(&mut held).len();
    assert!(buffer().is_ok());
    count
}

#[test]
fn a_full_address_space_or_a_full_host_fails_one_allocation() {
    let _turn = capped();
    const SIZE: usize = 256 << 20;
    // These share their bytes, so only Ivy Bridge's 4 GiB of addresses run out.
    let host = HostMemory::allocate(SIZE, HostMemory::PAGE).unwrap();
    assert_eq!(buffers_until_full(Model::Ivb, MemoryFlags::USE_HOST, SIZE, Some(host)), 15);
    assert!((1..8).contains(&buffers_until_full(Model::Skl, MemoryFlags::new(0).unwrap(), SIZE, None)));
}

#[test]
fn released_buffers_give_way_to_one_of_another_size() {
    let _turn = capped();
    let context = Context::new(Setup::new(Model::Ivb, Engine::Jit).device());
    let small = HostMemory::allocate(32 << 20, 1).unwrap();
    let released: Vec<_> = (0..4)
        .map(|_| Memory::buffer(&context, MemoryFlags::COPY_HOST, small.len(), Some(small.clone())).unwrap())
        .collect();
    let large = || Memory::buffer(&context, MemoryFlags::default(), 64 << 20, None);
    let held: Vec<_> = std::iter::from_fn(|| large().ok()).take(100).collect();
    assert!(held.len() < 100);
    drop(released);
    assert!(large().is_ok());
}
