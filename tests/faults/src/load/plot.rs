//! What each change holds and how it is sent: a pure function of the seed.

use std::time::Duration;

use fastrand::Rng;

use crate::model::{DEFECT, SILENCE};
use crate::record::{File, Plant};
use crate::site::TENANTS;
use crate::words::{mark, secret};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Plot {
    pub id: usize,
    pub repository: &'static str,
    pub door: Door,
    /// Each has all of the change's files.
    pub versions: Vec<Vec<File>>,
    /// How often each delivery or submission is made.
    pub repeats: usize,
    /// The time between pushes that do not wait for a review.
    pub haste: Option<Duration>,
    /// Of the first version's defect.
    pub dismissal: Option<Way>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Door {
    Webhook,
    Grpc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Way {
    Comment,
    Grpc,
}

impl Plot {
    pub(crate) const WAYS_TO_DISMISS: [(Door, Way); 3] =
        [(Door::Webhook, Way::Comment), (Door::Webhook, Way::Grpc), (Door::Grpc, Way::Grpc)];

    pub(crate) fn drawn(seed: u64, id: usize) -> Self {
        let random = &mut random(seed, id);
        let door = if random.f64() < 0.6 { Door::Webhook } else { Door::Grpc };
        let plot = match random.u8(..100) {
            0..6 => {
                let way =
                    if door == Door::Webhook && random.bool() { Way::Comment } else { Way::Grpc };
                return Self::new(id, door, Plant::Defect, random).dismissed(way, 1, random);
            }
            6..12 => Self::new(id, door, Plant::Secret, random),
            12..16 => Self::new(id, door, Plant::Silence, random),
            16..50 => Self::new(id, door, Plant::Defect, random),
            _ => Self::new(id, door, Plant::Nothing, random),
        };
        let pushes = [0, 0, 0, 0, 0, 0, 0, 1, 1, 2][random.usize(..10)];
        let is_hasty = door == Door::Webhook && random.bool();
        Self {
            haste: is_hasty.then(|| Duration::from_millis(random.u64(..3000))),
            ..(0..pushes).fold(plot, |plot, _| plot.pushed(random))
        }
    }

    /// A pull request with a defect.
    pub(crate) fn blocked(seed: u64, id: usize) -> Self {
        Self::new(id, Door::Webhook, Plant::Defect, &mut random(seed, id))
    }

    /// Its defect is dismissed, and stays through a push for each stage of an upgrade.
    pub(crate) fn keepsake(seed: u64, id: usize, (door, way): (Door, Way)) -> Self {
        let random = &mut random(seed, id);
        Self::new(id, door, Plant::Defect, random).dismissed(way, 3, random)
    }

    fn new(id: usize, door: Door, plant: Plant, random: &mut Rng) -> Self {
        let files = vec![file(id, 0, 0, plant, random), file(id, 1, 1, Plant::Nothing, random)];
        Self {
            id,
            repository: TENANTS[random.usize(..TENANTS.len())],
            door,
            versions: vec![files],
            repeats: [1, 1, 1, 2, 3][random.usize(..5)],
            haste: None,
            dismissal: None,
        }
    }

    /// Each push adds to the defect's file, so that the model reports it again.
    fn dismissed(mut self, way: Way, pushes: usize, random: &mut Rng) -> Self {
        for push in 0..pushes {
            let mut files = self.versions[push].clone();
            files[0].text += &format!("LIMIT{push} = {}\n", random.u8(..));
            self.versions.push(files);
        }
        Self { dismissal: Some(way), ..self }
    }

    /// Rewrites the first file, which mends or brings a defect, or else adds another.
    fn pushed(mut self, random: &mut Rng) -> Self {
        let mut files = self.versions[self.versions.len() - 1].clone();
        let revision = self.versions.len() + 1;
        match (random.u8(..3), files[0].plant) {
            (0, _) => files.push(file(self.id, files.len(), revision, Plant::Nothing, random)),
            (_, Plant::Nothing) => files[0] = file(self.id, 0, revision, Plant::Defect, random),
            _ => files[0] = file(self.id, 0, revision, Plant::Nothing, random),
        }
        self.versions.push(files);
        self
    }
}

fn random(seed: u64, id: usize) -> Rng {
    Rng::with_seed(Rng::with_seed(seed).u64(..) ^ Rng::with_seed(id as u64).u64(..).rotate_left(1))
}

pub(crate) fn file(
    change: usize,
    slot: usize,
    revision: usize,
    plant: Plant,
    random: &mut Rng,
) -> File {
    let mark = mark(change, revision);
    let range = if plant == Plant::Defect { DEFECT } else { "range(" };
    let ending = match plant {
        Plant::Secret => format!("TOKEN = \"{}\"\n", secret(random)),
        Plant::Silence => format!("{SILENCE} = True\n"),
        Plant::Nothing | Plant::Defect => String::new(),
    };
    let lines = [
        format!("def total{slot}({mark}):"),
        "    amount = 0".into(),
        format!("    for index in {range}len({mark})):"),
        format!("        amount += {mark}[index].price"),
        format!("    return amount\n{ending}"),
    ];
    File { path: format!("src/cart{slot}.py"), text: lines.join("\n"), mark, plant }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_gives_the_same_changes_and_a_hundred_have_every_plant() {
        let plots = |seed| Vec::from_iter((0..100).map(|id| Plot::drawn(seed, id)));
        assert_eq!(plots(3), plots(3));
        assert_ne!(plots(3), plots(4));
        for plant in [Plant::Nothing, Plant::Defect, Plant::Secret, Plant::Silence] {
            assert!(plots(3).iter().any(|plot| plot.versions[0][0].plant == plant), "{plant:?}");
        }
    }
}
