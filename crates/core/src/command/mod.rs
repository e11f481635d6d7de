//! What a comment on a pull request asks of the reviewer, and who may ask it.

mod permit;
mod pinning;
mod question;
mod said;
#[cfg(test)]
mod tests;
mod verbs;

pub use self::permit::{Author, Permit, Record, permit};
pub use self::pinning::{SURE_DIGITS, Sighting};
pub use self::question::{MOST_QUESTIONS, QUESTION_PASS, Question, Remark};
use self::said::Line;
use self::verbs::{Verb, guess, nearest};
use crate::submission::Afresh;

const PREFIX: &str = "/conclave";

pub const HELP: &str = "\
With write access, put one of these at the start of a line:

- `/conclave review`: review what has changed. With `full` or the name of a pass, do that work again.
- `/conclave dismiss [REASON]`: stop reporting a finding.
- `/conclave dispute OBJECTION`: have a fresh reviewer judge a finding.
- `/conclave pause` and `/conclave resume`: stop and start automatic reviews of this pull request.
- `/conclave override REASON`: pass the check for this commit alone. It is for admins, or whom the policy names.
- `/conclave QUESTION`: ask about a finding, in its thread.

Outside a finding's thread, name it first, by its id or its fingerprint: `/conclave dismiss FINDING [REASON]`.";

/// A `finding` is an id or a fingerprint. `None` is the one whose thread the comment is in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    Review(Afresh),
    Dismiss {
        finding: Option<String>,
        reason: String,
    },
    Dispute {
        finding: Option<String>,
        objection: String,
    },
    /// `commit` is the start of the head's id, if its author named one.
    Override {
        commit: Option<String>,
        reason: String,
    },
    Pause,
    Resume,
    Help,
    Question(String),
    /// It is meant for the reviewer, and cannot be carried out. This is what to reply.
    Unclear(String),
}

/// The thread of a finding, as it was when the comment was added to it.
#[derive(Clone, Copy, Debug)]
pub struct FindingThread<'a> {
    /// The reviewer's login.
    pub reviewer: &'a str,
    /// Nobody but the comment's author has written since the reviewer did.
    pub reviewer_spoke_last: bool,
}

impl Command {
    /// The names that are told apart once they are stored.
    pub const DISPUTE: &str = "dispute";
    pub const QUESTION: &str = "question";
    pub const OVERRIDE: &str = "override";

    /// `None` for a comment that is not meant for the reviewer.
    pub fn parse(body: &str, thread: Option<FindingThread>) -> Option<Self> {
        let body = body.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let lines = said::lines(&body);
        let mut commands = lines.iter().filter_map(after_prefix);
        let Some((first, start)) = commands.next() else {
            return in_conversation(&body, &lines, thread?);
        };
        Some(match commands.next() {
            Some(_) => unclear("Nothing was done: a comment can hold only one command."),
            None => command(first.trim(), body[start..].trim(), thread.is_some()),
        })
    }

    /// The names are part of the stored format.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Review(_) => "review",
            Self::Dismiss { .. } => "dismiss",
            Self::Dispute { .. } => Self::DISPUTE,
            Self::Override { .. } => Self::OVERRIDE,
            Self::Pause => "pause",
            Self::Resume => "resume",
            Self::Help => "help",
            Self::Question(_) => Self::QUESTION,
            Self::Unclear(_) => "unclear",
        }
    }
}

/// The rest of a line that opens with the prefix, and where in the comment that starts.
fn after_prefix<'a>(line: &Line<'a>) -> Option<(&'a str, usize)> {
    let (prefix, rest) = line.text.split_at_checked(PREFIX.len())?;
    let rest = rest.strip_prefix([':', ',']).unwrap_or(rest);
    let is_it =
        prefix.eq_ignore_ascii_case(PREFIX) && rest.chars().next().is_none_or(char::is_whitespace);
    is_it.then(|| (rest, line.start + line.text.len() - rest.len()))
}

/// `line` is what follows the prefix on its line, and `all` goes on to the comment's end.
fn command(line: &str, all: &str, in_thread: bool) -> Command {
    let (word, text) = first_word(all);
    let verb = Verb::named(word).filter(|_| !line.is_empty());
    let arguments = first_word(line).1;
    match verb {
        _ if all.is_empty() => Command::Help,
        Some(Verb::Help) if in_thread && !arguments.is_empty() => Command::Question(all.into()),
        Some(Verb::Help) => Command::Help,
        Some(Verb::Override) => overriding(text),
        Some(Verb::Pause) => Command::Pause,
        Some(Verb::Resume) => Command::Resume,
        Some(Verb::Review) => Command::Review(afresh(arguments)),
        Some(verb @ (Verb::Dismiss | Verb::Dispute)) => about_finding(verb, text, in_thread),
        None if in_thread && is_question(word, all) => Command::Question(all.into()),
        None if all.contains('?') && guess(word).is_none() => unclear(
            "A question is answered in a finding's thread: ask it there. `/conclave help` lists the commands.",
        ),
        None => did_you_mean(nearest(word), in_thread),
    }
}

