//! Reads one call: its arguments, and what becomes of its result.

use inkwell::llvm_sys::{LLVMOpcode, LLVMValueKind};
use ounce_advisor::ir::{Argument, Call, Escape, Operand, ResultUse, StackObject};
use ounce_formats::features::TypeClass;

use super::{LlvmModule, Value};

/// A stack object with more uses than this counts as escaped, which bounds the work for a call.
const MAX_OBJECT_USES: u32 = 48;

impl LlvmModule {
    pub(super) fn read_call(&self, site: Value) -> Call {
        let (terminator, caller) = site.surroundings().expect("a site is a call in a function");
        let arguments = (0..).zip(site.arguments()).map(|(position, argument)| {
            if caller.parameter(position) == Some(argument) {
                Argument::Forwarded
            } else {
                self.read_argument(argument, site.called())
            }
        });
        let is_returned = terminator.is(LLVMOpcode::LLVMRet)
            && terminator.operands().next().is_none_or(|returned| returned == site);
        Call {
            caller: self.id(caller),
            arguments: arguments.collect(),
            result: result_use(site),
            by_value_bytes: site.by_value_bytes(),
            is_invoke: site.is(LLVMOpcode::LLVMInvoke),
            is_tail: is_returned && site.next_instruction() == Some(terminator),
            is_dead_end: terminator.is(LLVMOpcode::LLVMUnreachable),
        }
    }

    fn read_argument(&self, argument: Value, callee: Option<Value>) -> Argument {
        match argument.kind() {
            Some(LLVMValueKind::LLVMArgumentValueKind) => Argument::Value,
            _ if argument.is_instruction() => {
                let bases = std::iter::successors(Some(argument), |pointer| {
                    pointer.is(LLVMOpcode::LLVMGetElementPtr).then(|| pointer.operands().next())?
                });
                let object = bases.take(4).find_map(|base| Some((base, base.alloca_bytes()?)));
                object.map_or(Argument::Value, |(alloca, bytes)| {
                    Argument::Stack(stack_object(alloca, bytes, callee))
                })
            }
            _ => match self.constant(argument) {
                Operand::Integer(value) => Argument::Integer(value),
                Operand::Function(_) => Argument::Function,
                Operand::Global(global) => Argument::Global { is_constant: global.is_constant },
                _ => Argument::OtherConstant,
            },
        }
    }
}

fn stack_object(alloca: Value, bytes: u64, callee: Option<Value>) -> StackObject {
    let escaped = StackObject { bytes, escape: Escape::Anywhere, accesses: 0 };
    let mut object = StackObject { bytes, escape: Escape::ToCallee, accesses: 0 };
    let (mut pointers, mut uses) = (vec![alloca], 0);
    while let Some(pointer) = pointers.pop() {
        for user in pointer.users() {
            uses += 1;
            match (user.opcode(), user.direct_callee()) {
                _ if uses > MAX_OBJECT_USES => return escaped,
                (Some(LLVMOpcode::LLVMGetElementPtr), _) => pointers.push(user),
                (Some(LLVMOpcode::LLVMLoad), _) => object.accesses += 1,
                (Some(LLVMOpcode::LLVMStore), _) if user.operands().next() != Some(pointer) => {
                    object.accesses += 1;
                }
                // An address kept in a closure or a cursor often comes back out after inlining.
                (Some(LLVMOpcode::LLVMStore), _) => object.escape = Escape::ToDefinedFunctions,
                (_, Some(called)) if Some(called) == callee || called.intrinsic_id() != 0 => {}
                (_, Some(called)) if !called.is_declaration() => {
                    object.escape = Escape::ToDefinedFunctions
                }
                _ => return escaped,
            }
        }
    }
    object
}

fn result_use(site: Value) -> ResultUse {
    use LLVMOpcode::*;
    let tests = |user: Value| {
        user.is_branch() || matches!(user.opcode(), Some(LLVMSwitch | LLVMICmp | LLVMSelect))
    };
    match site.users().next() {
        None if site.class() == TypeClass::Void => ResultUse::Void,
        None => ResultUse::Unused,
        Some(_) if site.users().any(tests) => ResultUse::Tested,
        Some(_) => ResultUse::Other,
    }
}
