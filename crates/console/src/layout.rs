//! The frame around every page.

use maud::{DOCTYPE, Markup, html};

use crate::assets::{ICON, SCRIPT, STYLE};
use crate::text::{plain, text};
use crate::viewer::Viewer;

/// The entry of the navigation that a page belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Section {
    None,
    Reviews,
    Held,
    DeadJobs,
    Proposals,
    Outcomes,
    Audit,
}

const NAVIGATION: [(Section, &str, &str); 6] = [
    (Section::Reviews, "Reviews", "/"),
    (Section::Held, "Held", "/?state=held"),
    (Section::DeadJobs, "Dead jobs", "/dead-jobs"),
    (Section::Proposals, "Proposals", "/proposals"),
    (Section::Outcomes, "Outcomes", "/outcomes"),
    (Section::Audit, "Audit", "/audit"),
];

impl Viewer {
    /// `body` holds the page's one `h1`.
    pub(crate) fn page(&self, section: Section, title: &str, body: Markup) -> Markup {
        page(Some(self), section, title, body)
    }
}

pub(crate) fn page(viewer: Option<&Viewer>, section: Section, title: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (plain(title)) " · Conclave" }
                link rel="icon" type="image/svg+xml" href=(ICON.url);
                link rel="stylesheet" href=(STYLE.url);
                script defer src=(SCRIPT.url) {}
            }
            body {
                a.skip href="#main" { "Skip to the content" }
                header.top {
                    a.brand href="/" { img src=(ICON.url) alt="" width="22" height="22"; "Conclave" }
                    @if let Some(viewer) = viewer {
                        nav aria-label="Main" {
                            @for (entry, name, href) in NAVIGATION {
                                a href=(href) aria-current=[(entry == section).then_some("page")] { (name) }
                            }
                        }
                        (account(viewer))
                    }
                }
                main id="main" tabindex="-1" { (body) }
            }
        }
    }
}

fn account(viewer: &Viewer) -> Markup {
    html! {
        div.account {
            span.who { (text(&viewer.access.name)) }
            span.badge title=(format!("Repositories: {}", viewer.access.repositories)) {
                span.unseen { "Scope: " } (viewer.access.scope.as_str())
            }
            @if viewer.signed_on.is_none() {
                form method="post" action="/sign-out" {
                    (viewer.form_token())
                    button.quiet.small { "Sign out" }
                }
            }
        }
    }
}
