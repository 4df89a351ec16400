use super::Access::{Read, Write};
use super::Simd::{Simd8, Simd16};
use super::*;
use crate::isa::Descriptor;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

const A64: Space = Space::GLOBAL;

/// Descriptors from Intel's compiler, with the meaning that `iga64` gives them.
#[test]
fn intels_descriptors_decode_and_encode() {
    let untyped = |access, space, count| Message::Untyped {
        access,
        space,
        simd: Simd16,
        channels: Channels::first(count),
        header: false,
    };
    let scattered = |access, element| Message::Scattered { access, space: A64, simd: Simd16, element, header: false };
    let atomic = |space, simd, op, wide| Message::Atomic { space, simd, op, wide, returns: false, header: false };
    let block =
        |access, space, regs, unaligned| Message::Block { access, space, size: BlockSize::Regs(regs), unaligned };
    let (surface, group, channels) = (Bti(3), SlotGroup::Low, Channels::XYZW);
    let (op, simd) = (SamplerOp::LdLz, Simd16);
    for (ex_desc, desc, message) in [
        (0x00c, 0x0440_5c01, untyped(Read, Space::Surface(Bti(1)), 2)),
        (0x00c, 0x0864_58ff, untyped(Read, A64, 3)),
        (0x00c, 0x0824_10ff, scattered(Read, Element::Bytes(1))),
        (0x00c, 0x0844_12ff, scattered(Read, Element::Qwords(1))),
        (0x10c, 0x0806_95ff, scattered(Write, Element::Dwords(2))),
        (0x08c, 0x0404_97ff, atomic(A64, Simd8, AtomicOp::Add, true)),
        (0x10c, 0x0400_8efe, atomic(Space::LOCAL, Simd16, AtomicOp::CompareExchange, false)),
        (0x00c, 0x024d_0cff, block(Read, A64, 4, true)),
        (0x10c, 0x020d_44ff, block(Write, A64, 4, false)),
        (0x08a, 0x020a_0302, block(Write, Space::Surface(Bti(2)), 2, false)),
        (0x00c, 0x0219_0000, Message::MediaBlock { access: Read, surface: Bti(0), regs: 1 }),
        (0x14c, 0x0203_5003, Message::Typed { access: Write, surface, group, channels, coords: 2, header: false }),
        (0x00a, 0x0219_e000, Message::Fence { commit: true, flush: 0 }),
        (0x002, 0x021f_f000, Message::SamplerFlush),
        (
            0x00c,
            0x0424_0cff,
            Message::Scattered { access: Read, space: A64, simd: Simd8, element: Element::Bytes(8), header: false },
        ),
        (0x003, 0x0200_0004, Message::Barrier),
        (0x027, 0x0200_0010, Message::EndOfThread),
        (
            0x102,
            0x028d_a004,
            Message::Sample {
                op,
                surface: Bti(4),
                sampler: 0,
                simd,
                params: 2,
                channels: 4,
                half: false,
                header: true,
            },
        ),
    ] {
        let (sfid, eot, ex_desc) = (Sfid::from_code(ex_desc & 15).unwrap(), ex_desc & 32 != 0, ex_desc & !63);
        assert_eq!(Message::decode(Gen::Gen9, sfid, desc, ex_desc), Ok(message));
        let info = message.encode_split(Gen::Gen9, Lengths::of(desc, ex_desc).second).unwrap();
        let expected = (sfid, eot, Descriptor::Imm(desc), Descriptor::Imm(ex_desc));
        assert_eq!((info.sfid, info.eot, info.desc, info.ex_desc), expected, "{message:?}");
    }
}

#[test]
fn every_message_that_encodes_decodes_to_itself() {
    let mut random = SmallRng::seed_from_u64(1);
    let mut encoded = 0;
    for _ in 0..200_000 {
        let generation = Gen::ALL[random.random_range(0..4)];
        let sfid = Sfid::ALL[random.random_range(0..Sfid::ALL.len())];
        let desc = random.random::<u32>() | if random.random() { 0xfd } else { 0 };
        let Ok(message) = Message::decode(generation, sfid, desc, 0) else { continue };
        let Ok(info) = message.encode(generation) else { continue };
        let Descriptor::Imm(desc) = info.desc else { panic!("the descriptor is not immediate") };
        assert_eq!(Message::decode(generation, info.sfid, desc, 0), Ok(message));
        encoded += 1;
    }
    assert!(encoded > 10_000, "only {encoded} messages were tried");
}

#[test]
fn messages_that_a_generation_lacks_are_refused() {
    let read = |space, simd| Message::Untyped { access: Read, space, simd, channels: Channels::XYZW, header: false };
    assert!(read(A64, Simd8).encode(Gen::Gen75).is_err());
    assert!(read(A64, Simd8).encode(Gen::Gen8).is_ok());
    assert!(read(A64, Simd16).encode(Gen::Gen8).is_err());
    assert!(read(Space::Constant(Bti(0)), Simd8).encode(Gen::Gen9).is_err());
    assert!(read(Space::LOCAL, Simd16).encode_split(Gen::Gen8, 1).is_err());
    assert!(Message::Scratch { access: Read, offset: 0, regs: 8, per_dword: false }.encode(Gen::Gen75).is_err());
}
