//! What `cruller check` learns from the calls themselves. Without that command, each function here returns at once.

mod commands;
mod misuse;
mod stack;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use cruller_debug::{Class, Finding, Frame, HostChecker, Journal, Options, Party};
use cruller_guest::Process;
use cruller_intel::Tool;
use cruller_runtime::Error;
use parking_lot::Mutex;

pub use commands::{enqueue, finish, finish_all, note_end, note_profiled, wait};
use stack::Stack;

struct Watch {
    journal: Arc<Journal>,
    host: Arc<HostChecker>,
    process: Process,
    /// If leaks are wanted: by handle, what the application holds and where it got it.
    held: Option<Mutex<BTreeMap<usize, (&'static str, Stack)>>>,
}

static WATCH: LazyLock<Option<Watch>> = LazyLock::new(|| {
    let (_, file) = Tool::from_env().filter(|(tool, _)| *tool == Tool::Check)?;
    let Options { leaks, timeout } = Options::from_env();
    let held = leaks.then(Mutex::default);
    let journal = Arc::new(Journal::new(file));
    Some(Watch {
        host: Arc::new(HostChecker::new(journal.clone(), timeout)),
        journal,
        process: Process::current(),
        held,
    })
});

impl Watch {
    /// If the file cannot be written, the next launch fails for the same reason.
    fn report(&self, finding: Finding) {
        _ = self.journal.report(finding);
    }
}

/// `body` is the name of a type within the entry point.
#[cold]
pub fn report_failure(body: &str, error: &Error) {
    if let Some(watch) = &*WATCH
        && let Some(finding) = misuse::describe(misuse::call_in(body), error, || Stack::capture().frames())
    {
        watch.report(finding);
    }
}

/// A call works only because the driver still holds an object that the application has let go.
#[cold]
pub fn report_released(noun: &str) {
    if let Some(watch) = &*WATCH {
        let message = format!("the program has released its last reference to the {noun} that it passes");
        watch.report(misuse::unrefused(noun, message, "release it after its last use", Stack::capture().frames()));
    }
}

/// OpenCL 2.1 made this an empty range, but no program means it so.
#[cold]
pub fn report_missing_range() {
    if let Some(watch) = &*WATCH {
        let (call, fix) = ("clEnqueueNDRangeKernel", "pass it after the offset, which may be null");
        let message = format!("{call} runs nothing, since its global size is null");
        watch.report(misuse::unrefused(call, message, fix, Stack::capture().frames()));
    }
}

fn held() -> Option<&'static Mutex<BTreeMap<usize, (&'static str, Stack)>>> {
    WATCH.as_ref()?.held.as_ref()
}

/// The application has its first reference to an object.
pub fn note_held(handle: usize, noun: &'static str) {
    if let Some(held) = held() {
        let stack = Stack::capture();
        held.lock().insert(handle, (noun, stack));
    }
}

pub fn note_released(handle: usize) {
    if let Some(held) = held() {
        held.lock().remove(&handle);
    }
}

fn leaks(held: &BTreeMap<usize, (&'static str, Stack)>) -> impl Iterator<Item = Finding> + use<> {
    let mut counts = BTreeMap::<(&Stack, &str), usize>::new();
    held.values().for_each(|(noun, stack)| *counts.entry((stack, noun)).or_default() += 1);
    let counts: Vec<(Vec<Frame>, String, usize)> =
        counts.into_iter().map(|((stack, noun), count)| (stack.frames(), noun.to_owned(), count)).collect();
    counts.into_iter().map(|(frames, noun, count)| {
        let message = match count {
            1 => format!("this {noun} is never released"),
            _ => format!("{count} {noun}s from this call are never released"),
        };
        Finding::of_host(Class::Leak, &noun, message, vec![Party::host("the program gets it here", frames)])
    })
}

extern "C" fn at_exit() {
    let Some(Some(watch)) = LazyLock::get(&WATCH) else { return };
    // A forked child leaves its parent's objects to the parent.
    if watch.process.is_current() {
        watch.host.note_exit();
        watch.held.iter().flat_map(|held| leaks(&held.lock())).for_each(|finding| watch.report(finding));
    }
}

/// Unlike a function given to `atexit`, this runs after the destructors of the program's static objects.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = at_exit;
