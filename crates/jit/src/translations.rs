//! The translated forms of one program, in memory and on disk.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use cruller_eu::dispatch::Dispatch;
use cruller_eu::fault::panic_text;
use parking_lot::Mutex;

use crate::compile::{Options, Translation, compile};
use crate::refusal::Refusal;
use crate::runtime::{Launch, Loaded};
use crate::variant::{Interests, Pattern, Variant};

/// Less code is made again within milliseconds, so storing it would cost a first start what it saves a second.
const BYTES_WORTH_STORING: usize = 32 << 10;

/// Keeps translations from one process to the next.
pub trait Store: std::fmt::Debug + Send + Sync {
    /// What [`Store::put`] was given for this key, whole and by this build of Cruller. It will be run.
    fn get(&self, key: &[u8]) -> Option<Vec<u8>>;
    fn put(&self, key: &[u8], bytes: &[u8]);
}

#[derive(Default)]
pub struct Translations {
    interests: OnceLock<Interests>,
    recent: Mutex<Recent>,
}

#[derive(Default)]
struct Recent {
    pattern: Pattern,
    /// The most recently used is last.
    variants: Vec<Entry>,
}

struct Entry {
    variant: Variant,
    options: Options,
    outcome: Result<Arc<Loaded>, Refusal>,
}

impl Translations {
    const CAPACITY: usize = 16;

    /// The code for a dispatch of the program.
    pub fn prepare(&self, dispatch: &Dispatch, options: Options, store: Option<&dyn Store>) -> Result<Launch, Refusal> {
        let interests = self.interests.get_or_init(|| Interests::of(dispatch));
        let Recent { pattern, variants } = &mut *self.recent.lock();
        // Arguments that keep changing must not crowd the variants out.
        let thorough = variants.len() < Self::CAPACITY / 2;
        let (variant, bases) = Variant::of(dispatch, interests, pattern, thorough);
        let entry = match variants.iter().rposition(|entry| entry.variant == variant && entry.options == options) {
            Some(index) => variants.remove(index),
            None => {
                let outcome = catch_unwind(AssertUnwindSafe(|| fetch_or_compile(dispatch, &variant, options, store)))
                    .unwrap_or_else(|panic| Err(Refusal::Bug(panic_text(&*panic).to_owned())))
                    .and_then(|translation| Loaded::new(translation).map_err(|error| Refusal::Memory(error.kind())))
                    .inspect_err(|refusal| log::warn!("a kernel is interpreted, which is far slower, since {refusal}"));
                Entry { variant: variant.clone(), options, outcome: outcome.map(Arc::new) }
            }
        };
        if variants.len() == Self::CAPACITY {
            variants.remove(0);
        }
        let outcome = entry.outcome.clone();
        variants.push(entry);
        Ok(Launch::new(outcome?, variant, bases))
    }
}

fn fetch_or_compile(
    dispatch: &Dispatch,
    variant: &Variant,
    options: Options,
    store: Option<&dyn Store>,
) -> Result<Translation, Refusal> {
    let Some(store) = store.filter(|_| std::env::var_os("CRULLER_JIT_DUMP").is_none()) else {
        return compile(dispatch, variant, options);
    };
    let circumstances = format!("{} {:?} {variant:?}\n", dispatch.model(), options.backend);
    let key = [circumstances.as_bytes(), &dispatch.program.bytes].concat();
    if let Some(translation) = store.get(&key).and_then(|bytes| postcard::from_bytes(&bytes).ok()) {
        log::debug!("a translation comes from the cache");
        return Ok(translation);
    }
    let translation = compile(dispatch, variant, options)?;
    if translation.image.bytes.len() >= BYTES_WORTH_STORING
        && let Ok(bytes) = postcard::to_stdvec(&translation)
    {
        store.put(&key, &bytes);
    }
    Ok(translation)
}
