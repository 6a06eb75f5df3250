//! Tries what else would shrink a build, each option by itself and on top of ounce.

use crate::options::{Bench, Facts, WEIGH};
use crate::progress::Status;
use crate::report::text::signed_bytes;
use crate::report::{Report, Suggestion, delta};

pub fn suggest(facts: Facts<'_>, report: &mut Report, status: &Status) -> anyhow::Result<()> {
    report.notes.extend(facts.obstacles());
    let mut bench = Bench::new(facts, &|_| Vec::new(), None)?;
    let (options, mut paying, mut each) = (bench.facts.options(), Vec::new(), Vec::new());
    for (number, &option) in (1..).zip(&options) {
        if !bench.facts.suits(option) {
            continue;
        }
        let name = option.name;
        status.set(format!("trying {name}, {number} of {}", options.len()));
        match bench.attempt(None, &[option])? {
            Ok(None) => {}
            Ok(Some(attempt)) => {
                let bytes = attempt.state.built.bytes();
                status.tell(&format!("{name}: {}", signed_bytes(delta(report.ounce_bytes, bytes))));
                report.weigh_bytes = report.weigh_bytes.or((name == WEIGH.name).then_some(bytes));
                if bytes < report.ounce_bytes {
                    each.push(Suggestion::new(&bench.facts, None, &attempt)?);
                    paying.push(option);
                }
            }
            Err(reason) => {
                status.tell(&format!("{name}: left out"));
                report.notes.push(bench.facts.leave_out(option, &reason));
            }
        }
    }
    status.set("trying all together".into());
    report.all_suggestions = match &each[..] {
        [only] => Some(Suggestion { name: "all", catch: String::new(), ..only.clone() }),
        _ => match bench.attempt(None, &paying)? {
            Ok(all) => all.map(|it| Suggestion::new(&bench.facts, None, &it)).transpose()?,
            Err(reason) => {
                report.notes.push(format!("Left out all suggestions together: {reason}"));
                None
            }
        },
    };
    each.sort_by_key(|one| one.bytes);
    report.suggestions = Some(each);
    Ok(())
}
