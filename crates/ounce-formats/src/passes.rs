//! The one table of what may be chosen for a function's passes.
//!
//! LLVM also offers required passes to its gate, so nothing outside this table is ever skipped.
//! No entry lowers code, hardens it or turns branches into selects, and none adds a pass that LLVM
//! ships switched off.

use enumset::{EnumSet, EnumSetType};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use crate::{Centibytes, Guard, GuardSet, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// By the pass's names: as LLVM 22 tells them to the gate, and then as earlier versions do.
    Skip(&'static [&'static str]),
    /// A function pipeline, as `opt -passes` takes it.
    Rerun(&'static str),
    Attribute(&'static str),
    /// Options of the back end, each as `name=value`. They hold for the whole process, so they are
    /// left out wherever several threads generate code.
    Options(&'static [&'static str]),
    Rewrite(Rewrite),
}

/// The plugin has a function for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rewrite {
    /// Of the true side and the false side.
    BranchWeights([u32; 2]),
    CopyCheapValues,
    UnrollLoops,
}

pub const MAX_UNROLLED_STEPS: u32 = 4;

/// When a choice must be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    BeforeInlining,
    AfterInlining,
}

/// What a function must have for a choice to change it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precondition {
    Nothing,
    Branches,
    Loop,
    /// A loop that counts up to [`MAX_UNROLLED_STEPS`].
    ShortLoop,
    Switch,
    /// It had a switch before the optimizer could make a table of it.
    EarlySwitch,
    /// It was compiled for speed, as Rust's prebuilt standard library is.
    NotMinsize,
}

pub struct Entry {
    pub moment: Moment,
    pub action: Action,
    pub needs: Precondition,
    /// Where it was measured to pay.
    pub targets: &'static [Target],
    /// The guards that bind it, besides those of its moment.
    guards: GuardSet,
    /// A later choice, without which the back end would undo this one.
    pub companion: Option<PassChoice>,
    pub reason: &'static str,
}

