// A profile matches only if the inliner that runs before it is read decides as stock's did.
#include <map>
#include <string>
#include <vector>

int main(int, char **arguments) {
  std::map<std::string, std::vector<int>> seen;
  for (int i = 0; i < 1000; i++)
    seen[std::to_string(i % 7) + arguments[0]].push_back(i);
  return seen.size() != 7;
}
