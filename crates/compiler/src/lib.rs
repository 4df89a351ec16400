//! Cruller's compiler driver: options, pipeline, binaries and cache.
