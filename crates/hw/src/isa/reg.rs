//! Registers.

/// Bytes in a general register.
pub const GRF_BYTES: u32 = 32;
/// General registers in a thread.
pub const GRF_COUNT: u32 = 128;

/// A general register, `r0` to `r127`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Grf(u8);

impl Grf {
    /// The thread's header.
    pub const R0: Grf = Grf(0);

    /// # Panics
    /// If there is no such register. Use [`Grf::checked`] for numbers from outside.
    pub const fn new(number: u32) -> Grf {
        Grf::checked(number).expect("general registers end at r127")
    }

    pub const fn checked(number: u32) -> Option<Grf> {
        if number < GRF_COUNT { Some(Grf(number as u8)) } else { None }
    }

    pub const fn number(self) -> u32 {
        self.0 as u32
    }

    /// Where the register starts in the register file: the value that `a0` holds to point at it.
    pub const fn address(self) -> u32 {
        self.number() * GRF_BYTES
    }
}

/// An architecture register. Source: Mesa's `elk_eu_defines.h`; names as `iga64` prints them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arf {
    Null,
    /// `a0`: 8 words through Gen7.5, then 16.
    Address,
    /// `acc0` and `acc1`. Numbers 2 to 9 are the special accumulators.
    Acc(u8),
    /// `f0` and `f1`, of two words each.
    Flag(u8),
    /// `ce`: the lanes that are enabled.
    ChannelEnable,
    /// `msg0` to `msg7`.
    MessageControl(u8),
    /// `sp`.
    StackPointer,
    /// `sr0` and `sr1`: thread ids, and the dispatch mask in `sr0.2`.
    State(u8),
    /// `cr0`: rounding and denormal modes.
    Control,
    /// `n0`, which `wait` sleeps on.
    Notification,
    Ip,
    /// `tdr0`.
    ThreadDependency,
    /// `tm0`.
    Timestamp,
    /// `fc0` to `fc4`.
    FlowControl(u8),
    /// `dbg0`.
    Debug,
}

impl Arf {
    /// Its name in assembly text.
    pub fn name(self) -> String {
        match self {
            Arf::Null => "null".into(),
            Arf::Address => "a0".into(),
            Arf::Acc(n @ 0..2) => format!("acc{n}"),
            Arf::Acc(n) => format!("mme{}", n - 2),
            Arf::Flag(n) => format!("f{n}"),
            Arf::ChannelEnable => "ce".into(),
            Arf::MessageControl(n) => format!("msg{n}"),
            Arf::StackPointer => "sp".into(),
            Arf::State(n) => format!("sr{n}"),
            Arf::Control => "cr0".into(),
            Arf::Notification => "n0".into(),
            Arf::Ip => "ip".into(),
            Arf::ThreadDependency => "tdr0".into(),
            Arf::Timestamp => "tm0".into(),
            Arf::FlowControl(n) => format!("fc{n}"),
            Arf::Debug => "dbg0".into(),
        }
    }

    /// Whether a sub-register's number follows its name in assembly text.
    pub(super) fn has_sub_registers(self) -> bool {
        !matches!(self, Arf::Null | Arf::ChannelEnable | Arf::Ip)
    }

    pub fn from_name(name: &str) -> Option<Arf> {
        (0..=u8::MAX).filter_map(Arf::from_code).find(|arf| arf.name() == name)
    }

    /// The value of the register number field.
    pub const fn code(self) -> u8 {
        match self {
            Arf::Null => 0x00,
            Arf::Address => 0x10,
            Arf::Acc(n) => 0x20 | n,
            Arf::Flag(n) => 0x30 | n,
            Arf::ChannelEnable => 0x40,
            Arf::MessageControl(n) => 0x50 | n,
            Arf::StackPointer => 0x60,
            Arf::State(n) => 0x70 | n,
            Arf::Control => 0x80,
            Arf::Notification => 0x90,
            Arf::Ip => 0xa0,
            Arf::ThreadDependency => 0xb0,
            Arf::Timestamp => 0xc0,
            Arf::FlowControl(n) => 0xd0 | n,
            Arf::Debug => 0xf0,
        }
    }

    pub const fn from_code(code: u8) -> Option<Arf> {
        Some(match (code >> 4, code & 15) {
            (0x0, _) => Arf::Null,
            (0x1, 0) => Arf::Address,
            (0x2, n @ 0..=9) => Arf::Acc(n),
            (0x3, n @ 0..=1) => Arf::Flag(n),
            (0x4, 0) => Arf::ChannelEnable,
            (0x5, n @ 0..=7) => Arf::MessageControl(n),
            (0x6, 0) => Arf::StackPointer,
            (0x7, n @ 0..=1) => Arf::State(n),
            (0x8, 0) => Arf::Control,
            (0x9, 0) => Arf::Notification,
            (0xa, 0) => Arf::Ip,
            (0xb, 0) => Arf::ThreadDependency,
            (0xc, 0) => Arf::Timestamp,
            (0xd, n @ 0..=4) => Arf::FlowControl(n),
            (0xf, 0) => Arf::Debug,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reg {
    Grf(Grf),
    Arf(Arf),
}

impl From<Grf> for Reg {
    fn from(grf: Grf) -> Reg {
        Reg::Grf(grf)
    }
}

impl From<Arf> for Reg {
    fn from(arf: Arf) -> Reg {
        Reg::Arf(arf)
    }
}

super::coded_enum! {
    /// A word of the flag registers. Lane `i` of an instruction uses bit `channel_offset + i`, counted from the
    /// start of that word.
    #[derive(Default, PartialOrd, Ord)]
    pub enum Flag {
        #[default]
        F0_0 = 0, "f0.0";
        F0_1 = 1, "f0.1";
        F1_0 = 2, "f1.0";
        F1_1 = 3, "f1.1";
    }
}

impl Flag {
    /// 0 for `f0`, 1 for `f1`.
    pub const fn register(self) -> u8 {
        self as u8 >> 1
    }

    /// Which word of the register.
    pub const fn word(self) -> u8 {
        self as u8 & 1
    }
}
