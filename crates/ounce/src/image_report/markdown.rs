//! A report that is short enough for a comment on a pull request.

use super::ImageReport;
use super::tables::{self, Line, Table};
use crate::names::brief;

const SHOWN_LINES: usize = 8;
const SHOWN_ENTRIES: usize = 4;
const MAX_NAME_CHARACTERS: usize = 100;
const SHOWN_PATH_NAMES: usize = 6;

pub fn comment(report: &ImageReport, failures: &[String]) -> String {
    let mut page = format!("### {}: {}\n", code(&report.image), report.headline());
    for failure in failures {
        page += &format!("\n**Check failed:** {}\n", plain(failure));
    }
    page += &draw(&tables::regions(report));
    let mut runtime = tables::runtime(report);
    let mut details = match &report.base {
        Some(base) => {
            runtime.lines.retain(|line| base.runtime.iter().all(|old| old.name != line.name));
            runtime.title = "New run-time code";
            report.changed_tables(SHOWN_LINES)
        }
        None => report.size_tables(SHOWN_LINES),
    };
    page += &draw(&runtime);
    details.push(tables::stack(&report.stack, SHOWN_ENTRIES));
    for table in details.iter().filter(|table| !table.lines.is_empty()) {
        page += &format!(
            "\n<details><summary>{}</summary>\n{}\n</details>\n",
            table.title,
            draw(table)
        );
    }
    for note in &report.notes {
        page += &format!("\n{note}\n");
    }
    page
}

fn draw(Table { title, headings, lines }: &Table) -> String {
    if lines.is_empty() {
        return String::new();
    }
    let row = |line: &Line| {
        let mut cell = code(&line.name);
        let path = tables::ends(&line.path, SHOWN_PATH_NAMES, code);
        cell.extend((!path.is_empty()).then(|| format!("<br>{}", path.join(" → "))));
        let separator = if path.is_empty() { " " } else { "<br>" };
        cell.extend(
            line.remarks.first().map(|it| format!("{separator}({})", plain(&shortened(it)))),
        );
        format!("| {cell} | {} |\n", line.figures.join(" | "))
    };
    let rule = "--:|".repeat(headings.len());
    format!(
        "\n| {title} | {} |\n|---|{rule}\n{}",
        headings.join(" | "),
        String::from_iter(lines.iter().map(row))
    )
}

fn shortened(name: &str) -> String {
    let name = brief(name);
    match name.char_indices().nth(MAX_NAME_CHARACTERS) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name,
    }
}

/// Backticks are easier to read as source, but a bar or a backtick would end them.
fn code(name: &str) -> String {
    let name = shortened(name);
    let is_simple = |c: char| c.is_alphanumeric() || " _.,:/()+-$@".contains(c);
    if name.chars().all(is_simple) && !name.trim().is_empty() {
        format!("`{name}`")
    } else {
        format!("<code>{}</code>", plain(&name))
    }
}

/// Text in which nothing is markup.
fn plain(text: &str) -> String {
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        // Only underscores that end a word can close an emphasis.
        let is_inert =
            c == '_' && text[at..].trim_start_matches('_').starts_with(char::is_alphanumeric);
        match c {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            // A space of no width keeps a name from becoming a mention or a link to an issue.
            '@' | '#' => escaped += &format!("&#{};&#8203;", u32::from(c)),
            _ if c.is_alphanumeric() || is_inert || " .,:;/()+-=%…".contains(c) => {
                escaped.push(c)
            }
            _ => escaped += &format!("&#{};", u32::from(c)),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_become_markup() {
        assert_eq!(code("__aeabi_dadd"), "`__aeabi_dadd`");
        assert_eq!(code("a|`b`<i>"), "<code>a&#124;&#96;b&#96;&lt;i&gt;</code>");
        assert_eq!(plain("_a_b_ [x](y) *"), "_a_b&#95; &#91;x&#93;(y) &#42;");
    }
}
