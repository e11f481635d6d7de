//! A later review says only what is new, and closes the threads that are over.

use conclave_core::posting::marked_finding;
use conclave_standins::{Thread, free_port};

use super::site::*;
use crate::support::rewording::*;

pub(super) const EDIT: (&str, &str) = ("PUT", "/reviews/{review_id}");

/// With a blocker and a lesser fault, both posted. Its number is 1.
fn reviewed(settings: &[(&str, &str)]) -> Site {
    let site = Site::with_model(rewording(), settings);
    site.open(|git| [REFUND, POSTAGE].iter().for_each(|bug| bug.plant(git)));
    assert_eq!(site.only_review(1).comments.len(), 2);
    site
}

impl Site {
    #[track_caller]
    fn push_and_settle(&self, change: impl FnOnce(&GitRepo)) -> String {
        let head = self.push(1, change);
        self.settle();
        head
    }

    /// The one summary that is not folded away, which must be of the head.
    #[track_caller]
    fn summary(&self) -> String {
        let current = self.reviews(1).into_iter().filter(|review| !is_outdated(&review.body));
        let [review] = Vec::from_iter(current).try_into().unwrap();
        assert!(review.body.contains(&self.head(1)[..12]), "{}", review.body);
        review.body
    }

    fn threads_on(&self, bug: Bug) -> Vec<Thread> {
        let threads = self.github.threads(REPO, 1).into_iter();
        threads.filter(|thread| topics(&thread.comments[0].body) == [bug.topic]).collect()
    }

    /// For each thread, whether it is resolved and how many replies it has.
    fn fate_of(&self, bug: Bug) -> Vec<(bool, usize)> {
        self.threads_on(bug).iter().map(|it| (it.is_resolved, it.comments.len() - 1)).collect()
    }

    fn notified(&self) -> usize {
        self.github.notifications(REPO, 1).len()
    }
}

fn unrelated(git: &GitRepo) {
    git.write("rate.py", "RATE = 1\n");
}

#[test]
fn with_nothing_new_the_summary_is_updated_in_place_and_the_block_stays() {
    let site = reviewed(&[ENFORCE]);
    let notified = site.notified();
    let head = site.push_and_settle(|git| {
        git.write(REFUND.path, format!("import math\n\n\n{}", REFUND.faulty_code()));
    });
    assert_eq!((site.states(1), site.notified()), (vec!["CHANGES_REQUESTED".into()], notified));
    assert_eq!(site.github.check(&head), "failure");
    let summary = site.summary();
    assert_eq!(listed(&summary, "Still open"), ["refund", "postage"]);
    let link = format!("{})", site.threads_on(REFUND)[0].id);
    for words in ["src/pay.py:6", &link, "0 new, 2 still open", "`/conclave help`"] {
        assert!(summary.contains(words), "{words} in {summary}");
    }
}

#[test]
fn only_the_new_finding_gets_a_comment_and_only_it_counts_for_the_safety_rail() {
    let site = Site::with_model(rewording(), &[ENFORCE]);
    site.git.write(".conclave.yml", "safety_rail_threshold: 1\n").commit("Add settings");
    site.only_review(site.open(|git| REFUND.plant(git)));
    site.push_and_settle(|git| STOCK.plant(git));
    let [first, second] = site.reviews(1).try_into().unwrap();
    assert!(is_outdated(&first.body), "{}", first.body);
    assert_eq!(Vec::from_iter(second.comments.iter().map(|it| &it.path)), [STOCK.path]);
    let lists = ["New", "Still open"].map(|heading| listed(&site.summary(), heading));
    assert_eq!(lists, [["stock"], ["refund"]]);
}

#[test]
fn a_fixed_finding_is_resolved_and_said_again_when_it_comes_back() {
    let site = Site::with_model(rewording(), &[ADVISORY]);
    site.github.set_contents_write(true);
    site.only_review(site.open(|git| [REFUND, POSTAGE].iter().for_each(|bug| bug.plant(git))));
    let notified = site.notified();
    site.push_and_settle(|git| REFUND.mend(git));
    assert_eq!([site.fate_of(REFUND), site.fate_of(POSTAGE)], [[(true, 0)], [(false, 0)]]);
    assert_eq!((listed(&site.summary(), "Fixed"), site.notified()), (vec!["refund"], notified));

    site.push_and_settle(|git| REFUND.plant(git));
    site.push_and_settle(unrelated);
    assert_eq!(site.fate_of(REFUND), [(true, 0), (false, 0)]);
    assert!(listed(&site.summary(), "Fixed").is_empty());
}

#[test]
fn a_502_at_each_kind_of_write_repeats_none_and_loses_none() {
    for (may_resolve, is_stored) in [(false, true), (false, false), (true, true)] {
        let site = Site::with_model(rewording(), &[ENFORCE]);
        site.github.set_contents_write(may_resolve);
        site.only_review(site.open(|git| [REFUND, POSTAGE].iter().for_each(|bug| bug.plant(git))));
        let fail = |(method, route), earlier| {
            let fault = Fault::on(method, route).skip(earlier).answer(502);
            site.github.inject(if is_stored { fault.after_effect() } else { fault });
        };
        fail(EDIT, 0);
        // A thread is looked up before it is resolved.
        fail(("POST", if may_resolve { "/graphql" } else { "/replies" }), may_resolve.into());
        site.push_and_settle(|git| POSTAGE.mend(git));
        assert_eq!(site.states(1), ["CHANGES_REQUESTED"]);
        fail(EDIT, 0);
        site.push_and_settle(|git| STOCK.plant(git));

        assert_eq!(site.fate_of(POSTAGE), [(may_resolve, usize::from(!may_resolve))]);
        assert_eq!((site.reviews(1).len(), listed(&site.summary(), "Fixed")), (2, vec!["postage"]));
        assert_eq!(site.github.requests().iter().filter(|it| it.status == Some(502)).count(), 3);
    }
}

