//! What the guards know of each function before the inliner starts.

use ounce_formats::{Guard, GuardSet};
use rustc_hash::FxHashSet;

use super::constants::Constants;
use super::entry::{self, Entry};
use super::real_needs::RealNeeds;
use super::required_constants::RequiredConstants;
use crate::analysis::Hazards;
use crate::analysis::masks::passes_flag_on;
use crate::analysis::needs::Need;
use crate::functions::{Context, Snapshot};
use crate::ir::{FunctionId, Header, Linkage, Trials};

/// Under these, all that a function reaches runs in its place or its mode.
const BIND_ALL_CALLEES: GuardSet = enumset::enum_set!(Guard::Section | Guard::SpecialCaller);
/// Under these, a function must have exactly the code that stock gives it.
pub const EXACT: GuardSet =
    enumset::enum_set_union!(BIND_ALL_CALLEES, Guard::Sanitizer, Guard::Attributes, Guard::Setjmp);
const SETJMP_NAMES: [&str; 6] =
    ["setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "getcontext", "vfork"];

#[derive(Clone, Copy, Debug, Default)]
pub struct Constraints {
    /// It must be inlined where stock inlines it.
    pub needs_inlining: GuardSet,
    /// Its result, or what it stores, must become a constant in some caller.
    pub gives_constants: GuardSet,
    /// Some value in it must become a constant.
    pub must_fold: GuardSet,
    /// LLVM's advice stands inside it. Advice on changed IR is not stock's advice, so this
    /// extends to the callees that stock may inline there.
    pub frozen: GuardSet,
    /// It must keep its calls, or LLVM would inline the last into a caller that must not change.
    pub keeps_uses: GuardSet,
    /// Real code shows that it needs no symbol that stock's code lacks.
    pub has_stocks_needs: bool,
    /// It is bare-metal code that touches hardware, or stock may inline it into such code.
    pub is_driver: bool,
    /// It is recursive, or is a part of a function that is, once stock has inlined it.
    pub has_fixed_frame: bool,
    /// It applies a mask, or calls a function that does.
    pub is_near_masks: bool,
    /// It may hand a flag or a mask to its callees.
    pub passes_flags: bool,
    pub entry: Entry,
}

/// The vectors are indexed by [`FunctionId`].
pub struct ModuleConstraints {
    pub all: Vec<Constraints>,
    pub hazards: Vec<Hazards>,
    /// What the module needs however its calls are inlined.
    pub sure_needs: FxHashSet<Need>,
}

impl ModuleConstraints {
    pub fn new(trials: &dyn Trials, snapshot: &Snapshot, context: &Context) -> Self {
        let constants = &Constants::new(snapshot);
        let hazards = |id| snapshot.body(id).map(Hazards::of).unwrap_or_default();
        let hazards: Vec<_> = snapshot.ids().map(hazards).collect();
        let entry = |entry| Constraints { entry, ..Constraints::default() };
        let all = entry::analyse(snapshot, context, constants).into_iter().map(entry).collect();
        let mut analysis = Analysis { snapshot, context, constants, hazards: &hazards, all };
        analysis.freeze(|it, id| it.placement(id));
        analysis.mark_drivers();
        analysis.mark_masks();
        // Without trials, the calls that ounce keeps in a cheap helper could not be judged again.
        let is_part = |id| {
            constants.is_inlined_at_any_cost(id)
                || (!context.can_try_recursion() && constants.is_cheap(id))
        };
        let recursive = snapshot.may_recurse();
        let fixed = snapshot.reach(recursive, |id| snapshot.callees(id).filter(|&it| is_part(it)));
        analysis.mark(&fixed, |constraints| constraints.has_fixed_frame = true);
        analysis.hold_last_calls();
        let real_needs = &RealNeeds { trials, snapshot, context, constants, hazards: &hazards };
        let sure_needs =
            RequiredConstants::analyse(snapshot, context, constants, real_needs, &mut analysis.all);
        analysis.freeze(|it, id| it.folding_guards(id));
        Self { all: analysis.all, hazards, sure_needs }
    }
}

struct Analysis<'a> {
    snapshot: &'a Snapshot,
    context: &'a Context,
    constants: &'a Constants<'a>,
    hazards: &'a [Hazards],
    all: Vec<Constraints>,
}

