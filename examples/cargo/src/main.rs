//! Counts its arguments, and prints them from the most frequent down.

fn tally(words: impl Iterator<Item = String>) -> Vec<(String, usize)> {
    let mut counts: Vec<(String, usize)> = Vec::new();
    for word in words.map(|word| word.to_ascii_lowercase()) {
        match counts.iter_mut().find(|(known, _)| *known == word) {
            Some((_, count)) => *count += 1,
            None => counts.push((word, 1)),
        }
    }
    counts
}

fn main() {
    let counts = tally(std::env::args().skip(1));
    let highest = counts.iter().map(|&(_, count)| count).max().unwrap_or(0);
    for rank in (1..=highest).rev() {
        for (word, _) in counts.iter().filter(|&&(_, count)| count == rank) {
            println!("{rank} {word}");
        }
    }
}
