//! A single-sign-on proxy, which names the user in a header.

use std::net::IpAddr;
use std::str::FromStr;

use axum::http::{HeaderMap, HeaderName};
use conclave_core::access::{Repositories, Scope, SignedOn};
use secrecy::{ExposeSecret, SecretString};

use crate::viewer::Identity;

const MAX_NAME_BYTES: usize = 255;

/// It is believed if it passes each of the tests that are set. With neither set, it never is.
pub struct Proxy {
    pub user_header: HeaderName,
    pub addresses: Option<Networks>,
    pub secret: Option<SecretString>,
    pub secret_header: HeaderName,
    pub groups_header: Option<HeaderName>,
    pub groups: Groups,
    /// What each of its users gets, whatever their groups.
    pub everyone: Option<Grant>,
}

/// A scope, which holds in these repositories and no others.
#[derive(Clone, Debug)]
pub struct Grant {
    pub scope: Scope,
    pub repositories: Repositories,
}

/// What the members of each group get.
#[derive(Clone, Debug, Default)]
pub struct Groups(Vec<(String, Grant)>);

/// Each is an address, with how many of its first bits must match.
#[derive(Clone, Debug)]
pub struct Networks(Vec<(IpAddr, u32)>);

impl Proxy {
    pub(crate) fn user(&self, peer: Option<IpAddr>, headers: &HeaderMap) -> Option<Identity> {
        let name = only(headers, &self.user_header).filter(|_| self.sent(peer, headers))?;
        let is_name =
            (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control);
        let listed = self.groups_header.as_ref().and_then(|header| only(headers, header));
        let groups: Vec<String> =
            listed.iter().flat_map(|it| it.split(',')).map(|it| it.trim().into()).collect();
        let granted = self.groups.0.iter().filter(|(group, _)| groups.contains(group));
        let grants = granted.map(|(_, grant)| grant).chain(&self.everyone).cloned().collect();
        is_name.then(|| Identity {
            name: name.into(),
            grants,
            signed_on: Some(SignedOn { groups }),
        })
    }

    fn sent(&self, peer: Option<IpAddr>, headers: &HeaderMap) -> bool {
        let by_address =
            self.addresses.as_ref().map(|known| peer.is_some_and(|peer| known.include(peer)));
        // Hashes compare in constant time.
        let hash = |text: &str| blake3::hash(text.as_bytes());
        let by_secret = self.secret.as_ref().map(|secret| secret.expose_secret()).map(|secret| {
            let sent = only(headers, &self.secret_header);
            !secret.is_empty() && sent.map(hash) == Some(hash(secret))
        });
        by_address.or(by_secret) == Some(true) && by_secret != Some(false)
    }
}

/// Where there are two, the proxy has added its own to the client's, and nothing says which is which.
fn only<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<&'a str> {
    let mut values = headers.get_all(name).into_iter();
    let value = values.next().filter(|_| values.next().is_none())?;
    str::from_utf8(value.as_bytes()).ok().map(str::trim)
}

impl Networks {
    fn include(&self, peer: IpAddr) -> bool {
        self.0.iter().any(|(network, bits)| match (network, peer.to_canonical()) {
            (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros() >= *bits,
            (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros() >= *bits,
            _ => false,
        })
    }
}

impl FromStr for Groups {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let entry = |text: &str| {
            let parts = text
                .split_once('=')
                .and_then(|(group, rest)| Some((group.trim(), rest.split_once(':')?)));
            let (group, (scope, repositories)) = parts
                .filter(|(group, _)| !group.is_empty() && !group.contains(','))
                .ok_or("expected GROUP=SCOPE:REPOSITORIES with semicolons between, such as pay=gate:acme/pay-*;staff=read:*")?;
            Ok((
                group.to_owned(),
                Grant { scope: scope.trim().parse()?, repositories: repositories.parse()? },
            ))
        };
        let entries = text.split([';', '\n']).filter(|it| !it.trim().is_empty());
        entries.map(entry).collect::<Result<_, String>>().map(Self)
    }
}

impl FromStr for Networks {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let network = |text: &str| {
            let mut parts = text.trim().splitn(2, '/');
            let address = parts.next()?.parse::<IpAddr>().ok()?.to_canonical();
            let all = if address.is_ipv4() { 32 } else { 128 };
            let bits = parts.next().map_or(Some(all), |bits| bits.parse().ok())?;
            (1..=all).contains(&bits).then_some((address, bits))
        };
        let networks = text.split(',').map(network).collect::<Option<_>>();
        networks.map(Self).ok_or("expected addresses or networks, such as 127.0.0.1,10.4.0.0/16")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_network_holds_the_addresses_that_share_its_first_bits() {
        let networks: Networks = "10.4.0.0/15, 192.0.2.7, fd00::/8".parse().unwrap();
        for (peer, included) in [
            ("10.5.255.1", true),
            ("10.6.0.0", false),
            ("192.0.2.7", true),
            ("192.0.2.6", false),
            ("::ffff:10.4.0.1", true),
            ("fd12::1", true),
            ("fe00::1", false),
        ] {
            assert_eq!(networks.include(peer.parse().unwrap()), included, "{peer}");
        }
    }

    #[test]
    fn what_is_no_network_or_is_everyone_is_refused() {
        for text in ["", "proxy", "10.0.0.0/33", "0.0.0.0/0", "::/0", "10.0.0.1,", "10.0.0.1:80"] {
            assert!(text.parse::<Networks>().is_err(), "{text}");
        }
    }
}
