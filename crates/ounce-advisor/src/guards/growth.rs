//! Limits on what overruling LLVM may add to a function's code and to its stack frame.

use ounce_formats::{Guard, Target};

use super::Site;
use crate::analysis::Summary;
use crate::ir::{Argument, Call, Escape, Module};

/// A caller may take this many copied instructions, plus as many as it had, up to a bound
/// past which LLVM's own passes would slow down.
const COPIED_INSTRUCTIONS: i64 = 400;
const OWN_INSTRUCTIONS: i64 = 2000;
/// The like for bodies that move. Each step of a chain counts again, which bounds the work.
const MOVED_INSTRUCTIONS: i64 = 3000;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    stack_growth: u64,
    word_bytes: i64,
    /// Registers that hold values without being saved.
    scratch_registers: i64,
    saved_registers: i64,
    argument_registers: i64,
}

impl Limits {
    pub fn new(stack_growth: u64, target: Target) -> Self {
        let (word_bytes, scratch_registers, saved_registers, argument_registers) = match target {
            Target::X86_64 | Target::Other => (8, 9, 6, 6),
            Target::AArch64 => (8, 16, 10, 8),
            Target::Thumb => (4, 4, 8, 4),
            Target::RiscV32 => (4, 15, 12, 8),
            Target::RiscV64 => (8, 15, 12, 8),
            // Values live in locals, outside the frame.
            Target::Wasm32 => (0, 0, 0, 0),
        };
        Self { stack_growth, word_bytes, scratch_registers, saved_registers, argument_registers }
    }

    /// How much a frame of this size may grow.
    pub fn allowance(self, frame_bytes: u64) -> u64 {
        self.stack_growth.max(frame_bytes / 10)
    }

    pub fn passes_in_registers(self, arguments: usize) -> bool {
        arguments as i64 <= self.argument_registers
    }

    /// For saved registers, spills and outgoing arguments, with `live` more values live.
    fn register_bytes(self, summary: &Summary, live: i64) -> i64 {
        let counts = &summary.counts;
        let across_calls = if counts.calls > 0 { counts.peak_live_across_calls + live } else { 0 };
        let kept = across_calls.max(counts.peak_live + live - self.scratch_registers);
        let saved = kept.min(self.saved_registers);
        let passed = (summary.most_call_arguments - self.argument_registers).max(0);
        // Real frames on 64-bit processors take less than a word for a value, since many are made
        // again or share a slot. On 32-bit ones a value may need two words.
        let spill_bytes = if self.word_bytes == 8 { 6 } else { 2 * self.word_bytes };
        (saved + passed) * self.word_bytes + (kept - saved) * spill_bytes
    }
}

/// What a function has gained that it would not have under stock.
#[derive(Clone, Debug, Default)]
pub struct Growth {
    copied: i64,
    moved: i64,
    /// Stack objects, largest first. Those of separate calls share slots.
    slots: Vec<u64>,
    register_bytes: i64,
}

impl Growth {
    /// Adds the callee's own code and frame, which stock does not put in the caller.
    pub(super) fn add_callee<M: Module>(&mut self, site: &Site<'_, M>, limits: Limits) {
        let (caller, callee) = (&site.caller.summary, &site.callee.summary);
        if site.is_last_use {
            self.moved += callee.counts.instructions;
        } else {
            self.copied = callee.counts.instructions;
        }
        let live = caller.across.get(&site.question.callee).map(|across| across.values);
        let live = live.unwrap_or(caller.counts.peak_live_across_calls);
        // A call needs a word to align the stack.
        let padding = i64::from(callee.counts.calls > 0);
        // Values that cross different calls often get different slots too.
        let unshared = callee.counts.values_across_calls - callee.counts.peak_live_across_calls;
        let padding = padding + unshared.clamp(0, 2);
        self.register_bytes = limits.register_bytes(callee, live) + padding * limits.word_bytes
            - limits.register_bytes(caller, 0);
        self.slots.clone_from(&callee.stack_slots);
    }

    pub(super) fn on_top_of(mut self, before: &Self) -> Self {
        self.slots.resize(self.slots.len().max(before.slots.len()), 0);
        self.slots.iter_mut().zip(&before.slots).for_each(|(slot, &old)| *slot = old.max(*slot));
        Self {
            copied: before.copied + self.copied,
            moved: before.moved + self.moved,
            slots: self.slots,
            register_bytes: before.register_bytes.max(self.register_bytes),
        }
    }

    pub(super) fn stack_bytes(&self) -> u64 {
        let registers = self.register_bytes.max(0).unsigned_abs();
        self.slots.iter().fold(registers, |sum, &slot| sum.saturating_add(slot))
    }
}

pub fn guard_inlining<M: Module>(
    site: &Site<'_, M>,
    after: &Growth,
    limits: Limits,
) -> Option<Guard> {
    let caller = &site.caller.summary;
    let own = site.caller.initial_instructions.min(OWN_INSTRUCTIONS);
    if site.callee.summary.has_dynamic_stack
        || after.stack_bytes() > limits.allowance(caller.stack_bytes())
    {
        Some(Guard::StackGrowth)
    } else if after.copied > COPIED_INSTRUCTIONS + own || after.moved > MOVED_INSTRUCTIONS + own {
        Some(Guard::CallerGrowth)
    } else {
        None
    }
}

/// A call that stays keeps in memory the objects that inlining would put in registers.
pub fn guard_keeping(call: &Call, limits: Limits) -> Option<Guard> {
    let objects = call.arguments.iter().filter_map(|argument| match argument {
        Argument::Stack(object) if object.escape != Escape::Anywhere => Some(object.bytes),
        _ => None,
    });
    (objects.fold(0, u64::saturating_add) > limits.stack_growth).then_some(Guard::StackGrowth)
}
