//! Turns the committed tables of the shipped models into static data.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

fn read(models: &Path, name: &str) -> Result<Vec<u8>, Box<dyn Error>> {
    let path = models.join(name);
    println!("cargo::rerun-if-changed={}", path.display());
    fs::read(&path).map_err(|error| format!("{}: {error}", path.display()).into())
}

/// A JSON array as a Rust slice.
fn slice(array: &Value, item: impl Fn(&Value) -> String) -> String {
    let items: Vec<String> = array.as_array().into_iter().flatten().map(item).collect();
    format!("&[{}]", items.join(","))
}

fn pair(pair: &Value) -> String {
    format!("({},{})", pair[0], pair[1])
}

fn node(node: &Value) -> String {
    if node.is_array() {
        format!("Node::Split{{input:{},threshold:{},above:{}}}", node[0], node[1], node[2])
    } else {
        format!("Node::Leaf({node})")
    }
}

fn forest(tables: &Value) -> String {
    format!(
        "static POLICY: Forest = Forest {{ inputs: {}, roots: &{}, nodes: {}, selectors: {}, \
         thresholds: &{}, unreachable: {}, doubt: {} }};",
        slice(&tables["inputs"], pair),
        tables["roots"],
        slice(&tables["nodes"], node),
        slice(&tables["selectors"], pair),
        tables["thresholds"],
        tables["unreachable"],
        tables["doubt"],
    )
}

fn ensembles(tables: &Value) -> String {
    format!(
        "static PASSES: Ensembles = Ensembles {{ inputs: {}, outputs: {}, nodes: {}, \
         factor: {}, divisor: {} }};",
        slice(&tables["inputs"], pair),
        slice(&tables["outputs"], |output| format!("({},&{})", output[0], output[1])),
        slice(&tables["nodes"], node),
        pair(&tables["factor"]),
        tables["divisor"],
    )
}

fn network(tables: &Value) -> String {
    format!(
        "static SIZE: Network = Network {{ inputs: {}, columns: {}, hidden_weights: &{}, \
         hidden_bias: &{}, selectors: &{}, head_weights: &{}, head_bias: &{}, divisor: {} }};",
        slice(&tables["inputs"], pair),
        slice(&tables["columns"], pair),
        tables["hidden_weights"],
        tables["hidden_bias"],
        tables["selectors"],
        tables["head_weights"],
        tables["head_bias"],
        tables["divisor"],
    )
}

fn main() -> Result<(), Box<dyn Error>> {
    let models = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../models");
    let policy = forest(&serde_json::from_slice(&read(&models, "policy.json")?)?);
    let size = network(&serde_json::from_slice(&read(&models, "size.json")?)?);
    let passes = ensembles(&serde_json::from_slice(&read(&models, "passes.json")?)?);
    let both = [read(&models, "policy.onnx")?, read(&models, "size.onnx")?].concat();
    let id = |bytes: &[u8]| format!("{:012x}", xxhash_rust::xxh3::xxh3_64(bytes) >> 16);
    let id = format!(
        "/// Identifies the two shipped models that decide inlining.\npub const MODEL_ID: &str = {:?};\n\
         pub const PASS_MODEL_ID: &str = {:?};",
        id(&both),
        id(&read(&models, "passes.onnx")?),
    );
    let out = PathBuf::from(env::var("OUT_DIR")?).join("tables.rs");
    Ok(fs::write(out, [policy, size, passes, id].join("\n"))?)
}
