//! The entry points of the module passes.

use std::fmt::Write;

use ounce_advisor::Error;
use ounce_advisor::release::{self, Plan};
use ounce_formats::settings::AlwaysInline;
use rustc_hash::FxHashMap;

use crate::ffi::{self, CppString, Host, Text};
use crate::ir::{LlvmModule, Remarks};
use crate::process::{configuration, configuration_if_usable, reported, without_panic};

const REMARKS: Remarks = Remarks { pass: c"inline", made: c"Released", missed: c"StaysForced" };

/// Returns whether the module changed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ounce_release_forced(host: *mut Host) -> bool {
    // SAFETY: the pass owns the host until this call returns.
    let module = unsafe { LlvmModule::new(host) };
    let run = || {
        let configuration = configuration_if_usable();
        let weighing =
            configuration.filter(|one| one.resolved.always_inline == AlwaysInline::Weigh);
        let plan = weighing.map(|one| release::plan(&module, one)).unwrap_or_default();
        remark_on(&module, &plan);
        apply(&module, &plan);
        !plan.released.is_empty()
    };
    without_panic(run).unwrap_or(true)
}

/// Undoes [`ounce_release_forced`] in a build that makes or reads a profile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ounce_restore_forced(host: *mut Host) {
    // SAFETY: the shim owns the host until this call returns.
    let module = unsafe { LlvmModule::new(host) };
    without_panic(|| module.restore_forced());
}

fn remark_on(module: &LlvmModule, plan: &Plan) {
    if !module.wants_remarks(REMARKS) {
        return;
    }
    let remark = |id, is_missed, text: &str| module.remark(REMARKS, id, is_missed, text);
    for &function in &plan.released {
        remark(function, false, "is released from always_inline by ounce");
    }
    for (function, reason) in &plan.kept {
        remark(*function, true, &format!("stays always_inline, kept by {reason}"));
    }
    for call in plan.pinned.iter().filter(|call| plan.released.binary_search(&call.callee).is_ok())
    {
        let (caller, reason) = (module.symbol(call.caller), call.reason);
        let message = format!("stays always_inline in '{caller}', kept by {reason}");
        remark(call.callee, true, &message);
    }
}

fn apply(module: &LlvmModule, plan: &Plan) {
    let clones: FxHashMap<_, _> = plan.cloned.iter().map(|&id| (id, module.clone(id))).collect();
    for original in &plan.cloned {
        module.redirect_calls(clones[original], |callee| clones.get(&callee).copied());
    }
    let mut pinned: FxHashMap<_, Vec<_>> = FxHashMap::default();
    plan.pinned.iter().for_each(|call| pinned.entry(call.caller).or_default().push(call.callee));
    for (caller, callees) in pinned {
        module.redirect_calls(caller, |callee| callees.contains(&callee).then(|| clones[&callee]));
    }
    plan.released.iter().for_each(|&function| module.release(function));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ounce_print_sizes(host: *mut Host, out: *mut CppString) {
    // SAFETY: the pass owns the host until this call returns.
    let module = unsafe { LlvmModule::new(host) };
    let mut report = String::new();
    without_panic(|| {
        for estimate in configuration(&module)?.estimator.estimate_module(&module) {
            let (symbol, _, bytes) = reported(&module, estimate.map_err(Error::from))?;
            writeln!(report, "{symbol}: {bytes} bytes").ok()?;
        }
        Some(())
    });
    // SAFETY: the shim owns `out`, and copies the text.
    unsafe { ffi::ounce_string_append(out, Text::new(&report)) };
}
