//! The one place that fills in what the settings leave open.

use crate::decisions::{Base, Decisions};
use crate::settings::{
    AlwaysInline, DEFAULT_STACK_GROWTH, DriverCode, FixedPolicy, Mode, Passes, PrebuiltStd,
    Settings,
};
use crate::{Guard, GuardSet};

/// What a build really does. A setting outranks the decisions file's header, and that the default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resolved {
    /// `None` where a model decides.
    pub policy: Option<FixedPolicy>,
    /// Whether the calls that no line names are LLVM's to decide.
    pub has_stock_base: bool,
    pub passes: Passes,
    /// An explicit `--passes stock` outranks the decisions file.
    pub obeys_pass_lines: bool,
    pub always_inline: AlwaysInline,
    pub driver_code: DriverCode,
    /// Whether Rust's prebuilt `std` counts as `minsize` in LTO.
    pub shrinks_std: bool,
    pub stack_growth: u64,
    /// The guards that are off, for a test or by `driver_code`.
    pub lifted_guards: GuardSet,
}

impl Resolved {
    pub fn new(settings: &Settings, file: &Decisions) -> Self {
        let by_mode = (settings.mode == Some(Mode::Development)).then_some(FixedPolicy::Stock);
        let policy = settings.policy.or(by_mode).filter(|_| settings.model.is_none());
        let has_stock_base = file.base == Some(Base::Stock);
        // Those are the ways to ask for a baseline, unless a pass model is named as well.
        let is_baseline = (has_stock_base || policy.is_some()) && settings.pass_model.is_none();
        let by_default = if is_baseline { Passes::Stock } else { Passes::Predict };
        let stack_growth = settings.stack_growth.or(file.stack_growth);
        let driver_code = settings.driver_code.or(file.driver_code).unwrap_or_default();
        let mut lifted_guards = settings.lift_guards.unwrap_or_default();
        lifted_guards.extend((driver_code == DriverCode::Change).then_some(Guard::DriverCode));
        Self {
            policy,
            has_stock_base,
            passes: settings.passes.unwrap_or(by_default),
            obeys_pass_lines: settings.passes != Some(Passes::Stock),
            always_inline: settings.always_inline.or(file.always_inline).unwrap_or_default(),
            driver_code,
            shrinks_std: settings.prebuilt_std == Some(PrebuiltStd::Shrink),
            lifted_guards,
            stack_growth: stack_growth.unwrap_or(DEFAULT_STACK_GROWTH),
        }
    }
}
