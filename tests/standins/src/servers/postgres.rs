//! PostgreSQL, which refuses to run as root.

use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::ports::Port;
use super::process::Process;
use super::tool;
use super::unprivileged::{Home, run};

pub struct PostgresServer {
    process: Option<Process>,
    home: Home,
    port: Port,
    durable: bool,
    databases: AtomicU32,
}

impl PostgresServer {
    /// Without fsync. What it has committed still outlasts a kill.
    pub fn start() -> Self {
        Self::create(false)
    }

    /// With fsync, as in production.
    pub fn start_durable() -> Self {
        Self::create(true)
    }

    pub fn url(&self) -> String {
        self.url_of("postgres")
    }

    /// Returns its URL.
    pub fn new_database(&self) -> String {
        let name = format!("test_{}", self.databases.fetch_add(1, Ordering::Relaxed));
        let port = self.port.number.to_string();
        run(self.command("createdb").args(["-h", "127.0.0.1", "-p", &port, "-U", "test", &name]));
        self.url_of(&name)
    }

    /// An immediate stop, so the next start recovers as from a crash.
    pub fn kill(&mut self) {
        self.process = None;
    }

    /// A fast shutdown, as an operator makes.
    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.end_by(Signal::SIGINT);
        }
    }

    /// Meanwhile its connections stay open, and nothing answers on them.
    pub fn frozen(&mut self, meanwhile: impl FnOnce()) {
        let sql = "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()";
        let backends = run(self.command("psql").args(["-XAtc", sql, &self.url()]));
        let backends = Vec::from_iter(backends.lines().flat_map(str::parse).map(Pid::from_raw));
        let signal = |signal| {
            self.process.as_ref().expect("a running server").signal(signal);
            // It fails only for one that has just ended.
            backends.iter().for_each(|backend| _ = kill(*backend, signal));
        };
        signal(Signal::SIGSTOP);
        meanwhile();
        signal(Signal::SIGCONT);
    }

    /// Kills it, and starts an empty server in its place.
    pub fn lose_data(&mut self) {
        self.kill();
        std::fs::remove_dir_all(self.home.path().join("data")).expect("the server's data");
        self.initialise();
    }

    /// Runs one of PostgreSQL's programs, such as `pg_dump`, in a folder that outlasts the data.
    pub fn run(&self, program: &str, args: &[&str]) -> String {
        run(self.command(program).args(args))
    }

    /// On the same port, after killing it if it runs.
    pub fn restart(&mut self) {
        self.kill();
        let mut command = self.command("postgres");
        command
            .args(["-D", "data", "-h", "127.0.0.1", "-p", &self.port.number.to_string(), "-k", ""])
            .args(["-c", "max_connections=300", "-c", &format!("fsync={}", self.durable)])
            // A container's /dev/shm is too small for many servers at once.
            .args(["-c", "dynamic_shared_memory_type=mmap"]);
        let process = Process::spawn(&mut command, &self.home.path().join("log"), Signal::SIGQUIT);
        Process::wait_for_log(&mut [self.process.insert(process)], "ready to accept connections");
    }

    fn create(durable: bool) -> Self {
        let home = Home::create("conclave-postgres-");
        let (port, databases) = (Port::reserve(), AtomicU32::new(0));
        let mut server = Self { process: None, home, port, durable, databases };
        server.initialise();
        server
    }

    fn initialise(&mut self) {
        run(self
            .command("initdb")
            .args(["-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8"])
            .args(["--no-locale", "--no-sync"]));
        self.restart();
    }

    fn url_of(&self, database: &str) -> String {
        format!("postgres://test@127.0.0.1:{}/{database}", self.port.number)
    }

    fn command(&self, program: &str) -> Command {
        // All from one installation.
        let initdb = tool("initdb").canonicalize().expect("initdb's path");
        self.home.command(&initdb.with_file_name(program))
    }
}
