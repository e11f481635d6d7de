//! An upgrade under load, and then a restore from a backup by the steps of docs/runbook.md.

use std::path::Path;
use std::thread;

use conclave_standins::{Fault, Gate};

use crate::fleet::{Member, Role};
use crate::load::Load;
use crate::load::plot::Plot;
use crate::load::story::Story;
use crate::record::Record;
use crate::site::{Options, Site};
use crate::strike::SUBMIT;

/// One of each role comes first, so that each runs in both versions at once.
const ROLL: [&[(Role, usize)]; 2] = [
    &[(Role::Gateway, 0), (Role::Worker, 0), (Role::Aggregator, 0), (Role::Worker, 1)],
    &[(Role::Aggregator, 1), (Role::Worker, 2), (Role::Gateway, 1), (Role::Worker, 3)],
];
const BACKUP: &str = "conclave.dump";

struct Upgrade<'a> {
    site: &'a Site<'a>,
    load: &'a Load<'a>,
    dwell: usize,
    /// Changes with a dismissed finding, which get a push after each stage.
    keepsakes: Vec<Story<'a>>,
}

/// `dwell` reviews are sent between one step and the next.
pub fn upgrade(options: &Options, previous: &Path, dwell: usize) -> Record {
    let site = &Site::start(options, previous);
    let load = &Load::new(site);
    thread::scope(|scope| {
        let steps = scope.spawn(|| Upgrade { site, load, dwell, keepsakes: Vec::new() }.go());
        // A dismissal that came after the backup would be undone by the restore.
        load.keep_up(false, || !steps.is_finished());
    });
    site.await_rediscovery();
    site.conclude()
}

impl Upgrade<'_> {
    fn go(mut self) {
        let site = self.site;
        self.dwell();
        self.push_and_dismiss(true);
        site.list("before the upgrade");
        for (half, members) in ROLL.into_iter().enumerate() {
            members.iter().for_each(|(role, pick)| self.replace(site.fleet.member(*role, *pick)));
            self.push_and_dismiss(half == 0);
        }
        site.list("before the backup");
        self.back_up_and_restore();
        self.push_and_dismiss(false);
        self.dwell();
        self.keepsakes.into_iter().for_each(Story::end);
    }

    fn dwell(&self) {
        let enough = self.load.sent() + self.dwell;
        self.site.until(|| self.load.sent() >= enough);
    }

    /// Pushes to each keepsake. With `more`, it adds one for each way to dismiss.
    fn push_and_dismiss(&mut self, more: bool) {
        let ways = Plot::WAYS_TO_DISMISS.into_iter().filter(|_| more);
        let seed = self.site.options.seed;
        let plots = ways.map(|way| Plot::keepsake(seed, self.load.next_change(), way));
        self.keepsakes.extend(plots.map(|plot| Story::new(self.site, plot)));
        thread::scope(|scope| {
            for story in &mut self.keepsakes {
                scope.spawn(|| story.go_on());
            }
        });
    }

    fn replace(&self, member: &Member) {
        self.site.note(format!("{}: upgraded", member.role.name()), || {
            member.stop();
            member.install(&self.site.options.binary);
            member.start();
            self.site.await_fleet();
            true
        });
        self.dwell();
    }

    fn back_up_and_restore(&self) {
        let (site, fleet) = (self.site, &self.site.fleet);
        let url = fleet.postgres.lock().url();
        let (gate, mut began) = (Gate::new(), 0);
        site.note("PostgreSQL: backed up in the middle of a post", || {
            let held = site.hold(SUBMIT, Fault::on(SUBMIT.0, SUBMIT.1).held_by(&gate), &gate);
            began = site.now();
            fleet.postgres.lock().run("pg_dump", &["--format=custom", "--file", BACKUP, &url]);
            gate.open();
            held.is_some()
        });
        // What the backup has in flight, and something that it knows nothing of, is posted before the loss.
        let mut unknown =
            Story::new(site, Plot::blocked(site.options.seed, self.load.next_change()));
        unknown.go_on();
        unknown.end();
        self.dwell();
        site.note("PostgreSQL: lost, and restored from the backup", || {
            fleet.postgres.lock().kill();
            fleet.members().iter().for_each(Member::kill);
            fleet.wipe_nats(|| {});
            let mut postgres = fleet.postgres.lock();
            postgres.lose_data();
            let restore = ["--single-transaction", "--no-owner", "--dbname", &url, BACKUP];
            postgres.run("pg_restore", &restore);
            site.record.lock().undone = began..site.now();
            fleet.members().iter().for_each(Member::start);
            site.await_fleet();
            true
        });
    }
}
