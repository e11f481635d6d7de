//! The pages, each with its routes.

mod audit;
mod dead_jobs;
mod list;
mod outcomes;
mod proposals;
mod review;
mod sign_in;

use std::sync::Arc;

use axum::Router;

use crate::Console;

type Routes = Router<Arc<Console>>;

pub(crate) fn routes() -> Routes {
    let pages = [
        audit::routes(),
        dead_jobs::routes(),
        list::routes(),
        outcomes::routes(),
        proposals::routes(),
        review::routes(),
        sign_in::routes(), //
    ];
    pages.into_iter().fold(Router::new(), Router::merge)
}
