//! The two bytes that start every input: a device, and switches whose meaning is the target's.

use cruller_hw::Model;
use rand::Rng;
use rand::rngs::SmallRng;

#[derive(Clone, Copy)]
pub struct Header {
    device: u8,
    switches: u8,
}

impl Header {
    /// Counted from 1, in `Model::ALL`. 0 is an NVIDIA GPU where a target can have one.
    const DEVICES: usize = Model::ALL.len() + 1;
    /// The bit of the device that asks for a checking build.
    const CHECKING: u8 = 128;

    pub fn new(model: Model, switches: u8) -> Header {
        let index = Model::ALL.iter().position(|&other| other == model).expect("every model is listed");
        Header { device: index as u8 + 1, switches }
    }

    pub fn split(input: &[u8]) -> (Header, &[u8]) {
        let (&[device, switches], body) = input.split_first_chunk().unwrap_or((&[0; 2], &[]));
        (Header { device, switches }, body)
    }

    pub fn join(self, body: &[u8]) -> Vec<u8> {
        [&[self.device, self.switches], body].concat()
    }

    pub fn changed(self, random: &mut SmallRng) -> Header {
        if random.random_ratio(1, 3) {
            let checking = if random.random() { Self::CHECKING } else { 0 };
            Header { device: random.random_range(0..Self::DEVICES as u8) | checking, ..self }
        } else {
            Header { switches: self.switches ^ 1 << random.random_range(0..8), ..self }
        }
    }

    pub fn gen_model(self) -> Option<Model> {
        (usize::from(self.device & !Self::CHECKING) % Self::DEVICES).checked_sub(1).map(|index| Model::ALL[index])
    }

    pub fn model(self) -> Model {
        self.gen_model().unwrap_or_default()
    }

    pub fn is_checking(self) -> bool {
        self.device & Self::CHECKING != 0 && self.gen_model().is_some()
    }

    /// Whether any of these switches is on.
    pub fn has(self, switches: u8) -> bool {
        self.switches & switches != 0
    }
}
