//! A throwaway authority, and a certificate from it.

use std::path::PathBuf;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

/// PEM files. The certificate is for 127.0.0.1 and localhost, and serves a server or a client.
pub struct Certificates(TempDir);

impl Certificates {
    pub fn new() -> Self {
        let files = Self(TempDir::with_prefix("conclave-tls-").expect("a temporary folder"));
        let paths = [files.ca(), files.certificate(), files.key()];
        for (path, pem) in paths.iter().zip(issue().expect("a certificate")) {
            std::fs::write(path, pem).expect("a PEM file");
        }
        files
    }

    pub fn ca(&self) -> PathBuf {
        self.0.path().join("ca.pem")
    }

    pub fn certificate(&self) -> PathBuf {
        self.0.path().join("certificate.pem")
    }

    pub fn key(&self) -> PathBuf {
        self.0.path().join("key.pem")
    }
}

impl Default for Certificates {
    fn default() -> Self {
        Self::new()
    }
}

fn issue() -> Result<[String; 3], rcgen::Error> {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "Test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
    let key = KeyPair::generate()?;
    let certificate = CertificateParams::new(["127.0.0.1".into(), "localhost".into()])?
        .signed_by(&key, &authority)?;
    Ok([authority.pem(), certificate.pem(), key.serialize_pem()])
}
