//! Who may write to a repository, which no one call tells.
//!
//! Only a repository's administrator may ask for a role, and a member who writes through a team is called a reader.

use std::collections::HashMap;

use conclave_core::pull_request::Repo;
use serde::Deserialize;

use crate::client::Client;
use crate::comments::{lets_administer, lets_write, segment, unless_gone};
use crate::payloads::User;
use crate::request::{Permission, Request, Scope};
use crate::{ForgeError, Result};

#[derive(Deserialize)]
struct Team {
    id: u64,
    #[serde(default)]
    name: String,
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
    for team in teams.iter().filter(|team| team.writes()) {
        match team.has(client, repo, login).await {
            Ok(true) => return Ok(true),
            Ok(false) => {}
            // An owner's role has been told already, unless that was denied too.
            Err(ForgeError::Denied(_)) if team.permission == "owner" => {}
            Err(error @ ForgeError::Denied(_)) => denial = Some(error),
            Err(error) => return Err(error),
        }
    }
    denial.map_or(Ok(false), Err)
}

pub(super) async fn administers(client: &Client, repo: &Repo, login: &str) -> Result<bool> {
    let owner = repo.name.split('/').next().unwrap_or_default();
    if owner.eq_ignore_ascii_case(login)
        || client.role(repo, login).await?.is_some_and(|role| lets_administer(&role))
    {
        return Ok(true);
    }
    let request = Request::repo(repo, "/teams", Permission::READ_CONTENTS);
    let answer = client.exchange(&request).await?;
    // Its answer for a repository that a person owns.
    if answer.status == http::StatusCode::METHOD_NOT_ALLOWED {
        return Ok(false);
    }
    for team in answer.json::<Vec<Team>>(&request)?.iter().filter(|it| it.permission == "admin") {
        if team.has(client, repo, login).await? {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(super) async fn is_in_team(
    client: &Client,
    repo: &Repo,
    (organisation, name): (&str, &str),
    login: &str,
) -> Result<bool> {
    let path = format!("/orgs/{}/teams", segment(organisation).unwrap_or_default());
    let request = Request::new(Scope::Repo(repo), path, Permission::READ_TEAMS);
    let teams: Option<Vec<Team>> =
        unless_gone(client.list(&request, std::convert::identity).await)?;
    match teams.iter().flatten().find(|team| team.name.eq_ignore_ascii_case(name)) {
        Some(team) => team.has(client, repo, login).await,
        None => Ok(false),
    }
}

impl Team {
    async fn has(&self, client: &Client, repo: &Repo, login: &str) -> Result<bool> {
        let Some(login) = segment(login) else { return Ok(false) };
        let path = format!("/teams/{}/members/{login}", self.id);
        let request = Request::new(Scope::Repo(repo), path, Permission::READ_TEAMS);
        Ok(unless_gone(client.send(&request).await)?.is_some())
    }

    fn writes(&self) -> bool {
        match self.units_map.as_ref().and_then(|units| units.get("repo.code")) {
            Some(code) => lets_write(code),
            None => matches!(self.permission.as_str(), "admin" | "owner"),
        }
    }
}
