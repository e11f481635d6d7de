//! What people say on a stage's pull request, on either forge.

use serde_json::Value;

use crate::stage::{Server, Stage};

impl Stage {
    pub(crate) fn comment(&self, login: &str, body: &str) -> u64 {
        match &self.server {
            Server::Github(server) => server.comment(self.name(), 1, login, body).0,
            Server::Gitea(server) => server.comment(self.name(), 1, login, body),
        }
    }

    pub(crate) fn reply(&self, to: u64, login: &str, body: &str) -> u64 {
        match &self.server {
            Server::Github(server) => server.reply(self.name(), to, login, body).0,
            Server::Gitea(server) => server.reply(self.name(), 1, to, login, body),
        }
    }

    pub(crate) fn react(&self, comment: u64, login: &str, content: &str) {
        match &self.server {
            Server::Github(server) => server.react(self.name(), comment, login, content),
            Server::Gitea(server) => server.react(self.name(), comment, login, content),
        }
    }

    pub(crate) fn delete_comment(&self, comment: u64) {
        match &self.server {
            Server::Github(server) => server.delete_comment(self.name(), comment),
            Server::Gitea(server) => server.delete_comment(self.name(), comment),
        }
    }

    pub(crate) fn grant_write(&self, login: &str) {
        match &self.server {
            Server::Github(server) => server.grant_write(self.name(), login),
            Server::Gitea(server) => server.set_permission(self.name(), login, "write"),
        }
    }

    pub(crate) fn merge(&self) {
        match &self.server {
            Server::Github(server) => _ = server.merge(self.name(), 1),
            Server::Gitea(server) => server.merge(self.name(), 1),
        }
    }

    /// The reviews' bodies, as the page shows them.
    pub(crate) fn summaries(&self) -> Vec<String> {
        match &self.server {
            Server::Github(server) => {
                server.reviews(self.name(), 1).into_iter().map(|it| it.body).collect()
            }
            Server::Gitea(server) => server.summaries(self.name(), 1),
        }
    }

    pub(crate) fn reactions(&self, comment: u64) -> Vec<String> {
        match &self.server {
            Server::Github(server) => {
                let inline = server.threads(self.name(), 1).into_iter().flat_map(|it| it.comments);
                let all = inline.chain(server.comments(self.name(), 1));
                all.filter(|it| it.id == comment)
                    .flat_map(|it| it.reactions)
                    .map(|it| it.1)
                    .collect()
            }
            Server::Gitea(_) => {
                let path = format!("issues/comments/{comment}/reactions");
                let all = self.gitea_api("GET", &path, Value::Null);
                let content = |it: &Value| it["content"].as_str().unwrap().to_owned();
                all.as_array().unwrap().iter().map(content).collect()
            }
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.id.repo.name
    }
}
