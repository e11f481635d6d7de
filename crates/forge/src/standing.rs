//! Whose the credentials are, and what they lack. It is learnt by reading alone.

use conclave_core::pull_request::Repo;
use serde::Deserialize;

use crate::client::Client;
use crate::request::{Permission, Request};
use crate::{ForgeError, Result};

/// What the credentials are to be good for.
#[derive(Clone, Copy, Debug)]
pub struct Purpose<'a> {
    pub repo: Option<&'a Repo>,
    /// Whether findings are handed off by a repository dispatch.
    pub dispatches: bool,
}

/// Each sentence about a lack ends in its cure.
#[derive(Clone, Debug, Default)]
pub struct Standing {
    /// Such as `the App reviewer`.
    pub who: String,
    pub lacks: Vec<String>,
    /// What only some sites need.
    pub doubts: Vec<String>,
    /// What the forge does not tell a reader, and why.
    pub unchecked: Vec<String>,
}

/// A user's rights in a repository.
#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Rights {
    pub(crate) push: bool,
    pub(crate) admin: bool,
}

impl Standing {
    /// Notes the denial, if the read meets one.
    pub(crate) async fn try_reading(&mut self, client: &Client, read: &Request<'_>) -> Result<()> {
        match client.send(read).await {
            Err(ForgeError::Denied(why)) => self.lacks.push(why),
            // An empty repository has nothing to read.
            Ok(_) | Err(ForgeError::NotFound(_) | ForgeError::Refused(_)) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Notes it if the user may not write to the repository.
    pub(crate) async fn rights(&mut self, client: &Client, repo: &Repo) -> Result<Option<Rights>> {
        #[derive(Deserialize)]
        struct Repository {
            permissions: Option<Rights>,
        }
        let Repository { permissions } =
            client.json(&Request::repo(repo, "", Permission::READ_CONTENTS)).await?;
        if permissions.is_some_and(|rights| !rights.push) {
            self.lacks.push(format!(
                "{} may not write to {}, which a commit status needs: give the user write access",
                self.who, repo.name
            ));
        }
        Ok(permissions)
    }
}
