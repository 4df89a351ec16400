//! Damaged programs get a log or valid IR, never a panic. `CRULLER_MUTANTS` sets how many are tried of each file.

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::accepted::flags;
use crate::{compile, files, setup};

/// Words, and single other characters with the blanks before them.
fn pieces(source: &str) -> Vec<&str> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | 0x80..);
    let chunks = source.as_bytes().chunk_by(|a, b| (is_word(a) && is_word(b)) || *a == b' ');
    chunks.map(|chunk| std::str::from_utf8(chunk).unwrap()).collect()
}

#[test]
fn mutants_never_panic() {
    let count = std::env::var("CRULLER_MUTANTS").map_or(150, |count| count.parse().unwrap());
    let mut random = SmallRng::seed_from_u64(1);
    let (mut built, mut refused) = (0, 0);
    for (_, source) in files("accepted") {
        let ((options, target), original) = (setup(flags(&source)), pieces(&source));
        for _ in 0..count {
            let mut mutant = original.clone();
            for _ in 0..random.random_range(1..3) {
                let (at, other) = (random.random_range(0..mutant.len()), *original.choose(&mut random).unwrap());
                match random.random_range(0..40) {
                    0 => mutant.truncate(at + 1),
                    1..10 if mutant.len() > 1 => drop(mutant.remove(at)),
                    10..18 => mutant.insert(at, other),
                    _ => mutant[at] = other,
                }
            }
            match compile(mutant.concat().as_bytes(), &options, &target) {
                Ok(_) => built += 1,
                Err(error) => {
                    assert!(error.log.contains("error: "), "no error is given for:\n{}", mutant.concat());
                    refused += 1;
                }
            }
        }
    }
    assert!(built > 0 && refused > 0, "{built} built and {refused} were refused");
}
