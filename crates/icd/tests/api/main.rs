//! Tests of `libcruller.so` through its C interface.

mod buffers;
mod built_in;
mod children;
mod client;
mod command_buffers;
mod devices;
mod failures;
mod guest;
mod images;
mod kernels;
mod leniency;
mod loader;
mod objects;
mod pipes;
mod programs;
mod queues;
mod stress;
mod svm;
mod unified;
