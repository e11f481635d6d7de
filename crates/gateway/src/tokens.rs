//! API tokens: made here, shown once, and stored as hashes.

use conclave_core::access::Access;
use conclave_core::time::Time;
use conclave_store::{Store, StoreError};

/// Lets secret scanners know a leaked token for what it is.
const PREFIX: &str = "conclave_";

/// Returns the token, or `None` if one in use has that name.
pub async fn issue_token(store: &Store, access: &Access) -> Result<Option<String>, StoreError> {
    let mut random = [0; 24];
    getrandom::fill(&mut random).expect("the system has random numbers");
    let token = random.iter().fold(PREFIX.to_owned(), |token, byte| format!("{token}{byte:02x}"));
    Ok(store.add_token(&hash(&token), access, Time::now()).await?.then_some(token))
}

/// A token is too random to guess, so a fast hash with no salt protects it.
pub(crate) fn hash(token: &str) -> String {
    blake3::hash(token.as_bytes()).to_hex().to_string()
}
