//! Takes each request to its handler.

use super::{Call, File};
use crate::execbuffer::execbuffer;
use crate::{Errno, Result, identity, require};

impl File {
    pub fn ioctl(&self, number: u32, argument: u64) -> Result {
        let device = self.device;
        require((number >> 8) as u8 == b'd', libc::ENOTTY)?;
        require(!device.faults.interrupt.periodically(), libc::EINTR)?;
        let call = Call { number, argument, result: None }
            .on(|request| execbuffer(self, request))
            .on(identity::version)
            .on(identity::capability)
            .on(|request| identity::parameter(device, request))
            .on(|request| identity::query(&device.part, request))
            .on(|request| identity::read_register(device, request));
        let groups = [File::gem_requests, File::prime_requests, File::context_requests, File::sync_requests];
        groups.into_iter().fold(call, |call, group| group(self, call)).result.unwrap_or(Err(Errno(libc::EINVAL)))
    }
}
