//! Kubernetes' API server on its etcd. It validates and stores objects, and nothing runs them.

use std::net::{Ipv4Addr, TcpStream};
use std::process::{Command, Stdio};

use nix::sys::signal::Signal;
use tempfile::TempDir;

use super::ports::Port;
use super::process::{Process, wait_until};
use super::{Certificates, tool};

pub struct KubeApiServer {
    _processes: [Process; 2],
    certificates: Certificates,
    folder: TempDir,
    ports: [Port; 3],
}

impl KubeApiServer {
    pub fn start() -> Self {
        let folder = TempDir::with_prefix("conclave-kubernetes-").expect("a temporary folder");
        let (certificates, ports) = (Certificates::new(), [(); 3].map(|()| Port::reserve()));
        let [port, etcd_port, peer_port] = ports.each_ref().map(|port| port.number);
        let spawn = |command: &mut Command, log: &str| {
            let command = command.current_dir(folder.path());
            Process::spawn(command, &folder.path().join(log), Signal::SIGKILL)
        };
        let etcd_url = format!("http://127.0.0.1:{etcd_port}");
        let etcd = spawn(
            Command::new(tool("etcd"))
                .args(["--listen-client-urls", &etcd_url, "--advertise-client-urls", &etcd_url])
                .args(["--listen-peer-urls", &format!("http://127.0.0.1:{peer_port}")]),
            "etcd.log",
        );
        wait_until("etcd", || TcpStream::connect((Ipv4Addr::LOCALHOST, etcd_port)).is_ok());

        std::fs::write(folder.path().join("tokens.csv"), "test,admin,1,system:masters\n")
            .expect("the file of tokens");
        let (certificate, key) = (certificates.certificate(), certificates.key());
        let mut api = spawn(
            Command::new(tool("kube-apiserver"))
                .args(["--etcd-servers", &etcd_url, "--secure-port", &port.to_string()])
                .args(["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"])
                .args(["--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24"])
                .args(["--token-auth-file=tokens.csv", "--authorization-mode=RBAC"])
                .arg("--service-account-issuer=https://127.0.0.1")
                .arg(format!("--service-account-key-file={}", certificate.display()))
                .arg(format!("--service-account-signing-key-file={}", key.display()))
                .arg(format!("--tls-cert-file={}", certificate.display()))
                .arg(format!("--tls-private-key-file={}", key.display())),
            "api.log",
        );
        Process::wait_for_log(&mut [&mut api], "Serving securely");
        let server = Self { _processes: [api, etcd], certificates, folder, ports };
        wait_until("the API server", || {
            let answer = server.kubectl().args(["get", "--raw=/readyz"]).output();
            answer.expect("kubectl").status.success()
        });
        server
    }

    /// As an administrator, and blind to any cluster of the user's own.
    pub fn kubectl(&self) -> Command {
        let mut command = Command::new(tool("kubectl"));
        command.env_clear().env("HOME", self.folder.path());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command.arg(format!("--server=https://127.0.0.1:{}", self.ports[0].number));
        command.arg("--token=test").arg("--certificate-authority").arg(self.certificates.ca());
        command
    }
}
