//! The application's share group, reached through a context of the driver's own.
//!
//! That context stays current on a thread of its own. So the application's state is never touched, and a command can
//! reach the objects from whichever thread runs it.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::mpsc::{self, Sender};
use std::thread;

use cruller_guest::Process;
use cruller_runtime::device::Failure;

use super::api::{CLAMP_READ_COLOR, Gl, PACK_ALIGNMENT, UNPACK_ALIGNMENT};
use super::window::{Exportable, Exported, WindowSystem};

/// The application's own context.
#[derive(Clone, Copy)]
pub struct Reference {
    pub system: &'static dyn WindowSystem,
    pub display: usize,
    pub context: usize,
}

impl Reference {
    pub fn is_current(self) -> bool {
        self.system.has_current_context()
    }

    /// Waits for the OpenGL commands that the calling thread has given.
    pub fn finish(self) {
        if self.is_current() {
            // SAFETY: a context is current.
            unsafe { (self.system.gl().glFinish)() }
        }
    }
}

/// OpenGL's functions, on the thread where the driver's context is current.
#[derive(Clone, Copy)]
pub struct Current(&'static Gl, PhantomData<*const ()>);

impl Deref for Current {
    type Target = Gl;

    fn deref(&self) -> &Gl {
        self.0
    }
}

type Job = Box<dyn FnOnce() + Send>;

pub struct Group {
    pub reference: Reference,
    own: usize,
    jobs: Sender<Job>,
    /// A fork does not copy the thread.
    process: Process,
}

impl Group {
    pub fn join(reference: Reference) -> Option<Group> {
        let (jobs, inbox) = mpsc::channel::<Job>();
        let serve = move || inbox.into_iter().for_each(|job| job());
        thread::Builder::new().name("cruller-gl".into()).spawn(serve).ok()?;
        let own = run_on(&jobs, move || reference.system.join(reference.display, reference.context))??;
        let group = Group { reference, own, jobs, process: Process::current() };
        // SAFETY: the context is current, and these take no pointer.
        let prepare = |gl: Current| unsafe {
            (gl.glPixelStorei)(PACK_ALIGNMENT, 1);
            (gl.glPixelStorei)(UNPACK_ALIGNMENT, 1);
            (gl.glClampColor)(CLAMP_READ_COLOR, 0);
        };
        group.run(prepare).ok().map(|()| group)
    }

    /// Runs `job` in the driver's context, and waits for it.
    pub fn run<T: Send + 'static>(&self, job: impl FnOnce(Current) -> T + Send + 'static) -> Result<T, Failure> {
        let gl = self.reference.system.gl();
        let run = || run_on(&self.jobs, move || job(Current(gl, PhantomData)));
        let done = self.process.is_current().then(run).flatten();
        done.ok_or_else(|| Failure::Fault("the thread that reaches OpenGL is gone".into()))
    }

    pub fn export(&self, object: Exportable) -> Option<Exported> {
        let (Reference { system, display, .. }, own) = (self.reference, self.own);
        self.run(move |_| system.export(display, own, object)).ok()?
    }
}

fn run_on<T: Send + 'static>(jobs: &Sender<Job>, job: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (reply, answer) = mpsc::sync_channel(1);
    jobs.send(Box::new(move || _ = reply.send(job()))).ok()?;
    answer.recv().ok()
}

impl Drop for Group {
    fn drop(&mut self) {
        // Otherwise the context goes with its display.
        let (Reference { system, display, .. }, own) = (self.reference, self.own);
        if system.is_open(display) {
            _ = self.run(move |_| system.leave(display, own));
        }
    }
}
