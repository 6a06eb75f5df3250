// An lld as vendors link it: statically, with only the Arm target.

#include "lld/Common/Driver.h"
#include "llvm/Support/InitLLVM.h"
// This adds the option `-load`, as it does in lld's own driver.
#include "llvm/Support/PluginLoader.h"

LLD_HAS_DRIVER(elf)

int main(int Count, const char **Words) {
  llvm::InitLLVM Process(Count, Words);
  llvm::ArrayRef All(Words, Count);
  return lld::lldMain(All, llvm::outs(), llvm::errs(), {{lld::Gnu, &lld::elf::link}}).retCode;
}
