//! Cruller's Gen device: memory, states and batches.
