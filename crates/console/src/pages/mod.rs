//! The pages, each with its routes.

mod sign_in;

use std::sync::Arc;

use axum::Router;

use crate::Console;

type Routes = Router<Arc<Console>>;

pub(crate) fn routes() -> Routes {
    let pages = [
        sign_in::routes(), //
    ];
    pages.into_iter().fold(Router::new(), Router::merge)
}
