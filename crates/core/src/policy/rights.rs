//! Who may lift a block. Every route that can lift one asks [`Warrant::check`].

use std::fmt;
use std::str::FromStr;

use super::Charter;
use crate::finding::{Finding, Severity};
use crate::gate::{Decision, Edit};
use crate::plan::Plan;
use crate::report::{Action, Report};
use crate::security::is_security_blocker;

/// Someone, or some people, as the policy names them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Principal {
    /// Write access at the forge, or the scope `gate`. Nobody comes this far with less.
    Writer,
    /// Of the repository at the forge, or by the scope `admin`.
    Admin,
    /// In lower case, as is a team.
    Login(String),
    Team {
        organisation: String,
        name: String,
    },
    Token(String),
    /// As the single-sign-on proxy names them, in lower case.
    User(String),
    Group(String),
}

/// Who acts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Actor {
    pub name: String,
    /// Each that they are known to be.
    pub principals: Vec<Principal>,
}

/// An actor, under the policy of the repository that they act in.
#[derive(Clone, Debug)]
pub struct Warrant {
    pub actor: Actor,
    pub charter: Charter,
}

#[derive(Clone, Copy, Debug)]
pub enum Lift<'a> {
    Override,
    Finding { id: &'a str, severity: Severity, is_security_blocker: bool },
}

/// One entry of `dismiss`, or the `override`. What it leaves unset stays as it was.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Right {
    /// It holds from this severity up.
    pub severity: Severity,
    /// It holds for security blockers alone.
    pub security: bool,
    pub who: Option<Vec<Principal>>,
    pub reason: Option<bool>,
    pub author: Option<bool>,
}

/// What holds for one lift.
struct Rule<'a> {
    who: &'a [Principal],
    needs_reason: bool,
    author_may: bool,
}

impl Warrant {
    /// `author` is the login of the change's author, or empty. The error says who may.
    pub fn check(&self, lift: Lift, author: &str, has_reason: bool) -> Result<(), String> {
        let rule = self.charter.rule(lift);
        let is_named =
            |it: &Principal| *it == Principal::Writer || self.actor.principals.contains(it);
        if !rule.who.iter().any(is_named) || (!rule.author_may && self.actor.is(author)) {
            return Err(self.charter.who_may(lift));
        }
        match lift {
            _ if has_reason || !rule.needs_reason => Ok(()),
            Lift::Override => {
                Err("an override needs a reason: write `/conclave override REASON`".into())
            }
            Lift::Finding { id, .. } => {
                Err(format!("the policy wants a reason: dismiss {id}, and give one"))
            }
        }
    }

    /// The same for each finding that a decision at the gate could set aside.
    pub fn check_decision(
        &self,
        decision: &Decision,
        plan: &Plan,
        report: &Report,
        author: &str,
    ) -> Result<(), String> {
        let is_guarded = |it: &Finding| is_security_blocker(plan, it, &report.dropped);
        let by_edit = |edit: &Edit, it: &Finding| match edit {
            Edit::Remove { id } => *id == it.id,
            // Other words could make it pass for no matter of security.
            Edit::Reword { id, label, .. } => {
                let lowers =
                    plan.profile.labels.find(label).is_some_and(|to| to.severity < it.severity);
                *id == it.id && (lowers || is_guarded(it))
            }
            Edit::ChangeAction { action } => {
                *action != Action::RequestChanges && report.blocking.contains(&it.id)
            }
            Edit::Add { .. } => false,
        };
        let is_lifted = |it: &&Finding| match decision {
            Decision::Edit { edits } => edits.iter().any(|edit| by_edit(edit, it)),
            Decision::Mark { finding, .. } => *finding == it.id,
            // A model judges these, but what a person tells it can sway it.
            Decision::Dispute { finding, .. } => *finding == it.id && is_guarded(it),
            Decision::Rerun { .. } => {
                decision.reruns(&it.pass) && !it.is_deterministic() && is_guarded(it)
            }
            Decision::Post | Decision::AutoPost | Decision::LocalOnly => false,
        };
        // An edit has no place for a reason.
        let has_reason = !matches!(decision, Decision::Edit { .. });
        // A mark can be changed, and a deferral outlasts the run.
        let marked = report.release.iter().flat_map(|it| &it.marked).map(|it| &it.finding);
        let marked = marked.filter(|_| matches!(decision, Decision::Mark { .. }));
        let mut lifted = report.open_findings().chain(marked).filter(is_lifted);
        lifted.try_for_each(|it| self.check(Lift::of(plan, report, it), author, has_reason))
    }
}