impl Analysis<'_> {
    fn mark(&mut self, members: &[bool], change: impl Fn(&mut Constraints)) {
        self.all
            .iter_mut()
            .zip(members)
            .filter(|(_, is_member)| **is_member)
            .for_each(|(it, _)| change(it));
    }

    /// The functions that pass `holds`, and those that stock may inline into them.
    fn with_inlined_callees(&self, holds: impl Fn(FunctionId) -> bool) -> Vec<bool> {
        let inlined =
            |id| self.snapshot.references(id).filter(|&it| self.constants.stock_may_inline(it));
        self.snapshot.reach(self.snapshot.ids().filter(|&id| holds(id)), inlined)
    }

    /// The functions that pass `holds`, and those that stock may inline them into.
    fn with_inlining_callers(&self, holds: impl Fn(FunctionId) -> bool) -> Vec<bool> {
        let callers = |id| {
            self.snapshot
                .callers(id)
                .iter()
                .copied()
                .filter(move |_| self.constants.stock_may_inline(id))
        };
        self.snapshot.reach(self.snapshot.ids().filter(|&id| holds(id)), callers)
    }

    /// Freezes each function under its `reasons`, and the callees that each reason extends to.
    fn freeze(&mut self, reasons: impl Fn(&Self, FunctionId) -> GuardSet) {
        let Self { snapshot, constants, .. } = *self;
        let reasons: Vec<_> =
            snapshot.ids().map(|id| reasons(self, id) - self.context.lifted).collect();
        for guard in reasons.iter().fold(GuardSet::empty(), |all, &some| all | some) {
            let is_reached = |&id: &FunctionId| match guard {
                _ if BIND_ALL_CALLEES.contains(guard) => true,
                _ if EXACT.contains(guard) => constants.stock_may_inline(id),
                _ => constants.is_cheap(id) || snapshot.header(id).is_always_inline,
            };
            let starts = snapshot.ids().filter(|id| reasons[id.index()].contains(guard));
            let reached = snapshot.reach(starts, |id| snapshot.references(id).filter(is_reached));
            self.mark(&reached, |constraints| constraints.frozen |= guard);
        }
    }

    /// Why a function must keep the calls that stock gives it, whatever folds.
    fn placement(&self, function: FunctionId) -> GuardSet {
        let (header, hazards) = (self.snapshot.header(function), &self.hazards[function.index()]);
        let calls = |holds: &dyn Fn(&Header) -> bool| {
            self.snapshot.callees(function).any(|it| holds(self.snapshot.header(it)))
        };
        let differs_in = |field: fn(&Header) -> u64| {
            calls(&|callee| {
                callee.is_definition && !callee.is_noinline && field(callee) != field(header)
            })
        };
        // A helper's loop could be compiled into a call to the very function that it implements.
        let is_builtin = header.is_library
            && ["mem", "str", "bcmp"].iter().any(|s| header.symbol.starts_with(s));
        // Under `-fno-builtin`, clang may not mark them.
        let is_setjmp = |callee: &Header| SETJMP_NAMES.contains(&&*callee.symbol);
        let is_unknown = header.has_unknown_attribute || hazards.has_unknown_intrinsic;
        let checks = [
            (Guard::Section, header.section.as_deref().is_some_and(|it| !is_compilers_section(it))),
            (Guard::SpecialCaller, header.has_special_prologue || is_builtin),
            (Guard::Sanitizer, differs_in(|it| it.instrumentation)),
            (Guard::Attributes, is_unknown || differs_in(|it| it.modes)),
            (Guard::Setjmp, hazards.calls_setjmp || calls(&is_setjmp)),
            (Guard::Coroutine, header.is_coroutine || calls(&|callee| callee.is_coroutine)),
            (Guard::Hot, header.is_hot),
        ];
        self.context.guards(checks.into_iter().filter(|_| header.is_definition))
    }

    /// Why a change inside a function could keep a value from folding.
    fn folding_guards(&self, id: FunctionId) -> GuardSet {
        let (Constraints { needs_inlining, gives_constants, .. }, constants) =
            (self.all[id.index()], self.constants);
        // A cheap function with one call gains more if its caller is copied first.
        let is_costed = !constants.is_inlined_at_any_cost(id)
            || (constants.is_cheap(id) && !self.snapshot.header(id).is_always_inline);
        // A long function is only taken to feed, and holding its inside would cost too much.
        let fed = if constants.may_give_constants(id) {
            gives_constants
        } else {
            gives_constants & super::required_constants::PROVEN
        };
        let reasons = if is_costed { needs_inlining | fed } else { fed };
        if constants.stock_may_inline(id) { reasons } else { reasons - Guard::Rounding }
    }

    fn mark_drivers(&mut self) {
        if !self.context.applies(Guard::DriverCode) {
            return;
        }
        let touching = self.with_inlining_callers(|id| {
            let hazards = &self.hazards[id.index()];
            // One `rbit` in a forced helper would hold back all of a codec.
            hazards.has_hardware_effect || (hazards.touches_hardware && !self.context.is_weighing)
        });
        let drivers = self.with_inlined_callees(|id| touching[id.index()]);
        self.mark(&drivers, |constraints| constraints.is_driver = true);
        // A helper that grew would no longer be inlined, and its caller would gain a call.
        self.freeze(|it, id| {
            let has_driver = it.snapshot.callers(id).iter().any(|caller| drivers[caller.index()]);
            it.context.guards([(Guard::DriverCode, has_driver && it.constants.is_cheap(id))])
        });
    }

    fn hold_last_calls(&mut self) {
        for caller in self.snapshot.ids() {
            let Constraints { frozen, is_driver, has_fixed_frame, .. } = self.all[caller.index()];
            let has_exact_frame = has_fixed_frame && !self.context.has_operating_system();
            let reasons = (frozen & EXACT)
                | self.context.guards([
                    (Guard::DriverCode, is_driver),
                    (Guard::StackGrowth, has_exact_frame),
                ]);
            for callee in self.snapshot.callees(caller).filter(|_| !reasons.is_empty()) {
                let header = self.snapshot.header(callee);
                if header.linkage == Linkage::Local && !header.is_noinline {
                    self.all[callee.index()].keeps_uses |= reasons;
                }
            }
        }
    }

    fn mark_masks(&mut self) {
        let Self { snapshot, constants, hazards, .. } = *self;
        let masks = |id: FunctionId| &hazards[id.index()].masks;
        let gives = |id, is_given: fn(crate::analysis::masks::Outlets) -> bool| {
            constants.stock_may_inline(id)
                && (is_given(masks(id).gives_flag) || is_given(masks(id).gives_mask))
        };
        let passing = self.with_inlined_callees(|id| {
            let returns_flag = |callee| gives(callee, |it| it.is_returned);
            snapshot.body(id).is_some_and(|body| passes_flag_on(body, returns_flag))
                || snapshot.callees(id).any(|callee| gives(callee, |it| it.is_stored))
        });
        self.mark(&passing, |constraints| constraints.passes_flags = true);
        let applies = |id| !masks(id).applied.is_empty();
        for id in snapshot.ids() {
            let passes_on =
                |callee| applies(callee) || (passing[id.index()] && masks(callee).may_apply_any);
            self.all[id.index()].is_near_masks =
                applies(id) || masks(id).may_apply_result || snapshot.callees(id).any(passes_on);
        }
    }
}

/// Clang puts static initializers here unasked.
fn is_compilers_section(section: &str) -> bool {
    section == ".text.startup" || section.starts_with("__TEXT,__StaticInit")
}
