//! The real servers start, stop and come back.

use std::net::TcpStream;

use conclave_standins::{Certificates, NatsCluster, NatsServer, PostgresServer};

fn listens(url: &str) -> bool {
    url.split(['/', '@'])
        .find(|part| part.starts_with("127."))
        .map(TcpStream::connect)
        .is_some_and(|stream| stream.is_ok())
}

#[test]
fn postgres_comes_back_on_its_port() {
    let mut server = PostgresServer::start();
    let url = server.new_database();
    server.kill();
    assert!(!listens(&url));
    server.restart();
    assert_ne!(server.new_database(), url);
    drop(server);
    assert!(!listens(&url));
}

#[test]
fn nats_comes_back_on_its_port() {
    let certificates = Certificates::new();
    let mut server = NatsServer::start_secured(&certificates, "user", "p@ss word");
    server.delete_data();
    assert!(!listens(&server.url()));
    server.restart();
    assert!(listens(&server.url()));
}

#[test]
fn a_cluster_loses_only_the_node_that_is_killed() {
    let mut cluster = NatsCluster::start();
    cluster.kill(1);
    assert_eq!(cluster.urls().split(',').map(listens).collect::<Vec<_>>(), [true, false, true]);
}
