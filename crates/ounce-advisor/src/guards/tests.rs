//! Each test has a call that a guard holds, and one much like it that is free.

use ounce_formats::Decision::{self, Inline, Keep};
use ounce_formats::features::{Opcode, TypeClass};
use ounce_formats::settings::{DriverCode, Settings};
use ounce_formats::{Guard, Phase};

use super::growth::Limits;
use super::{Guards, Site};
use crate::Configuration;
use crate::functions::{Context, Functions, Snapshot};
use crate::ir::Linkage::{External, Local};
use crate::ir::Operand::{Integer, Parameter};
use crate::ir::memory::{Block, MemoryModule};
use crate::ir::{Cost, Detail, FunctionId, Global, Module, Operand, Protector, Subject};

const HOSTED: &str = "x86_64-unknown-linux-gnu";
const SMALL: &str = "thumbv6m-unknown-none-eabi";

fn binding(
    module: &MemoryModule,
    caller: FunctionId,
    callee: FunctionId,
    wanted: Decision,
) -> Option<Guard> {
    let configuration = Configuration::embedded(&Settings {
        driver_code: Some(DriverCode::Change),
        ..Settings::default()
    });
    let snapshot = Snapshot::take(&module, |_| true).unwrap();
    let context = Context::new(module.info(), &snapshot.headers, Phase::NoLto, &configuration);
    let mut guards = Guards::new(&module, &snapshot, &context);
    let functions = Functions::new(module, &snapshot, context, &configuration).unwrap();
    let question = module.question(caller, callee, wanted.opposite());
    guards
        .rule(&Site::new(&functions, &question), wanted, Default::default(), &mut |other, _| {
            other.question.default
        })
        .guard
}

/// An exported function of one parameter that calls `callee` twice, and then stores.
fn caller_of(module: &mut MemoryModule, callee: FunctionId, arguments: &[Operand]) -> FunctionId {
    module.define(External, 1, |block| {
        block.call(callee, arguments);
        block.call(callee, arguments);
        block.store(Integer(0));
    })
}

fn with_buffer(module: &mut MemoryModule, bytes: u64) -> FunctionId {
    let fill = module.declare("fill");
    module.define(Local, 0, |block| {
        let buffer = block.detailed(Opcode::Alloca, Detail::Alloca(Some(bytes)), &[]);
        block.call(fill, &[buffer]);
    })
}

fn divider(module: &mut MemoryModule) -> FunctionId {
    module.define(Local, 2, |block| {
        let quotient = block.push(Opcode::Divide, TypeClass::Int64, &[Parameter(0), Parameter(1)]);
        block.store(quotient);
    })
}

#[test]
fn a_constant_that_removes_a_routine_is_followed_through_wrappers() {
    let guard_on = |triple| {
        let mut module = MemoryModule::new(triple);
        let divide = divider(&mut module);
        let wrapper = module.define(Local, 2, |block| {
            block.call(divide, &[Parameter(0), Parameter(1)]);
        });
        caller_of(&mut module, wrapper, &[Parameter(0), Integer(512)]);
        binding(&module, wrapper, divide, Keep)
    };
    assert_eq!([SMALL, HOSTED].map(guard_on), [Some(Guard::ExtraSymbol), None]);
}

#[test]
fn a_refusal_stands_only_if_the_trial_still_needs_the_routine() {
    let mut module = MemoryModule::new(SMALL);
    let divide = divider(&mut module);
    let unknown = |block: &mut Block| block.detailed(Opcode::Load, Detail::Volatile, &[Integer(4)]);
    let caller = module.define(External, 1, |block| {
        let value = unknown(block);
        block.call(divide, &[value, value]);
    });
    let mut guard_after = |optimized| {
        module.optimized = optimized;
        binding(&module, caller, divide, Keep)
    };
    let divides = Block::body(|block| {
        let value = unknown(block);
        block.push(Opcode::Divide, TypeClass::Int64, &[value, value]);
    });
    assert_eq!(guard_after(Some(divides)), None);
    assert_eq!(guard_after(Some(Block::body(|_| {}))), Some(Guard::ExtraSymbol));
    assert_eq!(guard_after(None), Some(Guard::ExtraSymbol));
}

#[test]
fn floats_stay_out_of_what_may_be_a_reset_handler() {
    let guard_on = |(triple, parameters)| {
        let mut module = MemoryModule::new(triple);
        let run = module.define(Local, 0, |block| {
            _ = block.push(Opcode::Load, TypeClass::Float, &[Integer(4)])
        });
        // Stock inlines it, so it becomes a part of the handler.
        let start =
            module.define(Local, 0, |block| _ = [block.call(run, &[]), block.call(run, &[])]);
        let handler = module.define(External, parameters, |block| _ = block.call(start, &[]));
        module.header_mut(handler).has_floats = true;
        binding(&module, start, run, Inline)
    };
    assert_eq!(
        [(SMALL, 0), (SMALL, 1), (HOSTED, 0)].map(guard_on),
        [Some(Guard::StartUp), None, None]
    );
}

