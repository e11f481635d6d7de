//! API tokens: made here, shown once, and stored as hashes.

use conclave_core::access::{Access, token_hash};
use conclave_core::time::Time;
use conclave_store::{Store, StoreError};

/// Lets secret scanners know a leaked token for what it is.
const PREFIX: &str = "conclave_";

/// Returns the token, or `None` if one in use has that name.
pub async fn issue_token(store: &Store, access: &Access) -> Result<Option<String>, StoreError> {
    issue_token_by(store, "conclave", access, None).await
}

/// The same, for the person whom the audit log is to name.
pub async fn issue_token_by(
    store: &Store,
    who: &str,
    access: &Access,
    expires: Option<Time>,
) -> Result<Option<String>, StoreError> {
    let mut random = [0; 24];
    getrandom::fill(&mut random).expect("the system has random numbers");
    let token = random.iter().fold(PREFIX.to_owned(), |token, byte| format!("{token}{byte:02x}"));
    Ok(store
        .add_token_by(who, &token_hash(&token), access, expires, Time::now())
        .await?
        .then_some(token))
}
