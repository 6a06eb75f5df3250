//! What a size model may read about one function.

use strum::{EnumCount, IntoEnumIterator, IntoStaticStr};

use super::{Opcode, OperandKind, TypeClass, features};

features! {
    FunctionCounts {
        /// 0 x86-64, 1 AArch64, 2 Thumb, 3 RISC-V 32, 4 wasm32, 5 any other.
        target,
        /// Basic blocks.
        blocks,
        /// Instructions, without markers that emit no code.
        instructions,
        /// The sum of LLVM's own code-size costs.
        size_cost,
        /// Calls and invokes, without intrinsics.
        calls,
        /// Calls whose result is returned at once.
        tail_calls,
        /// Arguments of all calls.
        call_arguments,
        /// Arguments after a call's fourth.
        arguments_past_four,
        /// Arguments after a call's sixth.
        arguments_past_six,
        /// Distinct functions called.
        distinct_callees,
        /// Distinct global variables used.
        distinct_globals,
        /// Instructions that repeat the opcodes and constants of an earlier run of three.
        repeated_instructions,
        /// The same for runs of eight.
        long_repeats,
        /// Distinct integer constants past 8 bits.
        distinct_constants,
        /// Parameters.
        parameters,
        /// Edges to a block at or before their source.
        loops,
        /// Cases of all switches.
        switch_cases,
        /// Distinct destinations of all switches.
        switch_targets,
        /// Edges that span more than 32 instructions.
        long_branches,
        /// Bytes of fixed-size stack objects, up to 4,096.
        stack_bytes,
        /// The most values live at once.
        peak_live,
        /// The most values live across one call.
        peak_live_across_calls,
        /// Summed over instructions: live values beyond eight.
        pressure_past_8,
        /// Summed over instructions: live values beyond sixteen.
        pressure_past_16,
        /// Summed over calls: values live across them beyond six.
        call_pressure_past_6,
        /// Values that are live across some call.
        values_across_calls,
        /// Definitions and uses of floating-point values that are live across some call.
        float_spills,
        /// Uses of values that live where more than twelve do.
        crowded_uses,
        /// Values with more than one use.
        shared_values,
        /// Statements in inline assembly.
        asm_statements,
        /// 1 for a variadic function.
        is_variadic,
        /// 1 for internal or private linkage.
        is_local,
        /// 1 for `linkonce` linkage, with or without `odr`.
        is_linkonce,
        /// 1 if the function keeps a frame pointer.
        has_frame_pointer,
        /// 1 for RISC-V 64, whose `target` is 5.
        is_riscv64,
        /// Operations that this processor leaves to a run-time routine.
        routine_calls,
        /// The instructions, if the processor has no divider and so few long encodings, and else 0.
        small_core_instructions,
        /// Loads and stores of stack objects.
        stack_accesses,
        /// Uses of stack objects in a frame of more than 128 bytes.
        far_stack_uses,
        /// Loads and stores at a constant offset past 8 bits.
        far_accesses,
        /// Words that memory intrinsics of up to 64 bytes fill or copy.
        copied_words,
        /// Instructions that repeat a whole earlier block's, as the back end may merge them.
        repeated_block_instructions,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Histogram {
    OpcodeHistogram,
    OpcodePairs,
    DefUsePairs,
    OperandKinds,
    OpcodeTypes,
}

impl Histogram {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    pub fn meaning(self) -> &'static str {
        match self {
            Self::OpcodeHistogram => "Instructions by opcode.",
            Self::OpcodePairs => "Successive instructions of a block, by their two opcodes.",
            Self::DefUsePairs => "Operands, by the opcodes of their definition and their user.",
            Self::OperandKinds => "Operands, by their user's opcode and their kind.",
            Self::OpcodeTypes => "Instructions, by opcode and the type that they work on.",
        }
    }

    /// Every histogram has one row for each opcode.
    fn columns(self) -> usize {
        match self {
            Self::OpcodeHistogram => 1,
            Self::OpcodePairs | Self::DefUsePairs => Opcode::COUNT,
            Self::OperandKinds => OperandKind::COUNT,
            Self::OpcodeTypes => TypeClass::COUNT,
        }
    }

    pub fn length(self) -> usize {
        Opcode::COUNT * self.columns()
    }

    /// A name for each element, such as `load.add`.
    pub fn element_names(self) -> Vec<String> {
        let columns: Vec<String> = match self {
            Self::OpcodeHistogram => vec![String::new()],
            Self::OpcodePairs | Self::DefUsePairs => Opcode::iter().map(dotted).collect(),
            Self::OperandKinds => OperandKind::iter().map(dotted).collect(),
            Self::OpcodeTypes => TypeClass::iter().map(dotted).collect(),
        };
        Opcode::iter().flat_map(|row| columns.iter().map(move |to| format!("{row}{to}"))).collect()
    }
}

fn dotted(name: impl std::fmt::Display) -> String {
    format!(".{name}")
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionFeatures {
    pub counts: FunctionCounts,
    histograms: [Vec<i64>; Histogram::COUNT],
}

impl Default for FunctionFeatures {
    fn default() -> Self {
        let histograms = std::array::from_fn(|at| vec![0; Histogram::ALL[at].length()]);
        Self { counts: FunctionCounts::default(), histograms }
    }
}

impl FunctionFeatures {
    pub fn histogram(&self, histogram: Histogram) -> &[i64] {
        &self.histograms[histogram as usize]
    }

    pub fn count(&mut self, histogram: Histogram, row: Opcode, column: usize) {
        self.histograms[histogram as usize][row as usize * histogram.columns() + column] += 1;
    }

    /// The name and length of each tensor: the counts, then the histograms.
    pub fn schema() -> Vec<(&'static str, usize)> {
        let counts = FunctionCounts::SCHEMA.iter().map(|feature| (feature.name, 1));
        counts.chain(Histogram::ALL.iter().map(|kind| (kind.into(), kind.length()))).collect()
    }

    /// The tensor at a position of [`Self::schema`]. `counts` are this function's.
    pub fn tensor<'a>(&'a self, counts: &'a [i64], position: usize) -> &'a [i64] {
        match counts.get(position) {
            Some(count) => std::slice::from_ref(count),
            None => &self.histograms[position - counts.len()],
        }
    }

    /// The non-zero elements of all tensors laid end to end, with their indices.
    pub fn sparse(&self) -> Vec<(usize, i64)> {
        self.sparse_after(&[])
    }

    /// As [`Self::sparse`], with other values in front.
    pub fn sparse_after(&self, front: &[i64]) -> Vec<(usize, i64)> {
        let all = self.counts.values().into_iter().chain(self.histograms.iter().flatten().copied());
        let all = front.iter().copied().chain(all);
        all.enumerate().filter(|&(_, value)| value != 0).collect()
    }
}
