//! Rewrites a decisions file that has comments, so that each stays beside the lines it speaks of.

use std::collections::{BTreeMap, VecDeque};

use super::{AnyLine, Decisions, Line, MAGIC, VERSION};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Header,
    HandWritten,
    Tuned,
}

/// One line, as ounce writes it.
struct Entry {
    kind: Kind,
    /// What stays the same when the line is measured again, or given another value.
    subject: String,
    text: String,
}

impl Decisions {
    /// The text that replaces `earlier`. If that has comments, its lines keep their order.
    pub fn in_layout_of(&self, earlier: &str) -> String {
        let old: Vec<_> =
            earlier.lines().map(|line| (line, entry_of(line), comment(line))).collect();
        if old.iter().all(|(.., comment)| comment.is_empty()) {
            return self.to_string();
        }
        let new = self.entries();
        // For each old line, the new one that takes its place. An unchanged one has the first claim.
        let (mut replacements, mut is_placed) = (vec![None; old.len()], vec![false; new.len()]);
        let keys: [fn(&Entry) -> &String; 2] = [|entry| &entry.text, |entry| &entry.subject];
        for key in keys {
            let mut open: BTreeMap<_, VecDeque<_>> = BTreeMap::new();
            for index in (0..new.len()).filter(|&index| !is_placed[index]) {
                open.entry(key(&new[index])).or_default().push_back(index);
            }
            for ((_, entry, _), replacement) in old.iter().zip(&mut replacements) {
                *replacement =
                    replacement.or_else(|| open.get_mut(key(entry.as_ref()?))?.pop_front());
                replacement.inspect(|&index| is_placed[index] = true);
            }
        }
        // An added line follows the one that sorts before it, unless that one is the user's.
        let (mut followers, mut last) = (BTreeMap::<_, Vec<&str>>::new(), None);
        for (index, Entry { kind, text, .. }) in new.iter().enumerate() {
            if is_placed[index] {
                last = Some(index);
            } else {
                let leader = last.filter(|&at| new[at].kind == *kind && *kind != Kind::HandWritten);
                followers.entry(leader).or_default().push(text);
            }
        }
        let mut lines: Vec<String> = Vec::new();
        for ((line, entry, comment), replacement) in old.iter().zip(replacements) {
            match (entry, replacement) {
                (None, _) => lines.push(line.to_string()),
                (Some(entry), Some(index)) => {
                    let text = &new[index].text;
                    let is_same = entry.text == *text && entry.subject != MAGIC;
                    let renewed = format!("{text}  {comment}").trim_end().to_owned();
                    lines.push(if is_same { line.to_string() } else { renewed });
                    lines.extend(
                        followers.remove(&replacement).into_iter().flatten().map(String::from),
                    );
                }
                (Some(_), None) => {
                    lines.extend((!comment.is_empty()).then(|| comment.to_string()));
                    end_comment(&mut lines);
                }
            }
        }
        if let Some(rest) = followers.remove(&None) {
            end_comment(&mut lines);
            lines.extend(rest.into_iter().map(String::from));
        }
        let ending = if earlier.contains("\r\n") { "\r\n" } else { "\n" };
        lines.join(ending) + ending
    }

    fn entries(&self) -> Vec<Entry> {
        let header = self.header().into_iter().map(|text| {
            let subject = text.split(' ').next().unwrap_or_default().to_owned();
            Entry { kind: Kind::Header, subject, text }
        });
        let patterns = self.patterns().map(|text| Entry {
            kind: Kind::HandWritten,
            subject: text.clone(),
            text,
        });
        let lines = self.all_lines().map(|line| Entry {
            kind: if line.is_tuned() { Kind::Tuned } else { Kind::HandWritten },
            subject: match line {
                AnyLine::Calls(Line { callee, caller, stage, .. }) => {
                    format!("{callee:?} {caller:?} {stage:?}")
                }
                AnyLine::Passes(line) => format!("{:?}", line.function),
            },
            text: line.to_string(),
        });
        header.chain(patterns).chain(lines).collect()
    }
}

/// `None` for a blank line or a comment.
fn entry_of(line: &str) -> Option<Entry> {
    let is_version = shlex::split(line)?.first()? == MAGIC;
    let alone = format!("{MAGIC} {VERSION}\n{}", if is_version { "" } else { line });
    alone.parse::<Decisions>().ok()?.entries().pop()
}

/// From its `#` on. One inside a word or between quotes starts none.
fn comment(line: &str) -> &str {
    let words = shlex::split(line);
    let starts = line.match_indices('#').map(|(at, _)| line.split_at(at));
    let mut starts =
        starts.filter(|(before, _)| before.is_empty() || before.ends_with([' ', '\t']));
    starts.find(|(before, _)| shlex::split(before) == words).map_or("", |(_, comment)| comment)
}

/// Keeps a comment from seeming to speak of the line that comes next.
fn end_comment(lines: &mut Vec<String>) {
    if lines.last().is_some_and(|last| last.trim_start().starts_with('#')) {
        lines.push(String::new());
    }
}
