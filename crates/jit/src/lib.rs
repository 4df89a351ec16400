//! The JIT: translates Gen code to x86-64 with AVX2. `docs/jit.md` describes it.

mod images;
mod layout;
mod runtime;
mod slow;
mod ssa;
#[cfg(test)]
mod tests;
mod translate;
mod variant;
mod x86;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use memmap2::{Mmap, MmapMut};
use parking_lot::Mutex;

use cruller_eu::dispatch::Dispatch;
use images::Named;
use layout::Layout;
pub use runtime::{Launch, Workspace};
use ssa::Schedule;
use variant::Variant;

/// Why a kernel is left to the interpreter.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("it has {0}")]
    Construct(&'static str),
    #[error("an instruction could not be encoded: {0}")]
    Encoding(#[from] iced_x86::IcedError),
    #[error("the JIT has failed on it")]
    Bug,
    #[error("executable memory was refused: {0}")]
    Memory(#[from] std::io::Error),
}

struct Compiled {
    code: Mmap,
    entry: usize,
    layout: Layout,
}

/// The compiled forms of one program.
#[derive(Default)]
pub struct Translations {
    named: OnceLock<Named>,
    /// The most recently used is last. `None` stands for a refusal.
    variants: Mutex<Vec<(Variant, Option<Arc<Compiled>>)>>,
}

impl Translations {
    const CAPACITY: usize = 16;

    fn get(&self, dispatch: &Dispatch, variant: &Variant) -> Option<Arc<Compiled>> {
        let mut variants = self.variants.lock();
        let entry = match variants.iter().rposition(|(known, _)| known == variant) {
            Some(index) => variants.remove(index),
            None => {
                let compiled =
                    catch_unwind(AssertUnwindSafe(|| compile(dispatch, variant))).unwrap_or(Err(Refusal::Bug));
                let compiled = compiled.inspect_err(|refusal| log::info!("a kernel is interpreted, since {refusal}"));
                (variant.clone(), compiled.ok().map(Arc::new))
            }
        };
        if variants.len() == Self::CAPACITY {
            variants.remove(0);
        }
        variants.push(entry);
        variants.last()?.1.clone()
    }

    /// The compiled kernel for a dispatch, or `None` to have it interpreted.
    pub fn prepare(&self, dispatch: &Dispatch) -> Option<Launch> {
        if !x86::is_supported() {
            return None;
        }
        let (variant, bases) = Variant::of(dispatch, self.named.get_or_init(|| Named::in_program(dispatch.program)));
        let compiled = self.get(dispatch, &variant)?;
        Some(Launch::new(compiled, variant, bases))
    }
}

fn compile(dispatch: &Dispatch, variant: &Variant) -> Result<Compiled, Refusal> {
    let (mut function, mut layout) = translate::translate(dispatch.program, dispatch.generation(), variant)?;
    let schedule = Schedule::new(&mut function);
    let image = x86::emit(&function, &schedule, &mut layout)?;
    dump(&image);
    let mut pages = MmapMut::map_anon(image.bytes.len())?;
    pages.copy_from_slice(&image.bytes);
    Ok(Compiled { code: pages.make_exec()?, entry: image.entry, layout })
}

/// Writes the machine code to the directory that `CRULLER_JIT_DUMP` names, for a disassembler.
fn dump(image: &x86::Image) {
    static KERNELS: AtomicU32 = AtomicU32::new(0);
    let Some(directory) = std::env::var_os("CRULLER_JIT_DUMP") else { return };
    let path = Path::new(&directory).join(format!("{}.x86", KERNELS.fetch_add(1, Ordering::Relaxed)));
    if let Err(error) = std::fs::write(&path, &image.bytes[image.entry..]) {
        log::warn!("cannot write {}: {error}", path.display());
    }
}
