//! Works out where a jump or a call leads, and what is left of the registers after a call.

use super::fragments::Fragment;
use super::instruction::{Flow, Instruction, Place, Register, SCRATCH, Term};
use super::machine::{Machine, State};
use super::value::Value;
use super::{Call, Unknown};
use crate::model::LoadedWord;
use crate::{Architecture, Location, names};

/// Outlined code may call outlined code, and reach it through a thunk.
const MAX_NESTED_FRAGMENTS: u32 = 4;

/// gcc's code for Armv6-M calls these for a `switch`, and they return to the case.
const SWITCH_HELPER_PREFIX: &str = "__gnu_thumb1_case_";

/// Where control goes after an instruction.
pub enum Outcome {
    Next,
    /// To the next instruction, unless the callee never returns.
    AfterCall,
    /// To this address in the function. After a call, it may come back as well.
    Inside {
        address: u64,
        may_return: bool,
    },
    /// To one of the instruction's cases.
    Cases,
    Leaves,
}

impl Machine<'_> {
    pub fn step(&mut self, state: &mut State, instruction: &Instruction, nesting: u32) -> Outcome {
        self.apply(state, instruction);
        // On Arm the linker points such a branch at the next instruction, or the next function.
        if let flow @ (Flow::Jump(_) | Flow::Call(_)) = instruction.flow
            && let Some(name) = self.image.unresolved.get(&instruction.address)
        {
            self.body.add_unknown(Unknown::Callee(name.clone()));
            let returns = matches!(flow, Flow::Call(_));
            return if returns { self.return_from_call(state) } else { Outcome::Leaves };
        }
        let inside = instruction.direct_target().filter(|address| self.addresses.contains(address));
        match (instruction.flow, inside.filter(|_| nesting == 0)) {
            (Flow::Next | Flow::Padding, _) => Outcome::Next,
            (Flow::Return | Flow::Trap, _) => Outcome::Leaves,
            (Flow::Jump(_), Some(address)) => Outcome::Inside { address, may_return: false },
            // Thumb-1 has no other long jump, and hand-written code has local subroutines.
            (Flow::Call(_), Some(address)) if address != self.addresses.start => {
                Outcome::Inside { address, may_return: true }
            }
            (Flow::Jump(target), _) => self.jump(state, target, nesting),
            (Flow::Call(target), _) => self.call(state, target, None, nesting),
            (Flow::CallFragment(target, link), _) => self.call(state, target, Some(link), nesting),
            (Flow::Switch, _) if instruction.cases.is_empty() => self.switch(state),
            (Flow::Switch, _) => Outcome::Cases,
            (Flow::SupervisorCall, _) => {
                if !self.image.is_hosted {
                    self.body.add_unknown(Unknown::Exception);
                }
                self.return_from_call(state)
            }
            (Flow::Undecoded, _) => {
                self.body.add_unknown(Unknown::Instruction);
                self.return_from_call(state)
            }
        }
    }

    fn switch(&mut self, state: &State) -> Outcome {
        self.switches.push(state.clone());
        Outcome::Leaves
    }

    pub fn jump(&mut self, state: &mut State, target: Place, nesting: u32) -> Outcome {
        let below_callee = state.depth - self.convention.pushed_by_call;
        match self.target(state, target, nesting) {
            Value::ReturnAddress => {}
            Value::Indexed(_) if nesting == 0 => return self.switch(state),
            // A tail call would have taken the frame down. This may be a `switch` whose table was
            // lost from sight, or hand-written code that jumps anywhere.
            Value::Unknown if nesting == 0 && below_callee > 0 => {
                self.body.add_unknown(Unknown::IndirectCall);
                return self.switch(state);
            }
            Value::Address(address) if nesting == 0 && self.is_label(address) => {
                return self.switch(state);
            }
            value => match self.fragment(value, false, nesting) {
                Some(fragment) => drop(self.run_fragment(state, &fragment, nesting)),
                None => self.note_call(value, below_callee),
            },
        }
        Outcome::Leaves
    }

    fn call(
        &mut self,
        state: &mut State,
        target: Place,
        link: Option<Register>,
        nesting: u32,
    ) -> Outcome {
        let value = self.target(state, target, nesting);
        let Some(fragment) = self.fragment(value, link.is_some(), nesting) else {
            self.note_call(value, state.depth);
            let callee = self.body.calls.last().filter(|_| value.constant().is_some());
            if callee
                .is_some_and(|it| self.image[it.callee].name().starts_with(SWITCH_HELPER_PREFIX))
            {
                return self.switch(state);
            }
            return self.return_from_call(state);
        };
        if let Some(&link) = link.as_ref().or(self.convention.link_registers.first()) {
            self.set(state, link, Value::ReturnAddress);
        }
        self.move_stack(state, -self.convention.pushed_by_call);
        let made_tail_call = self.run_fragment(state, &fragment, nesting);
        self.move_stack(state, self.convention.pushed_by_call);
        if made_tail_call { self.return_from_call(state) } else { Outcome::AfterCall }
    }

    /// Says whether it ended by jumping to other code.
    fn run_fragment(&mut self, state: &mut State, fragment: &Fragment, nesting: u32) -> bool {
        self.body.fragments.extend(fragment.symbol);
        for instruction in &fragment.instructions {
            self.step(state, instruction, nesting + 1);
        }
        let last = fragment.instructions.last().map(|last| last.flow);
        matches!(last, Some(Flow::Jump(target)) if self.address(state, target) != Value::ReturnAddress)
    }

    fn target(&mut self, state: &State, target: Place, nesting: u32) -> Value {
        // The cases of a `switch` are not known, so a path that was not seen may bring another
        // value here, unless the register had this one at every `switch` already.
        if let Term::Register(register) = target.base
            && let held @ (Value::Address(_) | Value::Number(_)) = state.get(register)
            && register != SCRATCH
            && nesting == 0
            && self.settled_switches.iter().any(|switch| switch.get(register) != held)
        {
            self.body.add_unknown(Unknown::IndirectCall);
        }
        self.address(state, target)
    }

    fn code_at(&self, value: Value) -> Vec<Location> {
        let mask = if self.image.architecture == Architecture::Arm { !1 } else { !0 };
        value.constant().map(|address| self.locate(address & mask)).unwrap_or_default()
    }

    fn fragment(
        &self,
        target: Value,
        is_certain: bool,
        nesting: u32,
    ) -> Option<std::rc::Rc<Fragment>> {
        let [start] = self.code_at(target)[..] else { return None };
        self.reader.fragment_at(start, is_certain).filter(|_| nesting < MAX_NESTED_FRAGMENTS)
    }

    fn note_call(&mut self, target: Value, depth: i64) {
        let image = self.image;
        let callees =
            self.code_at(target).into_iter().filter_map(|at| Some((at, image.symbol_at(at)?)));
        let callees: Vec<_> = callees.filter(|&(_, id)| image[id].is_function).collect();
        for &(at, callee) in &callees {
            let is_back_in_parent =
                at != image[callee].start && names::is_cold_part(image[self.function].name());
            self.body.calls.extend((!is_back_in_parent).then_some(Call { callee, depth }));
        }
        if callees.is_empty() {
            let import = match target {
                Value::Import(slot) => image.loaded_words.get(&slot),
                _ => None,
            };
            self.body.add_unknown(match (import, target.constant()) {
                (Some(LoadedWord::Import(name)), _) => Unknown::Import(name.clone()),
                (_, Some(address)) => {
                    let name =
                        [address, address | 1].iter().find_map(|it| image.absolute_names.get(it));
                    Unknown::Callee(name.cloned().unwrap_or_else(|| format!("{address:#x}")))
                }
                _ => Unknown::IndirectCall,
            });
        }
    }

    fn move_stack(&mut self, state: &mut State, bytes: i64) {
        if let Value::Stack(offset) = state.get(self.convention.stack_pointer) {
            self.set(state, self.convention.stack_pointer, Value::Stack(offset + bytes));
        }
    }

    fn return_from_call(&mut self, state: &mut State) -> Outcome {
        for (number, value) in state.registers.iter_mut().enumerate() {
            if self.convention.preserved >> number & 1 == 0 {
                *value = Value::Unknown;
            }
        }
        state.stored = None;
        Outcome::AfterCall
    }
}
