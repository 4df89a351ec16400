//! The inline sampler and typed messages, on random formats, layouts and sampler states.

use cruller_hw::Model;
use cruller_hw::cmd::WalkerSimd;
use cruller_hw::isa::{Dst, ExecSize, GenType, Grf, Inst};
use cruller_hw::message::{Access, AtomicOp, BlockSize, Channels, Message, SamplerOp, Simd, SlotGroup, Space};
use cruller_hw::state::{AddressMode, Filter, Format, SamplerState, SurfaceKind, SurfaceState, Tiling};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::machine::{Case, INPUT_IMAGE, OUTPUT, OUTPUT_IMAGE, end, grf, send};
use super::{difference, seeds};

const IMAGE_BYTES: usize = 32 << 10;

fn image(random: &mut SmallRng) -> SurfaceState {
    let kind = *[SurfaceKind::Image1d, SurfaceKind::Image2d, SurfaceKind::Image2d, SurfaceKind::Image3d]
        .choose(random)
        .unwrap();
    let array = kind != SurfaceKind::Image3d && random.random_bool(0.3);
    SurfaceState {
        width: random.random_range(1..12),
        height: if kind == SurfaceKind::Image1d { 1 } else { random.random_range(1..12) },
        depth: if array || kind == SurfaceKind::Image3d { 3 } else { 1 },
        pitch: 512,
        slice_pitch: 12,
        tiling: *[Tiling::Linear, Tiling::X, Tiling::Y].choose(random).unwrap(),
        array,
        ..SurfaceState::new(kind, *Format::ALL.choose(random).unwrap())
    }
}

fn sampler(random: &mut SmallRng) -> SamplerState {
    use AddressMode::*;
    let [address_x, address_y, address_z] =
        [(); 3].map(|()| *[Wrap, Mirror, ClampToEdge, ClampToBorder, MirrorOnce].choose(random).unwrap());
    let mag_filter = *[Filter::Nearest, Filter::Linear].choose(random).unwrap();
    let (unnormalized, round_coordinates) = (random.random(), random.random_range(0..64));
    SamplerState { address_x, address_y, address_z, mag_filter, unnormalized, round_coordinates, ..Default::default() }
}

/// `r1` to `r3` hold integer coordinates, `r4` to `r7` a colour, and `r9` to `r11` float coordinates.
fn case(seed: u64) -> Case {
    let random = &mut SmallRng::seed_from_u64(seed);
    let (surface, simd, header) = (INPUT_IMAGE, Simd::Simd8, false);
    let sample = |op| Message::Sample { op, surface, sampler: 0, simd, params: 3, channels: 4, half: false, header };
    let typed = |access, surface| Message::Typed {
        access,
        surface,
        group: SlotGroup::Low,
        channels: Channels::XYZW,
        coords: 3,
        header,
    };
    let save = Message::Block {
        access: Access::Write,
        space: Space::Surface(OUTPUT),
        size: BlockSize::Regs(4),
        unaligned: false,
    };
    let mut code = vec![send(typed(Access::Write, OUTPUT_IMAGE), None, 1)];
    let reads = [(sample(SamplerOp::SampleLz), 9), (sample(SamplerOp::LdLz), 1), (typed(Access::Read, surface), 1)];
    for (index, (message, payload)) in (0..).zip(reads) {
        let owords = (IMAGE_BYTES as u32 + 128 * index) / 16;
        code.push(Inst::mov(ExecSize::Simd1, Dst::new(grf(20, 8), GenType::UD), owords).with_no_mask());
        code.extend([send(message, Some(Grf::new(21)), payload), send(save, None, 20).with_no_mask()]);
    }
    code.extend(end());
    let mut own: Vec<u32> =
        (0..24).map(|index| random.random_range(-1..if index < 8 { 12 } else { 4 }) as u32).collect();
    // Lanes that write one texel must agree, since the order is not defined.
    own[..8].copy_from_slice(&[u32::MAX, 0, 1, 2, 3, 5, 8, 11]);
    own.extend(
        (24..88).map(|_| (random.random_range(-24..100) as f32 / *[8.0, 61.0].choose(random).unwrap()).to_bits()),
    );
    // No float or half in the image is NaN.
    let input = (0..IMAGE_BYTES / 4).map(|_| random.random::<u32>() & 0xbfff_bfff).collect();
    let images = Some(([image(random), image(random)], sampler(random)));
    Case { input, images, output_bytes: IMAGE_BYTES + 512, ..Case::new(Model::Skl, WalkerSimd::Simd8, code, vec![own]) }
}

#[test]
fn images_give_the_interpreters_results() {
    for seed in seeds().flat_map(|seed| 4 * seed..4 * seed + 4) {
        let case = case(seed);
        assert_eq!(difference(&case, &case.interpret().unwrap()), None, "seed {seed}: {:?}", case.images);
    }
}

/// Runs a message on a case's images, with `r1` as its payload, and keeps four registers of its response.
fn with_only(message: Message, case: Case) -> Case {
    let (access, space) = (Access::Write, Space::Surface(OUTPUT));
    let save = Message::Block { access, space, size: BlockSize::Regs(4), unaligned: false };
    let place = Inst::mov(ExecSize::Simd1, Dst::new(grf(8, 8), GenType::UD), IMAGE_BYTES as u32 / 16);
    let response = (message.response_regs() > 0).then(|| Grf::new(9));
    let code = [send(message, response, 1), place.with_no_mask(), send(save, None, 8).with_no_mask()];
    Case { code: [&code[..], &end()].concat(), own: vec![[&case.own[0][..], &[0; 8]].concat()], ..case }
}

#[test]
fn media_blocks_give_the_interpreters_results() {
    for seed in seeds() {
        let (mut case, random) = (case(seed), &mut SmallRng::seed_from_u64(seed));
        for image in &mut case.images.as_mut().unwrap().0 {
            let format = *[Format::R8Uint, Format::R16Uint, Format::R32Uint].choose(random).unwrap();
            *image = SurfaceState { kind: SurfaceKind::Image2d, array: false, depth: 1, format, ..*image };
        }
        let (width, regs) = (*[4, 8, 16, 32_u32].choose(random).unwrap(), *[1, 2, 4].choose(random).unwrap());
        let (left, top) = (4 * random.random_range(-2..6_i32), random.random_range(-2..10_i32));
        case.own[0][..3].copy_from_slice(&[left as u32, top as u32, (32 * regs / width - 1) << 16 | (width - 1)]);
        let (access, surface) = *[(Access::Read, INPUT_IMAGE), (Access::Write, OUTPUT_IMAGE)].choose(random).unwrap();
        let case = with_only(Message::MediaBlock { access, surface, regs: regs as u8 }, case);
        assert_eq!(difference(&case, &case.interpret().unwrap()), None, "seed {seed}: {:?}", case.images);
    }
}

#[test]
fn typed_atomics_give_the_interpreters_results() {
    for (seed, &op) in seeds().zip(AtomicOp::ALL[..15].iter().cycle()) {
        let mut case = case(seed);
        case.images.as_mut().unwrap().0[1].format = Format::R32Uint;
        let (surface, group) = (OUTPUT_IMAGE, SlotGroup::Low);
        let case =
            with_only(Message::TypedAtomic { surface, group, op, returns: true, coords: 3, header: false }, case);
        assert_eq!(difference(&case, &case.interpret().unwrap()), None, "seed {seed}: {:?}", case.images);
    }
}
