//! What the library adds to the hardware's image messages: addressing, and blocks of raw bytes.

use std::sync::Arc;

use cruller_runtime::device::{
    Addressing, ChannelOrder, ChannelType, Filter, ImageFormat, ImageKind, ImageShape, SamplerMode,
};
use cruller_runtime::{Memory, Sampler};
use cruller_testkit::{Engine, Model, Program, Setup};

const NEAREST: &str = "
kernel void k(read_only image2d_t ints, read_only image2d_t floats, sampler_t sampler, global const float *at,
              global uint2 *seen) {
    float2 place = (float2)(at[get_global_id(0)], 0.5f);
    seen[get_global_id(0)] = (uint2)(read_imageui(ints, sampler, place).x, (uint)read_imagef(floats, sampler, place).x);
}";

const BLOCKS: &str = "
__attribute__((intel_reqd_sub_group_size(8))) kernel void k(read_only image2d_t from, write_only image2d_t to) {
    intel_sub_group_block_write2(to, (int2)(0, 0), intel_sub_group_block_read2(from, (int2)(4, 1 + get_local_id(0))));
    intel_sub_group_block_write_us(to, (int2)(16, 2), intel_sub_group_block_read_us(from, (int2)(3, 0)));
    // Eight bytes are only half of the largest texel.
    if (get_image_width(to) > 5)
        intel_sub_group_block_write_uc(to, (int2)(32, 2), intel_sub_group_block_read_uc(from, (int2)(5, 1)));
    intel_sub_group_block_write_ul(to, (int2)(16, 3), intel_sub_group_block_read_ul(from, (int2)(8, 2)));
}";

fn image(program: &Program, order: ChannelOrder, channel_type: ChannelType, rows: usize, bytes: &[u8]) -> Arc<Memory> {
    let format = ImageFormat { order, channel_type };
    let size = [bytes.len() / rows / format.pixel_size(), rows, 1];
    program.image(ImageShape { kind: ImageKind::D2, format, size }, bytes)
}

#[test]
fn nearest_filtering_finds_the_texel_at_every_edge() {
    let program = Setup::new(Model::Ivb, Engine::Interpret).build(NEAREST, "");
    let ints = image(&program, ChannelOrder::R, ChannelType::Uint8, 1, &[1, 2, 3, 4]);
    let texels = [1f32, 2.0, 3.0, 4.0].map(f32::to_le_bytes);
    let floats = image(&program, ChannelOrder::R, ChannelType::Float, 1, texels.as_flattened());
    let coordinates = [-1.25f32, -1e-6, 0.0, 0.9999, 1.0, 3.9999, 4.25];
    for (addressing, normalized, expected) in [
        (Addressing::ClampToEdge, false, [1, 1, 1, 1, 2, 4, 4]),
        (Addressing::ClampToEdge, true, [1, 1, 1, 1, 2, 4, 4]),
        (Addressing::Clamp, false, [0, 0, 1, 1, 2, 4, 0]),
        (Addressing::Clamp, true, [0, 0, 1, 1, 2, 4, 0]),
        (Addressing::Repeat, true, [3, 4, 1, 1, 2, 4, 1]),
        (Addressing::MirroredRepeat, true, [2, 1, 1, 1, 2, 4, 4]),
    ] {
        let mode = SamplerMode { normalized, addressing, filter: Filter::Nearest };
        let sampler = Sampler::new(program.queue().context(), mode);
        let at = program.buffer(&coordinates.map(|x| if normalized { x / 4.0 } else { x }));
        let seen = program.output::<u32>(2 * coordinates.len());
        program.run("k", &[coordinates.len()], None, &[&ints, &floats, &sampler, &at, &seen]);
        assert_eq!(seen.read(), expected.map(|texel| [texel; 2]).as_flattened(), "{mode:?}");
    }
}

