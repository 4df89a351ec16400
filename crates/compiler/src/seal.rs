//! The encoding and the checksum of what is kept on disk: program binaries and the cache.

use serde::Serialize;

/// Tells this build of the compiler from every other.
pub const BUILD: &str = env!("CRULLER_BUILD");

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("plain data always serialises")
}

/// The bytes, after their hash.
pub fn seal(bytes: &[u8]) -> Vec<u8> {
    [blake3::hash(bytes).as_bytes(), bytes].concat()
}

pub fn unseal(sealed: &[u8]) -> Option<&[u8]> {
    let (hash, bytes) = sealed.split_first_chunk()?;
    (blake3::hash(bytes) == *hash).then_some(bytes)
}
