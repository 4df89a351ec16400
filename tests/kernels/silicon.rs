//! What real GPUs and Linux demand, on a virtual i915 device that has been told to demand it too.

use std::time::{Duration, Instant};

use cruller_compiler::Input;
use cruller_runtime::device::{ChannelOrder, ChannelType, ImageFormat, ImageKind, ImageShape};
use cruller_runtime::{HostMemory, Memory, MemoryFlags, WorkSize};
use cruller_testkit::{Model, Program};

use crate::i915::{build, inside, probe};
use crate::sizes;

fn program(model: Model, source: &str) -> Program {
    build(model, &probe().unwrap(), Input::Source(source.as_bytes()), "")
}

/// Each group toils, waits for the one in the plane before, and counts on from there.
const RELAY: &str = "
    void relay(volatile global uint *counts, uint rounds) {
        uint group = (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0);
        uint toil = group + get_local_id(0);
        for (uint round = 0; round < rounds; round++) toil = toil * toil | 1;
        if (get_local_id(0) == 0) {
            uint before = 0, plane = get_num_groups(0) * get_num_groups(1);
            while (group >= plane && (before = atomic_or(counts + group - plane, 0)) == 0);
            atomic_add(counts + group, before + (toil & 1));
        }
    }
    kernel void plain(volatile global uint *counts, uint rounds, read_only image2d_t image) { relay(counts, rounds); }
    kernel void sampling(volatile global uint *counts, uint rounds, read_only image2d_t image) {
        relay(counts, rounds + read_imageui(image, (int2)0).x);
    }";

/// Sources: `DRM_I915_PREEMPT_TIMEOUT` and `DRM_I915_HEARTBEAT_INTERVAL` in Linux's `Kconfig.profile`.
#[test]
fn a_long_launch_finishes_beside_a_compositor() {
    // Haswell's heartbeat is shortened to the 640 ms of Skylake, which cannot pre-empt a kernel that has images.
    for (model, faults, kernel) in [(Model::Hsw, "timeouts=26", "plain"), (Model::Skl, "compositor=1", "sampling")] {
        inside(model, &[faults], || {
            let (program, groups) = (program(model, RELAY), [50, 30, 7]);
            let format = ImageFormat { order: ChannelOrder::R, channel_type: ChannelType::Uint32 };
            let image = program.image(ImageShape { kind: ImageKind::D2, format, size: [1; 3] }, &[0; 4]);
            let run = |rounds: u32| {
                let (counts, start) = (program.buffer(&vec![0u32; groups.iter().product()]), Instant::now());
                program.run(
                    kernel,
                    &[16 * groups[0], groups[1], groups[2]],
                    Some(&[16, 1, 1]),
                    &[&counts, &rounds, &image],
                );
                let planes = (1..=groups[2] as u32).flat_map(|plane| std::iter::repeat_n(plane, groups[0] * groups[1]));
                assert!(counts.read().into_iter().eq(planes));
                start.elapsed()
            };
            // Short launches come first, and must not make a long one look safe.
            let mut rounds = 1;
            while run(rounds) < Duration::from_secs(1) {
                rounds = if rounds < 4 { rounds + 1 } else { rounds.max(4000) * 3 };
            }
        });
    }
}

#[test]
fn groups_that_fit_the_gpu_together_are_not_parted_and_one_that_never_ends_is_reset() {
    let source = "kernel void meet(volatile global uint *arrived, uint all) { atomic_inc(arrived); while (atomic_or(arrived, 0) < all); }";
    let printed = inside(Model::Skl, &["compositor=1"], || {
        let program = program(Model::Skl, source);
        let groups = std::thread::available_parallelism().map_or(1, usize::from).min(2);
        let meet = |all: usize| {
            let size = WorkSize { global: &[groups], local: Some(&[1]), offset: None };
            program.try_run("meet", size, &[&program.buffer(&[0u32]), &(all as u32)])
        };
        assert_eq!(meet(groups), Ok(()));
        assert!(meet(groups + 1).unwrap_err().contains("the GPU was reset"));
    });
    assert!(printed.is_none_or(|printed| printed[0].contains("too long without giving way")));
}

const STRAY: &str = "
    kernel void stray(uint address) { *(global uint *)(size_t)address = 1; }
    kernel void add(global uint *own, global uint *hosts) { own[0] += 1, hosts[0] += 2; }";

