//! Functions' names as people write them.

use cpp_demangle::{DemangleOptions, Symbol};

const BRIEF_LENGTH: usize = 72;

/// Demangles a C++ name. The name in a function's key is already readable for C and Rust.
pub fn readable(name: &str) -> String {
    demangled(name, &DemangleOptions::new().no_return_type())
}

/// A readable name for a terminal. A long one loses its template arguments and parameters.
pub fn brief(name: &str) -> String {
    if name.len() <= BRIEF_LENGTH {
        return name.to_owned();
    }
    let (mut kept, mut depth) = (String::new(), 0);
    for c in name.chars() {
        let follows_name = kept.ends_with(|last: char| last.is_alphanumeric() || last == '>');
        match (c, depth) {
            ('<' | '(', 0) if follows_name && !kept.ends_with("operator") => {
                kept.push(c);
                depth = 1;
            }
            (_, 0) => kept.push(c),
            ('>' | ')', 1) => {
                kept.push(c);
                depth = 0;
            }
            ('<' | '(', _) => depth += 1,
            ('>' | ')', _) => depth -= 1,
            _ if !kept.ends_with('…') => kept.push('…'),
            _ => {}
        }
    }
    kept
}

/// Whether the user can mean this function by `typed`: its symbol, its full name, or that name
/// without leading scopes, template arguments and parameters.
pub fn answers_to(name: &str, typed: &str) -> bool {
    let compact = |text: &str| text.replace(' ', "");
    let scoped = demangled(name, &DemangleOptions::new().no_return_type().no_params());
    let spellings = [readable(name), without_template_arguments(&scoped), scoped];
    let (typed, qualified) = (compact(typed), format!("::{}", compact(typed)));
    name == typed
        || spellings
            .iter()
            .map(|one| compact(one))
            .any(|one| one == typed || one.ends_with(&qualified))
}

fn demangled(name: &str, options: &DemangleOptions) -> String {
    // Short C names such as `f` would otherwise be read as types.
    let symbol = name.starts_with("_Z").then(|| Symbol::new(name).ok()).flatten();
    symbol.and_then(|symbol| symbol.demangle(options).ok()).unwrap_or_else(|| name.to_owned())
}

fn without_template_arguments(name: &str) -> String {
    let mut depth = 0_usize;
    let is_outside = |&c: &char| {
        let was_outside = depth == 0;
        depth = (depth + usize::from(c == '<')).saturating_sub(usize::from(c == '>'));
        was_outside && depth == 0
    };
    name.chars().filter(is_outside).collect::<String>().trim_end_matches("::").to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_answers_to_each_way_of_writing_it() {
        let symbol = "_ZN3geo3BoxIiE4growERKi";
        assert_eq!(readable(symbol), "geo::Box<int>::grow(int const&)");
        for typed in [symbol, "grow", "Box::grow", "geo::Box<int>::grow", "grow(int const &)"] {
            assert!(answers_to(symbol, typed), "{typed}");
        }
        assert!(!answers_to(symbol, "row") && !answers_to(symbol, "Box"));
        assert!(answers_to("demo::parse::<u8>", "parse"));
        assert_eq!(readable("f"), "f");
    }

    #[test]
    fn only_a_long_name_is_shortened() {
        let long = "std::vector<int, std::allocator<int> >";
        assert_eq!(brief(&format!("{long}::clear()")), format!("{long}::clear()"));
        assert_eq!(brief(&format!("Box<{long}, {long}>::clear()")), "Box<…>::clear()");
        assert_eq!(
            brief(&format!("(anonymous namespace)::Box<{long}>::operator<({long}&) const")),
            "(anonymous namespace)::Box<…>::operator<(std::vector<…>&) const"
        );
    }
}
