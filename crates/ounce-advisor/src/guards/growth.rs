//! Estimates of what overruling LLVM adds to a function's code and to its stack frame.

use ounce_formats::features::FunctionCounts;
use ounce_formats::{Language, Target};

use super::site::Site;
use crate::analysis::Summary;
use crate::functions::{Context, Function};
use crate::ir::{Escape, Module};

/// A caller may take this many copied instructions, plus as many as it had, up to a bound
/// past which LLVM's own passes would slow down.
const COPIED_INSTRUCTIONS: i64 = 400;
const OWN_INSTRUCTIONS: i64 = 2000;
/// The like for bodies that move. Each step of a chain counts again, which bounds the work.
const MOVED_INSTRUCTIONS: i64 = 3000;

const RED_ZONE_BYTES: u64 = 128;
const ALIGNMENT_BYTES: u64 = 16;
/// With fewer than this many registers to spare, other passes can make a function spill.
const FEW_REGISTERS: i64 = 3;
const CROWDED_VALUES: i64 = 12;
/// What inlining can give back, by doing away with objects and spills.
const SPARE_BYTES: u64 = 64;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// `None` if the frame may not grow at all.
    stack_growth: Option<u64>,
    /// A function without calls can use memory below its frame.
    has_red_zone: bool,
    word_bytes: i64,
    /// Registers that hold values without being saved.
    scratch_registers: i64,
    saved_registers: i64,
    argument_registers: i64,
}

impl Limits {
    pub fn new(Context { stack_growth, target, .. }: &Context) -> Self {
        let (word_bytes, scratch_registers, saved_registers, argument_registers) = match target {
            Target::X86_64 | Target::Other => (8, 9, 6, 6),
            Target::AArch64 => (8, 16, 10, 8),
            Target::Thumb => (4, 4, 8, 4),
            Target::RiscV32 => (4, 15, 12, 8),
            Target::RiscV64 => (8, 15, 12, 8),
            // Values live in locals, outside the frame.
            Target::Wasm32 => (0, 0, 0, 0),
        };
        let (stack_growth, has_red_zone) = (Some(*stack_growth), *target == Target::X86_64);
        Self {
            stack_growth,
            has_red_zone,
            word_bytes,
            scratch_registers,
            saved_registers,
            argument_registers,
        }
    }

    pub fn fixed_if(self, is_fixed: bool) -> Self {
        Self { stack_growth: self.stack_growth.filter(|_| !is_fixed), ..self }
    }

    /// How much a frame of this size may grow.
    pub fn allowance(self, frame_bytes: u64) -> u64 {
        self.stack_growth.map_or(0, |bytes| bytes.max(frame_bytes / 10))
    }

    /// How many of the values that are live across a call find no saved register.
    pub fn spilled_values(self, live: i64) -> i64 {
        if self.word_bytes > 0 { (live - self.saved_registers).max(0) } else { 0 }
    }

    pub fn passes_in_registers(self, arguments: usize) -> bool {
        arguments as i64 <= self.argument_registers
    }

    /// The values that need more than a scratch register, with `live` more values live.
    fn kept_values(self, counts: &FunctionCounts, live: i64) -> i64 {
        let across_calls = if counts.calls > 0 { counts.peak_live_across_calls + live } else { 0 };
        across_calls.max(counts.peak_live + live - self.scratch_registers)
    }

    /// For saved registers, spills and outgoing arguments, with `live` more values live.
    fn register_bytes(self, summary: &Summary, live: i64) -> i64 {
        self.spill_bytes(self.kept_values(&summary.counts, live), summary.most_call_arguments)
    }

    /// How far the register allocator may stray from an estimate, where a change touches `touched`
    /// of the `kept` values. Spilled values share slots by chance, and arguments that arrive on the
    /// stack are often copied.
    fn uncertainty(self, kept: i64, touched: i64, arguments: i64) -> u64 {
        let spilled = (kept - self.saved_registers).clamp(0, CROWDED_VALUES / 2 + touched);
        let passed = (arguments - self.argument_registers).max(0);
        (spilled * self.word_bytes / 2 + passed * 3 * self.word_bytes).unsigned_abs()
    }

    /// Whether so many values are spilled that any change to the function moves them.
    pub fn is_crowded(self, counts: &FunctionCounts) -> bool {
        self.word_bytes > 0 && self.kept_values(counts, 0) - self.saved_registers >= CROWDED_VALUES
    }

    /// Whether other passes could take a frame past the limit that has grown by `growth`.
    pub fn is_near_limit(self, counts: &FunctionCounts, growth: u64) -> bool {
        let spilled = self.kept_values(counts, 0) - self.saved_registers;
        let uncertainty = (spilled * self.word_bytes / 3)
            .max(2 * self.word_bytes * i64::from(spilled > -FEW_REGISTERS))
            .unsigned_abs();
        self.stack_growth
            .is_none_or(|limit| growth.saturating_add(uncertainty.max(growth)) >= limit)
    }

