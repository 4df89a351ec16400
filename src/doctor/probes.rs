//! One small experiment for each rule of the hardware that its sources leave in doubt.

use std::iter::{repeat, repeat_n};
use std::time::{Duration, Instant};

use cruller_hw::Model;
use cruller_runtime::ArgValue::{Bytes, Memory as Object};
use cruller_runtime::device::{ChannelOrder, ChannelType, ImageFormat, ImageKind, ImageShape};
use cruller_runtime::{Event, HostMemory, Memory, MemoryFlags, Queue, QueueFlags, Status};

use super::bench::{Bench, Outcome, compare, to_bytes};

pub struct Probe {
    pub name: &'static str,
    /// What should hold.
    pub claim: &'static str,
    pub applies: fn(Model) -> bool,
    pub run: fn(&Bench) -> Outcome,
}

const fn probe(name: &'static str, run: fn(&Bench) -> Outcome, claim: &'static str) -> Probe {
    Probe { name, claim, applies: |_| true, run }
}

pub const PROBES: &[Probe] = &[
    probe("walker-start", walker_start, "the slices of a grid hold each group once"),
    probe("payload", payload, "the largest payload reaches every thread"),
    probe("largest-group", largest_group, "the largest group shares 64 KiB across a barrier"),
    probe("thread-ids", thread_ids, "every thread has private memory of its own"),
    probe("flat-addresses", flat_addresses, "words, bytes and atomics work through any pointer"),
    probe("border", border, "the border is opaque where a format has no alpha"),
    probe("image-layout", image_layout, "the host and the GPU agree on where texels lie"),
    probe("image-fence", image_fence, "a kernel reads the texels that it wrote"),
    Probe { applies: Model::has_denormal_modes, ..probe("denormals", denormals, "denormal floats add and divide") },
    probe("rounding", rounding, "arithmetic rounds to the nearest"),
    Probe {
        applies: Model::has_preemption,
        ..probe("preemption", preemption, "two clients take turns and lose nothing")
    },
    probe("chain", chain, "launches in one batch see each other's results"),
    probe("host-memory", host_memory, "the host and the GPU see each other's writes"),
    probe("clock", clock, "the GPU's clock keeps the host's time"),
];

const WORDS: ImageFormat = ImageFormat { order: ChannelOrder::R, channel_type: ChannelType::Uint32 };

/// Has each group count itself.
fn tally(bench: &Bench, [columns, rows, planes]: [usize; 3], rounds: u32) -> Outcome {
    const ITEMS: usize = 32;
    let counts = bench.zeros(columns * rows * planes)?;
    let args = [Object(&counts), Bytes(&rounds.to_le_bytes())];
    bench.run("tally", &[ITEMS * columns, rows, planes], &[ITEMS, 1, 1], &args)?;
    bench.expect("each group's count", &counts, repeat(1))
}

/// A kernel's first launch is always sliced, and a row of this grid is more than any GPU runs at once.
fn walker_start(bench: &Bench) -> Outcome {
    tally(bench, [601, 3, 2], 0)
}

fn payload(bench: &Bench) -> Outcome {
    let group = [bench.largest_group("look_up")? / 4, 2, 2];
    let out = bench.zeros(4 * group[0])?;
    bench.run("look_up", &group, &group, &[Object(&out), Bytes(&to_bytes(1..=256))])?;
    bench.expect("the argument", &out, (1..=256).cycle())
}

fn largest_group(bench: &Bench) -> Outcome {
    let items = bench.largest_group("mirror")?;
    let out = bench.zeros(8 * items)?;
    bench.run("mirror", &[8 * items], &[items], &[Object(&out)])?;
    bench.expect("local memory", &out, repeat(1))
}

fn thread_ids(bench: &Bench) -> Outcome {
    // Enough, and slow enough, to take every thread at once.
    let items = 2 * 32 * bench.part.threads() as usize;
    let out = bench.zeros(items)?;
    bench.run("keep_privately", &[items], &[32], &[Object(&out), Bytes(&500u32.to_le_bytes())])?;
    bench.expect("private memory", &out, 1..)
}

