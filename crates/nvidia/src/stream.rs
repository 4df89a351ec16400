//! A queue's CUDA stream. Fences are CUDA events, and recordings are CUDA graphs.

use std::any::Any;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cruller_runtime::HostMemory;
use cruller_runtime::device::{
    self, Failure, Fence, Layout, Passed, Recording, Side, Started, Step, StreamLimits, Submission, Transfers,
};
use parking_lot::Mutex;

use crate::buffer::{Buffer, Rows, is_dword_fill, send_rows};
use crate::context::{Context, Object};
use crate::cuda::{Cuda, Handle, RELAXED_CAPTURE, Status};
use crate::event::{Clock, Event, Events};
use crate::launch::{Kernel, MOST_PARAM_BYTES};
use crate::staging::{self, Direction, Pinned, Staging};

pub struct Stream {
    stream: Object,
    events: Arc<Events>,
    /// For kernels that read their parameters from memory. They take turns, since the stream keeps their order.
    params: OnceLock<Buffer>,
    staging: Arc<Mutex<Option<Staging>>>,
    /// For short reads, from the first on.
    page: Mutex<Option<Pinned>>,
}

struct Graph(Object);

impl Recording for Graph {}

/// The events before and between the steps, if they are timed, and the one after them.
struct End {
    marks: Vec<Event>,
    end: Result<Event, Failure>,
}

impl Stream {
    pub fn new(context: &Arc<Context>, staging: Arc<Mutex<Option<Staging>>>) -> Result<Stream, Failure> {
        let (params, page) = Default::default();
        Ok(Stream { stream: context.create_stream()?, events: Events::new(context), params, staging, page })
    }

    fn send(&self, cuda: &Cuda, step: &Step<'_>) -> Result<(), Failure> {
        let stream = self.stream.handle;
        match *step {
            Step::Launch(kernel, ref launch) => {
                let kernel = Kernel::of(kernel);
                kernel.send(cuda, stream, launch, kernel.copies_params().then(|| self.params()).transpose()?)
            }
            Step::Fill { buffer, ref range, pattern } => {
                Buffer::of(buffer).send_fill(cuda, stream, range.clone(), pattern)
            }
            Step::Copy { to, from, extent } => self
                .copy_staged(cuda, to, from, extent)
                .unwrap_or_else(|| send_rows(cuda, stream, rows(to, extent), rows(from, extent), extent)),
            Step::Replay(recording) => {
                let Graph(graph) = (recording as &dyn Any).downcast_ref().expect("a device gets its own recordings");
                let graphs = cuda.graphs.as_ref().expect("only a driver with graphs records");
                // SAFETY: the graph and the stream are live, and the runtime keeps what the graph refers to.
                cuda.check(unsafe { (graphs.launch)(graph.handle, stream) })
            }
        }
    }

    /// Makes the copy at once, if it is a long one with ordinary host memory, and no other stream is making such a one.
    fn copy_staged(&self, cuda: &Cuda, to: Side, from: Side, extent: [usize; 3]) -> Option<Result<(), Failure>> {
        let [bytes @ (staging::LEAST_BYTES..), 1, 1] = extent else { return None };
        let (direction, host, buffer, layout) = match (to, from) {
            (Side::Buffer(buffer, at), Side::Host(host, on)) => {
                (Direction::ToDevice, host.slice(on.offset, bytes), buffer, at)
            }
            (Side::Host(host, on), Side::Buffer(buffer, at)) => {
                (Direction::ToHost, host.slice(on.offset, bytes), buffer, at)
            }
            _ => return None,
        };
        // SAFETY: the driver only looks the address up.
        if unsafe { (cuda.pinned_flags)(&mut 0, host.address() as Handle) } == Status::SUCCESS {
            return None;
        }
        self.events.drain(cuda, self.stream.handle).ok()?;
        let mut staging = self.staging.try_lock()?;
        if staging.is_none() {
            *staging = Staging::new(&self.stream.context).ok();
        }
        Some(staging.as_mut()?.copy(direction, &host, Buffer::of(buffer).memory.handle + layout.offset as Handle))
    }

    /// Makes the step at once if it reads a few bytes, as programs do to learn a result. The stream is then idle.
    fn read_at_once(&self, cuda: &Cuda, step: &Step<'_>) -> Option<()> {
        let &Step::Copy { to: Side::Host(host, on), from: from @ Side::Buffer(..), extent } = step else { return None };
        let [bytes @ ..=HostMemory::PAGE, 1, 1] = extent else { return None };
        let mut page = self.page.try_lock()?;
        if page.is_none() {
            *page = Pinned::new(&self.stream.context, HostMemory::PAGE).ok();
        }
        let page = &page.as_ref()?.pages;
        let to = Rows::on_host(page, Layout::packed(0, extent), extent);
        send_rows(cuda, self.stream.handle, to, rows(from, extent), extent).ok()?;
        self.events.drain(cuda, self.stream.handle).ok()?;
        host.copy_from(on.offset, page, 0, bytes);
        Some(())
    }

