//! Two devices in a context, and a device that fails. The library lists neither, so these use the runtime itself.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use cruller_compiler::{Executable, Machine};
use cruller_runtime::device::*;
use cruller_runtime::*;
use cruller_testkit::{Engine, Model, Setup};

fn two_queues() -> (Arc<Context>, [Arc<Queue>; 2]) {
    // Loading the library moves the cache to a temporary directory.
    std::sync::LazyLock::force(&crate::client::TABLE);
    let devices = [Model::Skl, Model::Ivb].map(|model| Setup::new(model, Engine::Interpret).device());
    let context = Context::with(devices.to_vec(), None).unwrap();
    let queues = devices.map(|device| Queue::with(&context, &device, QueueFlags::empty()).unwrap());
    (context, queues)
}

pub fn launch(queue: &Arc<Queue>, kernel: &Kernel) -> Result<Arc<Event>> {
    queue.enqueue(Command::launch(queue, kernel, WorkSize { global: &[1], ..WorkSize::default() })?, &[])
}

#[test]
fn memory_follows_the_work_even_while_part_is_mapped() {
    let (context, queues) = two_queues();
    let source = "kernel void k(global uchar *x, image2d_t i) { *x += sizeof(size_t) + read_imageui(i, (int2)0).x; }";
    let program = Program::from_source(&context, source);
    program.build(&[], "").unwrap();
    let format = ImageFormat { order: ChannelOrder::R, channel_type: ChannelType::Uint8 };
    let pixel = ImageDescription::new(ImageShape { kind: ImageKind::D2, format, size: [1; 3] });
    let image = Memory::image(&context, MemoryFlags::COPY_HOST, pixel, HostMemory::copy_of(&[100]).ok()).unwrap();
    let whole = Memory::buffer_from(&context, &[1; 384]).unwrap();
    let parts = [0, 128, 256].map(|offset| whole.sub_buffer(MemoryFlags::default(), offset, 128).unwrap());

    let first_byte = Mapped::Bytes { offset: 0, size: 1 };
    let (map, mapped) = Command::map(&queues[0], &parts[2], first_byte, MapAccess::new(0).unwrap()).unwrap();
    queues[0].run(map).unwrap();
    mapped.write(0, &[77]);
    let kernel = Kernel::new(&program, "k").unwrap();
    kernel.set_arg(1, ArgValue::Memory(&image)).unwrap();
    for (queue, part) in queues.iter().zip(&parts) {
        kernel.set_arg(0, ArgValue::Memory(part)).unwrap();
        launch(queue, &kernel).unwrap();
        queue.flush();
    }
    queues.iter().for_each(|queue| queue.finish().unwrap());
    queues[0].run(Command::unmap(&queues[0], &parts[2], mapped.address()).unwrap()).unwrap();
    assert_eq!(queues[1].read(&whole).unwrap().into_iter().step_by(128).collect::<Vec<_>>(), [109, 105, 77]);
}

#[test]
fn a_program_runs_only_where_it_was_built() {
    let (context, queues) = two_queues();
    let program = Program::from_source(&context, "kernel void k() {}");
    program.build(&context.devices()[1..], "").unwrap();
    let kernel = Kernel::new(&program, "k").unwrap();
    assert_eq!(launch(&queues[0], &kernel).err(), Some(Error::InvalidExecutable));
    launch(&queues[1], &kernel).unwrap().wait().unwrap();
}

#[test]
fn what_one_device_allows_is_allowed_and_another_refuses_it_at_the_enqueue() {
    let mut small = two_queues().0.devices()[0].info().clone();
    (small.max_allocation, small.images.max_2d) = (1024, [4, 4]);
    small.images.formats.retain(|support| support.format.order == ChannelOrder::R);
    let [first, second] = [(); 2].map(|()| Setup::new(Model::Skl, Engine::Jit).device());
    let devices: [Arc<dyn Device>; 2] = [Arc::new(Broken(first, small)), second];
    let context = Context::with(devices.to_vec(), None).unwrap();
    let [narrow, wide] = devices.map(|device| Queue::with(&context, &device, QueueFlags::empty()).unwrap());

    let large = Memory::buffer_from(&context, &[7; 2048]).unwrap();
    assert_eq!(wide.read(&large), Ok(vec![7; 2048]));
    assert_eq!(Command::migrate(&narrow, &[large], Direction::ToDevice).err(), Some(Failure::OutOfDeviceMemory.into()));
    let shape = |order, width| {
        let format = ImageFormat { order, channel_type: ChannelType::Uint8 };
        ImageDescription::new(ImageShape { kind: ImageKind::D2, format, size: [width, 1, 1] })
    };
    let cases = [(ChannelOrder::R, 8, Error::InvalidImageSize), (ChannelOrder::Rg, 4, Error::ImageFormatNotSupported)];
    for (order, width, refusal) in cases {
        let pixels = HostMemory::copy_of(&[9; 8]).ok();
        let image = Memory::image(&context, MemoryFlags::COPY_HOST, shape(order, width), pixels).unwrap();
        assert_eq!((wide.read(&image), narrow.read(&image)), (Ok(vec![9; 8]), Err(refusal)));
        assert!(context.image_formats().iter().any(|support| support.format.order == order));
    }
}

