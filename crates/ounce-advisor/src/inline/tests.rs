//! How one answer comes to stand for a group of calls.

use ounce_formats::Decision::{self, Inline, Keep};
use ounce_formats::settings::{FixedPolicy, Settings};
use ounce_formats::{Decider, Guard, Phase};

use super::groups::Groups;
use super::site_features::site_features;
use super::{Advice, InlineAdvisor};
use crate::Configuration;
use crate::guards::Site;
use crate::ir::Linkage::{External, Local};
use crate::ir::memory::MemoryModule;
use crate::ir::{FunctionId, Operand};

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
