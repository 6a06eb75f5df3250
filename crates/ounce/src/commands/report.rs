//! `ounce report`.

mod gates;

use std::io::{BufWriter, Write, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use gates::Gates;
use ounce_formats::file::write_atomically;
use ounce_image::{Image, ReadError, lasting_name};

use crate::CHECK_FAILED;
use crate::image_report::{self, FORMAT, ImageReport, Why};
use crate::output::check_writable;
use crate::report::text::listed;

/// Show where the flash, RAM and stack of a linked image go. It builds nothing
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ounce report firmware.elf --map firmware.map --html size.html
  ounce report firmware.elf --why vfprintf
  ounce report firmware.elf --base main.json --markdown --max-growth 1% --max-stack 2K")]
pub struct Report {
    /// An ELF or wasm file, from any compiler
    #[arg(value_name = "IMAGE")]
    image: PathBuf,
    /// The map that GNU ld or lld wrote for it, which names the owner of each byte
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// Show what has changed since another image, or since an earlier JSON report
    #[arg(long, value_name = "IMAGE_OR_JSON")]
    base: Option<PathBuf>,
    /// The map of the base image
    #[arg(long, value_name = "FILE", requires = "base")]
    base_map: Option<PathBuf>,
    /// Print the shortest chain of references that keeps this symbol in the image
    #[arg(long, value_name = "SYMBOL", conflicts_with = "markdown")]
    why: Option<String>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Print a short report in Markdown, for a comment on a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Also write it as one self-contained page, with a treemap
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    gates: Gates,
}

impl Report {
    pub fn run(self) -> Result<ExitCode> {
        self.html.as_deref().map(|path| self.check_output(path)).transpose()?;
        let mut image = Image::read(&self.image)?;
        self.map.as_deref().map(|map| image.read_map(map)).transpose()?;
        let mut report = ImageReport::new(&self.image, &image);
        if let Some(path) = &self.base {
            report.set_base(self.read_base(path, &image)?);
        }
        report.why = self.why.as_deref().map(|typed| self.why(&image, typed)).transpose()?;
        let failures = self.gates.failures(&image, &report)?;

        if let Some(path) = &self.html {
            write_atomically(path, image_report::page(&report)?.as_bytes())?;
        }
        // A gate's verdict stands even if the reader of the report has gone.
        let printed = self.print(&report, &failures);
        failures.iter().for_each(|failure| eprintln!("check failed: {failure}"));
        Ok(if failures.is_empty() {
            printed.map(|()| ExitCode::SUCCESS)?
        } else {
            CHECK_FAILED.into()
        })
    }

    fn print(&self, report: &ImageReport, failures: &[String]) -> std::io::Result<()> {
        let mut out = BufWriter::new(stdout().lock());
        match &report.why {
            _ if self.json => {
                serde_json::to_writer_pretty(&mut out, report)?;
                writeln!(out)?;
            }
            _ if self.markdown => write!(out, "{}", image_report::comment(report, failures))?,
            Some(why) => image_report::chain(&mut out, why)?,
            None => image_report::summary(&mut out, report)?,
        }
        out.flush()
    }

    fn check_output(&self, path: &Path) -> Result<()> {
        let inputs =
            [Some(&self.image), self.map.as_ref(), self.base.as_ref(), self.base_map.as_ref()];
        let mut inputs = inputs.into_iter().flatten().filter_map(|input| input.canonicalize().ok());
        ensure!(
            !path.canonicalize().is_ok_and(|output| inputs.any(|input| input == output)),
            "--html would overwrite '{}', which is an input. Name another file.",
            path.display()
        );
        check_writable(path)
    }

    fn read_base(&self, path: &Path, image: &Image) -> Result<ImageReport> {
        let bytes = FORMAT.read(path)?;
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        if text.trim_ascii_start().starts_with(b"{") {
            return Ok(serde_json::from_slice(text).map_err(|error| FORMAT.error(path, error))?);
        }
        let mut base = Image::parse(bytes).map_err(|error| match error {
            ReadError::NoImage => FORMAT.error(path, "it is not ELF, wasm or JSON in UTF-8"),
            other => FORMAT.error(path, other),
        })?;
        match &self.base_map {
            Some(map) => base.read_map(map)?,
            // Two builds of one program share their linker script.
            None => base.set_regions(&image.regions),
        }
        Ok(ImageReport::new(path, &base))
    }

    fn why(&self, image: &Image, typed: &str) -> Result<Why> {
        let (path, why) = (self.image.display(), Why::of(image, typed));
        ensure!(
            image.has_readable_code(),
            "--why cannot read the references of '{path}', which is stripped or for another processor. \
             Name a file with symbols, for Arm, AArch64, RISC-V, x86-64 or wasm."
        );
        if let Some(why) = why {
            return Ok(why);
        }
        let names = image.symbols.iter().flat_map(|symbol| &symbol.names);
        let similar = names
            .map(|name| crate::names::readable(&lasting_name(&name.text)))
            .filter(|it| it.contains(typed));
        match &Vec::from_iter(similar)[..] {
            [] => bail!(
                "'{path}' has no symbol '{typed}'. It may have been inlined; --json lists every symbol."
            ),
            similar => bail!("'{path}' has no symbol '{typed}'. Try {}.", listed(similar)),
        }
    }
}
