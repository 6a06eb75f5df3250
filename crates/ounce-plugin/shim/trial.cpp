// Generates code for copies of a module's functions. Each trial has a context of its own, so
// nothing of it reaches the host, and all its memory is freed.

#include "bridge.h"
#include "host.h"
#include "versions.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace ounce {
namespace {
// Code generation reads the contents of no larger constant, and would only copy them out.
constexpr uint64_t MaxConstantBytes = 256;

struct Listener final : DiagnosticHandler {
  bool handleDiagnostics(const DiagnosticInfo &Said) override {
    if (auto *Frame = dyn_cast<DiagnosticInfoStackSize>(&Said))
      Frames[Frame->getFunction().getName()] = Frame->getStackSize();
    HasFailed |= Said.getSeverity() == DS_Error;
    return true;
  }

  StringMap<uint64_t> Frames;
  bool HasFailed = false;
};

struct QuietContext : LLVMContext {
  QuietContext() : Heard(new Listener) {
    setDiagnosticHandler(std::unique_ptr<Listener>(Heard));
    setOptPassGate(Open);
  }

  Listener *Heard;
  OptPassGate Open;
};

using Bitcode = SmallVector<char, 0>;

Bitcode write(const Module &M) {
  Bitcode Bytes;
  raw_svector_ostream Out(Bytes);
  WriteBitcodeToFile(M, Out, /*ShouldPreserveUseListOrder=*/true);
  return Bytes;
}

std::unique_ptr<Module> readLazily(const Bitcode &Bytes, LLVMContext &Context) {
  MemoryBufferRef Buffer(StringRef(Bytes.data(), Bytes.size()), "trial");
  return expectedToOptional(getLazyBitcodeModule(Buffer, Context)).value_or(nullptr);
}

// What an alias or an indirect function names must stay defined.
SmallPtrSet<const GlobalObject *, 8> aliased(Module &M) {
  SmallPtrSet<const GlobalObject *, 8> All;
  for (GlobalAlias &Alias : M.aliases())
    All.insert(Alias.getAliaseeObject());
  for (GlobalIFunc &Indirect : M.ifuncs())
    All.insert(Indirect.getResolverFunction());
  return All;
}

// Without debug information, `-g` changes no trial.
std::optional<Bitcode> leanCopy(const Module &Original) {
  QuietContext Context;
  Bitcode Whole = write(Original);
  std::unique_ptr<Module> M = readLazily(Whole, Context);
  if (!M)
    return std::nullopt;
  StripDebugInfo(*M);
  if (errorToBool(M->materializeAll()))
    return std::nullopt;
  StripDebugInfo(*M);
  auto Aliased = aliased(*M);
  for (GlobalVariable &Variable : M->globals()) {
    if (!Variable.isConstant() || !Variable.hasInitializer() || Aliased.contains(&Variable) ||
        M->getDataLayout().getTypeAllocSize(Variable.getValueType()) <= MaxConstantBytes ||
        Variable.getInitializer()->needsRelocation())
      continue;
    Variable.setInitializer(nullptr);
    Variable.setLinkage(GlobalValue::ExternalLinkage);
    Variable.setComdat(nullptr);
  }
  // The back end reports each frame that is larger than this.
  for (Function &F : *M)
    if (!F.isDeclaration())
      F.addFnAttr("warn-stack-size", "0");
  return write(*M);
}

// The host's own is private. The module and its functions carry nearly all that it was made from.
std::unique_ptr<TargetMachine> machineFor(const Module &M) {
  std::string Error;
  const Target *Kind = TargetRegistry::lookupTarget(M.getTargetTriple(), Error);
  auto First = find_if(M, [](const Function &F) { return !F.isDeclaration(); });
  if (!Kind || First == M.end())
    return nullptr;
  TargetOptions Options;
  Options.FunctionSections = Options.DataSections = true;
  if (auto *Abi = dyn_cast_or_null<MDString>(M.getModuleFlag("target-abi")))
    Options.MCOptions.ABIName = Abi->getString().str();
  std::unique_ptr<TargetMachine> Machine(Kind->createTargetMachine(
      M.getTargetTriple(), First->getFnAttribute("target-cpu").getValueAsString(),
      First->getFnAttribute("target-features").getValueAsString(), Options,
      M.getPICLevel() == PICLevel::NotPIC ? Reloc::Static : Reloc::PIC_, M.getCodeModel()));
  bool Fits = Machine && Machine->isCompatibleDataLayout(M.getDataLayout());
  return Fits ? std::move(Machine) : nullptr;
}

InlineAdvisor *createStockAdvisor(Module &M, FunctionAnalysisManager &FAM, InlineParams Params,
                                  InlineContext Context) {
  return new DefaultInlineAdvisor(M, FAM, Params, Context);
}

PipelineTuningOptions tuningOfClang() {
  PipelineTuningOptions Options;
  Options.SLPVectorization = true;
  Options.LoopVectorization = Options.LoopInterleaving = Options.LoopUnrolling = false;
  return Options;
}
} // namespace

