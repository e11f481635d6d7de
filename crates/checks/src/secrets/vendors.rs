//! Tokens that their form gives away.

use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::{Regex, RegexBuilder};

use super::{Hit, Kind, Verdict, values};

/// Rule, name, keywords (one of which every match holds, at the start of a word) and pattern.
/// The secret is the pattern's first group, or else the whole match. The first row to match names it.
#[rustfmt::skip]
const FORMATS: &[(&str, &str, &str, &str)] = &[
    ("private-key", "private key", "LS0tLS1CRUdJTi", r"LS0tLS1CRUdJTi(?:BQUklWQVRF|BSU0EgUFJJVkFURS|BFQyBQUklWQVRF|BPUEVOU1NI|BFTkNSWVBURUQg)[A-Za-z0-9+/]{60,}=*"),
    ("private-key", "private key", "AGE-SECRET-KEY-1", r"AGE-SECRET-KEY-1[0-9A-Z]{58}"),
    ("aws-access-key", "AWS access key id", "AKIA ASIA ABIA ACCA", r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}"),
    ("aws-bedrock-key", "Amazon Bedrock key", "ABSK", r"ABSK[A-Za-z0-9+/]{100,}=*"),
    ("github-token", "GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", r"ghs_\d+_[\w-]{10,}(?:\.[\w-]+)*|gh[pousr]_[A-Za-z0-9]{30,}"),
    ("github-token", "GitHub token", "github_pat_", r"github_pat_\w{36,}"),
    ("gitlab-token", "GitLab token", "glpat- gldt- glrt- glcbt- glptt- glft- gloas- glsoat- glimt- glagent- GR1348941", r"(?:gl(?:pat|dt|rt|cbt|ptt|ft|oas|soat|imt|agent)-|GR1348941)[\w-]{20,}(?:\.[0-9a-z]{2}\.[0-9a-z]{9}|\.[0-9a-z]{9})?"),
    ("slack-token", "Slack token", "xox xapp-", r"(?:xoxe\.)?(?:xox[abeoprs]|xapp)-\d[A-Za-z0-9-]{18,}"),
    ("slack-webhook", "Slack webhook", "hooks.slack.com", r"hooks\.slack\.com/(?:services|workflows|triggers)/((?:[A-Z0-9]+/){2,3}[A-Za-z0-9]{20,})"),
    ("discord-webhook", "Discord webhook", "discord.com/api discordapp.com/api", r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{60,})"),
    ("teams-webhook", "Teams webhook", "webhook.office.com", r"webhook\.office\.com/webhookb2/[\w@-]+/IncomingWebhook/([\w/-]{32,})"),
    ("stripe-key", "Stripe key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9+/]{24,}=*"),
    ("google-api-key", "Google API key", "AIza", r"AIza[\w-]{35}"),
    ("google-oauth-secret", "Google OAuth secret", "GOCSPX- ya29. 1//0", r"GOCSPX-[\w-]{24,}|ya29\.[\w.-]{30,}[\w-]|1//0[\w-]{40,}"),
    ("anthropic-key", "Anthropic key", "sk-ant-", r"sk-ant-[\w-]{24,}"),
    ("openrouter-key", "OpenRouter key", "sk-or-", r"sk-or-v1-[0-9a-f]{48,}"),
    ("openai-key", "OpenAI key", "sk-", r"sk-(?:(?:proj|svcacct|admin|None)-[\w-]{32,}|[A-Za-z0-9]{32,})"),
    ("azure-key", "Azure key", "AccountKey= SharedAccessKey=", r"(?:AccountKey|SharedAccessKey)=([A-Za-z0-9+/]{40,}=*)"),
    ("azure-sas", "Azure shared access signature", "sig=", r"sig=([A-Za-z0-9%+/]{43,}(?:%3[Dd]|=))"),
    ("azure-client-secret", "Azure client secret", "7Q~ 8Q~", r"[\w.~-]{3}[78]Q~[\w.~-]{31,34}"),
    ("npm-token", "npm token", "npm_", r"npm_[A-Za-z0-9]{36,}"),
    ("pypi-token", "PyPI token", "pypi-Ag", r"pypi-Ag[\w-]{50,}"),
    ("rubygems-key", "RubyGems key", "rubygems_", r"rubygems_[0-9a-f]{48}"),
    ("nuget-key", "NuGet key", "oy2", r"oy2[a-z0-9]{43}"),
    ("docker-token", "Docker token", "dckr_", r"dckr_[po]at_[\w-]{24,}"),
    ("hugging-face-token", "Hugging Face token", "hf_ api_org_", r"(?:hf|api_org)_[A-Za-z0-9]{30,}"),
    ("groq-key", "Groq key", "gsk_", r"gsk_[A-Za-z0-9]{48,}"),
    ("xai-key", "xAI key", "xai-", r"xai-[A-Za-z0-9]{60,}"),
    ("perplexity-key", "Perplexity key", "pplx-", r"pplx-[A-Za-z0-9]{40,}"),
    ("replicate-token", "Replicate token", "r8_", r"r8_[A-Za-z0-9]{37}"),
    ("sendgrid-key", "SendGrid key", "SG.", r"SG\.[\w-]{16,32}\.[\w-]{30,}"),
    ("twilio-key", "Twilio key", "SK0 SK1 SK2 SK3 SK4 SK5 SK6 SK7 SK8 SK9 SKa SKb SKc SKd SKe SKf", r"SK[0-9a-f]{32}"),
    ("mailchimp-key", "Mailchimp key", "-us1 -us2", r"[0-9a-f]{32}-us\d{1,2}"),
    ("brevo-key", "Brevo key", "xkeysib-", r"xkeysib-[0-9a-f]{64}-\w{16}"),
    ("shopify-token", "Shopify token", "shpat_ shpca_ shppa_ shpss_", r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}"),
    ("square-token", "Square token", "sq0atp- sq0csp-", r"sq0(?:atp|csp)-[\w-]{22,}"),
    ("digitalocean-token", "DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", r"do[por]_v1_[0-9a-f]{64}"),
    ("databricks-token", "Databricks token", "dapi", r"dapi[0-9a-f]{32}(?:-\d)?"),
    ("vault-token", "Vault token", "hvs. hvb.", r"hv[sb]\.[\w-]{24,}"),
    ("terraform-token", "Terraform token", ".atlasv1.", r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}"),
    ("doppler-token", "Doppler token", "dp.pt. dp.st. dp.sa.", r"dp\.(?:pt|st|sa)\.(?:[\w-]+\.)?[A-Za-z0-9]{40,}"),
    ("pulumi-token", "Pulumi token", "pul-", r"pul-[0-9a-f]{40}"),
    ("grafana-token", "Grafana token", "glsa_ glc_", r"glsa_\w{41}|glc_[A-Za-z0-9+/]{32,}=*"),
    ("sentry-token", "Sentry token", "sntrys_ sntryu_", r"sntry[su]_[\w+/=]{60,}"),
    ("new-relic-key", "New Relic key", "NRAK-", r"NRAK-[A-Z0-9]{27}"),
    ("atlassian-token", "Atlassian token", "ATATT3", r"ATATT3[\w=-]{100,}"),
    ("linear-key", "Linear key", "lin_api_", r"lin_api_[A-Za-z0-9]{40}"),
    ("notion-token", "Notion token", "ntn_", r"ntn_[A-Za-z0-9]{40,}"),
    ("postman-key", "Postman key", "PMAK-", r"PMAK-[0-9a-f]{24}-[0-9a-f]{34}"),
    ("planetscale-token", "PlanetScale token", "pscale_", r"pscale_(?:pw|tkn|oauth)_[\w=-]{32,}"),
    ("supabase-key", "Supabase key", "sbp_ sb_secret_", r"sbp_[0-9a-f]{40}|sb_secret_[\w-]{24,}"),
    ("tailscale-key", "Tailscale key", "tskey-", r"tskey-[a-z]+-[A-Za-z0-9]+-[A-Za-z0-9]{20,}"),
    ("telegram-token", "Telegram bot token", ":AA", r"(?:bot)?(\d{8,10}:AA[\w-]{33})"),
    ("jwt", "JSON Web Token", "eyJ", r"eyJ[\w-]{8,}\.ey[\w-]{8,}\.[\w-]{16,}"),
    ("authorization-header", "authorization header", "Bearer bearer BEARER", r"(?i:bearer) +([\w.~+/-]{16,}=*)"),
    ("authorization-header", "authorization header", "Authorization authorization AUTHORIZATION", r#"(?i:authorization)["'\]]*\s*[:=,]\s*["'`]?(?i:basic|token|apikey) +([\w+/-]{12,}=*)"#),
    ("connection-string", "connection string password", "@tcp(", r"\w+:([^\s:\x22'`]+)@tcp\("),
    ("connection-string", "connection string password", "jdbc:oracle:", r"jdbc:oracle:\w+:\w+/([^\s@]+)@"),
    ("password", "password", "curl", r#"curl [^\n]*?(?:-u|--user)[ =]["']?[\w.@-]+:([^\s"']+)"#),
    ("password", "password", "IDENTIFIED", r"IDENTIFIED (?:WITH \w+ )?BY '([^'\s]+)'"),
];

const AWS_SECRET: Kind = Kind { id: "aws-secret-key", name: "AWS secret key" };

struct Table {
    keywords: AhoCorasick,
    /// For each keyword, its row, and whether it has to start a word.
    rows: Vec<(usize, bool)>,
    patterns: Vec<OnceLock<Regex>>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let all = FORMATS.iter().enumerate();
    let (words, rows): (Vec<_>, Vec<_>) = all
        .flat_map(|(row, format)| format.2.split(' ').map(move |word| (word, row)))
        .map(|(word, row)| (word, (row, !word.starts_with(['.', ':', '-', '@', '7', '8']))))
        .unzip();
    let keywords = AhoCorasick::builder().kind(Some(AhoCorasickKind::DFA)).build(words);
    let patterns = FORMATS.iter().map(|_| OnceLock::new()).collect();
    Table { keywords: keywords.expect("the keywords are few"), rows, patterns }
});

pub(super) fn find(text: &str) -> Vec<Hit> {
    let table = &*TABLE;
    let mut present = [false; FORMATS.len()];
    for keyword in table.keywords.find_overlapping_iter(text) {
        let (row, leads) = table.rows[keyword.pattern().as_usize()];
        present[row] |= !leads || starts_word(text, keyword.start());
    }
    let mut hits = Vec::new();
    for (row, &(id, name, _, pattern)) in
        FORMATS.iter().enumerate().filter(|(row, _)| present[*row])
    {
        let regex = table.patterns[row].get_or_init(|| {
            RegexBuilder::new(pattern).unicode(false).build().expect("the table is tested")
        });
        for found in regex.captures_iter(text.as_bytes()) {
            let whole = found.get_match();
            let range = found.get(1).unwrap_or(whole).range();
            let runs_on = text.as_bytes().get(range.end).is_some_and(u8::is_ascii_alphanumeric);
            if let Some(value) = text.get(range.clone())
                && starts_word(text, whole.start())
                && !runs_on
            {
                hits.extend(Hit::judged(Kind { id, name }, range, judge(id, value)));
            }
        }
    }
    // The sort is stable, so that the earlier row stays first.
    hits.sort_by_key(|hit| hit.extent.start);
    let mut covered = 0;
    for hit in hits.iter_mut().filter(|hit| hit.certain) {
        hit.certain = hit.extent.start >= covered;
        covered = covered.max(hit.extent.end);
    }
    let ids = hits.iter().filter(|hit| hit.kind.id == "aws-access-key");
    let secrets: Vec<_> = ids.filter_map(|hit| aws_secret_after(text, hit.extent.end)).collect();
    hits.extend(secrets);
    hits
}

fn judge(id: &str, value: &str) -> Verdict {
    match id {
        "private-key" => Verdict::Secret,
        "connection-string" | "password" => values::judge_password(value),
        "authorization-header" => values::judge_random(value, 12),
        _ => values::judge_token(value),
    }
}

/// An AWS secret key has no prefix, but tends to follow its id, as in a CSV file or a call.
fn aws_secret_after(text: &str, id_end: usize) -> Option<Hit> {
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'/' || byte == b'+';
    let mut start = id_end;
    while start < id_end + 120 {
        let end = super::run_end(text, start, 200, is_base64);
        if end - start == 40 && !text[start..end].bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Hit::judged(
                AWS_SECRET,
                start..end,
                values::judge_random(&text[start..end], 40),
            );
        }
        start = end + 1;
    }
    None
}

/// An escape such as `\n` or `%20` ends the word before it.
fn starts_word(text: &str, at: usize) -> bool {
    match text.as_bytes()[..at] {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', b'0'..=b'9', _] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}

/// Names a value that has the length and the name of an AWS secret key.
pub(super) fn aws_secret(name: &str, value: &str) -> Option<Kind> {
    let name = name.to_ascii_lowercase();
    let named = name.contains("secret") && (name.contains("aws") || name.contains("access"));
    (named && value.len() == 40).then_some(AWS_SECRET)
}
