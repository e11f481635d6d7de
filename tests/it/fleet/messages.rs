//! Messages that are repeated or damaged, and what must be in none.

use std::io::Read;

use conclave_queue::names;
use conclave_standins::{Reply, default_script, free_port};
use sqlx::Row;

use super::tap::Tap;
use super::{EACH_ONCE, paid_for};
use crate::support::fleet::{self, Fleet};
use crate::support::process::{Process, eventually};
use crate::support::{World, column, github_token};

const SUBJECTS: [&str; 4] = [names::TICKETS, names::RESULTS, names::QUESTIONS, names::NOTICES];

#[test]
fn seven_processes_that_get_every_message_twice_run_each_pass_once() {
    let fleet = Fleet::new(World::with_cart(default_script), &[]);
    let tap = Tap::connect(&fleet.nats.url()).repeat("conclave.>");
    let second = format!("127.0.0.1:{}", free_port());
    let mut commands =
        ["gateway", "gateway", "worker", "worker", "worker", "aggregator", "aggregator"]
            .map(|name| fleet.role(name));
    commands[1].env("CONCLAVE_GRPC", &second);
    // They all meet an empty database and an empty NATS.
    let mut processes = commands.map(Process::start);
    processes.iter_mut().for_each(|process| _ = process.ready());

    let submit = |nth| {
        let mut client = fleet.client(&[]);
        if nth % 2 == 1 {
            client.env("CONCLAVE_SERVER", &second);
        }
        fleet::submit(client, &[])
    };
    let ids: Vec<String> = std::thread::scope(|scope| {
        let submitting = Vec::from_iter((0..12).map(|nth| scope.spawn(move || submit(nth))));
        submitting.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let reports = Vec::from_iter(ids.iter().map(|id| fleet.report(id, 0)));
    for (id, report) in ids.iter().zip(&reports) {
        fleet::assert_complete(report);
        assert_eq!(paid_for(&fleet.world, id), EACH_ONCE);
        assert_eq!(report["usage"]["calls"], 4);
        assert_eq!(column(&report["findings"], "title"), column(&reports[0]["findings"], "title"));
    }
    assert!(SUBJECTS.iter().all(|subject| tap.count(subject) >= 4 * ids.len()));
    eventually("no message is left", || {
        let streams = [names::TICKETS_STREAM, names::RESULTS_STREAM];
        streams.iter().all(|name| tap.stream(name)["state"]["messages"] == 0)
    });
    assert_eq!(fleet.count_jobs("state = 'done' AND attempts = 1"), 48);
}

#[test]
fn messages_that_cannot_be_decoded_are_counted_and_block_nothing() {
    let fleet = Fleet::new(World::with_cart(|_| Reply::clean()), &[("CONCLAVE_CONCURRENCY", "1")]);
    let mut roles = fleet.start_roles();
    let tap = Tap::connect(&fleet.nats.url());
    for subject in SUBJECTS.into_iter().chain([names::LOOKUPS]) {
        tap.publish(subject, b"\xff\xff not protobuf");
        tap.publish(subject, b"");
    }
    fleet.completes(&fleet.submit(&[]));
    // All read the notices. A gateway also reads lookups, a worker tickets, and an aggregator results and questions.
    for (role, count) in roles.each().into_iter().zip([4, 4, 6]) {
        let line = format!("\nconclave_queue_messages_set_aside_total {count}\n");
        eventually(&line, || role.get("/metrics").unwrap().1.contains(&line));
    }
    assert_eq!(tap.stream(names::SET_ASIDE_STREAM)["state"]["messages"], 4);
}

#[test]
fn a_secret_is_in_no_row_message_or_log() {
    let fleet = Fleet::new(World::new(default_script), &[("RUST_LOG", "debug")]);
    let (secret, neighbour) = (github_token(), "the_line_beside_it");
    fleet.world.repo.write("deploy.py", format!("TOKEN = \"{secret}\"\n{neighbour} = 1\n"));
    let mut roles = fleet.start_roles();
    let tap = Tap::connect(&fleet.nats.url()).record(">");
    // The submission is deleted once it has been planned.
    fleet.sql().run("CREATE TABLE deleted (LIKE documents)");
    fleet
        .sql()
        .run("CREATE RULE keep AS ON DELETE TO documents DO INSERT INTO deleted VALUES (OLD.*)");
    let about = format!("Use {secret}");
    let report = fleet.report(&fleet.submit(&["--title", &about, "--description", &about]), 2);
    eventually("the results have been seen", || tap.count(names::RESULTS) >= 4);

    let table = |name: &str| -> String {
        let rows = fleet.sql().run(&format!("SELECT * FROM {name}"));
        let values = rows.iter().flat_map(|row| (0..row.len()).map(|at| row.try_get_unchecked(at)));
        values.flatten().map(opened).collect()
    };
    let tables =
        fleet.sql().run("SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'");
    let rows: String = tables.iter().map(|row| table(row.get(0))).collect();
    let messages: String = tap.seen().iter().map(|message| opened(&message.payload)).collect();
    let sent = fleet.world.sent();
    assert!([&table("deleted"), &rows, &messages, &sent].iter().all(|it| it.contains(neighbour)));
    let logs = roles.each().map(|role| role.log()).concat();
    let report = report.to_string();
    for (place, text) in [
        ("rows", rows),
        ("messages", messages),
        ("calls", sent),
        ("logs", logs),
        ("report", report),
    ] {
        assert!(!text.contains(&secret[4..]), "the secret is in the {place}");
    }
}

/// The bytes as text, followed by every zstd frame among them.
fn opened(bytes: &[u8]) -> String {
    let mut all = bytes.to_vec();
    for start in (0..bytes.len()).filter(|at| bytes[*at..].starts_with(b"\x28\xb5\x2f\xfd")) {
        let _ = zstd::Decoder::new(&bytes[start..]).unwrap().single_frame().read_to_end(&mut all);
    }
    String::from_utf8_lossy(&all).into()
}