struct TrialSource {
  Bitcode Bytes;
  std::unique_ptr<TargetMachine> Machine;
};

struct Trial {
  explicit Trial(TrialSource &From)
      : Machine(*From.Machine), M(readLazily(From.Bytes, Context)),
        Builder(&Machine, tuningOfClang(), std::nullopt, &Instrumentation) {
    // Once any plugin has an advisor, LLVM 18 and 19 ask every analysis manager for it.
    MAM.registerPass([] { return PluginInlineAdvisorAnalysis(createStockAdvisor); });
    Builder.registerModuleAnalyses(MAM);
    Builder.registerCGSCCAnalyses(CGAM);
    Builder.registerFunctionAnalyses(FAM);
    Builder.registerLoopAnalyses(LAM);
    Builder.crossRegisterProxies(LAM, FAM, CGAM, MAM);
  }

  QuietContext Context;
  TargetMachine &Machine;
  std::unique_ptr<Module> M;
  std::vector<std::unique_ptr<OptPassGate>> Gates;
  PassInstrumentationCallbacks Instrumentation;
  PassBuilder Builder;
  LoopAnalysisManager LAM;
  FunctionAnalysisManager FAM;
  CGSCCAnalysisManager CGAM;
  ModuleAnalysisManager MAM;
  std::optional<Host> H;
  SmallVector<char, 0> Object;
};

extern "C" {
// Null if the host cannot generate code for the module.
TrialSource *ounce_trial_source_create(Host *H) {
  std::unique_ptr<TargetMachine> Machine = machineFor(H->M);
  std::optional<Bitcode> Bytes = Machine ? leanCopy(H->M) : std::nullopt;
  return Bytes ? new TrialSource{std::move(*Bytes), std::move(Machine)} : nullptr;
}

bool ounce_trial_source_outlines(TrialSource *From) {
  const TargetOptions &Options = From->Machine->Options;
  return Options.EnableMachineOutliner && Options.SupportsDefaultOutlining;
}

void ounce_trial_source_destroy(TrialSource *From) { delete From; }

// Only the named functions keep their bodies.
Trial *ounce_trial_create(TrialSource *From, const Text *Names, size_t Count) {
  auto Made = std::make_unique<Trial>(*From);
  if (!Made->M)
    return nullptr;
  StringSet<> Wanted;
  for (Text Name : ArrayRef(Names, Count))
    Wanted.insert(Name.ref());
  auto Aliased = aliased(*Made->M);
  for (Function &F : *Made->M)
    if (F.isMaterializable() && !Wanted.contains(F.getName()) && !Aliased.contains(&F)) {
      F.deleteBody();
      F.setComdat(nullptr);
    }
  if (errorToBool(Made->M->materializeAll()))
    return nullptr;
  Host &H = Made->H.emplace(*Made->M, Made->FAM, &Made->Instrumentation);
  H.Gates = &Made->Gates;
  return Made.release();
}

Host *ounce_trial_host(Trial *Made) { return &*Made->H; }

void ounce_trial_optimise(Trial *Made) {
  // The functions that are left out may use any of these.
  for (GlobalObject &Global : Made->M->global_objects())
    if (Global.isDiscardableIfUnused() && !Global.isDeclaration())
      Global.setLinkage(GlobalValue::ExternalLinkage);
  ModulePassManager Passes = Made->Builder.buildPerModuleDefaultPipeline(OptimizationLevel::Oz);
  runPasses(Passes, *Made->M, Made->MAM);
}

// The object lives as long as the trial. It is empty after a failure.
Text ounce_trial_emit(Trial *Made) {
  Made->FAM.clear();
  raw_svector_ostream Out(Made->Object);
  legacy::PassManager Passes;
  Passes.add(new TargetLibraryInfoWrapperPass(Made->Machine.getTargetTriple()));
  if (Made->Machine.addPassesToEmitFile(Passes, Out, nullptr, CodeGenFileType::ObjectFile))
    return {};
  Passes.run(*Made->M);
  return Made->Context.Heard->HasFailed ? Text{} : Text{Made->Object.data(), Made->Object.size()};
}

uint64_t ounce_trial_frame_bytes(Trial *Made, Text Name) {
  return Made->Context.Heard->Frames.lookup(Name.ref());
}

void ounce_trial_destroy(Trial *Made) { delete Made; }
}
} // namespace ounce
