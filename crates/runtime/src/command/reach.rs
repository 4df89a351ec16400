//! A command as a debugger sees it: what it is called, and the memory that it reaches.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, Weak};

use crate::device::{DeviceImage, Failure, Layout};
use crate::per_device::DeviceIndex;
use crate::work::{Action, Resolved, Uses, Work};
use crate::{Command, MapAccess, Place, Queue};

/// What the numbers of a [`Reach`] count in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Realm {
    /// Addresses of the host's. A buffer lies where the host sees it.
    Bytes,
    /// The texels of one image, row after row.
    Texels(usize),
}

impl Realm {
    pub fn of_image(image: &dyn DeviceImage) -> Realm {
        Realm::Texels(std::ptr::from_ref(image).addr())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The application's side of a transfer.
    Host,
    /// A memory object's side.
    Object,
    /// A kernel's argument. Only running the kernel tells which parts it reads and writes.
    Argument,
    Map,
    Unmap,
}

/// Whose memory a reach lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backing {
    Driver,
    /// An array that it has given to a buffer, and that kernels use in place.
    Application,
    /// An allocation that the application knows by its address.
    Shared,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Write,
}

impl From<MapAccess> for Access {
    fn from(map: MapAccess) -> Access {
        if map.writes() { Access::Write } else { Access::Read }
    }
}

/// A block of rows that a command uses.
#[derive(Clone)]
pub struct Reach {
    pub role: Role,
    /// For a map or an unmap, whether the host may write meanwhile.
    pub writes: bool,
    pub backing: Backing,
    pub realm: Realm,
    pub layout: Layout,
    pub extent: [usize; 3],
    /// Lives as long as the memory is this object's.
    pub owner: Option<Weak<dyn Any + Send + Sync>>,
}

impl Reach {
    pub fn span(&self) -> Range<usize> {
        self.layout.span(self.extent)
    }

    pub fn is_freed(&self) -> bool {
        self.owner.as_ref().is_some_and(|owner| owner.strong_count() == 0)
    }

    /// `None` if the memory cannot be had, which the command itself will report.
    fn new(place: &Place, device: DeviceIndex, role: Role, access: Access) -> Option<Reach> {
        let moved = |layout: Layout, address: usize| Layout { offset: address + layout.offset, ..layout };
        let (role, realm, layout, extent) = match place.resolve(device).ok()? {
            Resolved::Host(memory, layout) => (Role::Host, Realm::Bytes, moved(layout, memory.address()), place.extent),
            Resolved::Buffer(buffer, layout) => {
                (role, Realm::Bytes, moved(layout, buffer.host().ok()?.address()), place.extent)
            }
            Resolved::Image(image, region) => {
                let [x, y, z] = region.origin;
                let whole = Layout::packed(x, place.memory.as_ref()?.as_image()?.shape.size);
                (role, Realm::of_image(image), Layout { offset: whole.row(y, z), ..whole }, region.size)
            }
        };
        let owner = place.storage().map(|storage| Arc::downgrade(storage) as Weak<_>);
        let given = place.memory.as_ref().and_then(|memory| memory.host());
        let backing = if place.storage().is_some_and(|storage| storage.allocation().is_some()) {
            Backing::Shared
        } else if given.is_some_and(|host| (host.address()..host.address() + host.len()).contains(&layout.offset)) {
            Backing::Application
        } else {
            Backing::Driver
        };
        Some(Reach { role, writes: access == Access::Write, backing, realm, layout, extent, owner })
    }
}

impl Work {
    fn add_reaches(&self, device: DeviceIndex, all: &mut Vec<Reach>) {
        let mut add = |place: &Place, role, access| all.extend(Reach::new(place, device, role, access));
        match &self.action {
            Action::Launch(launch) => {
                // Kernels may use a pipe at the same time, and the host cannot reach it.
                let objects = launch.objects.iter().filter(|memory| memory.as_pipe().is_none());
                objects.for_each(|memory| add(&Place::whole(memory), Role::Argument, Access::Write));
            }
            Action::Copy { to, from } => {
                add(to, Role::Object, Access::Write);
                add(from, Role::Object, Access::Read);
            }
            Action::Fill { place, .. } => add(place, Role::Object, Access::Write),
            Action::Map(mapping, place) => add(place, Role::Map, mapping.access.into()),
            Action::Unmap(mapping, place) => add(place, Role::Unmap, mapping.access.into()),
            Action::MapShared(pointer, size, access) => {
                Place::shared(pointer.clone(), *size).iter().for_each(|place| add(place, Role::Map, (*access).into()));
            }
            Action::UnmapShared(pointer) => {
                Place::shared(pointer.clone(), 1).iter().for_each(|place| add(place, Role::Unmap, Access::Read));
            }
            Action::Sequence(sequence) => sequence.works.iter().for_each(|work| work.add_reaches(device, all)),
            _ => {}
        }
    }
}

impl Command {
    pub fn reaches(&self, queue: &Queue) -> Vec<Reach> {
        let mut all = Vec::new();
        self.work.iter().for_each(|work| work.add_reaches(queue.device_index(), &mut all));
        all
    }

    /// For a launch, the index of an argument whose shared allocation the application has freed.
    pub fn freed_argument(&self) -> Option<usize> {
        let Action::Launch(launch) = &self.work.as_ref()?.action else { return None };
        launch.freed_argument()
    }

    /// A noun, as in `read` or ``launch of `saxpy` ``.
    pub fn title(&self) -> String {
        let Some(work) = &self.work else { return self.to_string() };
        String::from(match &work.action {
            Action::Launch(launch) => return format!("launch of `{}`", launch.name()),
            Action::Copy { to, .. } if to.storage().is_none() => "read",
            Action::Copy { from, .. } if from.storage().is_none() => "write",
            Action::Copy { .. } => "copy",
            Action::Fill { .. } => "fill",
            Action::Map(..) | Action::MapShared(..) => "map",
            Action::Unmap(..) | Action::UnmapShared(_) => "unmap",
            Action::Sequence(_) => "command buffer",
            _ => "command",
        })
    }

    /// Has `frame` do the command's work, which it is given as a call that blocks.
    pub fn framed(
        self,
        queue: &Arc<Queue>,
        frame: impl FnOnce(&dyn Fn() -> Result<(), Failure>) -> Result<(), Failure> + Send + 'static,
    ) -> Command {
        let Some(work) = self.work else { return self };
        let queue = queue.clone();
        let framed = Command::on_host(Uses::new(), move |_| frame(&|| work.run(queue.executor()).map(drop)));
        Command { order: self.order, ..framed }
    }
}
