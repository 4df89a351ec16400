//! What the fuzzers in `fuzz/` share with the property tests: a [`Target`] for each kind of input that Cruller reads.
//!
//! `docs/contributing/fuzzing.md` says how to run them.

mod canaries;
mod guarded;
mod header;
mod mutations;
mod panics;
mod patience;
mod samples;
pub mod targets;
#[cfg(test)]
mod tests;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use header::Header;
pub use panics::Finding;

/// Changes an input's body. It may borrow from another's.
type Mutation = fn(Header, &mut Vec<u8>, &[u8], &mut SmallRng);

/// One kind of input. Each input is a [`Header`] and a body.
pub struct Target {
    pub name: &'static str,
    /// Makes one in so many of the seeds.
    seeds: fn(usize) -> Vec<Vec<u8>>,
    mutation: Mutation,
    /// Says whether the body was accepted.
    run: fn(Header, &[u8]) -> bool,
}

impl Target {
    /// Valid inputs from the project's tests: one in `sparseness` of them.
    pub fn seeds(&self, sparseness: usize) -> Vec<Vec<u8>> {
        (self.seeds)(sparseness)
    }

    /// A changed copy of `input`, perhaps with a part of `donor`.
    pub fn mutate(&self, input: &[u8], donor: &[u8], seed: u64) -> Vec<u8> {
        let random = &mut SmallRng::seed_from_u64(seed);
        let (header, body) = Header::split(input);
        let header = if random.random_ratio(1, 8) { header.changed(random) } else { header };
        let mut body = body.to_vec();
        for _ in 0..if random.random() { 1 } else { random.random_range(1..4) } {
            (self.mutation)(header, &mut body, Header::split(donor).1, random);
        }
        header.join(&body)
    }

    /// Whether the input was accepted. Any panic is a finding, also one that the library turns into an error.
    pub fn run(&self, input: &[u8]) -> Result<bool, Finding> {
        let (header, body) = Header::split(input);
        panics::watch(|| (self.run)(header, body))
    }
}
