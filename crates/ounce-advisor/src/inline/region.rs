//! Chooses the part of the call graph on which a trial runs LLVM's inliner.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::functions::{Function, Functions};
use crate::ir::{FunctionId, Linkage, Module, Role};

/// LLVM inlines no larger callee at `-Oz`, unless it has a single use.
const CHEAP_INSTRUCTIONS: i64 = 30;
/// A function this small may go on into its callers, or fold away once it is inlined.
const SMALL_INSTRUCTIONS: i64 = 80;
const FEW_USES: usize = 4;

struct Part {
    references: Vec<FunctionId>,
    is_root: bool,
}

/// Some functions, the roots, with the callees that may be inlined into them.
pub struct Region<'a, M> {
    functions: &'a Functions<'a, M>,
    /// The function in question. It is a part wherever a root calls it.
    callee: FunctionId,
    /// Whether so is every local function with one call, whatever its size. Such functions share
    /// their caller's saved registers, so what one of them costs depends on the others.
    has_last_calls: bool,
    parts: BTreeMap<FunctionId, Part>,
    pub instructions: i64,
}

impl<'a, M: Module> Region<'a, M> {
    pub fn new(functions: &'a Functions<'a, M>, callee: FunctionId, has_last_calls: bool) -> Self {
        Self { functions, callee, has_last_calls, parts: BTreeMap::new(), instructions: 0 }
    }

    /// Adds `root` and what it may inline, unless the region would then exceed `limit` instructions.
    pub fn add(&mut self, root: FunctionId, limit: i64) -> bool {
        let (mut added, mut pending) = (BTreeMap::new(), vec![root]);
        let mut instructions = self.instructions;
        while let Some(id) = pending.pop() {
            if self.parts.contains_key(&id) || added.contains_key(&id) {
                continue;
            }
            let function = self.functions.get(id);
            instructions += function.instructions();
            // A back end can abort on an intrinsic that only a later stage lowers.
            let fits = instructions <= limit && !function.summary.hazards.has_unknown_intrinsic;
            let body = fits.then(|| self.functions.module.body(id));
            let Some(body) = body.flatten() else { return false };
            let references: Vec<_> = body.references().collect();
            pending
                .extend(references.iter().filter(|&&it| it == self.callee || self.may_inline(it)));
            added.insert(id, Part { references, is_root: false });
        }
        self.parts.extend(added);
        self.parts.entry(root).and_modify(|part| part.is_root = true);
        self.instructions = instructions;
        true
    }

    /// Adds the callers of small roots, as far as they fit. What such a root costs shows only there.
    pub fn add_outer_callers(&mut self, limit: i64) {
        let Functions { module, .. } = self.functions;
        let roots = self.parts.iter().filter(|(_, part)| part.is_root);
        let mut pending: Vec<_> = roots.map(|(&id, _)| id).collect();
        while let Some(id) = pending.pop() {
            if !self.may_inline(id) {
                continue;
            }
            let mut callers: Vec<_> =
                module.sites(id).iter().map(|&it| module.caller(it)).collect();
            callers.sort_unstable();
            callers.dedup();
            for caller in callers.into_iter().filter(|&it| self.functions.find(it).is_some()) {
                let is_new = self.parts.get(&caller).is_none_or(|part| !part.is_root);
                if is_new && self.add(caller, limit) {
                    pending.push(caller);
                }
            }
        }
    }

    fn may_inline(&self, id: FunctionId) -> bool {
        let may_inline = |function: &Function| {
            let (header, size) = (&function.header, function.instructions());
            let uses = self.functions.module.count_uses(id, FEW_USES + 1);
            size <= CHEAP_INSTRUCTIONS
                || (size <= SMALL_INSTRUCTIONS && header.is_discardable() && uses <= FEW_USES)
                || (self.has_last_calls && header.linkage == Linkage::Local && uses == 1)
        };
        let function = self.functions.find(id);
        function
            .is_some_and(|it| it.header.is_definition && !it.header.is_noinline && may_inline(it))
    }

    /// Each function with its role.
    pub fn roles(&self) -> BTreeMap<FunctionId, Role> {
        let role = |part: &Part| if part.is_root { Role::Emitted } else { Role::Borrowed };
        let mut roles: BTreeMap<_, _> = self.parts.iter().map(|(&id, it)| (id, role(it))).collect();
        let roots = self.parts.iter().filter(|(_, part)| part.is_root);
        let mut pending: Vec<_> = roots.map(|(&id, _)| id).collect();
        let mut uses_inside: FxHashMap<_, usize> = FxHashMap::default();
        while let Some(user) = pending.pop() {
            for &id in self.parts[&user].references.iter().filter(|it| self.parts.contains_key(it))
            {
                let uses = uses_inside.entry(id).or_default();
                *uses += 1;
                if self.functions.get(id).header.is_discardable()
                    && self.functions.module.count_uses(id, *uses + 1) == *uses
                    && roles.insert(id, Role::Enclosed) == Some(Role::Borrowed)
                {
                    pending.push(id);
                }
            }
        }
        roles
    }
}
