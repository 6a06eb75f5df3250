// Loads into the host: the version check, the options and the hooks into its pipelines.

#include "advisor.h"
#include "bridge.h"
#include "host.h"
#include "versions.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"

#include <dlfcn.h>

using namespace llvm;

namespace ounce {
namespace {
template <typename Signature> Signature *ofHost(const char *Symbol) {
  return reinterpret_cast<Signature *>(dlsym(RTLD_DEFAULT, Symbol));
}

// In the host's words, such as "clang version 22.1.8". This must call nothing that depends on it.
std::string hostVersion() {
  if (auto *Ask = ofHost<void(unsigned *, unsigned *, unsigned *)>("LLVMGetVersion")) {
    unsigned Major = 0;
    Ask(&Major, nullptr, nullptr);
    return "LLVM version " + std::to_string(Major);
  }
  // LLVM 15 and earlier lack that function, and so does a clang or lld that is linked statically.
  for (const char *Symbol :
       {"_ZN5clang19getClangFullVersionB5cxx11Ev", "_ZN3lld13getLLDVersionB5cxx11Ev"})
    if (auto *Ask = ofHost<std::string()>(Symbol))
      return Ask();
  auto *Ask = ofHost<const char *()>("_ZN4llvm16LTOCodeGenerator16getVersionStringEv");
  return Ask ? Ask() : "";
}

// Runs before the options are registered, which would crash a host that does not fit.
__attribute__((constructor(101))) void checkHost() {
  // Assertions change LLVM's types, and the name of this symbol. The linker drops LLVM's own use.
#if LLVM_ENABLE_ABI_BREAKING_CHECKS
  asm volatile("" : : "r"(&EnableABIBreakingChecks));
#else
  asm volatile("" : : "r"(&DisableABIBreakingChecks));
#endif
  ounce_check_host(textOf(hostVersion()));
}

struct OptionName {
  StringLiteral Flag;
  StringLiteral Setting;
  StringLiteral Help;
};

// LLVM's names come first, so that ours override them.
constexpr OptionName OptionNames[] = {
    {"ml-inliner-model-under-training", "model", "Same as -ounce-model"},
    {"ml-inliner-ir2native-model", "size-model", "Same as -ounce-size-model"},
    {"training-log", "log", "Same as -ounce-log"},
    {"ounce-mode", "mode", "release, development or off"},
    {"ounce-model", "model", "An ONNX policy in place of the embedded one"},
    {"ounce-size-model", "size-model", "An ONNX size model in place of the embedded one"},
    {"ounce-pass-model", "pass-model", "An ONNX pass model in place of the embedded one"},
    {"ounce-passes", "passes", "predict, measure or stock"},
    {"ounce-log", "log", "The file, or existing folder, for the training log"},
    {"ounce-decisions", "decisions", "A decisions file"},
    {"ounce-always-inline", "always-inline", "keep or weigh"},
    {"ounce-driver-code", "driver-code", "keep or change"},
    {"ounce-prebuilt-std", "prebuilt-std", "keep or shrink"},
    {"ounce-lift-guards", "lift-guards", "Guards to switch off, for tests"},
    {"ounce-policy", "policy", "stock, always, never, single-use or random:SEED"},
    {"ounce-stack-growth", "stack-growth", "Bytes that a stack frame may grow by"},
};

// The host, or another copy of this plugin, may have a name already.
[[maybe_unused]] const bool AreOptionsRegistered = [] {
  for (const OptionName &Name : OptionNames)
    if (!cl::getRegisteredOptions().count(Name.Flag))
      new cl::opt<std::string>(StringRef(Name.Flag), cl::desc(Name.Help));
  return true;
}();

template <typename Value> const Value *givenOption(StringRef Flag) {
  cl::Option *Found = cl::getRegisteredOptions().lookup(Flag);
  if (!Found || !Found->getNumOccurrences())
    return nullptr;
  return &static_cast<cl::opt<Value> *>(Found)->getValue();
}

// Returns whether the plugin is on.
bool configure() {
  SmallVector<PluginOption> Given;
  auto Add = [&](StringRef Name, StringRef Value) {
    Given.push_back({textOf(Name), textOf(Value)});
  };
  if (auto *Mode = givenOption<InliningAdvisorMode>("enable-ml-inliner"))
    Add("mode", *Mode == InliningAdvisorMode::Release       ? "release"
                : *Mode == InliningAdvisorMode::Development ? "development"
                                                            : "off");
  for (const OptionName &Name : OptionNames)
    if (auto *Value = givenOption<std::string>(Name.Flag))
      Add(Name.Setting, *Value);
  return ounce_configure(Given.data(), Given.size());
}

// A module pass whose work returns whether it changed the IR.
template <typename Self> struct HostPass : PassInfoMixin<Self> {
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &MAM) {
    Host H(M, MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager(), *Shared);
    return static_cast<Self *>(this)->work(H) ? PreservedAnalyses::none()
                                              : PreservedAnalyses::all();
  }