    fn params(&self) -> Result<&Buffer, Failure> {
        match self.params.get() {
            Some(buffer) => Ok(buffer),
            None => Buffer::new(&self.stream.context, MOST_PARAM_BYTES).map(|made| self.params.get_or_init(|| made)),
        }
    }

    fn start(&self, cuda: &Cuda, submission: &Submission<'_>) -> Result<Option<Started>, Failure> {
        // Any other kind of fence has passed already.
        for fence in submission.after.iter().filter_map(|fence| (&**fence as &dyn Any).downcast_ref::<End>()) {
            fence.end.as_ref().map_err(Failure::clone)?.hold_back(cuda, self.stream.handle)?;
        }
        let clock = if submission.timed { Clock::Read } else { Clock::Ignored };
        let (mut marks, mut steps) = (Vec::new(), 0);
        for step in submission.steps {
            if steps + 1 == submission.steps.len() && !submission.timed && self.read_at_once(cuda, step).is_some() {
                return Ok(Some(Started { steps: steps + 1, fence: Arc::new(Passed::default()) }));
            }
            let mark = submission.timed.then(|| self.events.record(cuda, self.stream.handle, clock)).transpose();
            let Ok(mark) = mark.and_then(|mark| self.send(cuda, step).map(|()| mark)) else { break };
            marks.extend(mark);
            steps += 1;
        }
        if steps == 0 {
            return Ok(None);
        }
        // A copy to ordinary host memory has ended by now, and an event would take another trip to the GPU and back.
        let was_read = matches!(submission.steps[steps - 1], Step::Copy { to: Side::Host(..), .. });
        // SAFETY: the stream is live.
        if was_read && !submission.timed && unsafe { (cuda.stream_query)(self.stream.handle) } == Status::SUCCESS {
            return Ok(Some(Started { steps, fence: Arc::new(Passed::default()) }));
        }
        let end = self.events.record(cuda, self.stream.handle, clock);
        if end.is_err() {
            // With no event to wait for later, the steps must end now.
            _ = self.events.drain(cuda, self.stream.handle);
        }
        Ok(Some(Started { steps, fence: Arc::new(End { marks, end }) }))
    }

    /// The stream must be one that nothing else uses.
    fn capture(&self, cuda: &Cuda, steps: &[Step<'_>]) -> Result<Option<Object>, Failure> {
        let (Some(graphs), context) = (&cuda.graphs, &self.stream.context) else { return Ok(None) };
        // SAFETY: the stream is live and idle.
        cuda.check(unsafe { (graphs.begin_capture)(self.stream.handle, RELAXED_CAPTURE) })?;
        let sent = steps.iter().try_for_each(|step| self.send(cuda, step));
        // SAFETY: the capture began above.
        let end = |_: &Cuda, graph: &mut Handle| unsafe { (graphs.end_capture)(self.stream.handle, graph) };
        let template = context.create(end, |_| graphs.destroy)?;
        sent?;
        // SAFETY: the template is live.
        let instantiate = |_: &Cuda, graph: &mut Handle| unsafe { (graphs.instantiate)(graph, template.handle, 0) };
        context.create(instantiate, |_| graphs.destroy_instance).map(Some)
    }
}

impl device::Stream for Stream {
    fn limits(&self) -> StreamLimits {
        StreamLimits {
            run_time: Duration::from_millis(20),
            in_flight: 3,
            transfers: Transfers::All,
            times_steps: true,
            is_cheap: true,
        }
    }

    fn submit(&self, submission: &Submission<'_>) -> Option<Started> {
        self.stream.context.enter(|cuda| self.start(cuda, submission)).ok()?
    }

    fn record(&self, steps: &[Step<'_>]) -> Option<Box<dyn Recording>> {
        // A graph would read the host's temporary bytes again at each replay.
        let needs_host = |step: &Step<'_>| match *step {
            Step::Launch(kernel, _) => Kernel::of(kernel).copies_params(),
            Step::Fill { ref range, pattern, .. } => !is_dword_fill(range, pattern),
            Step::Copy { to, from, .. } => matches!(to, Side::Host(..)) || matches!(from, Side::Host(..)),
            Step::Replay(_) => true,
        };
        if steps.is_empty() || steps.iter().any(needs_host) {
            return None;
        }
        let context = &self.stream.context;
        let graph = Stream::new(context, Arc::default()).and_then(|own| context.enter(|cuda| own.capture(cuda, steps)));
        Some(Box::new(Graph(graph.inspect_err(|why| log::warn!("cannot make a CUDA graph: {why}")).ok()??)))
    }
}

impl Fence for End {
    fn wait(&self) -> Passed {
        Passed::together(self.end.as_ref().map_err(Failure::clone).and_then(|end| {
            end.wait()?;
            let ends = self.marks.iter().skip(1).chain([end]);
            self.marks.iter().zip(ends).map(|(start, end)| end.time_since(start)).collect()
        }))
    }
}

fn rows(side: Side<'_>, extent: [usize; 3]) -> Rows {
    match side {
        Side::Host(memory, layout) => Rows::on_host(memory, layout, extent),
        Side::Buffer(buffer, layout) => Buffer::of(buffer).rows(layout),
    }
}
