//! Follows every path through one function until nothing more is learnt.

use std::collections::{BTreeMap, BTreeSet};

use super::fragments::Reader;
use super::instruction::{Flow, Instruction, Place};
use super::machine::{Machine, State};
use super::transfer::Outcome;
use super::value::Value;
use super::{Body, Unknown};
use crate::{Architecture, SymbolId};

struct Walk<'a> {
    machine: Machine<'a>,
    instructions: &'a [Instruction],
    /// For each instruction, whether paths may meet there.
    is_join: Vec<bool>,
    is_reached: Vec<bool>,
    /// At the start of each block, by the index of its first instruction.
    states: BTreeMap<usize, State>,
    pending: BTreeSet<usize>,
    /// Paths that run from a call into a join. The callee may never return, so they come last,
    /// and are dropped if their frame does not fit.
    after_calls: BTreeMap<usize, State>,
    /// The state after the call with the most stack in use.
    deepest_call: Option<State>,
    /// Whether the paths that are followed now start from a guess.
    is_guessing: bool,
    has_unequal_paths: bool,
}

pub fn read(reader: &Reader<'_>, function: SymbolId) -> Body {
    let (image, symbol) = (reader.image, &reader.image[function]);
    let instructions = reader.decoder.decode(symbol.start, symbol.addresses().end, symbol.is_thumb);
    let mut walk = Walk {
        machine: Machine::new(reader, function),
        instructions: &instructions,
        is_join: vec![false; instructions.len()],
        is_reached: vec![false; instructions.len()],
        states: BTreeMap::new(),
        pending: BTreeSet::new(),
        after_calls: BTreeMap::new(),
        deepest_call: None,
        is_guessing: false,
        has_unequal_paths: false,
    };
    walk.mark_joins();
    walk.settle();
    let has_switch = !walk.machine.switches.is_empty();
    let mut body = walk.conclude();
    // Without mapping symbols, a table inside Arm code has been read as instructions.
    let has_hidden_table =
        has_switch && image.architecture == Architecture::Arm && image.data_in_code.is_empty();
    if has_hidden_table || instructions.is_empty() {
        body.add_unknown(Unknown::Instruction);
    }
    if !symbol.has_size {
        body.add_unknown(Unknown::Size);
    }
    body
}