#[test]
fn blocks_move_raw_bytes_in_any_format() {
    const PITCH: usize = 80;
    // These make NaNs, denormals and the most negative value of a normalised channel.
    let bytes: Vec<u8> =
        (0..4 * PITCH).map(|index| [0x80, 0x7f, 0xff, 0, 0x80, 0x7c, index as u8][index % 7]).collect();
    let mut expected = vec![0; bytes.len()];
    for (to, from, length) in [
        (0, PITCH + 4, 32),
        (PITCH, 2 * PITCH + 4, 32),
        (2 * PITCH + 16, 3, 16),
        (2 * PITCH + 32, PITCH + 5, 8),
        (3 * PITCH + 16, 2 * PITCH + 8, 64),
    ] {
        expected[to..to + length].copy_from_slice(&bytes[from..from + length]);
    }
    for setup in [Setup::new(Model::Skl, Engine::Interpret), Setup::new(Model::Ivb, Engine::Jit)] {
        let program = setup.build(BLOCKS, "");
        let formats = program.queue().device().info().images.formats.iter().filter(|support| support.write);
        for format in formats.map(|support| support.format).filter(|format| format.order != ChannelOrder::Depth) {
            let [from, to] = [&bytes, &vec![0; bytes.len()]]
                .map(|bytes| image(&program, format.order, format.channel_type, 4, bytes));
            program.run("k", &[8], Some(&[8]), &[&from, &to]);
            let mut expected = expected.clone();
            if format.pixel_size() == 16 {
                expected[2 * PITCH + 32..][..8].fill(0);
            }
            assert_eq!(program.queue().read(&to).unwrap(), expected, "{setup}: {format:?}");
        }
    }
}

const MEDIA_BLOCKS: &str = "
__attribute__((intel_reqd_sub_group_size(8))) kernel void k(read_only image2d_t from, write_only image2d_t to, global uint *seen) {
    // Two rows of 12 bytes fill three components, and the fourth is not written.
    uchar4 bytes = intel_sub_group_media_block_read_uc4((int2)(4, 1), 12, 2, from);
    intel_sub_group_media_block_write_uc4((int2)(0, 0), 12, 2, bytes, to);
    ushort shorts = intel_sub_group_media_block_read_us((int2)(0, 0), 4, 2, from);
    intel_sub_group_media_block_write_us((int2)(12, 0), 2, 4, shorts, to);
    // A column that ends below the image.
    uint word = intel_sub_group_media_block_read_ui((int2)(8, 0), 1, 8, from);
    intel_sub_group_media_block_write_ui((int2)(0, 3), 1, 8, word, to);
    vstore2((uint2)(bytes.y, word & 255), get_local_id(0), seen);
}";

#[test]
fn media_blocks_deal_out_a_region_row_by_row() {
    const PITCH: usize = 16;
    let bytes: Vec<u8> = (1..=4 * PITCH as u8).collect();
    let mut expected = vec![0; bytes.len()];
    for (to, from, length) in [(0, 20, 12), (16, 36, 12), (12, 0, 4), (28, 4, 4), (44, 16, 4), (60, 20, 4), (48, 8, 4)]
    {
        expected[to..to + length].copy_from_slice(&bytes[from..from + length]);
    }
    for setup in [Setup::new(Model::Skl, Engine::Jit), Setup::new(Model::Ivb, Engine::Interpret)] {
        let program = Setup { on_nvidia: false, ..setup }.build(MEDIA_BLOCKS, "");
        for order in [ChannelOrder::R, ChannelOrder::Rg, ChannelOrder::Rgba] {
            let [from, to] =
                [&bytes, &vec![0; bytes.len()]].map(|bytes| image(&program, order, ChannelType::Unorm8, 4, bytes));
            let seen = program.output::<u32>(16);
            program.run("k", &[8], Some(&[8]), &[&from, &to, &seen]);
            assert_eq!(program.queue().read(&to).unwrap(), expected, "{setup}: {order:?}");
            assert_eq!(
                seen.read(),
                [29, 9, 30, 25, 31, 41, 32, 57, 37, 57, 38, 57, 39, 57, 40, 57],
                "{setup}: {order:?}"
            );
        }
    }
}
