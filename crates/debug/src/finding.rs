//! A fault that the checker has found. This is also the form of `cruller check --json`.

use serde::{Deserialize, Serialize};

macro_rules! classes {
    ($($class:ident = $name:literal $summary:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Class { $(#[serde(rename = $name)] $class,)* }

        impl Class {
            pub const ALL: &[Class] = &[$(Class::$class,)*];

            /// As in JSON.
            pub fn name(self) -> &'static str {
                match self { $(Class::$class => $name,)* }
            }

            pub fn summary(self) -> &'static str {
                match self { $(Class::$class => $summary,)* }
            }
        }
    };
}

classes! {
    OutOfBounds = "out-of-bounds" "An access outside its buffer, variable or image",
    Misaligned = "misaligned" "An access whose offset does not suit its type",
    ReadOnly = "read-only" "A write to a read-only buffer",
    WriteOnly = "write-only" "A read of a write-only buffer",
    Image = "image" "A read or a write that does not suit its image or its sampler",
    Barrier = "barrier" "A barrier that only part of a work-group reaches",
    Race = "race" "Conflicting accesses by two work-items, with nothing to order them",
    Uninitialised = "uninitialised" "A value that was never set decides a branch, an address or a result",
    Arithmetic = "arithmetic" "An integer division by zero, or one that overflows",
    Timeout = "timeout" "A launch or a wait that does not end in time",
    Api = "api" "An OpenCL call that fails, or is wrong",
    Mapped = "mapped" "A command on memory that the host has mapped",
    QueueRace = "queue-race" "Conflicting commands with nothing to order them",
    HostPointer = "host-pointer" "Host memory that is used before its transfer is known to be complete",
    Leak = "leak" "An OpenCL object that is never released",
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub class: Class,
    /// A fault of the host's has none.
    pub kernel: Option<String>,
    /// The argument, variable or call.
    pub name: Option<String>,
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    /// That of a failed build.
    pub log: Option<String>,
    /// Who is at fault, then whoever or whatever else has a part in it.
    pub parties: Vec<Party>,
}

/// A work-item, a call by the host, or a declaration.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Party {
    pub work_item: Option<WorkItem>,
    /// What a work-item does, as in `writes`. For the others it is a whole clause.
    pub action: String,
    pub place: Option<Place>,
    /// The host's callers, innermost first. The command finds their place.
    pub stack: Vec<Frame>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct WorkItem {
    pub global: [usize; 3],
    pub local: [usize; 3],
    pub group: [usize; 3],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
    /// In bytes, from 1.
    pub column: u16,
    pub text: Option<String>,
}

/// A call instruction in the host's code.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Frame {
    /// The path of a program or a library.
    pub module: String,
    /// As that file counts addresses.
    pub address: u64,
}

impl Party {
    pub fn host(action: impl Into<String>, stack: Vec<Frame>) -> Party {
        Party { work_item: None, action: action.into(), place: None, stack }
    }
}

impl Finding {
    pub fn of_host(class: Class, name: &str, message: String, parties: Vec<Party>) -> Finding {
        Finding { class, kernel: None, name: Some(name.into()), message, help: None, log: None, parties }
    }

    pub fn with_help(self, help: &str) -> Finding {
        Finding { help: Some(help.into()), ..self }
    }

    /// Equal for findings that tell of the same mistake, whatever the launch, the work-item and the numbers.
    pub fn site(&self) -> String {
        if self.kernel.is_none() {
            // One line may make several mistakes, and an interpreter makes all of a script's calls from one place.
            let words = self.message.replace(|c: char| c.is_ascii_digit(), "");
            let caller = |party: &Party| match &party.place {
                Some(place) => format!("{}:{}", place.file, place.line),
                None => format!("{:?}", party.stack),
            };
            return format!(
                "{:?}",
                (self.class, words, &self.log, self.parties.iter().map(caller).collect::<Vec<_>>())
            );
        }
        // A line that updates memory races in several ways at once, and either party may come first.
        let column = |place: &Place| if self.class == Class::Race { 0 } else { place.column };
        let parties = &self.parties[..if self.class == Class::Race { self.parties.len() } else { 1 }];
        let places = parties.iter().flat_map(|party| &party.place);
        let mut places: Vec<_> = places.map(|place| (&place.file, place.line, column(place), &place.text)).collect();
        places.sort();
        format!("{:?}", (self.class, &self.kernel, &self.name, places))
    }
}
