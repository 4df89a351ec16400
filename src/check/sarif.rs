//! Findings in the Static Analysis Results Interchange Format, version 2.1.0.

use cruller_debug::{Class, FailedLaunch, Finding, Party};
use serde_json::{Value, json};

use super::report::{doing, title};

pub fn log(findings: &[Finding], failures: &[FailedLaunch], kernels: usize) -> Value {
    let rule = |class: &Class| json!({ "id": class.name(), "shortDescription": { "text": class.summary() } });
    let failed = failures.iter().map(|failure| format!("a launch of `{}` failed: {}", failure.kernel, failure.reason));
    let unchecked = (kernels == 0).then(|| "the program launched no kernel on Cruller".to_owned());
    let troubles: Vec<Value> =
        failed.chain(unchecked).map(|text| json!({ "level": "error", "message": message(&text) })).collect();
    json!({
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "cruller check",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Class::ALL.iter().map(rule).collect::<Vec<_>>(),
            } },
            "invocations": [{ "executionSuccessful": troubles.is_empty(), "toolExecutionNotifications": troubles }],
            "columnKind": "unicodeCodePoints",
            "results": findings.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}

/// In a message, square brackets would make a link, and braces a placeholder.
fn message(text: &str) -> Value {
    let escapes = [("[", "\\["), ("]", "\\]"), ("{", "{{"), ("}", "}}")];
    json!({ "text": escapes.iter().fold(text.to_owned(), |text, (sign, escaped)| text.replace(sign, escaped)) })
}

fn result(finding: &Finding) -> Value {
    let parts: Vec<String> =
        [Some(title(finding)), finding.help.clone(), finding.log.clone()].into_iter().flatten().collect();
    let (first, others) = finding.parties.split_at(1);
    json!({
        "ruleId": finding.class.name(),
        "level": "error",
        "message": message(&parts.join("\n")),
        "locations": first.iter().filter_map(location).collect::<Vec<_>>(),
        "relatedLocations": others.iter().filter_map(location).collect::<Vec<_>>(),
    })
}

fn location(party: &Party) -> Option<Value> {
    let place = party.place.as_ref()?;
    let mut region = json!({ "startLine": place.line });
    if let Some(text) = &place.text {
        let before = &text[..text.floor_char_boundary(usize::from(place.column).saturating_sub(1))];
        region["startColumn"] = (before.chars().count() + 1).into();
    }
    let mut physical = json!({ "artifactLocation": { "uri": uri(&place.file) }, "region": region });
    // A program's source is often a string, which no tool can open.
    if let Some(text) = &place.text {
        physical["contextRegion"] = json!({ "startLine": place.line, "snippet": { "text": text } });
    }
    Some(json!({ "physicalLocation": physical, "message": message(&doing(party)) }))
}

fn uri(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    let escaped =
        path.bytes().map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") });
    std::iter::once(if path.starts_with('/') { "file://" } else { "" }.to_owned()).chain(escaped).collect()
}
