//! Which pull requests a merge queue's commit holds.
//!
//! Each entry has a branch, `gh-readonly-queue/BASE/pr-NUMBER-PARENT`, built on the entry before it. Commit messages
//! would tell too, but authors write those.

use std::collections::HashMap;

use conclave_core::pull_request::MergeGroup;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use crate::client::Client;
use crate::request::{Permission, Request};
use crate::{ForgeError, Result};

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');

#[derive(Deserialize)]
struct Reference {
    #[serde(rename = "ref")]
    name: String,
    object: Object,
}

#[derive(Deserialize)]
struct Object {
    sha: String,
}

struct Entry<'a> {
    queue: &'a str,
    number: u64,
    parent: &'a str,
}

/// In the order of the queue.
pub(super) async fn members(client: &Client, group: &MergeGroup) -> Result<Vec<u64>> {
    let last = Entry::parse(&group.head_ref).ok_or_else(|| {
        ForgeError::Refused(format!(
            "the merge queue's branch for {} names no pull request",
            group.head
        ))
    })?;
    let rest = format!("/git/matching-refs/{}/pr-", utf8_percent_encode(last.queue, IN_PATH));
    let request = Request::repo(&group.repo, &rest, Permission::READ_CONTENTS);
    let queued: Vec<Reference> = match client.json(&request).await {
        // Each earlier entry has a commit and a check of its own.
        Err(ForgeError::NotFound(_)) => Vec::new(),
        queued => queued?,
    };
    let mut by_commit: HashMap<_, _> = queued
        .iter()
        .filter_map(|it| Some((it.object.sha.as_str(), Entry::parse(&it.name)?)))
        .collect();
    by_commit.remove(group.head.as_str());
    let entries = std::iter::successors(Some(last), |entry| by_commit.remove(entry.parent));
    let mut numbers: Vec<_> = entries.map(|entry| entry.number).collect();
    numbers.reverse();
    Ok(numbers)
}

impl<'a> Entry<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let (queue, rest) = name.strip_prefix("refs/")?.rsplit_once("/pr-")?;
        let (number, parent) = rest.split_once('-')?;
        (!queue.contains("..")).then_some(Self { queue, number: number.parse().ok()?, parent })
    }
}
