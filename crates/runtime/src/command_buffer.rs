//! Commands that are recorded once and enqueued many times: `cl_khr_command_buffer`, with mutable dispatch.
//!
//! They run in the order in which they were recorded, which satisfies every synchronisation point.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::object::objects;
use crate::work::{Action, Sequence, Uses, Work};
use crate::{Attachment, Command, Error, Kernel, Queue, Result, WorkSize, require};

pub struct CommandBuffer {
    queue: Arc<Queue>,
    contents: Mutex<Contents>,
    attachment: Attachment,
}

/// The handle of a recorded launch, by which it is changed.
pub struct MutableLaunch {
    buffer: Weak<CommandBuffer>,
    index: usize,
    kernel: Arc<Kernel>,
    attachment: Attachment,
}
objects!(CommandBuffer, MutableLaunch);

#[derive(Default)]
struct Contents {
    entries: Vec<Entry>,
    is_final: bool,
    /// Made by the first enqueue after a change.
    sequence: Option<Arc<Sequence>>,
}

#[derive(Clone)]
struct Entry {
    /// A barrier has none, and nor has a launch without work-items or one that still lacks arguments.
    work: Option<Work>,
    lacks_arguments: bool,
    launch: Option<(Arc<MutableLaunch>, Dispatch)>,
}

/// What can be changed of a recorded launch.
#[derive(Clone)]
pub struct Dispatch {
    /// A copy of the application's kernel, with the arguments.
    pub kernel: Arc<Kernel>,
    pub global: SmallVec<[usize; 3]>,
    pub local: Option<SmallVec<[usize; 3]>>,
    pub offset: Option<SmallVec<[usize; 3]>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferState {
    Recording,
    /// Finalised, but a launch lacks an argument.
    Incomplete,
    Executable,
}

impl Dispatch {
    fn entry(self, queue: &Queue, handle: Arc<MutableLaunch>) -> Result<Entry> {
        let size = WorkSize { global: &self.global, local: self.local.as_deref(), offset: self.offset.as_deref() };
        let lacks_arguments = !self.kernel.has_all_arguments();
        let work = match lacks_arguments {
            true => self.kernel.range_on(queue, size).map(|_| None)?,
            false => Command::launch(queue, &self.kernel, size)?.work,
        };
        Ok(Entry { work, lacks_arguments, launch: Some((handle, self)) })
    }

    fn is_uniform(&self) -> bool {
        let divides = |(global, &local): (&usize, &usize)| global.is_multiple_of(local);
        self.local.as_ref().is_none_or(|local| self.global.iter().zip(local).all(divides))
    }
}

impl Contents {
    fn state(&self) -> BufferState {
        if !self.is_final {
            BufferState::Recording
        } else if self.sequence.is_none() && self.entries.iter().any(|entry| entry.lacks_arguments) {
            BufferState::Incomplete
        } else {
            BufferState::Executable
        }
    }
}

impl CommandBuffer {
    pub fn new(queue: Arc<Queue>) -> Arc<CommandBuffer> {
        Arc::new(CommandBuffer { queue, contents: Mutex::default(), attachment: Attachment::new() })
    }

    pub fn queue(&self) -> &Arc<Queue> {
        &self.queue
    }

    pub fn state(&self) -> BufferState {
        self.contents.lock().state()
    }

    /// Whether a command of this buffer gave that synchronisation point.
    pub fn has_point(&self, point: u32) -> bool {
        (1..=self.contents.lock().entries.len()).contains(&(point as usize))
    }

    /// Adds a fill, a copy or a barrier that was made for the buffer's queue. Gives its synchronisation point.
    pub fn record(&self, command: Command) -> Result<u32> {
        self.add(|_| Ok(Entry { work: command.work, lacks_arguments: false, launch: None }))
    }