    /// For a function without calls: whether it has a frame in the red zone, which a call would end.
    pub fn uses_red_zone(self, counts: &FunctionCounts) -> bool {
        self.has_red_zone && (counts.stack_bytes > 0 || counts.peak_live > self.scratch_registers)
    }

    /// Whether the estimate is so far within the limit that it needs no trial.
    pub fn trusts(self, growth: &FrameGrowth) -> bool {
        let has_objects = growth.kept_objects > 0 || !growth.slots.is_empty();
        let uncertainty = growth.uncertainty.saturating_add(growth.temporaries)
            + if has_objects { ALIGNMENT_BYTES } else { 0 };
        self.stack_growth.is_some_and(|limit| growth.bytes().saturating_add(uncertainty) <= limit)
    }

    /// Whether a trial's frames leave room for how far the real ones may differ from them.
    pub fn admits(self, stock: u64, ours: u64) -> bool {
        let word = self.word_bytes.unsigned_abs();
        let may_spill = ours > self.saved_registers.unsigned_abs() * word;
        let margin = if stock > 2 * word || may_spill { 2 * word } else { 0 };
        ours <= stock.saturating_add(self.allowance(stock).saturating_sub(margin))
    }

    /// False if no trial could find room for the stack objects that one change brings.
    pub fn may_allow(self, growth: &FrameGrowth, caller: &Summary) -> bool {
        let room = self.allowance(caller.stack_bytes()).saturating_add(caller.stack_bytes());
        growth.slots.first().is_none_or(|&largest| largest <= room.saturating_add(SPARE_BYTES))
    }

    /// For `kept` values that need more than a scratch register, around a call with `arguments`.
    fn spill_bytes(self, kept: i64, arguments: i64) -> i64 {
        let saved = kept.clamp(0, self.saved_registers);
        let passed = (arguments - self.argument_registers).max(0);
        // Real frames on 64-bit processors take less than a word for a value, since many are made
        // again or share a slot. On 32-bit ones a value may need two words.
        let spill_bytes = if self.word_bytes == 8 { 6 } else { 2 * self.word_bytes };
        (saved + passed) * self.word_bytes + (kept - saved).max(0) * spill_bytes
    }
}

/// The instructions that a function has and stock's lacks.
#[derive(Clone, Copy, Debug, Default)]
pub struct CodeGrowth {
    copied: i64,
    moved: i64,
}

impl CodeGrowth {
    /// All that the callee brings where stock keeps the call. `self` is its own growth.
    pub fn with_own_code<M: Module>(self, site: &Site<'_, M>) -> Self {
        let instructions = site.callee.summary.counts.instructions;
        match site.is_last_use {
            true => Self { moved: self.moved + instructions, ..self },
            false => Self { copied: instructions, ..self },
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { copied: self.copied + other.copied, moved: self.moved + other.moved }
    }

    pub fn is_too_much_for(self, caller: &Function) -> bool {
        let own = caller.initial_instructions.min(OWN_INSTRUCTIONS);
        self.copied > COPIED_INSTRUCTIONS + own || self.moved > MOVED_INSTRUCTIONS + own
    }
}

/// The bytes that a function's frame has and stock's lacks.
#[derive(Clone, Debug, Default)]
pub struct FrameGrowth {
    /// What a trial found for inlined code, be it objects or registers.
    measured: u64,
    /// Stack objects of inlined code, largest first. Those of separate calls share slots.
    slots: Vec<u64>,
    /// Saved registers and spills of inlined code.
    inlined_registers: u64,
    /// The function's own objects that stay in memory for the calls that ounce keeps.
    kept_objects: u64,
    /// Saved registers, spills and outgoing arguments of those calls.
    kept_registers: u64,
    /// How much more the registers may take.
    uncertainty: u64,
    /// Objects that stock may do away with, and ounce may not.
    temporaries: u64,
}

impl FrameGrowth {
    pub fn of_bytes(bytes: u64) -> Self {
        Self { measured: bytes, ..Self::default() }
    }

