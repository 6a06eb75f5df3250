//! Applies pass choices to a module, be it the host's or a trial's.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::values::AsValueRef;
use ounce_formats::passes::{Action, Moment, PassChoices};

use super::LlvmModule;
use crate::ffi::{self, Skip, Text};

impl LlvmModule {
    /// Applies the choices of one moment. Returns whether the IR changed.
    pub fn apply_choices(&self, functions: &[(&str, PassChoices)], moment: Moment) -> bool {
        let (context, due) = (self.module.get_context(), PassChoices::at(moment));
        let (mut skips, mut has_changed) = (Vec::new(), false);
        for &(symbol, choices) in functions.iter().filter(|(_, choices)| !choices.is_empty()) {
            let Some(function) = self.module.get_function(symbol) else { continue };
            for choice in choices.intersection(due).iter() {
                let action = choice.entry().action;
                has_changed |= !matches!(action, Action::Skip(_));
                match action {
                    Action::Skip(names) => skips.extend(names.iter().map(|name| Skip {
                        function: function.as_value_ref(),
                        pass: Text::new(name),
                    })),
                    // SAFETY: the host and the function are alive.
                    Action::Rerun(pipeline) => unsafe {
                        ffi::ounce_host_rerun(
                            self.host,
                            function.as_value_ref(),
                            Text::new(pipeline),
                        );
                    },
                    Action::Attribute(name) => {
                        let attribute = match Attribute::get_named_enum_kind_id(name) {
                            0 => context.create_string_attribute(name, "true"),
                            kind => context.create_enum_attribute(kind, 0),
                        };
                        function.add_attribute(AttributeLoc::Function, attribute);
                    }
                }
            }
        }
        if !skips.is_empty() {
            let in_optimiser = moment == Moment::BeforeInlining;
            // SAFETY: the functions are alive, and the shim copies the names.
            unsafe { ffi::ounce_host_skip(self.host, skips.as_ptr(), skips.len(), in_optimiser) };
        }
        has_changed
    }
}
