// Debian's libraries call Polly and every target. A vendor's have neither, and linking them would
// bring in symbols that the plugin must do without.

#include <stdint.h>

#define LLVM_TARGET(Name)                                                                          \
  __attribute__((weak)) void LLVMInitialize##Name##TargetInfo(void) {}                             \
  __attribute__((weak)) void LLVMInitialize##Name##Target(void) {}                                 \
  __attribute__((weak)) void LLVMInitialize##Name##TargetMC(void) {}                               \
  __attribute__((weak)) void LLVMInitialize##Name##AsmPrinter(void) {}                             \
  __attribute__((weak)) void LLVMInitialize##Name##AsmParser(void) {}
#include "llvm/Config/Targets.def"

// llvm::PassPluginLibraryInfo
struct PluginInfo {
  uint32_t ApiVersion;
  const char *Name, *Version;
  void (*RegisterCallbacks)(void *Builder);
  void *PreCodeGenCallback;
};

static void registerNothing(void *Builder) {}

struct PluginInfo pollyInfo(void) __asm__("_Z18getPollyPluginInfov");

struct PluginInfo pollyInfo(void) { return (struct PluginInfo){0, "", "", registerNothing}; }
