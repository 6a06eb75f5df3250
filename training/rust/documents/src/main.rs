//! Converts documents, as a web page's module would. `black_box` stands for the page.

use std::hint::black_box;

fn main() {
    let text = black_box("");
    black_box(jotdown::html::render_to_string(jotdown::Parser::new(text)));
    black_box(xml::EventReader::from_str(text).into_iter().collect::<Vec<_>>());
    for document in yaml_rust2::YamlLoader::load_from_str(text).unwrap_or_default() {
        let _ = yaml_rust2::YamlEmitter::new(black_box(&mut String::new())).dump(&document);
    }
}
