//! Finds the one clang of a build that may use several compilers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::command_line::{CompileStep, SourceKind};
use crate::error::unusable;
use crate::toolchain::{HostKind, HostProgram};
use crate::{Error, Result};

/// The clang that compiles the most files. The steps of other compilers are marked as foreign.
pub fn find_clang<'a>(
    steps: impl Iterator<Item = &'a mut CompileStep>,
) -> Result<Option<HostProgram>> {
    let mut by_compiler: BTreeMap<PathBuf, Vec<&mut CompileStep>> = BTreeMap::new();
    for step in steps {
        by_compiler.entry(step.compiler.program.clone()).or_default().push(step);
    }
    let mut compilers: Vec<_> = (by_compiler.into_iter())
        .map(|(program, steps)| (HostProgram::identify(&program), steps))
        .collect();
    compilers.sort_by_key(|(host, steps)| {
        let files = steps.iter().filter(|step| step.takes_plugin()).count();
        (files > 0, host.is_ok(), files)
    });
    let Some((host, steps)) = compilers.pop() else { return Ok(None) };
    if !steps.iter().any(|step| step.takes_plugin()) {
        return Ok(None);
    }
    let clang = host.map_err(|error| match error {
        Error::Failed { .. } => unusable(
            &steps[0].compiler.program,
            "the build compiles with it, and it does not answer `--version`. If it is a launcher \
             or a wrapper, clean the build and run it under `ounce record`.",
        ),
        other => other,
    })?;
    for (other, steps) in compilers {
        if !other.is_ok_and(|other| (other.kind, other.llvm) == (HostKind::Clang, clang.llvm)) {
            steps.into_iter().for_each(|step| step.kind = SourceKind::Foreign);
        }
    }
    Ok(Some(clang))
}