fn flat_addresses(bench: &Bench) -> Outcome {
    let words = bench.buffer(0..256)?;
    bench.run("follow", &[256], &[], &[Object(&words)])?;
    bench.expect("the buffer", &words, (0..256).map(|word| 0x10000 + word * 0x101))
}

fn border(bench: &Bench) -> Outcome {
    use {ChannelOrder::*, ChannelType::*};
    for (order, channel_type, alpha) in [
        (R, Float, 1),
        (Rg, Float, 1),
        (Rg, Unorm8, 1),
        (R, Unorm8, 1),
        (Rgba, Float, 0),
        (R, Uint32, 1),
        (Rgba, Uint32, 0),
    ] {
        let format = ImageFormat { order, channel_type };
        let shape = ImageShape { kind: ImageKind::D2, format, size: [4, 1, 1] };
        let (image, out) = (bench.image(shape, repeat_n(0x4040_4040, format.pixel_size()))?, bench.zeros(4)?);
        let kernel = if channel_type == Uint32 { "border_ui" } else { "border_f" };
        bench.run(kernel, &[1], &[], &[Object(&out), Object(&image)])?;
        bench.expect(format, &out, [0, 0, 0, alpha])?;
    }
    Ok(())
}

/// The sizes cross a tile in both directions, and need every kind of padding.
fn image_layout(bench: &Bench) -> Outcome {
    for (kernel, kind, depth) in
        [("number_2d", ImageKind::D2, 1), ("number_2d_array", ImageKind::D2Array, 3), ("number_3d", ImageKind::D3, 3)]
    {
        let shape = ImageShape { kind, format: WORDS, size: [37, 35, depth] };
        let texels = 37 * 35 * depth;
        let (from, to) = (bench.image(shape, (7..).take(texels))?, bench.image(shape, (9..).take(texels))?);
        let seen = bench.zeros(texels)?;
        bench.run(kernel, &shape.size, &[], &[Object(&seen), Object(&from), Object(&to)])?;
        bench.expect((kind, "read"), &seen, 7..)?;
        bench.expect((kind, "written"), &to, 0..)?;
    }
    Ok(())
}

fn image_fence(bench: &Bench) -> Outcome {
    let image = bench.image(ImageShape { kind: ImageKind::D2, format: WORDS, size: [256, 1, 1] }, 0..256)?;
    let seen = bench.zeros(256)?;
    bench.run("count_in_image", &[256], &[], &[Object(&seen), Object(&image)])?;
    bench.expect("the texels", &seen, 3..)
}

fn denormals(bench: &Bench) -> Outcome {
    let floats = bench.buffer([0x6000, 0x2000])?;
    bench.run("tiny", &[1], &[], &[Object(&floats)])?;
    bench.expect("the sum and the quotient", &floats, [0x8000, 3072f32.to_bits()])
}

fn rounding(bench: &Bench) -> Outcome {
    const PAIRS: usize = 256;
    let pairs = || (1..=PAIRS).map(|index| [(index as f64).sqrt() / 3.0, 7.0 / (index + 2) as f64]);
    let singles = || pairs().map(|pair| pair.map(|value| value as f32));
    let floats = bench.buffer(singles().flatten().map(f32::to_bits))?;
    bench.run("round_floats", &[PAIRS], &[], &[Object(&floats)])?;
    bench.expect("floats", &floats, singles().flat_map(|[a, b]| [a + b, a.mul_add(b, a)]).map(f32::to_bits))?;
    if bench.part.model.has_doubles() {
        let words = |value: f64| [value.to_bits() as u32, (value.to_bits() >> 32) as u32];
        let doubles = bench.buffer(pairs().flatten().flat_map(words))?;
        bench.run("round_doubles", &[PAIRS], &[], &[Object(&doubles)])?;
        bench.expect("doubles", &doubles, pairs().flat_map(|[a, b]| [a / b, a.sqrt()]).flat_map(words))?;
    }
    Ok(())
}