impl<'a> Lift<'a> {
    pub fn of(plan: &Plan, report: &Report, finding: &'a Finding) -> Self {
        let is_security_blocker = is_security_blocker(plan, finding, &report.dropped);
        Self::Finding { id: &finding.id, severity: finding.severity, is_security_blocker }
    }
}

impl Actor {
    /// Nothing ties a token or an address to a login, so a like name is taken for the same person.
    fn is(&self, login: &str) -> bool {
        let mut names = [self.name.as_str()].into_iter().chain(self.name.split('@').next());
        !login.is_empty() && names.any(|name| name.eq_ignore_ascii_case(login))
    }
}

impl Charter {
    pub fn who_may(&self, lift: Lift) -> String {
        let rule = self.rule(lift);
        let what = match lift {
            Lift::Override => "override the check".into(),
            Lift::Finding { id, is_security_blocker: true, .. } => {
                format!("set aside the security blocker {id}")
            }
            Lift::Finding { id, .. } => format!("set aside {id}"),
        };
        if rule.who.is_empty() {
            return format!("the policy lets nobody {what}");
        }
        let who: Vec<String> = rule.who.iter().map(Principal::in_words).collect();
        let but = if rule.author_may { "" } else { ", and not on their own change" };
        format!("only {} may {what}{but}", who.join(" or "))
    }

    /// Those who may override, for the caller to ask the forge about.
    pub fn overriders(&self) -> &[Principal] {
        self.rule(Lift::Override).who
    }

    /// Those who are named for any dismissal.
    pub fn dismissers(&self) -> Vec<Principal> {
        let rights = self.0.iter().flat_map(|block| &block.dismiss);
        rights.flat_map(|right| right.who.iter().flatten().cloned()).collect()
    }

    fn rule(&self, lift: Lift) -> Rule<'_> {
        let (mut rule, rights): (_, Vec<&Right>) = match lift {
            Lift::Override => (
                Rule { who: &[Principal::Admin], needs_reason: true, author_may: true },
                self.0.iter().flat_map(|block| &block.overriding).collect(),
            ),
            Lift::Finding { severity, is_security_blocker, .. } => {
                let holds =
                    |it: &&Right| it.severity <= severity && (is_security_blocker || !it.security);
                let author_may = !is_security_blocker;
                (
                    Rule { who: &[Principal::Writer], needs_reason: false, author_may },
                    self.0.iter().flat_map(|block| &block.dismiss).filter(holds).collect(),
                )
            }
        };
        let is_guarded = matches!(lift, Lift::Finding { is_security_blocker: true, .. });
        for right in rights {
            rule.who = right.who.as_deref().unwrap_or(rule.who);
            rule.needs_reason = right.reason.unwrap_or(rule.needs_reason);
            // An entry about findings in general must not undo the guard by accident.
            let author = right.author.filter(|may| !may || !is_guarded || right.security);
            rule.author_may = author.unwrap_or(rule.author_may);
        }
        rule
    }
}

impl Principal {
    fn in_words(&self) -> String {
        match self {
            Self::Writer => "people with write access".into(),
            Self::Admin => "the repository's admins".into(),
            Self::Login(name) | Self::User(name) => format!("`{name}`"),
            Self::Team { organisation, name } => format!("the team `{organisation}/{name}`"),
            Self::Token(name) => format!("the token `{name}`"),
            Self::Group(name) => format!("the group `{name}`"),
        }
    }
}

impl FromStr for Principal {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let is_part = |part: &str| {
            part.starts_with(|first: char| first.is_ascii_alphanumeric())
                && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-[]".contains(&byte))
        };
        let (kind, name) = text.split_once(':').unwrap_or(("", text.trim_start_matches('@')));
        let lower = name.to_ascii_lowercase();
        Ok(match (kind, lower.split_once('/')) {
            _ if name.is_empty() || name.contains(char::is_control) => return Err(()),
            ("role", _) if lower == "write" => Self::Writer,
            ("role", _) if lower == "admin" => Self::Admin,
            ("", None) if is_part(&lower) => Self::Login(lower),
            ("" | "team", Some((owner, team))) if is_part(owner) && is_part(team) => {
                Self::Team { organisation: owner.into(), name: team.into() }
            }
            ("token", _) => Self::Token(name.into()),
            ("user", _) => Self::User(lower),
            ("group", _) => Self::Group(name.into()),
            _ => return Err(()),
        })
    }
}

