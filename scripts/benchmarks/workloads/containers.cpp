// Strings, trees, hashing and sorting in the C++ library's templates.
#include <algorithm>
#include <map>
#include <string>
#include <unordered_set>
#include <vector>

int main() {
  std::vector<std::string> words;
  for (int i = 0; i < 30000; i++)
    words.push_back(std::to_string(i * 7919 % 10007));
  std::map<std::string, std::vector<size_t>> places;
  for (size_t at = 0; at < words.size(); at++)
    places[words[at]].push_back(at);
  std::unordered_set<std::string> distinct(words.begin(), words.end());
  std::sort(words.begin(), words.end());
  words.erase(std::unique(words.begin(), words.end()), words.end());
  return words.size() != places.size() || words.size() != distinct.size();
}