/// Source: `client_mark_guilty` in Linux's `intel_reset.c`, by which the third reset bans the client.
#[test]
fn work_goes_on_after_any_number_of_resets() {
    for model in [Model::Hsw, Model::Skl] {
        inside(model, &[""], || {
            let (program, host) = (program(model, STRAY), HostMemory::allocate(4096, 4096).unwrap());
            host.fill(&[0]);
            let own = program.buffer(&[0u32]);
            let hosts = Memory::buffer(program.queue().context(), MemoryFlags::USE_HOST, 4096, Some(host.clone()));
            let hosts = hosts.unwrap();
            for resets in 1..=8 {
                let error = program.try_run("stray", WorkSize { global: &[1], ..WorkSize::default() }, &[&64u32]);
                assert!(error.as_ref().unwrap_err().contains("the GPU was reset"), "{error:?}");
                program.run("add", &[1], None, &[&own, &hosts]);
                assert_eq!((own.read()[0], host.to_vec()[0]), (resets, 2 * resets as u8));
            }
        });
    }
}

/// Source: `DRM_I915_REQUEST_TIMEOUT` in Linux's `Kconfig.profile`, and `i915_request_cancel`.
#[test]
fn a_batch_that_is_lost_through_no_fault_of_its_own_is_an_error() {
    // The first batch is the self-test's, which the second process does not repeat.
    let printed = inside(Model::Skl, &["cancel=2", "victim=1"], || {
        let program = program(Model::Skl, STRAY);
        let [own, other] = [(); 2].map(|()| program.buffer(&[0u32]));
        let add = || program.try_run("add", WorkSize { global: &[1], ..WorkSize::default() }, &[&own, &other]);
        println!("{}", add().unwrap_err());
        assert_eq!((add(), own.read()), (Ok(()), vec![1]));
    });
    let Some(printed) = printed else { return };
    assert!(printed[0].contains("Linux cancelled") && printed[1].contains("another program hung"), "{printed:?}");
}

/// Source: `hsw_sseu_info_init` in Linux's `intel_sseu.c`, where a subslice has 10, 8 or 6 EUs.
#[test]
fn a_fused_haswell_gets_groups_that_fit_it() {
    inside(Model::Hsw, &["eus=6", "eus=8"], || {
        let device = probe().unwrap();
        sizes::groups_of(512, |source, options| build(Model::Hsw, &device, Input::Source(source.as_bytes()), options));
    });
}

/// Source: `intel_gpgpu_get_max_curbe_size` in Beignet.
#[test]
fn bay_trails_largest_group_fits_its_curbe() {
    let source = "
        typedef struct { uint n[256]; } Table;
        kernel void pick(global uint *out, Table table) { out[get_local_id(0)] = table.n[get_local_id(0) % 256]; }";
    inside(Model::Byt, &[""], || {
        let program = program(Model::Byt, source);
        let items = program.kernel("pick").unwrap().compiled(None).unwrap().max_work_group_size();
        let (out, table) = (program.output::<u32>(items), (0..256).collect::<Vec<u32>>());
        program.run("pick", &[items], Some(&[items]), &[&out, &table]);
        assert!(items >= 256 && out.read().into_iter().eq((0..256).cycle().take(items)), "{items}");
    });
}

/// Source: the first entry in the workaround volumes of Broadwell and Cherry Trail.
#[test]
fn the_border_of_a_format_without_alpha_is_opaque() {
    let source = "
        kernel void outside(read_only image2d_t image, global float4 *seen) {
            seen[0] = read_imagef(image, CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, (float2)(-1, 0));
        }";
    for setup in [Model::Bdw, Model::Chv].into_iter().flat_map(cruller_testkit::Setup::all_of) {
        let program = setup.build(source, "");
        for (order, channel_type, alpha) in [
            (ChannelOrder::R, ChannelType::Float, 1.0),
            (ChannelOrder::Rg, ChannelType::Float, 1.0),
            (ChannelOrder::Rg, ChannelType::Unorm8, 1.0),
            (ChannelOrder::Rgba, ChannelType::Float, 0.0),
        ] {
            let format = ImageFormat { order, channel_type };
            let shape = ImageShape { kind: ImageKind::D2, format, size: [1; 3] };
            let (image, seen) = (program.image(shape, &vec![7; format.pixel_size()]), program.output::<f32>(4));
            program.run("outside", &[1], None, &[&image, &seen]);
            assert_eq!(seen.read(), [0.0, 0.0, 0.0, alpha], "{setup}: {format:?}");
        }
    }
}
