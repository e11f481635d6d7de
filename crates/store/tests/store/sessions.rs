//! The console's sessions.

use conclave_core::access::{Access, Repositories, Scope};

use crate::support::*;

contract!(a_session_ends_with_its_time_its_closing_or_its_token);

async fn a_session_ends_with_its_time_its_closing_or_its_token(db: &Db) {
    let access =
        Access { name: "ci".into(), scope: Scope::Gate, repositories: Repositories::all() };
    let open = async |hash, token| db.open_session(hash, token, at(9), at(1)).await.unwrap();
    let session = async |hash, time| db.session(hash, at(time)).await.unwrap();
    db.add_token("token", &access, at(0)).await.unwrap();
    assert!(open("a", "token").await && open("b", "token").await && !open("c", "other").await);
    assert_eq!([session("a", 8).await, session("a", 9).await], [Some(access.clone()), None]);

    db.close_session("a").await.unwrap();
    assert_eq!([session("a", 2).await, session("b", 2).await], [None, Some(access.clone())]);

    db.revoke_token("ci", at(3)).await.unwrap();
    db.add_token("successor", &access, at(3)).await.unwrap();
    assert_eq!(session("b", 4).await, None);
    assert!(!open("d", "token").await);
}
