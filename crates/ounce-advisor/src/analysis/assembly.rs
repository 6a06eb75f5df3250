//! What the text and the constraints of inline assembly demand.

use crate::ir::Asm;

/// Registers and instructions, on the supported targets, that tell one frame from another.
const FRAME_WORDS: &[&str] = &[
    "sp",
    "rsp",
    "esp",
    "wsp",
    "msp",
    "psp",
    "r13",
    "rbp",
    "ebp",
    "fp",
    "x29",
    "lr",
    "r14",
    "x30",
    "ra",
    "pc",
    "control",
    "ret",
    "iret",
    "iretq",
    "mret",
    "eret",
    "push",
    "pushq",
    "pushl",
    "pop",
    "popq",
    "popl",
    "__stack_pointer",
];

/// Instructions that enter the kernel, and the directives that can spell one as a number.
const KERNEL_WORDS: &[&str] = &[
    "syscall", "sysenter", "int", "svc", "swi", "ecall", "scall", "sc", "scv", "trap", "trap0",
    "ta", "inst", "insn", "byte", "word",
];

/// Arm's and RISC-V's instructions that C cannot spell, and that only compute.
const ARITHMETIC_WORDS: &[&str] = &[
    "rbit", "rev", "rev16", "revsh", "rev8", "clz", "ctz", "cpop", "ror", "ssat", "usat", "qadd",
    "qsub", "smull", "umull", "smlal", "umlal", "umaal", "smmul", "smulwb", "smulwt", "smlawb",
    "smlawt", "mulh", "mulhu",
];

impl Asm {
    /// Whether it is a single such instruction.
    pub fn only_computes(&self) -> bool {
        let mnemonic = self.text.split_whitespace().next().unwrap_or_default();
        self.statements() == 1 && has_word(mnemonic, ARITHMETIC_WORDS) && !self.touches_frame()
    }

    /// Counts the statements that are not alignment.
    pub fn statements(&self) -> usize {
        let is_code = |statement: &&str| {
            let padding = [".p2align", ".align", ".balign", "#", "//", "/*"];
            !statement.is_empty() && !padding.iter().any(|start| statement.starts_with(start))
        };
        self.text.split(['\n', ';']).map(str::trim).filter(is_code).count()
    }

    pub fn touches_frame(&self) -> bool {
        self.constraints.iter().chain([&self.text]).any(|text| has_word(text, FRAME_WORDS))
    }

    /// `vfork` and `clone` return twice, or on another stack. Which call it is may be an argument.
    pub fn enters_kernel(&self) -> bool {
        // i386 goes through the thread's own block.
        has_word(&self.text, KERNEL_WORDS) || self.text.contains("*%gs:")
    }

    /// The arguments that cannot go in a register or in memory.
    pub fn immediate_arguments(&self) -> impl Iterator<Item = usize> {
        let constraints = self.constraints.iter().enumerate();
        constraints.filter(|(_, constraint)| is_immediate(constraint)).map(|(index, _)| index)
    }

    /// The arguments that are addresses of operands in memory.
    pub fn memory_arguments(&self) -> impl Iterator<Item = usize> {
        let constraints = self.constraints.iter().enumerate();
        constraints.filter(|(_, constraint)| constraint.contains('*')).map(|(index, _)| index)
    }
}

fn has_word(text: &str, known: &[&str]) -> bool {
    let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.any(|word| known.iter().any(|known| known.eq_ignore_ascii_case(word)))
}

/// Letters differ between targets, so any that is not known to take a variable counts.
fn is_immediate(constraint: &str) -> bool {
    let takes_variable = |c: char| c.is_ascii_digit() || "*{rmogqQRxyvwftulhabcdAD".contains(c);
    !constraint.contains(takes_variable)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asm(text: &str, constraints: &[&str]) -> Asm {
        Asm { text: text.into(), constraints: constraints.iter().map(|c| c.to_string()).collect() }
    }

    #[test]
    fn only_constraints_without_a_variable_form_are_immediate() {
        let all = asm("", &["r", "i", "0", "n", "I", "ri", "*m", "K", "{r7}", "e", "N{dx}", "X"]);
        assert_eq!(all.immediate_arguments().collect::<Vec<_>>(), [1, 3, 4, 7, 9, 11]);
    }

    #[test]
    fn frame_registers_are_whole_words() {
        assert!(asm("mov $0, SP", &[]).touches_frame());
        assert!(asm("movq %rsp, $0", &[]).touches_frame());
        assert!(!asm("cpsid i; pushfq", &["r"]).touches_frame());
    }

    #[test]
    fn alignment_is_no_statement() {
        assert_eq!(asm(".p2align 6", &[]).statements(), 0);
        assert_eq!(asm("nop\n\tnop; dsb\n", &[]).statements(), 3);
    }
}
