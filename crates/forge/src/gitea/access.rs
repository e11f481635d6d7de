//! Who may write to a repository, which no one call tells.
//!
//! Only a repository's administrator may ask for a role, and a member who writes through a team is called a reader.

use std::collections::HashMap;

use conclave_core::pull_request::Repo;
use serde::Deserialize;

use crate::client::Client;
use crate::comments::{lets_write, segment, unless_gone};
use crate::payloads::User;
use crate::request::{Permission, Request, Scope};
use crate::{ForgeError, Result};

#[derive(Deserialize)]
struct Team {
    id: u64,
    permission: String,
    units_map: Option<HashMap<String, String>>,
}

pub(super) async fn may_write(client: &Client, repo: &Repo, login: &str) -> Result<bool> {
    let mut denial = match client.has_writing_role(repo, login).await {
        Ok(Some(true)) => return Ok(true),
        Ok(None) => return Ok(false),
        Ok(Some(false)) => None,
        Err(denial @ ForgeError::Denied(_)) => Some(denial),
        Err(error) => return Err(error),
    };
    // They are the writers, the owner if that is a person, and in an organisation the teams' readers too.
    let assignees: Vec<User> =
        client.json(&Request::repo(repo, "/assignees", Permission::READ_CONTENTS)).await?;
    let is_assignee = |login: &str| assignees.iter().any(|it| it.login.eq_ignore_ascii_case(login));
    if !is_assignee(login) {
        return Ok(false);
    }
    if is_assignee(repo.name.split('/').next().unwrap_or_default()) {
        return Ok(true);
    }
    let teams: Vec<Team> =
        client.json(&Request::repo(repo, "/teams", Permission::READ_CONTENTS)).await?;
    if teams.iter().all(Team::writes) {
        return Ok(true);
    }
    let login = segment(login).unwrap_or_default();
    for team in teams.iter().filter(|team| team.writes()) {
        let path = format!("/teams/{}/members/{login}", team.id);
        let request = Request::new(Scope::Repo(repo), path, Permission::READ_TEAMS);
        match unless_gone(client.send(&request).await) {
            Ok(Some(_)) => return Ok(true),
            Ok(None) => {}
            // An owner's role has been told already, unless that was denied too.
            Err(ForgeError::Denied(_)) if team.permission == "owner" => {}
            Err(error @ ForgeError::Denied(_)) => denial = Some(error),
            Err(error) => return Err(error),
        }
    }
    denial.map_or(Ok(false), Err)
}

impl Team {
    fn writes(&self) -> bool {
        match self.units_map.as_ref().and_then(|units| units.get("repo.code")) {
            Some(code) => lets_write(code),
            None => matches!(self.permission.as_str(), "admin" | "owner"),
        }
    }
}
