//! Applies pass choices to a module, be it the host's or a trial's.

use std::ptr;

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::values::AsValueRef;
use ounce_advisor::ir::FunctionId;
use ounce_formats::passes::{Action, Moment, PassChoices, choices_where};

use super::{LlvmModule, Remarks};
use crate::ffi::{self, GateEntry, Text};

/// One function's choices, and the remark that tells of them.
pub type Applied<'a> = (FunctionId, PassChoices, Option<(Remarks, &'a str)>);

impl LlvmModule {
    /// Applies those of the choices that are `due`, which all belong to one moment. Returns whether
    /// the IR changed.
    pub fn apply_choices(&self, functions: &[Applied<'_>], due: PassChoices) -> bool {
        let remark = |&(_, choices, remark): &Applied<'_>| {
            remark.map(|(kind, message)| kind.of(choices.is_empty(), message))
        };
        let remarks: Vec<_> = functions.iter().map(remark).collect();
        let (mut entries, mut has_changed) = (Vec::new(), false);
        for (&(id, choices, _), remark) in functions.iter().zip(&remarks) {
            let Some(value) = self.function(id) else { continue };
            let (function, earlier_entries) = (value.as_value_ref(), entries.len());
            for choice in choices.intersection(due).iter() {
                let action = choice.entry().action;
                has_changed |= !matches!(action, Action::Skip(_) | Action::Options(_));
                match action {
                    Action::Skip(names) | Action::Options(names) => {
                        entries.extend(names.iter().map(|name| GateEntry {
                            function,
                            name: Text::new(name),
                            is_option: matches!(action, Action::Options(_)),
                            remark: remark.as_ref().map_or(ptr::null(), ptr::from_ref),
                        }))
                    }
                    // SAFETY: the host and the function are alive.
                    Action::Rerun(pipeline) => unsafe {
                        ffi::ounce_host_run(self.host, function, Text::new(pipeline));
                    },
                    Action::Rewrite(rewrite) => self.rewrite(value, rewrite),
                    Action::Attribute(name) => {
                        value.add_attribute(AttributeLoc::Function, self.attribute(name));
                    }
                }
            }
            if let Some(remark) = remark.as_ref().filter(|_| entries.len() == earlier_entries) {
                // SAFETY: the function is alive, and the shim copies the message.
                unsafe { ffi::ounce_function_remark(function, remark) };
            }
        }
        if !entries.is_empty() {
            let in_optimizer = due.iter().all(|it| it.entry().moment == Moment::BeforeInlining);
            // SAFETY: the functions are alive, and the shim copies the texts.
            unsafe {
                ffi::ounce_host_gate(self.host, entries.as_ptr(), entries.len(), in_optimizer)
            };
        }
        has_changed
    }

    /// Those with an option that this LLVM lacks, or that the user has given.
    pub(super) fn unavailable_choices() -> PassChoices {
        // SAFETY: the shim only reads the text.
        let is_free = |option: &&str| unsafe { ffi::ounce_option_is_free(Text::new(option)) };
        choices_where(|it| matches!(it.action, Action::Options(all) if !all.iter().all(is_free)))
    }

    pub fn attribute(&self, name: &str) -> Attribute {
        let context = self.module.get_context();
        match Attribute::get_named_enum_kind_id(name) {
            0 => context.create_string_attribute(name, "true"),
            kind => context.create_enum_attribute(kind, 0),
        }
    }

    /// Takes back the string attributes that `choices` added.
    pub fn remove_attributes(&self, id: FunctionId, choices: PassChoices) {
        for choice in choices.iter() {
            if let (Action::Attribute(name), Some(function)) =
                (choice.entry().action, self.function(id))
            {
                function.remove_string_attribute(AttributeLoc::Function, name);
            }
        }
    }
}
