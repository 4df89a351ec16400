//! Messages: from a payload to accesses, and from their results to the response.

mod data_port;
mod request;
mod sampler;
mod send;
mod texel;
mod typed;

pub use send::send;
