//! How one answer comes to stand for a group of calls, and how trials verify it.

use ounce_formats::Decision::{self, Inline, Keep};
use ounce_formats::settings::{FixedPolicy, Settings};
use ounce_formats::{Centibytes, Decider, Guard, Phase};

use super::groups::Groups;
use super::site_features::site_features;
use super::verify::{Effort, Finding, Verifier};
use super::{Advice, InlineAdvisor};
use crate::Configuration;
use crate::guards::Site;
use crate::ir::Linkage::{self, External, LinkOnce, Local};
use crate::ir::memory::MemoryModule;
use crate::ir::{Cost, FunctionId, Member, Operand};
use crate::models::Verdict;

fn answers_after(history: &[(Decision, Decision)]) -> [Option<Decision>; 2] {
    let (mut groups, callee) = (Groups::default(), FunctionId(0));
    for &(default, decision) in history {
        let advice =
            Advice { decision, decider: Decider::Model, callee_bytes: 0, delta_bytes: None };
        groups.remember(callee, default, advice);
    }
    [Keep, Inline].map(|default| groups.answer(callee, default).map(|advice| advice.decision))
}

#[test]
fn agreement_stands_for_one_advice_and_overruling_for_both() {
    assert_eq!(answers_after(&[(Keep, Keep)]), [Some(Keep), None]);
    assert_eq!(answers_after(&[(Keep, Keep), (Inline, Inline)]), [Some(Keep), Some(Inline)]);
    assert_eq!(answers_after(&[(Inline, Inline), (Keep, Inline)]), [Some(Inline); 2]);
}

/// A callee, and `count` callers of it.
fn fan_in(count: usize) -> (MemoryModule, FunctionId, Vec<FunctionId>) {
    let mut module = MemoryModule::new("x86_64-unknown-linux-gnu");
    let callee = module.define(Local, 0, |block| block.store(Operand::Integer(1)));
    let caller = |_| module.define(External, 0, |block| _ = block.call(callee, &[]));
    let callers = (0..count).map(caller).collect();
    (module, callee, callers)
}

#[test]
fn a_guard_holds_one_call_and_the_others_follow_the_group() {
    let (mut module, callee, callers) = fan_in(2);
    module.header_mut(callers[0]).target_features = 1;
    let policy = Some(FixedPolicy::Always);
    let configuration = Configuration::embedded(&Settings { policy, ..Settings::default() });
    let mut advisor = InlineAdvisor::new(&module, Phase::NoLto, &configuration).unwrap().unwrap();
    let [held, free] =
        [0, 1].map(|at| advisor.advise(&module.question(callers[at], callee, Keep)).unwrap());
    assert_eq!((held.decision, held.decider), (Keep, Decider::Guard(Guard::TargetFeatures)));
    assert_eq!((free.decision, free.decider), (Inline, Decider::FixedPolicy));
}

#[test]
fn an_address_is_no_call_however_many_uses_there_are() {
    for count in [3, 70] {
        let (mut module, callee, callers) = fan_in(count);
        module.define(External, 0, |block| block.store(Operand::Function(callee)));
        let configuration = Configuration::embedded(&Settings::default());
        let advisor = InlineAdvisor::new(&module, Phase::NoLto, &configuration).unwrap().unwrap();
        let question = module.question(callers[0], callee, Keep);
        let site = Site::new(&advisor.functions, &question);
        let group = site_features(&site, &advisor.guards).unwrap().unwrap().group;
        assert_eq!(
            (group.group_sites, group.group_other_uses, group.bytes_freed),
            (count as i64, 1, 0)
        );
    }
}

type Costs = fn(&Member, &[Member]) -> Cost;

/// What comes of a policy's wish to keep all the calls, which LLVM would inline.
fn verified(calls: usize, linkage: Linkage, effort: Effort, costs: Option<Costs>) -> Finding {
    let (mut module, callee, callers) = fan_in(calls);
    (module.header_mut(callee).linkage, module.member_cost) = (linkage, costs);
    let configuration = Configuration::embedded(&Settings::default());
    let advisor = InlineAdvisor::new(&module, Phase::NoLto, &configuration).unwrap().unwrap();
    let question = module.question(callers[0], callee, Inline);
    let site = Site::new(&advisor.functions, &question);
    let features = site_features(&site, &advisor.guards).unwrap().unwrap();
    let verdict = Verdict {
        decision: Keep,
        decider: Decider::Model,
        score: Some(-500.0),
        decides_group: true,
        wants_look_ahead: false,
    };
    let known = (&advisor.guards, &Groups::default());
    Verifier::new(effort, 0).verify(&site, &features, &verdict, known)
}

/// A kept call saves 2 bytes in its caller, and the callee's body costs 50.
fn saves_two_bytes(own: &Member, all: &[Member]) -> Cost {
    let bytes = match (own.function == FunctionId(0), all[0].forced == Some(Keep)) {
        (true, is_kept) => 50 * i64::from(is_kept),
        (false, is_kept) => 10 - 2 * i64::from(is_kept),
    };
    Cost { size: Centibytes::of_bytes(bytes), ..Cost::default() }
}

#[test]
fn a_sample_of_the_calls_stands_for_all() {
    let finding = |calls| verified(calls, Local, Effort::MEASURE, Some(saves_two_bytes));
    assert_eq!(finding(20), Finding::Measured(Inline, Vec::new()));
    assert_eq!(finding(60), Finding::Measured(Keep, Vec::new()));
}

#[test]
fn a_body_that_other_modules_may_share_is_left_to_the_policy() {
    assert_eq!(verified(20, LinkOnce, Effort::MEASURE, Some(saves_two_bytes)), Finding::Open);
}

#[test]
fn without_a_trial_only_a_few_calls_are_overruled() {
    assert_eq!(verified(5, Local, Effort::PREDICT, None), Finding::Open);
    assert_eq!(verified(60, Local, Effort::PREDICT, None), Finding::Unverifiable);
}
