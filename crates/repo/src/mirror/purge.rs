//! Deletes one repository's mirrors, and notes which of its purges this folder has been through.

use std::path::PathBuf;
use std::{fs, io};

use conclave_core::time::Time;

use super::{Mirrors, cache, create_private};
use crate::Remote;

impl Mirrors {
    /// Returns how many were deleted, and how many are in use and have to be tried again. It waits for the disk.
    pub fn purge(&self, repository: &str) -> io::Result<(usize, usize)> {
        let (mut deleted, mut in_use) = (0, 0);
        // A forge may be served from a folder of its host.
        let ending = format!("/{repository}");
        for place in cache::places(&self.folder) {
            let config = fs::read_to_string(place.git_dir().join("config")).unwrap_or_default();
            let url = config.lines().find_map(|line| line.strip_prefix("url = "));
            let name = url.and_then(|url| Remote::parse(url).ok());
            match name.map(|it| format!("/{}", it.repository().to_ascii_lowercase())) {
                Some(name) if !name.ends_with(&ending) => {}
                Some(_) if place.delete_if_idle()? => deleted += 1,
                Some(_) => in_use += 1,
                // One that names no repository is being made, or is damaged and could be anybody's.
                None => drop(place.delete_if_idle()?),
            }
        }
        Ok((deleted, in_use))
    }

    pub fn has_noted_purge(&self, repository: &str, at: Time) -> bool {
        fs::read_to_string(self.note(repository)).is_ok_and(|noted| noted == at.0.to_string())
    }

    pub fn note_purge(&self, repository: &str, at: Time) -> io::Result<()> {
        create_private(&self.folder)?;
        fs::write(self.note(repository), at.0.to_string())
    }

    fn note(&self, repository: &str) -> PathBuf {
        self.folder.join(format!("{}.purged", blake3::hash(repository.as_bytes()).to_hex()))
    }
}
