//! One change, from its first version to its last verdict, as its author goes through it.

use std::thread::sleep;

use conclave_standins::Webhook;

use super::api::{PATIENCE, Watched};
use super::plot::{Door, Plot, Way};
use crate::fleet::{Role, WEBHOOK_SECRET};
use crate::observe::posted_review;
use crate::record::{Change, Dismissal, PullRequest, Receipt, Version, names_a_blocker};
use crate::site::{MAINTAINER, Site};

pub(crate) struct Story<'a> {
    site: &'a Site<'a>,
    plot: Plot,
    change: Change,
    /// Each delivery goes to the other gateway.
    deliveries: usize,
}

impl<'a> Story<'a> {
    pub(crate) fn new(site: &'a Site<'a>, plot: Plot) -> Self {
        let change =
            Change { id: plot.id, repository: plot.repository.into(), ..Change::default() };
        Self { site, deliveries: plot.id, plot, change }
    }

    pub(crate) fn tell(mut self) {
        while self.change.versions.len() < self.plot.versions.len() && self.go_on() {}
        self.end();
    }

    pub(crate) fn end(self) {
        self.site.record.lock().changes.push(self.change);
    }

    /// Sends the next version and sees it through. Returns `false` if it waited in vain.
    pub(crate) fn go_on(&mut self) -> bool {
        let place = self.change.versions.len();
        let mut version =
            Version { files: self.plot.versions[place].clone(), ..Version::default() };
        let has_ended = match self.plot.door {
            Door::Webhook => self.push(place, &mut version),
            Door::Grpc => self.submit(place, &mut version),
        };
        if has_ended {
            self.site.made_progress();
        }
        self.change.versions.push(version);
        has_ended && self.plot.dismissal.filter(|_| place == 0).is_none_or(|way| self.dismiss(way))
    }

    fn push(&mut self, place: usize, version: &mut Version) -> bool {
        let (github, repository) = (&self.site.github, self.plot.repository);
        let parent = self.change.versions.last().map_or("main", |last| &last.head);
        let files = Vec::from_iter(version.files.iter().map(|it| (&*it.path, &*it.text)));
        version.head = self.site.repositories[repository].commit_aside(parent, &files);
        let action = if place == 0 {
            let number = github.open_at(repository, &version.head);
            self.change.pull_request = Some(PullRequest { number, ..PullRequest::default() });
            "opened"
        } else {
            github.force_push(repository, self.number(), &version.head);
            "synchronize"
        };
        let number = self.number();
        let webhook = github.webhook("pull_request", action, repository, number);
        version.receipts = self.deliver(&webhook);
        if let Some(pause) = self.plot.haste.filter(|_| place + 1 < self.plot.versions.len()) {
            sleep(pause);
            return true;
        }
        self.site.until(|| {
            let mut reviews = github.reviews(repository, number).into_iter().map(posted_review);
            reviews.any(|review| review.sums_up(&version.head))
                && github.checks(&version.head).pop().is_some_and(|run| run.conclusion.is_some())
        })
    }

    /// Each delivery is repeated until a gateway takes it.
    fn deliver(&mut self, webhook: &Webhook) -> Vec<Receipt> {
        let site = self.site;
        let mut attempt = || {
            self.deliveries += 1;
            let gateway = &site.fleet.member(Role::Gateway, self.deliveries).http;
            let signed =
                webhook.signed(&format!("http://{gateway}/webhooks/github"), WEBHOOK_SECRET);
            let (asked_at, status) = (site.now(), signed.try_send(PATIENCE).ok()?);
            (status / 100 == 2).then(|| Receipt { asked_at, answered_at: site.now(), review: None })
        };
        (0..self.plot.repeats).filter_map(|_| site.get(&mut attempt)).collect()
    }

    /// A review that the fleet does not know is submitted again, which the checker allows only after a restore.
    fn submit(&self, place: usize, version: &mut Version) -> bool {
        let (site, plot) = (self.site, &self.plot);
        let attempt = || {
            let (asked_at, review) = (site.now(), site.api.submit(plot, place)?);
            Some(Receipt { asked_at, answered_at: site.now(), review: Some(review) })
        };
        while !site.is_stuck() {
            version.receipts.extend((0..plot.repeats).filter_map(|_| site.get(attempt)));
            let Some(id) = version.receipts.last().and_then(|it| it.review.clone()) else { break };
            if let Some(Watched::Ended(report)) = site.get(|| site.api.watch(plot.repository, &id))
            {
                version.report = Some(report);
                let is_shown = site.get(|| site.api.is_shown_to_stranger(plot.repository, &id));
                version.is_shown_to_stranger = is_shown == Some(true);
                return true;
            }
        }
        false
    }

    /// A review that a fault left without the finding has nothing to dismiss.
    fn dismiss(&mut self, way: Way) -> bool {
        let (site, repository, number) = (self.site, self.plot.repository, self.number());
        let Version { head, files, report, .. } = self.change.versions[0].clone();
        let mark = &files[0].mark;
        let review = match report {
            Some(report) => Some(report),
            None => site.get(|| site.api.find(repository, number)),
        };
        let Some(review) = review else { return false };
        if !review.open.iter().any(|finding| finding.words.contains(mark)) {
            return true;
        }
        self.change.dismissal = Some(Dismissal { mark: mark.clone(), version: 0 });
        if way == Way::Comment {
            let Some(thread) = site.github.threads(repository, number).pop() else { return false };
            let command = "/conclave dismiss The first item is a header.";
            self.deliver(&site.github.reply(repository, thread.id, MAINTAINER, command).1);
        } else if site.get(|| site.api.dismiss(repository, &review.id, mark)).is_none() {
            return false;
        }
        site.until(|| {
            site.github.checks(&head).pop().is_none_or(|run| !names_a_blocker(&run.title))
        })
    }

    fn number(&self) -> u64 {
        self.change.pull_request.as_ref().map_or(0, |it| it.number)
    }
}