/// A device that has no memory, and whose first kernel faults and whose second panics.
struct Broken(Arc<dyn Device>, DeviceInfo);
struct BrokenCode(usize);

pub fn broken() -> Arc<dyn Device> {
    let like = two_queues().0.devices()[0].clone();
    Arc::new(Broken(like.clone(), like.info().clone()))
}

impl Device for Broken {
    fn info(&self) -> &DeviceInfo {
        &self.1
    }

    fn machine(&self) -> &Machine {
        self.0.machine()
    }

    fn allocate(&self, _: usize) -> Result<Arc<dyn DeviceBuffer>, Failure> {
        Err(Failure::OutOfDeviceMemory)
    }

    fn import(&self, _: &HostMemory) -> Option<Arc<dyn DeviceBuffer>> {
        None
    }

    fn share(&self, host: &HostMemory) -> Result<Arc<dyn DeviceBuffer>, Failure> {
        self.allocate(host.len())
    }

    fn create_image(&self, _: &ImageShape, _: Option<ImageStorage>) -> Result<Arc<dyn DeviceImage>, Failure> {
        Err(Failure::OutOfDeviceMemory)
    }

    fn load(&self, _: &Arc<Executable>) -> Result<Box<dyn DeviceProgram>, Failure> {
        Ok(Box::new(BrokenCode(0)))
    }
}

impl DeviceProgram for BrokenCode {
    fn data(&self) -> Option<Arc<dyn DeviceBuffer>> {
        None
    }

    fn kernel(&self, index: usize) -> Result<Arc<dyn DeviceKernel>, Failure> {
        Ok(Arc::new(BrokenCode(index)))
    }
}

impl DeviceKernel for BrokenCode {
    fn limits(&self) -> KernelLimits {
        KernelLimits { max_work_group_size: 1, sub_group_size: 1, private_size: 0 }
    }

    fn variant(&self, _: &Arc<Executable>) -> Result<Arc<dyn DeviceKernel>, Failure> {
        Err(Failure::OutOfDeviceMemory)
    }

    fn launch(&self, _: &Launch) -> Result<Option<Duration>, Failure> {
        assert!(self.0 == 0, "a bug");
        Err(Failure::Fault("a hang".into()))
    }
}

#[test]
fn a_failure_or_a_panic_fails_its_event_and_is_explained_and_the_queue_goes_on() {
    let (sender, heard) = mpsc::channel();
    let listener: Listener = Box::new(move |reason| sender.send(reason.to_owned()).unwrap());
    let device = broken();
    let context = Context::with(vec![device], Some(listener)).unwrap();
    let (queue, program) =
        (Queue::new(&context), Program::from_source(&context, "kernel void a() {} kernel void b() {}"));
    program.build(&[], "").unwrap();
    let events = ["a", "b"].map(|name| launch(&queue, &Kernel::new(&program, name).unwrap()).unwrap());
    assert_eq!(queue.run(Command::marker()).err(), Some(Error::FailedEventInWaitList));
    queue.run(Command::marker()).unwrap();
    assert_eq!(events.map(|event| event.status()), [Status(opencl_sys::CL_OUT_OF_RESOURCES); 2]);
    assert_eq!(Memory::buffer_from(&context, &[0]).err(), Some(Failure::OutOfDeviceMemory.into()));
    assert_eq!(
        Vec::from_iter(heard.try_iter()),
        ["a hang", "internal error in Cruller: a bug", "out of device memory"]
    );
}