fn afresh(arguments: &str) -> Afresh {
    let words = arguments.split(|next: char| next.is_whitespace() || next == ',');
    let mut passes: Vec<String> = words.map(bare).filter(|word| !word.is_empty()).collect();
    passes.retain(|word| !["please", "again"].contains(&word.as_str()));
    match passes.as_slice() {
        [] => Afresh::Nothing,
        _ if passes.iter().any(|word| word == "full") => Afresh::Everything,
        _ => Afresh::Passes(passes),
    }
}

fn overriding(text: &str) -> Command {
    let (word, rest) = first_word(text);
    let word = bare(word);
    // A short run of digits alone is more likely a ticket's number.
    let is_commit = (7..=64).contains(&word.len())
        && word.bytes().all(|byte| byte.is_ascii_hexdigit())
        && (word.len() >= SURE_DIGITS || word.contains(char::is_alphabetic));
    match is_commit {
        true => Command::Override { commit: Some(word), reason: rest.into() },
        false => Command::Override { commit: None, reason: text.into() },
    }
}

/// A person's text on one line, without what it quotes and without its blocks of code.
pub fn own_words(text: &str) -> String {
    let text = text.replace('\r', "");
    let words = said::lines(&text).into_iter().flat_map(|line| line.text.split_whitespace());
    words.collect::<Vec<_>>().join(" ")
}

fn about_finding(verb: Verb, text: &str, in_thread: bool) -> Command {
    let (finding, text) = match first_word(text) {
        _ if in_thread => (None, text),
        (name, text) => (Some(bare(name)), text),
    };
    let usage = verb.usage(in_thread);
    match verb {
        _ if finding.as_deref() == Some("") => unclear(&format!(
            "Name the finding by its id or its fingerprint, as in `{usage}`, or reply in its thread."
        )),
        Verb::Dispute if text.is_empty() => {
            unclear(&format!("Say why the finding is wrong: `{usage}`."))
        }
        Verb::Dispute => Command::Dispute { finding, objection: text.into() },
        _ => Command::Dismiss { finding, reason: text.into() },
    }
}

/// A mistyped command must not go to a model, whose answer could read as if it had been carried out.
fn is_question(word: &str, all: &str) -> bool {
    const ASKING: [&str; 6] = ["why", "how", "explain", "elaborate", "clarify", "example"];
    let is_alone = word == all;
    match guess(word) {
        Some(_) => !is_alone && all.contains('?'),
        None => {
            !is_alone
                || all.contains(['?', '？'])
                || !all.is_ascii()
                || ASKING.contains(&bare(word).as_str())
        }
    }
}

/// A reply with no command in it is for the reviewer if it names the reviewer, or can be asking nobody else.
fn in_conversation(body: &str, lines: &[Line], thread: FindingThread) -> Option<Command> {
    let prose: Vec<String> = lines.iter().map(|line| said::without_code(line.text)).collect();
    let words = || prose.iter().flat_map(|line| line.split_whitespace());
    let is_reviewer = |name: &str| {
        let names = [thread.reviewer.trim_end_matches("[bot]"), &PREFIX[1..]];
        names.iter().any(|own| own.eq_ignore_ascii_case(name))
    };
    let mentions: Vec<&str> = words().filter_map(mentioned).collect();
    let asks = |word: &str| {
        word.trim_end_matches([')', '*', '_', '!']).ends_with('?') || word.contains('？')
    };
    let is_asked = match mentions.is_empty() {
        true => thread.reviewer_spoke_last && words().any(asks),
        false => mentions.into_iter().any(is_reviewer),
    };
    // Other reviewers take their commands after a mention.
    let opening: Vec<&str> = words().take(2).collect();
    let verb = match opening[..] {
        [first, second] if mentioned(first).is_some_and(is_reviewer) => Verb::named(second),
        _ => None,
    };
    match verb.filter(|verb| *verb != Verb::Help && !words().any(asks)) {
        Some(verb) => Some(did_you_mean(verb, true)),
        None => is_asked.then(|| Command::Question(body.trim().into())),
    }
}

fn mentioned(word: &str) -> Option<&str> {
    let name = word.trim_start_matches(['(', '*', '_']).strip_prefix('@')?;
    let end = name.find(|next: char| !next.is_ascii_alphanumeric() && !"-_./".contains(next));
    Some(name[..end.unwrap_or(name.len())].trim_end_matches('.')).filter(|name| !name.is_empty())
}

fn did_you_mean(verb: Verb, in_thread: bool) -> Command {
    let rest = if verb == Verb::Help { "" } else { " `/conclave help` lists them all." };
    unclear(&format!("That is not a command. Did you mean `{}`?{rest}", verb.usage(in_thread)))
}

fn unclear(reply: &str) -> Command {
    Command::Unclear(reply.into())
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

/// In lower case, without the marks that a sentence or Markdown puts around a word.
fn bare(word: &str) -> String {
    word.trim_matches(['`', '*', '"', '\'', '.', ',', ':', ';', '!']).to_lowercase()
}

/// Whether `text` opens with this id or fingerprint.
pub fn opens_with_name(text: &str, name: &str) -> bool {
    !name.is_empty() && bare(first_word(text).0).eq_ignore_ascii_case(name)
}