impl fmt::Display for Principal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Writer => f.write_str("role:write"),
            Self::Admin => f.write_str("role:admin"),
            Self::Login(name) => f.write_str(name),
            Self::Team { organisation, name } => write!(f, "team:{organisation}/{name}"),
            Self::Token(name) => write!(f, "token:{name}"),
            Self::User(name) => write!(f, "user:{name}"),
            Self::Group(name) => write!(f, "group:{name}"),
        }
    }
}

impl Right {
    /// Each value that is set, under its key.
    pub(super) fn settings(&self) -> impl Iterator<Item = (&'static str, serde_json::Value)> {
        let who = self.who.as_ref().map(|who| who.iter().map(ToString::to_string).collect());
        let all = [
            ("who", who),
            ("reason", self.reason.map(Into::into)),
            ("author", self.author.map(Into::into)),
        ];
        all.into_iter().filter_map(|(key, value)| Some((key, value?)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(policy: &serde_json::Value, actor: &str, lift: Lift, has_reason: bool) -> String {
        let principals: Vec<Principal> = actor.split(' ').map(|it| it.parse().unwrap()).collect();
        let name = actor.split(' ').next().unwrap().rsplit(':').next().unwrap().into();
        let warrant =
            Warrant { actor: Actor { name, principals }, charter: Charter::read(policy).unwrap() };
        warrant.check(lift, "Dana", has_reason).err().unwrap_or_else(|| "yes".into())
    }

    fn finding(severity: Severity, is_security_blocker: bool) -> Lift<'static> {
        Lift::Finding { id: "f-1", severity, is_security_blocker }
    }

    #[test]
    fn by_default_admins_override_and_an_author_keeps_off_a_security_blocker() {
        let (none, guarded) = (json!([]), finding(Severity::BLOCKER, true));
        assert_eq!(check(&none, "dana", finding(Severity::BLOCKER, false), false), "yes");
        assert_eq!(check(&none, "eli", guarded, false), "yes");
        for author in ["dana role:admin", "token:dana", "user:dana@acme.test"] {
            assert!(check(&none, author, guarded, true).ends_with("not on their own change"));
        }
        assert_eq!(
            check(&none, "eli", Lift::Override, true),
            "only the repository's admins may override the check"
        );
        assert!(check(&none, "eli role:admin", Lift::Override, false).contains("needs a reason"));
        assert_eq!(check(&none, "dana role:admin", Lift::Override, true), "yes");
    }

    #[test]
    fn the_gravest_entry_that_a_finding_reaches_holds_key_by_key() {
        let policy = json!([
            {"repositories": "*", "override": {"who": []}, "dismiss": [
                {"severity": "critical", "who": ["@Acme/Leads", "group:Sec"]},
                {"severity": "major", "reason": true, "who": "role:write", "author": true},
            ]},
            {"repositories": "*", "dismiss": {"security": true, "who": ["dana", "token:triage"]}},
        ]);
        let (critical, guarded) =
            (finding(Severity::CRITICAL, false), finding(Severity::BLOCKER, true));
        for (actor, lift, has_reason, answer) in [
            ("eli", finding(Severity::MINOR, false), false, "yes"),
            ("eli", finding(Severity::MAJOR, false), false, "the policy wants a reason"),
            ("eli group:sec", critical, true, "only the team `acme/leads` or the group `Sec` may"),
            ("eli team:acme/leads", critical, false, "the policy wants a reason"),
            ("user:eli group:Sec", critical, true, "yes"),
            ("token:triage", guarded, true, "yes"),
            ("triage", guarded, true, "only `dana` or the token `triage`"),
            ("dana", guarded, true, "only `dana`"),
            ("eli role:admin", Lift::Override, true, "the policy lets nobody"),
        ] {
            let given = check(&policy, actor, lift, has_reason);
            assert!(given.starts_with(answer), "{actor} {lift:?}: {given}");
        }
        let lenient = json!({"repositories": "*", "dismiss": {"security": true, "author": true}});
        assert_eq!(check(&lenient, "dana", guarded, false), "yes");
        for wrong in ["role:owner", "team:leads", "a b", "acme/../x", "token:"] {
            let refusal = Charter::read(&json!({"repositories": "*", "override": {"who": wrong}}));
            assert!(refusal.unwrap_err().contains("`override.who` must be"), "{wrong}");
        }
    }
}
