//! A role of the service, as a process of its own.

use std::io::Write;
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::ensure;
use conclave_standins::free_port;

/// Killed when it is dropped.
pub(crate) struct Role(pub(crate) Child);

impl Role {
    /// Returns it with its address, once it is ready.
    pub(crate) fn start(command: &mut Command) -> anyhow::Result<(Self, String)> {
        let address = format!("127.0.0.1:{}", free_port());
        let mut role = Self(command.env("CONCLAVE_HTTP", &address).stdout(Stdio::null()).spawn()?);
        while !is_ready(&address).unwrap_or(false) {
            ensure!(role.0.try_wait()?.is_none(), "a role has ended");
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok((role, address))
    }
}

fn is_ready(address: &str) -> std::io::Result<bool> {
    let mut socket = TcpStream::connect(address)?;
    socket.write_all(b"GET /readyz HTTP/1.0\r\n\r\n")?;
    Ok(std::io::read_to_string(socket)?.split(' ').nth(1) == Some("200"))
}

impl Drop for Role {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
