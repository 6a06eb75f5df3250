//! Chains of references, for `--why` and for the run-time code that a report points out.

use ounce_image::Image;
use ounce_image::references::{Chain, Link, Node, References, Root};
use serde::{Deserialize, Serialize};

use super::{printable, source_name, symbols_named};

/// Less than this is not worth a developer's time.
const NOTABLE_RUNTIME_BYTES: u64 = 256;

#[derive(Serialize)]
pub struct Why {
    /// From a root to the symbol.
    pub chain: Vec<String>,
    /// What keeps the first of them.
    pub root: &'static str,
    /// How each of the others is reached from the one before it.
    pub links: Vec<&'static str>,
}

#[derive(Deserialize, Serialize)]
pub struct RuntimeRow {
    pub name: String,
    pub bytes: u64,
    pub chain: Vec<String>,
    pub advice: String,
}

impl Why {
    /// `None` if no symbol has that name.
    pub fn of(image: &Image, typed: &str) -> Option<Self> {
        let chain = References::new(image).why(&symbols_named(image, typed))?;
        let mut why = Self::new(image, &chain);
        // Of several aliases, show the one that was asked for.
        let last = chain.links.last().map_or(chain.first, |link| link.1);
        if let (Node::Symbol(id), Some(shown)) = (last, why.chain.last_mut())
            && image[id].names[1..].iter().any(|alias| alias.text == typed)
        {
            *shown = printable(typed);
        }
        Some(why)
    }

    fn new(image: &Image, chain: &Chain) -> Self {
        let name = |node: &Node| match *node {
            Node::Symbol(id) => source_name(image, id),
            Node::Unnamed(at) => {
                format!("(data at {:#x} in {})", at.address, printable(&image[at.section].name))
            }
        };
        let nodes = [&chain.first].into_iter().chain(chain.links.iter().map(|(_, node)| node));
        let links = chain.links.iter().map(|(link, _)| match link {
            Link::Call => "calls",
            Link::Reference => "refers to",
            Link::Doubtful => "may refer to",
        });
        let root = match chain.root {
            Root::Entry => "is an entry point or an export",
            Root::VectorTable => "is in the vector table",
            Root::Constructor => "runs at start-up or at exit",
            Root::Unreferenced => {
                "has no reference that ounce can see. KEEP, an unwind table or a neighbour in its \
                 section may hold it, or the link lacks --gc-sections"
            }
        };
        Self { chain: nodes.map(name).collect(), root, links: links.collect() }
    }
}

pub fn runtime_rows(image: &Image) -> Vec<RuntimeRow> {
    let notable =
        image.runtime_code().into_iter().filter(|code| code.bytes >= NOTABLE_RUNTIME_BYTES);
    let row = |code: ounce_image::runtime::RuntimeCode| RuntimeRow {
        name: code.kind.name.into(),
        bytes: code.bytes,
        chain: code.chain.map(|it| Why::new(image, &it).chain).unwrap_or_default(),
        advice: code.kind.advice.into(),
    };
    notable.map(row).collect()
}