impl Walk<'_> {
    fn index_of(&self, address: u64) -> Option<usize> {
        self.instructions.binary_search_by_key(&address, |one| one.address).ok()
    }

    /// `None` where data or the end of the function follows.
    fn index_after(&self, index: usize) -> Option<usize> {
        let next = self.instructions[index].next;
        let is_adjacent = self.instructions.get(index + 1).is_some_and(|one| one.address == next);
        if is_adjacent { Some(index + 1) } else { self.index_of(next) }
    }

    fn mark_joins(&mut self) {
        for (index, one) in self.instructions.iter().enumerate() {
            let next =
                self.index_after(index).filter(|&next| one.is_conditional || next != index + 1);
            let targets = one.direct_target().into_iter().chain(one.cases.iter().copied());
            let joins = Vec::from_iter(targets.filter_map(|it| self.index_of(it)).chain(next));
            joins.into_iter().for_each(|join| self.is_join[join] = true);
        }
    }

    fn settle(&mut self) {
        let entry = self.machine.entry_state();
        self.enter(0, &entry);
        // No jump names the cases of an unread table, or the code that handles an exception. They
        // run with the frame of the `switch`, or of a call.
        for index in 0..self.instructions.len() {
            if self.is_reached[index]
                || matches!(self.instructions[index].flow, Flow::Padding | Flow::Trap)
            {
                continue;
            }
            let switches = &mut self.machine.switches;
            switches.sort_by_key(|state| state.depth);
            let mut guess =
                switches.last().or(self.deepest_call.as_ref()).unwrap_or(&entry).clone();
            let depth = guess.depth;
            switches.iter().filter(|it| it.depth == depth).for_each(|other| _ = guess.meet(other));
            if switches.is_empty() {
                let is_constant = |value: &&mut Value| !matches!(value, Value::Stack(_));
                guess.registers.iter_mut().filter(is_constant).for_each(|it| *it = Value::Unknown);
            }
            switches.dedup();
            self.is_guessing = true;
            self.enter(index, &guess);
        }
    }

    /// Follows all that can be reached from an instruction.
    fn enter(&mut self, index: usize, state: &State) {
        let Some(is_join) = self.is_join.get_mut(index) else { return };
        *is_join = true;
        self.merge(index, state, false);
        loop {
            if let Some(start) = self.pending.pop_first() {
                self.run_block(start);
            } else if let Some((join, state)) = self.after_calls.pop_first() {
                self.merge(join, &state, true);
            } else {
                return;
            }
        }
    }

    fn merge(&mut self, index: usize, state: &State, is_doubtful: bool) {
        let Some(known) = self.states.get_mut(&index) else {
            self.states.insert(index, State { stored: None, ..state.clone() });
            self.pending.insert(index);
            return;
        };
        let stack_pointer = self.machine.convention.stack_pointer;
        if let [Value::Stack(old), Value::Stack(new)] =
            [&*known, state].map(|it| it.get(stack_pointer))
            && old != new
        {
            // A guess that is too deep has only made the figure safer.
            let is_safe_guess = self.is_guessing && new < old;
            self.has_unequal_paths |= !is_doubtful && !is_safe_guess;
            return;
        }
        if known.meet(state) {
            self.pending.insert(index);
        }
    }

    fn run_block(&mut self, start: usize) {
        let (mut index, mut state) = (start, self.states[&start].clone());
        loop {
            let (one, next) = (&self.instructions[index], self.index_after(index));
            self.is_reached[index] = true;
            if let Some(next) = next.filter(|_| one.is_conditional) {
                self.merge(next, &state, false);
            }
            let is_after_call = match self.machine.step(&mut state, one, 0) {
                Outcome::Leaves => return,
                Outcome::Cases => {
                    let cases =
                        Vec::from_iter(one.cases.iter().filter_map(|&it| self.index_of(it)));
                    return cases.into_iter().for_each(|case| self.merge(case, &state, false));
                }
                Outcome::Next => false,
                Outcome::AfterCall => true,
                Outcome::Inside { address, may_return } => {
                    match self.index_of(address) {
                        Some(target) => self.merge(target, &state, false),
                        // A jump to the end or into data stands for code that is never reached.
                        None if self.machine.image.architecture != Architecture::X86_64 => {}
                        None => self.machine.body.add_unknown(Unknown::Instruction),
                    }
                    if !may_return {
                        return;
                    }
                    true
                }
            };
            if is_after_call && self.deepest_call.as_ref().is_none_or(|it| it.depth < state.depth) {
                self.deepest_call = Some(state.clone());
            }
            // Alignment may stand between a call that never returns and the next block.
            let is_doubtful = is_after_call || one.flow == Flow::Padding;
            match next {
                Some(next) if !self.is_join[next] => index = next,
                Some(next) if is_doubtful => {
                    self.after_calls.insert(next, state);
                    return;
                }
                Some(next) => return self.merge(next, &state, false),
                None if !is_doubtful && one.next == self.machine.addresses.end => {
                    self.machine.jump(&mut state, Place::address(one.next), 0);
                    return;
                }
                None => return,
            }
        }
    }

    /// Runs each block once more, so that nothing is kept that held only on the first path.
    fn conclude(mut self) -> Body {
        let machine = &mut self.machine;
        (machine.body, machine.deepest_access) = (Body::default(), 0);
        machine.settled_switches = std::mem::take(&mut machine.switches);
        machine.entry_state();
        for start in Vec::from_iter(self.states.keys().copied()) {
            self.run_block(start);
        }
        let Machine { mut body, deepest_access, convention, .. } = self.machine;
        if self.has_unequal_paths {
            body.add_unknown(Unknown::DynamicFrame);
        }
        if convention.has_red_zone && body.calls.iter().all(|call| call.depth <= 0) {
            body.frame_bytes = body.frame_bytes.max(deepest_access.cast_unsigned());
        }
        body.references.sort_unstable();
        body.references.dedup();
        body
    }
}