#[test]
fn a_caller_gains_no_stack_protector() {
    let guard_on = |(protector, bytes)| {
        let mut module = MemoryModule::new(HOSTED);
        let callee = with_buffer(&mut module, bytes);
        let caller = caller_of(&mut module, callee, &[]);
        module.header_mut(caller).protector = protector;
        binding(&module, caller, callee, Inline)
    };
    let held = [(Protector::Strong, 4), (Protector::Buffers, 16)];
    assert_eq!(held.map(guard_on), [Some(Guard::StackProtector); 2]);
    assert_eq!([(Protector::Buffers, 4), (Protector::None, 16)].map(guard_on), [None; 2]);
}

#[test]
fn a_caller_that_ends_in_a_jump_gains_no_stack_object() {
    let mut module = MemoryModule::new(HOSTED);
    let emit = with_buffer(&mut module, 8);
    let threaded = module.define(External, 1, |block| {
        block.call(emit, &[]);
        block.call(None, &[Parameter(0)]);
    });
    let plain = caller_of(&mut module, emit, &[]);
    assert_eq!(binding(&module, threaded, emit, Inline), Some(Guard::SiblingCall));
    assert_eq!(binding(&module, plain, emit, Inline), None);
}

#[test]
fn a_thread_local_is_reached_through_a_call() {
    let guard_on = |is_thread_local| {
        let mut module = MemoryModule::new(HOSTED);
        let global = Operand::Global(Global { is_thread_local, ..Global::default() });
        let callee = module.define(Local, 0, |block| block.store(global));
        let caller = caller_of(&mut module, callee, &[]);
        binding(&module, caller, callee, Inline)
    };
    assert_eq!([true, false].map(guard_on), [Some(Guard::ThreadLocal), None]);
}

#[test]
fn a_variable_mask_stays_a_parameter() {
    let guard_on = |mask| {
        let mut module = MemoryModule::new(HOSTED);
        let callee = module.define(Local, 2, |block| {
            let masked = block.push(Opcode::And, TypeClass::Int32, &[Parameter(0), Parameter(1)]);
            block.store(masked);
        });
        let caller = caller_of(&mut module, callee, &[Parameter(0), mask]);
        binding(&module, caller, callee, Inline)
    };
    assert_eq!([Parameter(0), Integer(0xf0)].map(guard_on), [Some(Guard::ConstantTime), None]);
}

#[test]
fn a_hot_function_is_left_alone_as_caller_and_as_callee() {
    for (is_caller, wanted) in [(true, Keep), (true, Inline), (false, Keep), (false, Inline)] {
        let mut module = MemoryModule::new(HOSTED);
        let callee = module.define(Local, 0, |block| block.store(Integer(1)));
        let caller = caller_of(&mut module, callee, &[]);
        assert_eq!(binding(&module, caller, callee, wanted), None);
        module.header_mut(if is_caller { caller } else { callee }).is_hot = true;
        assert_eq!(binding(&module, caller, callee, wanted), Some(Guard::Hot));
    }
}

#[test]
fn a_frame_grows_only_within_the_limit() {
    let guard_on = |bytes| {
        let mut module = MemoryModule::new(HOSTED);
        let callee = with_buffer(&mut module, bytes);
        let caller = caller_of(&mut module, callee, &[]);
        binding(&module, caller, callee, Inline)
    };
    assert_eq!([200, 16].map(guard_on), [Some(Guard::StackGrowth), None]);
}

#[test]
fn a_trial_leaves_a_margin_only_in_a_frame_that_may_spill() {
    let settings = Settings { stack_growth: Some(24), ..Settings::default() };
    let (module, configuration) = (&MemoryModule::new(HOSTED), Configuration::embedded(&settings));
    let limits = Limits::new(&Context::new(module.info(), &[], Phase::NoLto, &configuration));
    let largest = |stock| (stock..).take_while(|&ours| limits.admits(stock, ours)).last();
    assert_eq!([8, 100].map(largest), [Some(8 + 24), Some(100 + 24 - 16)]);
}

#[test]
fn a_recursive_caller_takes_only_what_a_trial_finds_free() {
    let guard_on = |cost| {
        let mut module = MemoryModule::new(HOSTED);
        let callee = module.define(Local, 0, |block| block.store(Integer(1)));
        let caller = module.define(External, 0, |block| {
            _ = [block.call(callee, &[]), block.call(FunctionId(callee.0 + 1), &[])];
            block.store(Integer(0));
        });
        module.cost = cost;
        binding(&module, caller, callee, Inline)
    };
    assert_eq!(guard_on(Some(|_, _| Cost { frame_bytes: 16, ..Cost::default() })), None);
    let growing = |subject: &Subject, _: &[Subject]| Cost {
        frame_bytes: 16 + 8 * subject.inlined.len() as u64,
        ..Cost::default()
    };
    assert_eq!([guard_on(Some(growing)), guard_on(None)], [Some(Guard::StackGrowth); 2]);
}
