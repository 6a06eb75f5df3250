//! Release mode and development mode must give the same numbers for the same model.

use ounce_formats::{Language, Phase, Target};
use ounce_model::{ArrayView1, ModelEvaluator, embedded};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use strum::VariantNames;

use crate::evaluator::OnnxEvaluator;

/// How many values each input that selects a table can take.
const SELECTORS: [(&str, usize); 5] = [
    ("target", Target::VARIANTS.len() - 1),
    ("is_riscv64", 2),
    ("language", Language::VARIANTS.len()),
    ("phase", Phase::VARIANTS.len()),
    ("inlining_default", 2),
];

fn evaluate(model: &dyn ModelEvaluator, inputs: &[Vec<i64>]) -> Vec<f64> {
    model.evaluate(&inputs.iter().map(ArrayView1::from).collect::<Vec<_>>()).unwrap()
}

fn assert_agree(tables: &dyn ModelEvaluator, onnx: &[u8]) {
    let tract = OnnxEvaluator::from_bytes(onnx, None).unwrap();
    assert_eq!((tables.inputs(), tables.outputs()), (tract.inputs(), tract.outputs()));
    let tensor = |input: &ounce_model::TensorSpec| {
        let value = match SELECTORS.iter().find(|(name, _)| *name == input.name) {
            Some(&(_, count)) => prop_oneof![Just(0), 0..count as i64].boxed(),
            None if input.element_count() > 1 => prop_oneof![9 => Just(0), 1 => 0..40i64].boxed(),
            None => {
                prop_oneof![8 => 0..4i64, 8 => -50..400i64, 1 => -20_000..20_000_000i64].boxed()
            }
        };
        prop::collection::vec(value, input.element_count())
    };
    let inputs: Vec<_> = tables.inputs().iter().map(tensor).collect();
    let seeded = Config {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Config::default()
    };
    let agree = |inputs: Vec<Vec<i64>>| {
        prop_assert_eq!(evaluate(tables, &inputs), evaluate(&tract, &inputs));
        Ok(())
    };
    TestRunner::new(seeded).run(&inputs, agree).unwrap();
}

#[test]
fn the_policy_agrees_exactly() {
    assert_agree(&embedded::policy(), embedded::POLICY_ONNX);
}

#[test]
fn the_size_model_agrees_exactly() {
    assert_agree(&embedded::size(), embedded::SIZE_ONNX);
}

#[test]
fn the_pass_model_agrees_exactly() {
    assert_agree(&embedded::passes(), embedded::PASSES_ONNX);
}

#[test]
fn every_cut_of_a_model_is_an_error() {
    let whole = include_bytes!("../tests/fixtures/binary-coded.onnx");
    assert!(
        (0..whole.len())
            .step_by(7)
            .all(|length| OnnxEvaluator::from_bytes(&whole[..length], None).is_err())
    );
}

/// The expected outputs are onnxruntime's, which decodes the weights operator by operator.
#[test]
fn binary_coded_weights_fuse_with_the_same_results() {
    let model =
        OnnxEvaluator::from_bytes(include_bytes!("../tests/fixtures/binary-coded.onnx"), None)
            .unwrap();
    assert_eq!(model.operators().iter().filter(|name| *name == "BinaryCodedMatMul").count(), 2);
    let cases: Vec<(Vec<Vec<i64>>, f64)> =
        serde_json::from_str(include_str!("../tests/fixtures/binary-coded.json")).unwrap();
    assert!(!cases.is_empty());
    for (inputs, expected) in cases {
        assert_eq!(evaluate(&model, &inputs), [expected]);
    }
}
