//! Video frames that other drivers own, on the virtual i915 device.

use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::sync::Arc;

use cruller_compiler::Input;
use cruller_hw::i915::{GemCreate, GemMmap, GemSetTiling, PrimeHandleToFd, Request, swizzle, tiling};
use cruller_runtime::device::{ChannelOrder, ChannelType, ForeignImage, ImageFormat, ImageKind, ImageShape, Layout};
use cruller_runtime::{Command, HostMemory, Memory, MemoryFlags, Place};
use cruller_testkit::paths::built;
use cruller_testkit::{Model, Program};

use crate::i915::{build, inside, probe, text, with_virtual_device};

/// The checksum of each frame of an HDR clip that FFmpeg has put through these filters.
fn frames(model: &str, devices: &str, filters: &str) -> Vec<String> {
    let cache = tempfile::tempdir().unwrap();
    // FFmpeg's kernel updates its running peak while other groups read it, so frames repeat only if groups take turns.
    let mut command = with_virtual_device("taskset", Model::Skl, "", cache.path());
    // SAFETY: it only answers a question.
    command.args(["-c", &unsafe { libc::sched_getcpu() }.to_string(), "ffmpeg"]);
    command.env("CRULLER_MODEL", model).env("OCL_ICD_VENDORS", built("libcruller.so")).env("LIBVA_DRIVER_NAME", "iHD");
    command.args(["-v", "error", "-nostdin"]).args(devices.split(' '));
    command.args(["-f", "lavfi", "-i", "testsrc2=size=200x120", "-frames:v", "4", "-vf"]);
    let hdr = "format=p010,setparams=color_primaries=bt2020:color_trc=smpte2084:colorspace=bt2020nc";
    command.arg(format!("{hdr},hwupload,{filters},hwdownload,format=nv12")).args(["-f", "framemd5", "-"]);
    let output = command.output().expect("ffmpeg is installed");
    assert!(output.status.success() && output.stderr.is_empty(), "{}", text(&output));
    text(&output)
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.rsplit(' ').next().unwrap().to_owned())
        .collect()
}

/// The filters are those of Jellyfin's `EncodingHelper.cs` between a VA-API decoder and encoder. Intel's media driver
/// exports its surfaces as dma-bufs that cannot be mapped for writing.
#[test]
fn jellyfins_tone_mapping_gives_the_frames_of_a_plain_upload() {
    let tone_map = "tonemap_opencl=format=nv12:p=bt709:t=bt709:m=bt709:tonemap=hable:peak=100:desat=0";
    let plain = frames("kbl", "-init_hw_device opencl=ocl:0.0 -filter_hw_device ocl", tone_map);
    let shared = frames(
        "kbl",
        "-init_hw_device vaapi=va:/dev/dri/renderD128 -init_hw_device opencl=ocl@va -filter_hw_device va",
        &format!(
            "hwmap=derive_device=opencl:mode=read,{tone_map},hwmap=derive_device=vaapi:mode=write:reverse=1,format=vaapi"
        ),
    );
    assert!(plain.len() == 4 && plain[0] != plain[1], "{plain:?}");
    assert_eq!(shared, plain);
}

const PITCH: usize = 1024;
const ROWS: usize = 64;
/// Each plane of a P010 frame: its channels, its first row, and its size.
const PLANES: [(ChannelOrder, usize, [usize; 2]); 2] =
    [(ChannelOrder::R, 0, [300, 22]), (ChannelOrder::Rg, 32, [150, 11])];

/// A tiled object of another client, which finds its bytes by its own arithmetic.
struct Frame {
    descriptor: OwnedFd,
    bytes: HostMemory,
    tiling_mode: u32,
    swizzle_mode: u32,
}

fn ask<R: Request>(node: &File, mut request: R) -> R {
    // SAFETY: the argument is the request's own type, and holds no pointer that the kernel follows.
    assert_eq!(unsafe { libc::ioctl(node.as_raw_fd(), R::NUMBER.into(), &raw mut request) }, 0);
    request
}