/// Linux lets two busy contexts have a millisecond each in turn.
fn preemption(bench: &Bench) -> Outcome {
    let compete =
        |bench: &Bench| [0, 100, 100, 100].into_iter().try_for_each(|rounds| tally(bench, [1 << 15, 1, 1], rounds));
    let rival = Bench::open(&bench.node)?;
    std::thread::scope(|scope| {
        let other = scope.spawn(|| compete(&rival));
        compete(bench).and(other.join().map_err(|_| "the second client panicked")?)
    })
}

fn chain(bench: &Bench) -> Outcome {
    const CELLS: u32 = 64;
    const LINKS: u32 = 32;
    let (context, buffers) = (bench.queue.context(), [bench.buffer(0..CELLS)?, bench.zeros(CELLS as usize)?]);
    let untimed = Queue::with(context, bench.queue.device(), QueueFlags::empty())?;
    // Launches share a batch only once they are known to be short.
    for done in (1..=4).map(|round| round * LINKS) {
        let gate = Event::user(context);
        for link in 0..LINKS as usize {
            let args = [Object(&buffers[1 - link % 2]), Object(&buffers[link % 2])];
            untimed.enqueue(bench.command("shift", &[CELLS as usize], &[], &args)?, std::slice::from_ref(&gate))?;
        }
        gate.set_status(Status::COMPLETE)?;
        untimed.finish()?;
        bench.expect("the cells", &buffers[0], (done..).map(|cell| cell % CELLS + done))?;
    }
    Ok(())
}

/// The same lines of the caches go back and forth.
fn host_memory(bench: &Bench) -> Outcome {
    const CELLS: usize = 4096;
    let wrap = |host: &HostMemory| {
        Memory::buffer(bench.queue.context(), MemoryFlags::USE_HOST, host.len(), Some(host.clone()))
    };
    let allocate = || HostMemory::allocate(4 * CELLS, HostMemory::PAGE);
    let (to, from) = (allocate()?, allocate()?);
    to.fill(&[0]);
    let (results, values, own) = (wrap(&to)?, wrap(&from)?, bench.zeros(CELLS)?);
    for round in 1..=4u32 {
        from.fill(&round.to_le_bytes());
        bench.run("shift", &[CELLS], &[], &[Object(&own), Object(&values)])?;
        bench.expect("the driver's memory", &own, repeat(round + 1))?;
        bench.run("shift", &[CELLS], &[], &[Object(&results), Object(&own)])?;
        compare("the application's memory", &to.to_vec(), repeat(round + 2))?;
    }
    Ok(())
}

fn clock(bench: &Bench) -> Outcome {
    const TOLERANCE: f64 = 0.01;
    // Each reading is taken at some time between two of the host's.
    let read = || cruller_intel::read_clock(&bench.node).map(|ticks| (ticks, Instant::now()));
    let (before_first, (first, after_first)) = (Instant::now(), read()?);
    std::thread::sleep(Duration::from_millis(50));
    let (before_last, (last, after_last)) = (Instant::now(), read()?);
    let [least, most] = [after_last - before_first, before_last - after_first]
        .map(|time| f64::from(last.wrapping_sub(first)) / time.as_secs_f64());
    let expected = bench.part.timestamp_hz as f64;
    if (least * (1.0 - TOLERANCE)..most * (1.0 + TOLERANCE)).contains(&expected) {
        return Ok(());
    }
    Err(format!("it counts from {least:.0} to {most:.0} ticks a second, not {expected}").into())
}

#[cfg(test)]
mod tests {
    use cruller_hw::errata::{self, Remedy};

    use super::*;

    #[test]
    fn each_doubted_erratum_has_a_probe() {
        for erratum in errata::ALL {
            let Remedy::Doubted(name) = erratum.remedy else { continue };
            let probe = PROBES.iter().find(|probe| probe.name == name).expect(name);
            assert!(
                cruller_hw::Part::all().all(|part| !erratum.affects(&part) || (probe.applies)(part.model)),
                "{name}"
            );
        }
    }
}