  std::shared_ptr<Pipeline> Shared;
};

struct ReleaseForcedPass : HostPass<ReleaseForcedPass> {
  bool work(Host &H) { return ounce_release_forced(&H); }
};

struct ChoosePassesPass : HostPass<ChoosePassesPass> {
  bool work(Host &H) { return ounce_choose_passes(&H, Shared->ToLaterPasses.get()); }
};

struct PrintSizesPass : HostPass<PrintSizesPass> {
  bool work(Host &H) {
    std::string Report;
    ounce_print_sizes(&H, &Report);
    errs() << Report;
    return false;
  }
  static bool isRequired() { return true; }
};

void registerCallbacks(PassBuilder &Builder) {
  auto Shared = std::make_shared<Pipeline>();
  Shared->Instrumentation = Builder.getPassInstrumentationCallbacks();
  Builder.registerPipelineParsingCallback(
      [=](StringRef Name, ModulePassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (Name == "print<ounce-size>")
          Passes.addPass(PrintSizesPass{{{}, Shared}});
        else if (Name == "ounce-release-forced")
          Passes.addPass(ReleaseForcedPass{{{}, Shared}});
        else
          return false;
        return true;
      });
  if (!configure())
    return;
  Builder.registerAnalysisRegistrationCallback([](ModuleAnalysisManager &MAM) {
    MAM.registerPass([] { return PluginInlineAdvisorAnalysis(createAdvisor); });
  });
  Builder.registerAnalysisRegistrationCallback([=](FunctionAnalysisManager &FAM) {
    FAM.registerPass([&] { return PipelineAnalysis{{}, Shared}; });
  });
  // Locals are in registers by this point, and nothing has been inlined yet.
  Builder.registerPipelineEarlySimplificationEPCallback(
      [=](ModulePassManager &Passes, OptimizationLevel Level, auto...) {
        if (Level != OptimizationLevel::O0)
          Passes.addPass(ReleaseForcedPass{{{}, Shared}});
      });
  auto AddLast = [=](ModulePassManager &Passes, OptimizationLevel, auto...) {
    Passes.addPass(ChoosePassesPass{{{}, Shared}});
  };
  Builder.registerOptimizerLastEPCallback(AddLast);
  Builder.registerFullLinkTimeOptimizationLastEPCallback(AddLast);
}
} // namespace

// Rust's `PluginInfo` has room for this many words.
static_assert(sizeof(PassPluginLibraryInfo) == (LLVM_VERSION_MAJOR >= 22 ? 5 : 4) * sizeof(void *));

extern "C" void ounce_plugin_info(void *Out, const char *Version) {
  *static_cast<PassPluginLibraryInfo *>(Out) = {LLVM_PLUGIN_API_VERSION, "ounce", Version,
                                                registerCallbacks};
}
} // namespace ounce
