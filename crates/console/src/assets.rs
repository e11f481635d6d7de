//! The stylesheet, the script and the icon. Each is compiled in, and named by its hash so that it is cached for good.

use std::sync::LazyLock;

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS,
};
use axum::routing::get;

/// In the order of the cascade.
const SHEETS: &str = concat!(
    include_str!("../assets/base.css"),
    include_str!("../assets/parts.css"),
    include_str!("../assets/list.css"),
    include_str!("../assets/review.css"),
    include_str!("../assets/learning.css"),
);

pub(crate) static STYLE: LazyLock<Asset> =
    LazyLock::new(|| Asset::new("console", "css", "text/css; charset=utf-8", SHEETS));
pub(crate) static SCRIPT: LazyLock<Asset> = LazyLock::new(|| {
    Asset::new("live", "js", "text/javascript; charset=utf-8", include_str!("../assets/live.js"))
});
pub(crate) static ICON: LazyLock<Asset> = LazyLock::new(|| {
    Asset::new("icon", "svg", "image/svg+xml", include_str!("../assets/icon.svg"))
});

pub(crate) struct Asset {
    pub url: String,
    kind: &'static str,
    body: &'static str,
}

impl Asset {
    fn new(name: &str, extension: &str, kind: &'static str, body: &'static str) -> Self {
        let hash = blake3::hash(body.as_bytes()).to_hex();
        Self { url: format!("/assets/{name}-{}.{extension}", &hash[..12]), kind, body }
    }
}

pub(crate) fn routes() -> Router {
    [&*STYLE, &*SCRIPT, &*ICON].into_iter().fold(Router::new(), |routes, asset| {
        let headers = [
            (CONTENT_TYPE, asset.kind),
            (CACHE_CONTROL, "public, max-age=31536000, immutable"),
            (CONTENT_SECURITY_POLICY, "default-src 'none'"),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ];
        let answer = (headers, asset.body);
        routes.route(&asset.url, get(move || std::future::ready(answer.clone())))
    })
}
