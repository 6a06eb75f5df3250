//! The promises that a tuned build keeps, each against stock.

use ounce_formats::FunctionKey;
use ounce_formats::decisions::Pattern;

use crate::Result;
use crate::linked::LinkedBinary;
use crate::search::engine::State;
use crate::trial::{Built, MAX_REPAIRS, StackLimits, Variant};

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub stock: &'a Built,
    /// Where `stock` has options that the user's build lacks, that build. It may have no hazard
    /// against either.
    pub unamended: Option<&'a Built>,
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
        let references = [self.stock].into_iter().chain(self.unamended);
        let hazards = references.flat_map(|stock| built.hazards(stock, self.stack_limits));
        let mut violations = Vec::from_iter(hazards.map(|(binary, hazard)| Violation {
            cause: format!("in {binary}, {}", hazard.describe(str::to_owned)),
            functions: hazard.to_blame.into_iter().collect(),
        }));
        // Where the options differ, so may the routines that stock itself would need.
        let pairs = self.stock.binaries.iter().zip(&built.binaries);
        for (old, new) in pairs.filter(|_| built.is_amended == self.stock.is_amended) {
            let added =
                new.unresolved.iter().filter(|(name, _)| !old.unresolved.contains_key(*name));
            violations.extend(added.map(|(name, users)| Violation {
                functions: users.iter().map(|user| FunctionKey::new(user, None).name).collect(),
                cause: format!("it needs {name}, which stock does not"),
            }));
        }
        violations
    }

    /// Hands the functions that cause a violation back to LLVM, until none is left or that helps
    /// no more. `build` may reuse the compiles of the build that it is given.
    pub fn repair(
        &self,
        mut state: State,
        build: impl Fn(Variant, &Built) -> Result<State>,
    ) -> Result<State> {
        for repairs in 0..MAX_REPAIRS {
            let blamed = self.violations(&state.built).into_iter().flat_map(|it| it.functions);
            let suspects = state.built.suspects(blamed.collect(), repairs);
            if suspects.is_empty() {
                break;
            }
            let mut variant = state.variant.clone();
            variant.decisions.stock.extend(suspects.into_iter().map(Pattern::Function));
            if variant != state.variant {
                state = build(variant, &state.built)?;
            }
        }
        Ok(state)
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
        let judge = Judge { stock: &stock, unamended: None, stack_limits: &|_| Vec::new() };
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
