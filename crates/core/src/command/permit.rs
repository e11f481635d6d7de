//! Who may give which command.

use super::Command;

/// On one pull request, as are the next two. A bot that answers the reviewer's replies would never stop.
const MOST_FROM_A_BOT: usize = 20;
/// A forge does not always know a bot from a person.
const MOST_FROM_ANYONE: usize = 200;
/// Anyone can comment, and each refusal notifies those who watch.
const MOST_REFUSALS: usize = 5;

#[derive(Clone, Copy, Debug, Default)]
pub struct Author {
    pub is_reviewer: bool,
    /// The forge says so.
    pub is_bot: bool,
    /// The operator has listed it as a bot that may give commands.
    pub is_listed: bool,
    pub may_write: bool,
}

/// What has been answered on the pull request so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Record {
    pub commands_of_author: usize,
    pub refusals_of_author: usize,
    pub refusals: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Permit {
    Allow,
    /// With the reply.
    Refuse(String),
    Ignore,
}

impl Author {
    /// Whether anything that they write can get an answer.
    pub fn is_heard(self) -> bool {
        !self.is_reviewer && (!self.is_bot || self.is_listed)
    }
}

pub fn permit(author: Author, command: &Command, record: Record) -> Permit {
    let most = if author.is_listed { MOST_FROM_A_BOT } else { MOST_FROM_ANYONE };
    if !author.is_heard() || record.commands_of_author >= most {
        return Permit::Ignore;
    }
    // An App is no collaborator, so the operator's list stands in for its access.
    if author.may_write || author.is_bot {
        return Permit::Allow;
    }
    if record.refusals_of_author > 0 || record.refusals >= MOST_REFUSALS {
        return Permit::Ignore;
    }
    let what = if matches!(command, Command::Question(_)) {
        "ask Conclave questions"
    } else {
        "give Conclave commands"
    };
    Permit::Refuse(format!(
        "Only people with write access to this repository can {what}. Ask one of them."
    ))
}