macro_rules! choices {
    ($(#[doc = $reason:literal] $name:ident: $moment:ident, $action:expr, $needs:ident, $targets:expr, [$($guard:ident),*] $(, with $companion:ident)?;)*) => {
        #[derive(EnumSetType, Debug, PartialOrd, Ord, Hash)]
        #[derive(Display, EnumString, Serialize, Deserialize)]
        #[enumset(serialize_repr = "list")]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum PassChoice {
            $(#[doc = $reason] $name,)*
        }

        impl PassChoice {
            pub fn entry(self) -> Entry {
                use {Action::*, self::Rewrite::*, Target::*};
                match self {
                    $(Self::$name => Entry {
                        moment: Moment::$moment,
                        action: $action,
                        needs: Precondition::$needs,
                        targets: &$targets,
                        guards: GuardSet::empty() $(| Guard::$guard)*,
                        companion: None $(.or(Some(Self::$companion)))?,
                        reason: $reason.trim_ascii(),
                    },)*
                }
            }
        }
    };
}

const NATIVE: [Target; 4] = [Target::X86_64, Target::AArch64, Target::Thumb, Target::RiscV32];
const ALL: [Target; 5] =
    [Target::X86_64, Target::AArch64, Target::Thumb, Target::RiscV32, Target::Wasm32];

choices! {
    /// Code that was compiled for speed gets the short encodings, and no padding.
    Minsize: AfterInlining, Attribute("minsize"), NotMinsize, ALL, [StackGrowth];
    /// A sparse jump table is larger than the comparisons that it saves.
    NoJumpTables: AfterInlining, Attribute("no-jump-tables"), Switch, NATIVE, [StackGrowth];
    /// Hoisted addresses and constants take registers that must be saved.
    SkipMachineLicm: AfterInlining,
        Skip(&["early-machinelicm", "Early Machine Loop Invariant Code Motion"]), Loop, ALL, [StackGrowth];
    /// Strength reduction makes a counter for each scaled index.
    SkipLsr: AfterInlining, Skip(&["Loop Strength Reduction"]), Loop, ALL, [StackGrowth, ExtraSymbol];
    /// Moving unlikely blocks away lengthens branches and adds jumps.
    SkipBlockPlacement: AfterInlining,
        Skip(&["block-placement", "Branch Probability Basic Block Placement"]), Branches, NATIVE, [];
    /// A shared value can cost more to keep than to make again.
    SkipMachineCse: AfterInlining,
        Skip(&["machine-cse", "Machine Common Subexpression Elimination"]), Nothing, ALL, [StackGrowth];
    /// Sinking splits edges, which adds blocks and jumps.
    SkipMachineSink: AfterInlining, Skip(&["machine-sink", "Machine code sinking"]), Branches, ALL, [StackGrowth];
    /// Addresses and comparisons are copied into each block that uses them.
    SkipCodegenPrepare: AfterInlining, Skip(&["codegenprepare", "CodeGen Prepare"]), Branches, ALL, [StackGrowth, SiblingCall, ColdSection];
    /// Scheduling for latency keeps more values live.
    SkipScheduler: AfterInlining,
        Skip(&["machine-scheduler", "Machine Instruction Scheduler"]), Nothing,
        [X86_64, AArch64, RiscV32], [StackGrowth];
    /// Reordering hides repeated sequences from the outliner.
    SkipLateScheduler: AfterInlining,
        Skip(&[
            "postmisched",
            "post-RA-sched",
            "PostRA Machine Instruction Scheduler",
            "Post RA top-down list latency scheduler",
        ]),
        Nothing, [AArch64, Thumb], [];
    /// A hoisted constant holds a register throughout.
    SkipConstantHoisting: AfterInlining, Skip(&["consthoist", "Constant Hoisting"]), Nothing, [Thumb], [StackGrowth];
    /// Pairing loads and stores early constrains the register allocator.
    SkipLoadPairing: AfterInlining,
        Skip(&["arm-prera-ldst-opt", "ARM pre- register allocation load / store optimization pass"]),
        Nothing, [Thumb], [StackGrowth];
    /// Reusing an address keeps it in a register.
    SkipLeaReuse: AfterInlining, Skip(&["x86-optimize-leas", "X86 LEA Optimize"]), Nothing, [X86_64], [StackGrowth];
    /// A slow `lea` is split into two instructions.
    SkipLeaFixup: AfterInlining, Skip(&["x86-fixup-leas", "X86 LEA Fixup"]), Nothing, [X86_64], [];
    /// Late simplification leaves loops that rotation can shorten by a jump.
    RerunLoopRotate: AfterInlining, Rerun("loop(loop-rotate<no-header-duplication>)"), Loop, ALL, [StackGrowth];
    /// Hoisted sums outnumber the registers, and spill.
    SkipLicm: BeforeInlining, Skip(&["licm", "LICMPass"]), Loop, ALL, [], with SkipMachineLicm;
    /// Counters are widened, and short loops become long closed forms.
    SkipIndvars: BeforeInlining, Skip(&["indvars", "IndVarSimplifyPass"]), Loop, ALL, [ExtraSymbol];
    /// A reused load can cost more to keep than to repeat.
    SkipGvn: BeforeInlining, Skip(&["gvn", "GVNPass"]), Branches, ALL, [];
    /// The code between two tests of one condition is copied.
    SkipJumpThreading: BeforeInlining, Skip(&["jump-threading", "JumpThreadingPass"]), Branches, ALL, [];
    /// Vector constants come from a pool.
    SkipSlp: BeforeInlining, Skip(&["slp-vectorizer", "SLPVectorizerPass"]), Nothing, [X86_64, AArch64], [];
    /// A few ranges of cases become a wide table of results.
    NoLookupTables: BeforeInlining, Attribute("no-jump-tables"), EarlySwitch, ALL, [];
    /// Loops of a few steps keep a counter, and their arrays on the stack.
    UnrollShortLoops: AfterInlining, Action::Rewrite(UnrollLoops), ShortLoop, ALL,
        [StackGrowth, ConstantTime, DriverCode, Rounding, ClosedForm];
    /// Blocks are laid out for the fewest jumps, and not for the likely path.
    SizeLayout: AfterInlining,
        Options(&["apply-ext-tsp-for-size=true", "ext-tsp-block-placement-max-blocks=2000"]),
        Branches, NATIVE, [ColdSection];
    /// Guessed probabilities spill around the wrong paths.
    EqualWeights: AfterInlining, Action::Rewrite(BranchWeights([1, 1])), Branches, NATIVE, [StackGrowth, ColdSection, ConstantTime];
    /// Likewise, with each branch taken to go to its true side.
    TrueWeights: AfterInlining, Action::Rewrite(BranchWeights([3, 1])), Branches, NATIVE, [StackGrowth, ColdSection, ConstantTime];
    /// Likewise for the false side.
    FalseWeights: AfterInlining, Action::Rewrite(BranchWeights([1, 3])), Branches, NATIVE, [StackGrowth, ColdSection, ConstantTime];
    /// An address or a cast is often free in the block that uses it, and holds a register elsewhere.
    CopyToUses: AfterInlining, Action::Rewrite(CopyCheapValues), Branches, NATIVE, [StackGrowth, ConstantTime];
    /// LLVM makes constants again that a register could have kept.
    MoreMachineCse: AfterInlining, Options(&["aggressive-machine-cse=true"]), Branches, NATIVE, [StackGrowth];
    /// A spill is copied onto several rare paths, to keep it off a likely one.
    FewerSpillCopies: AfterInlining, Options(&["split-spill-mode=size"]), Loop, NATIVE, [StackGrowth];
    /// A block of its own for a phi's copy needs a jump.
    NoEdgeSplitting: AfterInlining, Options(&["disable-phi-elim-edge-splitting=true"]), Branches, NATIVE, [StackGrowth];
    /// Cortex-M has no early scheduling at -Oz, although it can shorten live ranges.
    RunScheduler: AfterInlining, Options(&["enable-misched=true", "misched-prera-direction=bottomup"]), Nothing, [Thumb], [StackGrowth];
}

impl PassChoice {
    /// The guards that can forbid it for a function that may have other choices.
    pub fn guards(self) -> GuardSet {
        use Guard::*;
        let Entry { moment, guards, .. } = self.entry();
        match moment {
            // The optimizer's passes fold what code may count on, and decide what becomes of a
            // mask, a loop or a call.
            Moment::BeforeInlining => {
                guards
                    | FoldingCall
                    | ConstantTime
                    | DriverCode
                    | Recursion
                    | ClosedForm
                    | StackGrowth
            }
            Moment::AfterInlining => guards,
        }
    }

    /// The choices that undo it, or that it undoes.
    pub fn rivals(self) -> PassChoices {
        use PassChoice::*;
        let sets = [
            EqualWeights | TrueWeights | FalseWeights,
            SizeLayout | SkipBlockPlacement,
            MoreMachineCse | SkipMachineCse,
        ];
        sets.into_iter().find(|set| set.contains(self)).unwrap_or_default() - self
    }

    /// Whether it nearly always pays, and changes what the later choices of the table do. Their
    /// labels are measured on top of it.
    pub fn is_foundation(self) -> bool {
        matches!(self, Self::Minsize | Self::SizeLayout)
    }

    /// `choices` without it if they have it, and else with it in place of its rivals.
    pub fn toggled_in(self, choices: PassChoices) -> PassChoices {
        (choices ^ self) - self.rivals()
    }

    /// Its name as a model's output and as a column of labels.
    pub fn identifier(self) -> String {
        self.to_string().replace('-', "_")
    }
}

/// The empty set is stock's passes.
pub type PassChoices = EnumSet<PassChoice>;

/// What each open choice saves by itself in one function. `None` where a guard refuses the code.
pub type Savings = Vec<(PassChoice, Option<Centibytes>)>;

pub fn choices_where(holds: impl Fn(Entry) -> bool) -> PassChoices {
    PassChoices::all().iter().filter(|choice| holds(choice.entry())).collect()
}

/// Those that take effect by an attribute.
pub fn attribute_choices() -> PassChoices {
    choices_where(|entry| matches!(entry.action, Action::Attribute(_)))
}

impl Moment {
    pub fn choices(self) -> PassChoices {
        choices_where(|entry| entry.moment == self)
    }
}

/// As decisions files and remarks have them.
pub fn spell(choices: PassChoices) -> String {
    let names: Vec<_> = choices.iter().map(|choice| choice.to_string()).collect();
    if names.is_empty() { "stock".to_owned() } else { names.join(",") }
}

pub fn parse(text: &str) -> Result<PassChoices, String> {
    let unknown =
        |name| format!("expected stock or some of {}, found '{name}'", spell(PassChoices::all()));
    let choice = |name| PassChoice::try_from(name).map_err(|_| unknown(name));
    if text == "stock" { Ok(PassChoices::empty()) } else { text.split(',').map(choice).collect() }
}
