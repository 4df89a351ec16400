//! What a device promises of its images holds.

use std::sync::Arc;

use cruller_runtime::device::{ChannelOrder, ChannelType, ImageFormat, ImageKind, ImageShape, SamplerMode};
use cruller_runtime::{
    ArgValue, BASE_ALIGNMENT, Command, Context, Error, HostMemory, ImageDescription, Kernel, Memory, MemoryFlags,
    Sampler, WorkSize,
};
use cruller_testkit::{Engine, Model, Setup};

const FORMAT: ImageFormat = ImageFormat { order: ChannelOrder::R, channel_type: ChannelType::Uint32 };

fn pixel(context: &Arc<Context>, value: u32) -> Arc<Memory> {
    let description = ImageDescription::new(ImageShape { kind: ImageKind::D2, format: FORMAT, size: [1; 3] });
    Memory::image(context, MemoryFlags::COPY_HOST, description, HostMemory::copy_of(&value.to_le_bytes()).ok()).unwrap()
}

#[test]
fn a_kernel_takes_every_image_and_sampler_that_is_promised() {
    for setup in [Model::Ivb, Model::Skl].map(|model| Setup::new(model, Engine::Jit)) {
        let limits = setup.device().info().images.clone();
        let (read, written, samplers) = (limits.max_read_args, limits.max_write_args, limits.max_samplers);
        assert!(read >= 128 && written >= 64 && samplers >= 16);
        let both = setup.has("__opencl_c_read_write_images");
        let access = if both { "read_write" } else { "write_only" };
        let each = |count: u32, text: &dyn Fn(u32) -> String| (0..count).map(text).collect::<String>();
        let parameters = each(read, &|n| format!(", read_only image2d_t r{n}"))
            + &each(written, &|n| format!(", {access} image2d_t w{n}"))
            + &each(samplers, &|n| format!(", sampler_t s{n}"));
        let size = |name: String| format!("get_image_width({name}) * get_image_height({name})");
        let reads =
            each(read, &|n| format!("sum += read_imageui(r{n}, s{}, at) * {};", n % samplers, size(format!("r{n}"))));
        let old = |n: u32| if both { format!("read_imageui(w{n}, at)") } else { n.to_string() };
        let writes =
            each(written, &|n| format!("write_imageui(w{n}, at, sum + {} * {});", old(n), size(format!("w{n}"))));
        let source = format!(
            "kernel void k({}) {{ int2 at = get_global_id(0); uint4 sum = 0; {reads} {writes} }}",
            &parameters[1..]
        );

        let program = setup.build(&source, "-cl-std=CL3.0");
        let (queue, kernel) = (program.queue(), program.kernel("k").unwrap());
        let images: Vec<_> = (0..read).chain(0..written).map(|value| pixel(queue.context(), value)).collect();
        let sampler = Sampler::new(queue.context(), SamplerMode::from_bits(0x12));
        let values = images.iter().map(ArgValue::Memory).chain((0..samplers).map(|_| ArgValue::Sampler(&sampler)));
        values.enumerate().for_each(|(index, value)| kernel.set_arg(index, value).unwrap());
        run_one(queue, &kernel);
        for (own, image) in (0..).zip(&images[read as usize..]) {
            assert_eq!(queue.read(image).unwrap(), ((0..read).sum::<u32>() + own).to_le_bytes(), "{setup}");
        }
    }
}

fn run_one(queue: &Arc<cruller_runtime::Queue>, kernel: &Kernel) {
    queue.run(Command::launch(queue, kernel, WorkSize { global: &[1], ..WorkSize::default() }).unwrap()).unwrap();
}

#[test]
fn an_image_over_a_sub_buffer_works_at_the_stated_alignment_and_is_refused_at_others() {
    let source = "kernel void k(global uint *out, image1d_buffer_t row) { *out = read_imageui(row, 1).x; }";
    let program = Setup::new(Model::Skl, Engine::Jit).build(source, "");
    let (queue, kernel) = (program.queue(), program.kernel("k").unwrap());
    let whole =
        Memory::buffer_from(queue.context(), &(0..1024u32).flat_map(u32::to_le_bytes).collect::<Vec<_>>()).unwrap();
    let out = Memory::buffer_from(queue.context(), &[0; 4]).unwrap();
    kernel.set_arg(0, ArgValue::Memory(&out)).unwrap();
    for offset in (0..2048).step_by(BASE_ALIGNMENT) {
        let parent = whole.sub_buffer(MemoryFlags::default(), offset, 64).ok();
        let shape = ImageShape { kind: ImageKind::D1Buffer, format: FORMAT, size: [16, 1, 1] };
        let made = Memory::image(
            queue.context(),
            MemoryFlags::default(),
            ImageDescription { parent, ..ImageDescription::new(shape) },
            None,
        );
        if !offset.is_multiple_of(queue.device().info().images.offset_alignment) {
            assert_eq!(made.err(), Some(Error::MisalignedSubBuffer));
            continue;
        }
        let image = made.unwrap();
        kernel.set_arg(1, ArgValue::Memory(&image)).unwrap();
        run_one(queue, &kernel);
        assert_eq!(queue.read(&out).unwrap(), (offset as u32 / 4 + 1).to_le_bytes());
    }
}
