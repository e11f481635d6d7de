//! NATS with JetStream, alone or as a cluster.

use std::process::Command;

use nix::sys::signal::Signal;
use tempfile::TempDir;

use super::ports::Port;
use super::process::Process;
use super::{Certificates, tool};

pub struct NatsServer {
    process: Option<Process>,
    folder: TempDir,
    port: Port,
    scheme: &'static str,
}

impl NatsServer {
    pub fn start() -> Self {
        Self::start_with("")
    }

    /// It insists on TLS and on this user. Its URL holds no password.
    pub fn start_secured(certificates: &Certificates, user: &str, password: &str) -> Self {
        Self::start_with(&format!(
            "tls {{ cert_file: {:?}, key_file: {:?}, timeout: 30 }}\n\
             authorization {{ user: {user:?}, password: {password:?}, timeout: 30 }}",
            certificates.certificate(),
            certificates.key(),
        ))
    }

    /// With these lines in its configuration file.
    pub fn start_with(configuration: &str) -> Self {
        let folder = TempDir::with_prefix("conclave-nats-").expect("a temporary folder");
        std::fs::write(folder.path().join("nats.conf"), format!("{configuration}\n"))
            .expect("the configuration file");
        let scheme = if configuration.contains("cert_file") { "tls" } else { "nats" };
        let mut server = Self { process: None, folder, port: Port::reserve(), scheme };
        server.restart();
        server
    }

    pub fn url(&self) -> String {
        format!("{}://127.0.0.1:{}", self.scheme, self.port.number)
    }

    /// As `kill -9` does.
    pub fn kill(&mut self) {
        self.process = None;
    }

    /// As an operator does.
    pub fn stop(&mut self) {
        self.running().end_by(Signal::SIGINT);
        self.kill();
    }

    /// On the same port, after killing it if it runs.
    pub fn restart(&mut self) {
        self.kill();
        let port = self.port.number.to_string();
        let mut command = Command::new(tool("nats-server"));
        command
            .current_dir(self.folder.path())
            .args(["--config", "nats.conf", "--addr", "127.0.0.1", "--port", &port])
            .args(["--name", &format!("node-{port}"), "--jetstream", "--store_dir"])
            .arg(self.folder.path().join("data"));
        let process =
            Process::spawn(&mut command, &self.folder.path().join("log"), Signal::SIGKILL);
        Process::wait_for_log(&mut [self.process.insert(process)], "Server is ready");
    }

    /// Kills it first, if it runs.
    pub fn delete_data(&mut self) {
        self.kill();
        std::fs::remove_dir_all(self.folder.path().join("data")).expect("the server's data");
    }

    /// Its connections stay open, and nothing answers on them.
    pub fn freeze(&mut self) {
        self.running().signal(Signal::SIGSTOP);
    }

    pub fn thaw(&mut self) {
        self.running().signal(Signal::SIGCONT);
    }

    fn running(&mut self) -> &mut Process {
        self.process.as_mut().expect("a running server")
    }
}

/// Three nodes.
pub struct NatsCluster {
    nodes: [NatsServer; 3],
    _routes: [Port; 3],
}

impl NatsCluster {
    pub fn start() -> Self {
        Self::start_with("")
    }

    /// It tells its clients of no other address than they were given, so none goes round a relay.
    pub fn start_unadvertised() -> Self {
        Self::start_with(", no_advertise: true")
    }

    fn start_with(options: &str) -> Self {
        let routes = [(); 3].map(|()| Port::reserve());
        let urls = routes.each_ref().map(|route| format!("nats://127.0.0.1:{}", route.number));
        let mut nodes = routes.each_ref().map(|route| {
            NatsServer::start_with(&format!(
                "cluster {{ name: test, listen: \"127.0.0.1:{}\", routes: {urls:?}{options} }}",
                route.number
            ))
        });
        let mut processes = nodes.each_mut().map(NatsServer::running);
        for process in &mut processes {
            Process::wait_for_log(&mut [process], "Route connection created");
        }
        // A node that joins after the election does not log its result.
        Process::wait_for_log(&mut processes, "metadata leader");
        Self { nodes, _routes: routes }
    }

    /// Separated by commas.
    pub fn urls(&self) -> String {
        self.nodes.each_ref().map(NatsServer::url).join(",")
    }

    pub fn nodes(&mut self) -> &mut [NatsServer; 3] {
        &mut self.nodes
    }

    pub fn kill(&mut self, node: usize) {
        self.nodes[node].kill();
    }

    pub fn restart(&mut self, node: usize) {
        self.nodes[node].restart();
    }
}
