//! Counts the words among its arguments, and then their letters.

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Word,
    Letter,
}

/// Each caller names one unit, so half of this body folds away where it is inlined.
fn print_tally(words: &[String], unit: Unit) {
    if unit == Unit::Word {
        for (index, word) in words.iter().enumerate() {
            let is_same = |other: &&String| other.eq_ignore_ascii_case(word);
            if !words[..index].iter().any(|other| is_same(&other)) {
                println!("{} {word}", words.iter().filter(is_same).count());
            }
        }
    } else {
        println!("{} letters", words.iter().map(|word| word.chars().count()).sum::<usize>());
    }
}

fn main() {
    let words: Vec<String> = std::env::args().skip(1).collect();
    print_tally(&words, Unit::Word);
    print_tally(&words, Unit::Letter);
}