impl Frame {
    fn new(tiling_mode: u32) -> Frame {
        let (node, size) = (File::open("/dev/dri/renderD128").unwrap(), (PITCH * ROWS) as u64);
        let handle = ask(&node, GemCreate { size, ..Default::default() }).handle;
        let tiled = ask(&node, GemSetTiling { handle, tiling_mode, stride: PITCH as u32, swizzle_mode: 0 });
        let address = ask(&node, GemMmap { handle, size, ..Default::default() }).addr_ptr;
        let fd = ask(&node, PrimeHandleToFd { handle, flags: libc::O_CLOEXEC as u32, fd: 0 }).fd;
        // SAFETY: the descriptor is new, and the mapping is never removed.
        let (descriptor, bytes) =
            unsafe { (OwnedFd::from_raw_fd(fd), HostMemory::from_raw(address as *mut u8, size as usize, None)) };
        Frame { descriptor, bytes, tiling_mode, swizzle_mode: tiled.swizzle_mode }
    }

    /// Source: the pictures of tiles and the table of swizzles in Haswell's PRM, vol. 5.
    fn offset(&self, x: usize, y: usize) -> usize {
        let offset = match self.tiling_mode {
            tiling::X => (y / 8 * (PITCH / 512) + x / 512) * 4096 + y % 8 * 512 + x % 512,
            _ => (y / 32 * (PITCH / 128) + x / 128) * 4096 + x % 128 / 16 * 512 + y % 32 * 16 + x % 16,
        };
        match self.swizzle_mode {
            swizzle::BIT_9 => offset ^ (offset >> 3 & 64),
            swizzle::BITS_9_10 => offset ^ ((offset >> 3 ^ offset >> 4) & 64),
            _ => offset,
        }
    }

    /// The bytes of a plane, row by row. A row of either has 600.
    fn plane(&self, first_row: usize, rows: usize) -> Vec<u8> {
        let all = self.bytes.to_vec();
        (first_row..first_row + rows)
            .flat_map(|y| (0..600).map(move |x| (x, y)))
            .map(|(x, y)| all[self.offset(x, y)])
            .collect()
    }

    fn import(&self, program: &Program, shape: ImageShape, first_row: usize) -> Arc<Memory> {
        let pixels = ForeignImage {
            descriptor: self.descriptor.as_fd(),
            offset: first_row * PITCH,
            row_pitch: PITCH,
            modifier: None,
        };
        Memory::foreign_image(program.queue().context(), MemoryFlags::default(), shape, &pixels).unwrap()
    }
}

#[test]
fn tiled_and_swizzled_p010_frames_are_read_and_written_in_place() {
    let source = "
        kernel void invert(read_only image2d_t from, write_only image2d_t to) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            write_imagef(to, at, 1 - read_imagef(from, at));
        }";
    for model in [Model::Ivb, Model::Hsw, Model::Skl] {
        inside(model, &["swizzle=1"], || {
            let program = build(model, &probe().unwrap(), Input::Source(source.as_bytes()), "");
            let queue = program.queue();
            for [from, to] in [[tiling::X, tiling::Y], [tiling::Y, tiling::X]].map(|modes| modes.map(Frame::new)) {
                assert_eq!(from.swizzle_mode != swizzle::NONE, model.may_swizzle_tiles());
                for (order, first_row, [width, height]) in PLANES {
                    let format = ImageFormat { order, channel_type: ChannelType::Unorm16 };
                    let shape = ImageShape { kind: ImageKind::D2, format, size: [width, height, 1] };
                    let [source, target] = [&from, &to].map(|frame| frame.import(&program, shape, first_row));
                    let pattern: Vec<u8> = (0..600 * height).map(|index| (index % 251) as u8).collect();
                    let inverse: Vec<u8> = pattern.iter().map(|byte| !byte).collect();

                    let extent = [600, height, 1];
                    let host =
                        Place::host_rows(HostMemory::copy_of(&pattern).unwrap(), Layout::packed(0, extent), extent)
                            .unwrap();
                    queue.run(Command::copy(queue, Place::whole(&source), host).unwrap()).unwrap();
                    assert!(from.plane(first_row, height) == pattern, "the host's write");
                    program.run("invert", &[width, height], None, &[&source, &target]);
                    assert!(to.plane(first_row, height) == inverse, "the kernel's read and write");
                    assert!(queue.read(&target).unwrap() == inverse, "the host's read");
                }
            }
        });
    }
}
