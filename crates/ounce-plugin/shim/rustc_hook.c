// Preloaded into rustc, this registers the plugin with each pass pipeline.
//
// rustc's own option for that needs its nightly mode, which also sets unstable cfg values, so that
// crates would compile other source. rustc calls the LLVM function below just where it would have
// registered its plugins. This library needs no LLVM itself, since rustc's children inherit it.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// llvm::PassBuilder::registerModuleAnalyses(ModuleAnalysisManager &)
#define HOOKED "_ZN4llvm11PassBuilder22registerModuleAnalysesERNS_15AnalysisManagerINS_6ModuleEJEEE"

// llvm::PassPluginLibraryInfo, whose last field older versions lack.
struct PluginInfo {
  uint32_t ApiVersion;
  const char *Name, *Version;
  void (*RegisterCallbacks)(void *Builder);
  void *PreCodeGenCallback;
};

static void *required(void *Found) {
  if (Found)
    return Found;
  fprintf(stderr, "error: ounce: rustc cannot load the plugin: %s\n", dlerror());
  _exit(1);
}

void registerModuleAnalyses(void *Builder, void *Analyses) __asm__(HOOKED);

void registerModuleAnalyses(void *Builder, void *Analyses) {
  Dl_info Caller = {.dli_fname = ""};
  dladdr(__builtin_return_address(0), &Caller);
  // The plugin makes pipelines of its own, and so may a linker.
  const char *Plugin = getenv("OUNCE_RUSTC_LOAD");
  if (Plugin && strstr(Caller.dli_fname, "librustc_")) {
    void *Library = required(dlopen(Plugin, RTLD_LAZY));
    struct PluginInfo (*GetInfo)(void) = required(dlsym(Library, "llvmGetPassPluginInfo"));
    GetInfo().RegisterCallbacks(Builder);
  }
  void (*Original)(void *, void *) = dlsym(RTLD_NEXT, HOOKED);
  // A linker's plugin can have an LLVM that is private to it.
  if (!Original)
    Original = required(dlsym(required(dlopen(Caller.dli_fname, RTLD_LAZY | RTLD_NOLOAD)), HOOKED));
  Original(Builder, Analyses);
}
