//! Where each kind of GitHub keeps its API and its web pages.

use url::Url;

use crate::transport::{parse_url, without_slash};

const SERVER_API: &str = "/api/v3";

/// The API's root and the address of the pages.
pub(super) fn resolve(api_url: &str, web_url: Option<&str>) -> Result<(Url, String), String> {
    let example = "https://api.github.com or https://HOST/api/v3";
    let root = parse_url(api_url, "CONCLAVE_GITHUB_URL", example)?;
    let host = root.host_str().unwrap_or_default();
    let hosted = host.strip_prefix("api.").filter(|pages| is_hosted(pages));
    if hosted.is_none() && is_hosted(host) {
        return Err(format!("CONCLAVE_GITHUB_URL must be the API's root: use https://api.{host}"));
    }
    let web_url = match (web_url, hosted) {
        (Some(given), _) => {
            without_slash(&parse_url(given, "GitHub's web address", "https://github.com")?).into()
        }
        (None, Some(pages)) => format!("https://{pages}"),
        (None, None) => without_slash(&root).trim_end_matches(SERVER_API).into(),
    };
    Ok((root, web_url))
}

pub(super) fn api_url_for(web_url: &str) -> String {
    let url = Url::parse(web_url).ok();
    match url.as_ref().and_then(Url::host_str).map(|host| host.trim_start_matches("www.")) {
        Some(host) if is_hosted(host) => format!("https://api.{host}"),
        _ => format!("{}{SERVER_API}", web_url.trim_end_matches('/')),
    }
}

fn is_hosted(host: &str) -> bool {
    host == "github.com" || host.ends_with(".ghe.com")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_address_leads_to_the_other() {
        for (api, web) in [
            ("https://api.github.com", "https://github.com"),
            ("https://api.acme.ghe.com", "https://acme.ghe.com"),
            ("https://api.acme.test/api/v3", "https://api.acme.test"),
            ("http://git.test:8080/api/v3", "http://git.test:8080"),
        ] {
            assert_eq!(api_url_for(&format!("{web}/")), api);
            assert_eq!(resolve(&format!("{api}/"), None).unwrap().1, web);
        }
    }

    #[test]
    fn a_wrong_address_names_the_setting_and_no_password() {
        for api in
            ["", "git.test", "ftp://git.test", "https://github.com", "https://me:hunter2@git.test"]
        {
            let error = resolve(api, None).unwrap_err();
            assert!(error.contains("CONCLAVE_GITHUB_URL") && !error.contains("hunter2"), "{error}");
        }
    }
}
