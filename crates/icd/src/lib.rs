//! Cruller's OpenCL entry points: libcruller.so.