#[test]
fn a_thread_that_cannot_be_answered_does_not_fail_the_review() {
    let site = reviewed(&[ENFORCE]);
    site.github.inject(Fault::on("POST", "/replies").answer(403));
    let head = site.push_and_settle(|git| REFUND.mend(git));
    assert_eq!(
        (site.fate_of(REFUND), site.github.check(&head)),
        (vec![(false, 0)], "success".into())
    );
    site.push_and_settle(unrelated);
    assert_eq!(site.fate_of(REFUND), [(false, 1)]);
    assert_eq!(site.states(1), ["DISMISSED", "COMMENTED"]);
}

#[test]
fn a_deleted_comment_or_summary_repeats_no_comment() {
    let site = reviewed(&[ENFORCE]);
    site.github.delete_comment(REPO, site.threads_on(REFUND)[0].id);
    site.push_and_settle(unrelated);
    assert_eq!(site.reviews(1).len(), 1);
    assert!(site.summary().contains("in reading 0"), "{}", site.summary());

    // GitHub lets a review's text be replaced, but not deleted.
    site.github.rewrite_review(REPO, site.reviews(1)[0].id, "Removed.");
    site.push_and_settle(|git| _ = git.write("rate.py", "RATE = 2\n"));
    let [first, second] = site.reviews(1).try_into().unwrap();
    assert_eq!((&*first.body, &*second.state), ("Removed.", "CHANGES_REQUESTED"));
    assert_eq!((listed(&second.body, "Still open").len(), second.comments.len()), (2, 0));
}

#[test]
fn a_force_push_under_changed_settings_repeats_nothing_and_calls_nothing_fixed() {
    let site = reviewed(&[ENFORCE]);
    let force_push = |settings: &str| {
        let base = site.git.write(".conclave.yml", settings).commit("Change the settings");
        site.github.force_push(REPO, 1, &base);
        site.push_and_settle(|git| [REFUND, POSTAGE].iter().for_each(|bug| bug.plant(git)));
        assert_eq!([site.fate_of(REFUND), site.fate_of(POSTAGE)], [[(false, 0)]; 2], "{settings}");
        assert!(listed(&site.summary(), "Fixed").is_empty());
        listed(&site.summary(), "Still open")
    };
    assert_eq!(force_push("passes: {security: false}\n"), ["refund", "postage"]);
    assert_eq!(force_push("ignore: [src/parcel.py]\n"), ["refund"]);
    assert_eq!(force_push("ignore: [src/parcel.py]\nmax_nits: 1\n"), ["refund"]);
    assert_eq!(force_push("max_nits: 2\n"), ["refund", "postage"]);
    assert_eq!(site.states(1), ["CHANGES_REQUESTED"]);
}

#[test]
fn what_a_review_found_before_it_was_superseded_is_said_by_the_next() {
    let (site, gate) = (reviewed(&[ENFORCE]), Gate::new());
    site.github.inject(Fault::on("GET", "/reviews").held_by(&gate));
    site.push(1, |git| {
        POSTAGE.mend(git);
        STOCK.plant(git);
    });
    site.github.wait_until_held();
    site.github.push(REPO, 1, unrelated);
    gate.open();
    let lists = ["New", "Still open", "Fixed"].map(|heading| listed(&site.summary(), heading));
    assert_eq!(lists, [["stock"], ["refund"], ["postage"]]);
    assert_eq!([site.fate_of(STOCK), site.fate_of(POSTAGE)], [[(false, 0)], [(false, 1)]]);
}

#[test]
fn an_approval_is_given_for_each_head_and_once_for_one() {
    let site = Site::start(&[ENFORCE, ("CONCLAVE_ALLOW_APPROVALS", "true")]);
    let first = site.only_review(site.open(fixed)).commit;
    let second = site.push_and_settle(unrelated);
    assert_eq!(send(&site.github.webhook("check_run", "rerequested", REPO, 1), &site.serve), 202);
    let approvals = site.reviews(1).into_iter().filter(|review| review.state == "APPROVED");
    assert_eq!(Vec::from_iter(approvals.map(|review| review.commit)), [first, second]);
    site.summary();
}

#[test]
fn a_dismissed_finding_is_resolved_and_listed_and_nobody_is_notified() {
    let grpc = format!("127.0.0.1:{}", free_port());
    let site = reviewed(&[ENFORCE, ("CONCLAVE_GRPC", &grpc)]);
    site.github.set_contents_write(true);
    let notified = site.notified();
    let token = site
        .world
        .run(&["token", "create", "lead", "--scope=gate", "--repos", REPO])
        .exited(0)
        .stdout;
    let comment = site.threads_on(REFUND).remove(0).comments.remove(0).body;
    let args = ["dismiss", "1", marked_finding(&comment).unwrap(), "--reason", "ask @team"];
    let mut client = site.world.command_without_model(&args);
    client.env("CONCLAVE_SERVER", &grpc).env("CONCLAVE_TOKEN", token.trim()).run().exited(0);
    for push in [false, true] {
        if push {
            site.push_and_settle(unrelated);
        }
        let summary = site.summary();
        assert_eq!(listed(&summary, "Dismissed"), ["refund"]);
        assert!(summary.contains("nothing blocking") && !summary.contains("@team"), "{summary}");
        assert_eq!((site.states(1), site.notified()), (vec!["DISMISSED".into()], notified));
        assert_eq!(site.fate_of(REFUND), [(true, 0)]);
    }
}
