//! The promises that a tuned build keeps, each against stock.

use ounce_formats::FunctionKey;

use crate::linked::LinkedBinary;
use crate::trial::{Built, StackLimits};

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub stock: &'a Built,
    pub stack_limits: StackLimits<'a>,
}

/// A broken promise that the sizes do not show.
pub struct Violation {
    /// Those that are known to cause it.
    pub functions: Vec<String>,
    pub cause: String,
}

impl Judge<'_> {
    /// A sentence for each.
    pub fn broken_promises(&self, built: &Built) -> Vec<String> {
        let pairs = self.stock.binaries.iter().zip(&built.binaries);
        let grown = pairs.filter(|(old, new)| new.bytes > old.bytes);
        let grown = grown.map(|(_, new)| format!("{} is larger than stock", new.name));
        grown.chain(self.violations(built).into_iter().map(|it| it.cause)).collect()
    }

    /// The checker's hazards, and symbols that only this side needs from outside its objects.
    pub fn violations(&self, built: &Built) -> Vec<Violation> {
        let hazards = built.hazards(self.stock, self.stack_limits).into_iter();
        let mut violations = Vec::from_iter(hazards.map(|(binary, hazard)| Violation {
            cause: format!("in {binary}, {}", hazard.describe(str::to_owned)),
            functions: hazard.to_blame.into_iter().collect(),
        }));
        for (old, new) in self.stock.binaries.iter().zip(&built.binaries) {
            let added =
                new.unresolved.iter().filter(|(name, _)| !old.unresolved.contains_key(*name));
            violations.extend(added.map(|(name, users)| Violation {
                functions: users.iter().map(|user| FunctionKey::new(user, None).name).collect(),
                cause: format!("it needs {name}, which stock does not"),
            }));
        }
        violations
    }
}

/// Whether no binary is larger than in `limit`.
pub fn is_within(limit: &[LinkedBinary], built: &Built) -> bool {
    limit.iter().zip(&built.binaries).all(|(old, new)| new.bytes <= old.bytes)
}

/// What the search lowers. The functions' bytes show gains that padding still hides in the total.
pub fn weight(built: &Built) -> u64 {
    built.binaries.iter().map(|binary| binary.bytes + binary.function_bytes()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stock has 100 bytes, and needs `memcpy`.
    fn refusals(change: fn(&mut LinkedBinary)) -> Vec<String> {
        let mut binary = LinkedBinary { name: "app".into(), bytes: 100, ..LinkedBinary::default() };
        binary.unresolved.insert("memcpy".into(), Vec::new());
        let stock = Built { binaries: vec![binary.clone()], ..Built::default() };
        change(&mut binary);
        let judge = Judge { stock: &stock, stack_limits: &|_| Vec::new() };
        judge.broken_promises(&Built { binaries: vec![binary], ..Built::default() })
    }

    #[test]
    fn a_binary_may_not_grow_or_gain_a_symbol() {
        assert!(refusals(|it| it.unresolved.clear()).is_empty());
        assert_eq!(refusals(|it| it.bytes += 1), ["app is larger than stock"]);
        let needs = refusals(|it| _ = it.unresolved.insert("exp".into(), Vec::new()));
        assert_eq!(needs, ["it needs exp, which stock does not"]);
    }
}
