//! Renders Markdown, as a web page's module would. `black_box` stands for the page.

use std::hint::black_box;

use pulldown_cmark::{Options, Parser, html};

fn main() {
    let parser = Parser::new_ext(black_box(""), black_box(Options::all()));
    html::push_html(black_box(&mut String::new()), parser);
}
