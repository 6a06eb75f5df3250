//! `ounce model`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use ounce_formats::features::{FunctionCounts, Histogram, ShapeFeatures, SiteFeatures};
use ounce_formats::file::write_atomically;
use ounce_formats::{Language, Phase, Target, load_model};
use ounce_model::file::Port;
use ounce_model::{Notes, Statistics, embedded};
use serde::Serialize;
use serde_json::json;
use strum::VariantNames;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Kind {
    Policy,
    Size,
    Passes,
}

/// Look inside an ONNX model, or export an embedded one
#[derive(clap::Subcommand)]
#[command(
    after_help = "Example:\n  ounce model export size -o size.onnx && ounce model stats size.onnx"
)]
pub enum Model {
    /// Print the named inputs and outputs, with their types and shapes
    #[command(after_help = "Example:\n  ounce model inspect policy.onnx")]
    Inspect {
        file: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the count, minimum, maximum, mean and variance of each weight tensor
    #[command(after_help = "Example:\n  ounce model stats size.onnx --axis 1")]
    Stats {
        file: PathBuf,
        /// One row for each index of this axis, in the tensors that have it
        #[arg(long)]
        axis: Option<usize>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Write an embedded model as ONNX
    #[command(after_help = "Example:\n  ounce model export policy -o policy.onnx")]
    Export {
        kind: Kind,
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
    /// List the features that a model may read, as a Markdown table
    #[command(after_help = "Example:\n  ounce model features policy")]
    Features {
        kind: Kind,
        /// Print JSON, with the names of the targets, languages and phases in the order of their
        /// numbers
        #[arg(long)]
        json: bool,
    },
}

#[derive(Serialize)]
struct Row {
    name: String,
    shape: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    index: Option<usize>,
    #[serde(flatten)]
    statistics: Statistics,
}

#[derive(Serialize)]
struct Feature {
    name: &'static str,
    shape: [usize; 1],
    meaning: &'static str,
}

impl Model {
    pub fn run(self) -> Result<ExitCode> {
        let out = &mut std::io::stdout().lock();
        match self {
            Self::Inspect { file, json: true } => {
                writeln!(out, "{:#}", json!(load_model(&file)?.signature()))?
            }
            Self::Inspect { file, json: false } => {
                let signature = load_model(&file)?.signature();
                print_ports(out, "input", &signature.inputs)?;
                print_ports(out, "output", &signature.outputs)?;
                let Notes { feature_names, target_names, .. } = signature.notes;
                feature_names.iter().try_for_each(|name| writeln!(out, "column {name}"))?;
                target_names.iter().try_for_each(|name| writeln!(out, "target {name}"))?;
            }
            Self::Stats { file, axis, json: true } => {
                writeln!(out, "{:#}", json!({ "tensors": rows(&file, axis)? }))?
            }
            Self::Stats { file, axis, json: false } => print_rows(out, &rows(&file, axis)?)?,
            Self::Export { kind, output } => {
                let bytes = match kind {
                    Kind::Policy => embedded::POLICY_ONNX,
                    Kind::Size => embedded::SIZE_ONNX,
                    Kind::Passes => embedded::PASSES_ONNX,
                };
                write_atomically(&output, bytes)?
            }
            Self::Features { kind, json: true } => {
                let values = json!({
                    "target": Target::VARIANTS,
                    "language": Language::VARIANTS,
                    "phase": Phase::VARIANTS,
                });
                writeln!(out, "{:#}", json!({ "features": features(kind), "values": values }))?
            }
            Self::Features { kind, json: false } => print_features(out, &features(kind))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn print_ports(out: &mut impl Write, role: &str, ports: &[Port]) -> Result<()> {
    for Port { name, element, shape } in ports {
        let lengths: Vec<_> =
            shape.iter().map(|length| length.map_or("?".into(), |n| n.to_string())).collect();
        writeln!(out, "{role:7}{name:38} {element} [{}]", lengths.join(", "))?;
    }
    Ok(())
}

fn rows(path: &Path, axis: Option<usize>) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (name, values) in load_model(path)?.weights() {
        let row = |index, statistics| Row {
            name: name.clone(),
            shape: values.shape().to_vec(),
            index,
            statistics,
        };
        match axis {
            None => rows.push(row(None, Statistics::of(values.view()))),
            Some(axis) => {
                let slices = Statistics::along(&values, axis).into_iter().flatten().enumerate();
                rows.extend(slices.map(|(index, statistics)| row(Some(index), statistics)));
            }
        }
    }
    if let Some(axis) = axis {
        ensure!(
            !rows.is_empty(),
            "no tensor of '{}' has an axis {axis}. Axes count from 0.",
            path.display()
        );
    }
    Ok(rows)
}

fn print_rows(out: &mut impl Write, rows: &[Row]) -> Result<()> {
    writeln!(
        out,
        "{:36} {:>8} {:>14} {:>14} {:>14} {:>16}",
        "tensor", "count", "min", "max", "mean", "variance"
    )?;
    for Row { name, index, statistics: Statistics { count, min, max, mean, variance }, .. } in rows
    {
        let name = index.map_or(name.clone(), |index| format!("{name}[{index}]"));
        writeln!(out, "{name:36} {count:8} {min:14.4} {max:14.4} {mean:14.4} {variance:16.4}")?;
    }
    Ok(())
}

fn features(kind: Kind) -> Vec<Feature> {
    let (scalars, histograms) = match kind {
        Kind::Policy => (SiteFeatures::schema(), &[][..]),
        Kind::Size => (FunctionCounts::SCHEMA.to_vec(), Histogram::ALL),
        Kind::Passes => ([ShapeFeatures::SCHEMA, FunctionCounts::SCHEMA].concat(), Histogram::ALL),
    };
    let scalars = scalars.iter().map(|one| (one.name, 1, one.meaning));
    let histograms = histograms.iter().map(|&one| (one.into(), one.length(), one.meaning()));
    let all = scalars.chain(histograms);
    all.map(|(name, length, meaning)| Feature { name, shape: [length], meaning }).collect()
}

fn print_features(out: &mut impl Write, features: &[Feature]) -> Result<()> {
    writeln!(out, "| Feature | Shape | Meaning |\n|---|---|---|")?;
    for Feature { name, shape, meaning } in features {
        writeln!(out, "| `{name}` | {shape:?} | {meaning} |")?;
    }
    Ok(())
}
