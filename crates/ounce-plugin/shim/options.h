// Gives LLVM's own options other values for a while. They hold for the whole process, so only one
// thread may generate code meanwhile.
#pragma once

#include "llvm/Support/CommandLine.h"

namespace ounce {
class OptionOverrides {
public:
  OptionOverrides() = default;
  OptionOverrides(const OptionOverrides &) = delete;
  ~OptionOverrides() { restore(); }

  // Takes `name=value`. Null if the host lacks the option, or the user has given it.
  static llvm::cl::Option *findFree(llvm::StringRef Assignment) {
    llvm::cl::Option *Found = llvm::cl::getRegisteredOptions().lookup(Assignment.split('=').first);
    return Found && !Found->getNumOccurrences() ? Found : nullptr;
  }

  void set(llvm::StringRef Assignment) {
    if (llvm::cl::Option *Found = findFree(Assignment)) {
      Found->addOccurrence(0, Found->ArgStr, Assignment.split('=').second);
      Changed.push_back(Found);
    }
  }

  void restore() {
    for (llvm::cl::Option *Option : std::exchange(Changed, {}))
      Option->reset();
  }

private:
  llvm::SmallVector<llvm::cl::Option *> Changed;
};
} // namespace ounce
