//! The two text forms of a training log.

use std::fmt::Write;

use serde_json::json;

use super::{Header, Observation, Values};

/// One JSON object, with the tensors in the header's order. A tensor of one value is a number.
pub fn json_line(header: &Header, observation: &Observation) -> String {
    let Observation { context, number, tensors } = observation;
    let mut line = format!("{{\"context\":{},\"observation\":{number}", json!(context));
    for (spec, values) in header.tensors().zip(tensors) {
        let values = json!(values);
        let shown = if spec.element_count() == 1 { &values[0] } else { &values };
        let _ = write!(line, ",{}:{shown}", json!(spec.name));
    }
    line + "}"
}

/// A TensorFlow `SequenceExample` in protobuf text form: one list for each tensor.
pub fn sequence_example(header: &Header, observations: &[Observation]) -> String {
    let mut text = String::from("feature_lists {\n");
    for (index, spec) in header.tensors().enumerate() {
        let name = spec.name.as_bytes().escape_ascii();
        let _ = writeln!(text, "  feature_list {{\n    key: \"{name}\"\n    value {{");
        for observation in observations {
            let _ = match &observation.tensors[index] {
                Values::Integers(all) => {
                    writeln!(text, "      feature {{ int64_list {{ value: {all:?} }} }}")
                }
                Values::Floats(all) => {
                    writeln!(text, "      feature {{ float_list {{ value: {all:?} }} }}")
                }
            };
        }
        text += "    }\n  }\n";
    }
    text + "}\n"
}