    /// Adds a launch, whose kernel may still lack arguments.
    pub fn record_launch(self: &Arc<Self>, kernel: &Arc<Kernel>, size: WorkSize) -> Result<(u32, Arc<MutableLaunch>)> {
        let (global, local, offset) = (size.global.into(), size.local.map(Into::into), size.offset.map(Into::into));
        let dispatch = Dispatch { kernel: kernel.duplicate(), global, local, offset };
        let mut made = None;
        let point = self.add(|index| {
            let (buffer, kernel, attachment) = (Arc::downgrade(self), kernel.clone(), Attachment::new());
            let handle = made.insert(Arc::new(MutableLaunch { buffer, index, kernel, attachment }));
            dispatch.entry(&self.queue, handle.clone())
        })?;
        Ok((point, made.expect("the entry was made")))
    }

    fn add(&self, entry: impl FnOnce(usize) -> Result<Entry>) -> Result<u32> {
        let mut contents = self.contents.lock();
        require(!contents.is_final, Error::InvalidOperation)?;
        let entry = entry(contents.entries.len())?;
        contents.entries.push(entry);
        Ok(contents.entries.len() as u32)
    }

    pub fn finalize(&self) -> Result<()> {
        require(!std::mem::replace(&mut self.contents.lock().is_final, true), Error::InvalidOperation)
    }

    /// A command for `queue` that runs the buffer as it is now.
    pub fn replay(&self, queue: &Queue) -> Result<Command> {
        self.queue.context().require_same(queue.context())?;
        require(queue.device_index() == self.queue.device_index(), Error::InvalidDevice)?;
        let mut contents = self.contents.lock();
        require(contents.state() == BufferState::Executable, Error::InvalidOperation)?;
        let Contents { entries, sequence, .. } = &mut *contents;
        let works = || entries.iter().filter_map(|entry| entry.work.clone()).collect();
        let sequence = sequence.get_or_insert_with(|| Arc::new(Sequence::new(works()))).clone();
        drop(contents);
        sequence.note_enqueue(queue.executor());
        Ok(Command::doing(Uses::new(), Action::Sequence(sequence)))
    }

    /// Makes every change or none. Runs that were enqueued before are not affected.
    pub fn update<F>(&self, changes: impl IntoIterator<Item = (Arc<MutableLaunch>, F)>) -> Result<()>
    where
        F: FnOnce(&mut Dispatch) -> Result<()>,
    {
        let mut contents = self.contents.lock();
        require(contents.is_final, Error::InvalidOperation)?;
        let mut replaced = Vec::new();
        let outcome = changes.into_iter().try_for_each(|(handle, change)| {
            require(std::ptr::eq(handle.buffer.as_ptr(), self), Error::InvalidMutableCommand)?;
            let (index, before) = (handle.index, contents.entries[handle.index].dispatch());
            let mut dispatch = Dispatch { kernel: before.kernel.duplicate(), ..before.clone() };
            change(&mut dispatch)?;
            let keeps_uniformity = dispatch.is_uniform() == before.is_uniform();
            let entry = dispatch.entry(&self.queue, handle)?;
            require(keeps_uniformity, Error::InvalidOperation)?;
            replaced.push((index, std::mem::replace(&mut contents.entries[index], entry)));
            Ok(())
        });
        let outdated = contents.sequence.take_if(|_| outcome.is_ok() && !replaced.is_empty());
        if outcome.is_err() {
            replaced.iter_mut().rev().for_each(|(index, entry)| std::mem::swap(&mut contents.entries[*index], entry));
        }
        // Dropping an argument may call the application, which may come back here.
        drop(contents);
        drop((outdated, replaced));
        outcome
    }
}

impl Entry {
    fn dispatch(&self) -> &Dispatch {
        &self.launch.as_ref().expect("only a launch has a handle").1
    }
}

impl MutableLaunch {
    pub fn buffer(&self) -> Result<Arc<CommandBuffer>> {
        self.buffer.upgrade().ok_or(Error::InvalidMutableCommand)
    }

    /// The one that the application recorded.
    pub fn kernel(&self) -> &Arc<Kernel> {
        &self.kernel
    }

    pub fn dispatch(&self) -> Result<Dispatch> {
        Ok(self.buffer()?.contents.lock().entries[self.index].dispatch().clone())
    }
}
