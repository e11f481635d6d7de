//! The operator's list of the places that repositories may be fetched from.

use std::str::FromStr;

use super::{Remote, repository_name, split};

/// Entries are separated by commas: `github.com`, `git.example.com:8443/acme`, `http://127.0.0.1:3000`.
/// One without a scheme allows HTTPS alone. The empty list allows nothing.
#[derive(Clone, Debug, Default)]
pub struct Hosts(Vec<Entry>);

#[derive(Clone, Debug)]
struct Entry {
    origin: String,
    /// Empty, or whole parts of a path with a final slash.
    prefix: String,
}

impl Hosts {
    pub fn allow(&self, remote: &Remote) -> bool {
        let path = format!("{}/", remote.repository);
        self.0.iter().any(|entry| entry.origin == remote.origin && path.starts_with(&entry.prefix))
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromStr for Hosts {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let entries = list.split(',').map(str::trim).filter(|entry| !entry.is_empty());
        // An entry goes by its number, since it may hold a password.
        let entries = entries.zip(1..).map(|(entry, number)| {
            Entry::parse(entry).map_err(|why| {
                format!(
                    "entry {number} {why}; write it as github.com, github.com/OWNER or http://HOST:PORT"
                )
            })
        });
        entries.collect::<Result<_, _>>().map(Self)
    }
}

impl Entry {
    fn parse(entry: &str) -> Result<Self, &'static str> {
        let url = if entry.contains("://") { entry.to_owned() } else { format!("https://{entry}") };
        let (origin, path) = split(&url)?;
        let prefix = match path {
            "" => String::new(),
            path => format!("{}/", repository_name(path)?),
        };
        Ok(Self { origin, prefix })
    }
}
