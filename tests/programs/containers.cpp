// Ordinary C++ with the standard containers, where the model has many calls to decide.
#include <algorithm>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

static std::vector<std::string> words_of(const std::string &text) {
  std::vector<std::string> words(1);
  for (char letter : text)
    letter == ' ' ? void(words.emplace_back()) : words.back().push_back(letter);
  return words;
}

int main() {
  std::map<std::string, int> counts;
  for (const std::string &word : words_of("one flag makes one program one size smaller"))
    counts[word]++;
  std::vector<std::pair<std::string, int>> ranked(counts.begin(), counts.end());
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto &a, const auto &b) { return a.second > b.second; });
  try {
    for (size_t at = 0;; at++)
      std::printf("%s %d\n", ranked.at(at).first.c_str(), ranked.at(at).second);
  } catch (const std::out_of_range &) {
    std::puts("end");
  }
}