    /// Of an inlining where stock keeps the call.
    pub fn of_inlining<M: Module>(site: &Site<'_, M>, limits: Limits) -> Self {
        let (caller, callee) = (&site.caller.summary, &site.callee.summary);
        // A call needs a word to align the stack.
        let padding = i64::from(callee.counts.calls > 0);
        // Values that cross different calls often get different slots too.
        let unshared = callee.counts.values_across_calls - callee.counts.peak_live_across_calls;
        let padding = padding + unshared.clamp(0, 2);
        let registers = limits.register_bytes(callee, live_across(site))
            + padding * limits.word_bytes
            - limits.register_bytes(caller, 0);
        let slots =
            if callee.has_dynamic_stack { vec![u64::MAX] } else { callee.stack_slots.clone() };
        let values = limits
            .kept_values(&callee.counts, live_across(site))
            .max(limits.kept_values(&caller.counts, 0));
        let uncertainty = limits.uncertainty(
            values,
            callee.counts.peak_live,
            callee.most_call_arguments.max(caller.counts.parameters),
        );
        // Rust passes a temporary for each large result. LLVM does away with them only if calls
        // fill them all, with no branch in between.
        let is_rust = site.functions.context.language == Language::Rust;
        let has_result = site.call.stack_objects().any(|(position, _)| position == 0);
        let temporaries =
            if is_rust && has_result && callee.counts.calls > 0 { caller.stack_bytes() } else { 0 };
        Self {
            slots,
            inlined_registers: registers.max(0).unsigned_abs(),
            uncertainty,
            temporaries,
            ..Self::default()
        }
    }

    /// A call that stays keeps in memory the objects that inlining would put in registers, and the
    /// values that are live across it.
    pub fn of_kept_call<M: Module>(site: &Site<'_, M>, limits: Limits) -> Self {
        let (caller, call) = (&site.caller.summary, &site.call);
        let objects = call.stack_objects().filter(|(_, object)| object.escape != Escape::Anywhere);
        let objects = objects.fold(0u64, |sum, (_, object)| sum.saturating_add(object.bytes));
        let captured = if objects > 0 { caller.captured_bytes } else { 0 };
        let spills =
            limits.spill_bytes(live_across(site), call.arguments.len() as i64).unsigned_abs();
        let mut kept_registers = spills.saturating_add(call.by_value_bytes);
        if limits.has_red_zone && site.callee.summary.counts.calls == 0 {
            kept_registers += caller.stack_bytes().min(RED_ZONE_BYTES);
        }
        // No register keeps a float across a call on x86-64, and few do elsewhere.
        let floats = if caller.float_instructions > 0 { limits.saved_registers } else { 0 };
        let uncertainty = limits.uncertainty(
            live_across(site) + floats,
            live_across(site),
            caller.counts.parameters,
        );
        Self {
            kept_objects: objects.saturating_add(captured),
            kept_registers,
            uncertainty,
            ..Self::default()
        }
    }

    /// What a caller inherits from a callee with this growth. The calls that ounce kept there are
    /// judged again in the caller.
    fn inherited(&self) -> Self {
        Self { kept_objects: 0, kept_registers: 0, ..self.clone() }
    }

    /// What a caller inherits also meets its own values in the register allocator.
    pub fn inherited_at<M: Module>(&self, site: &Site<'_, M>, limits: Limits) -> Self {
        Self {
            uncertainty: self.uncertainty.max(Self::of_inlining(site, limits).uncertainty),
            ..self.inherited()
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.slots.resize(self.slots.len().max(other.slots.len()), 0);
        self.slots.iter_mut().zip(&other.slots).for_each(|(slot, &new)| *slot = new.max(*slot));
        self.inlined_registers = self.inlined_registers.max(other.inlined_registers);
        self.kept_objects = self.kept_objects.saturating_add(other.kept_objects);
        self.kept_registers = self.kept_registers.max(other.kept_registers);
        self.uncertainty = self.uncertainty.max(other.uncertainty);
        self.temporaries = self.temporaries.max(other.temporaries);
        self.measured = self.measured.max(other.measured);
    }

    pub fn may_keep(&mut self, object_bytes: u64) {
        self.temporaries = self.temporaries.max(object_bytes);
    }

    /// No more objects can stay in memory than the function has.
    pub fn bounded_by(self, own: &Summary) -> Self {
        Self { kept_objects: self.kept_objects.min(own.stack_bytes()), ..self }
    }

    /// Replaces an estimate with what a trial found.
    pub fn measured_as(self, bytes: u64) -> Self {
        if self.inlined_bytes() == 0 && self.bytes() > 0 {
            Self { kept_registers: bytes, ..Self::default() }
        } else {
            Self::of_bytes(bytes)
        }
    }

    pub fn bytes(&self) -> u64 {
        let registers = self.inlined_registers.max(self.kept_registers);
        self.slots
            .iter()
            .chain([&self.measured, &self.kept_objects])
            .fold(registers, |sum, &slot| sum.saturating_add(slot))
    }

    /// The part that remains if the calls that ounce kept are inlined after all.
    pub fn inlined_bytes(&self) -> u64 {
        self.inherited().bytes()
    }
}

fn live_across<M: Module>(Site { caller, question, .. }: &Site<'_, M>) -> i64 {
    let across = caller.summary.across.get(&question.callee);
    across.map_or(caller.summary.counts.peak_live_across_calls, |across| across.values)
}
