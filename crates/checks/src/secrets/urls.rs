//! Credentials between the scheme and the host of a URL.

use super::{CONNECTION, Hit, run_end, values};

pub(super) fn find(text: &str) -> Vec<Hit> {
    let mut starts = memchr::memmem::find_iter(text.as_bytes(), "://").peekable();
    let mut hits = Vec::new();
    while let Some(at) = starts.next() {
        let room = starts.peek().unwrap_or(&text.len()) - at - 3;
        let end =
            run_end(text, at + 3, room, |byte| byte.is_ascii_graphic() && !b"\"'`".contains(&byte));
        let web = text[..at].ends_with("http") || text[..at].ends_with("https");
        hits.extend(credential(&text[at + 3..end], at + 3, web));
    }
    hits
}

fn credential(rest: &str, offset: usize, web: bool) -> Option<Hit> {
    // People leave `@` and `/` unescaped in passwords, so the host starts at the last `@`.
    let first = rest.find('@')?;
    let authority = rest[first..].find(['/', '?', ',']).map_or(rest, |end| &rest[..first + end]);
    let (login, host) = authority.rsplit_once('@')?;
    let host = host.split([':', ';', ')', '<', '>', '\\']).next()?;
    let end = offset + login.len();
    let Some((user, password)) = login.split_once(':') else {
        let token = web && login.bytes().all(|byte| byte.is_ascii_alphanumeric());
        // Sentry's address holds a key that is meant to be public.
        let verdict =
            (token && !host.contains("sentry")).then(|| values::judge_random(login, 32))?;
        return Hit::judged(CONNECTION, offset..end, verdict);
    };
    let port = password.split_once(['/', '?']).is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    if user.contains(['/', '?', '[']) || port || (web && password.contains('/')) {
        return None;
    }
    if password == "x-oauth-basic" || password.is_empty() {
        return Hit::judged(
            CONNECTION,
            offset..offset + user.len(),
            values::judge_random(user, 20),
        );
    }
    let verdict = if password == user {
        values::judge_password(password)
    } else {
        values::judge_login(password, host)
    };
    Hit::judged(CONNECTION, end - password.len()..end, verdict)
}
