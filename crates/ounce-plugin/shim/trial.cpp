// A trial: copies of some functions in a module of their own, which can be inlined into, optimized
// and compiled without a trace in the host's module or its diagnostics.

#include "bridge.h"
#include "copier.h"
#include "host.h"
#include "versions.h"

#include "llvm/Analysis/InlineCost.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace ounce {
namespace {
struct Listener final : DiagnosticHandler {
  bool handleDiagnostics(const DiagnosticInfo &Said) override {
    if (auto *Frame = dyn_cast<DiagnosticInfoStackSize>(&Said))
      Frames[&Frame->getFunction()] = Frame->getStackSize();
    // A call to an `error` function is an error only if it is left in the real code.
    if (Said.getSeverity() == DS_Error && Said.getKind() != DK_DontCall && Error.empty()) {
      raw_string_ostream Out(Error);
      DiagnosticPrinterRawOStream Printer(Out);
      Said.print(Printer);
    }
    return true;
  }

  DenseMap<const Function *, uint64_t> Frames;
  std::string Error;
};

// While this lives, the context's diagnostics, remarks and pass gate are the trial's.
class Isolation {
public:
  explicit Isolation(LLVMContext &Context)
      : Heard(new Listener), Context(Context), Handler(Context.getDiagnosticHandler()),
        Gate(Context.getOptPassGate()) {
    Context.setDiagnosticHandler(std::unique_ptr<Listener>(Heard));
    Context.setOptPassGate(Open);
    if (!Context.isDiagnosticsHotnessThresholdSetFromPSI())
      Threshold = Context.getDiagnosticsHotnessThreshold();
    Context.setDiagnosticsHotnessThreshold(UINT64_MAX);
  }

  ~Isolation() {
    // The flag cannot be read. lld relies on it, and the other hosts apply the same filters.
    Context.setDiagnosticHandler(std::move(Handler), /*RespectFilters=*/true);
    Context.setOptPassGate(Gate);
    Context.setDiagnosticsHotnessThreshold(Threshold);
  }

  Listener *Heard;

private:
  LLVMContext &Context;
  std::unique_ptr<DiagnosticHandler> Handler;
  OptPassGate &Gate;
  OptPassGate Open;
  std::optional<uint64_t> Threshold;
};

// The host's own is private. The module and its functions carry nearly all that it was made from.
std::unique_ptr<TargetMachine> createMachine(const Module &M) {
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

TargetMachine *machineOf(Host &H) {
  if (!H.Shared.Machine)
    H.Shared.Machine = createMachine(H.M);
  return H.Shared.Machine.get();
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

struct Trial {
  explicit Trial(Host &Original)
      : Original(Original), Isolated(Original.Context), M("trial", Original.Context),
        H(M, Original.FAM, Original.Shared), Copies(Original.M, M) {
    H.Instrumentation = &Instrumentation;
    H.Gates = &Gates;
  }

  ~Trial() { forgetAnalyses(); }

  // The host's analysis manager knows the target, so it also serves the copies.
  void forgetAnalyses() {
    for (Function &F : M)
      H.FAM.clear(F, "");
  }

  void dropInlinedBodies() {
    forgetAnalyses();
    for (Function *Callee : Inlined.takeVector())
      Callee->deleteBody();
  }

  Host &Original;
  Isolation Isolated;
  Module M;
  Host H;
  Copier Copies;
  SetVector<Function *> Inlined;
  std::vector<std::unique_ptr<OptPassGate>> Gates;
  PassInstrumentationCallbacks Instrumentation;
  SmallVector<char, 0> Object;
};

extern "C" {
bool ounce_host_has_code_generator(Host *H) { return machineOf(*H); }

bool ounce_host_outlines(Host *H) {
  TargetMachine *Machine = machineOf(*H);
  return Machine && Machine->Options.EnableMachineOutliner &&
         Machine->Options.SupportsDefaultOutlining;
}

Trial *ounce_trial_create(Host *H) { return new Trial(*H); }
void ounce_trial_destroy(Trial *T) { delete T; }
Host *ounce_trial_host(Trial *T) { return &T->H; }

Function *ounce_trial_copy(Trial *T, Function *Original, Function *Callee) {
  if (!Callee)
    return T->Copies.copy(*Original);
  for (Instruction &I : instructions(Original))
    if (auto *Site = dyn_cast<CallBase>(&I); Site && Site->getCalledFunction() == Callee)
      return T->Copies.excerpt(*Site);
  return nullptr;
}

Function *ounce_trial_define(Trial *T, Function *Original) { return T->Copies.define(*Original); }

Function *ounce_trial_define_callee(Trial *T, Function *Original) {
  if (Original->isDeclaration() || !isInlineViable(*Original).isSuccess())
    return nullptr;
  Function *Callee = T->Copies.define(*Original);
  T->Inlined.insert(Callee);
  return Callee;
}

void ounce_trial_initialize_variables(Trial *T, uint64_t MaxBytes) {
  T->Copies.initializeVariables(MaxBytes);
}

bool ounce_trial_inline(Trial *T, Function *Caller, Function *const *Callees, size_t Count) {
  SmallPtrSet<Function *, 16> Wanted(Callees, Callees + Count);
  SmallVector<CallBase *> Sites;
  for (Instruction &I : instructions(Caller))
    if (auto *Site = dyn_cast<CallBase>(&I); Site && Wanted.contains(Site->getCalledFunction()))
      Sites.push_back(Site);
  for (CallBase *Site : Sites) {
    InlineFunctionInfo Unused;
    (void)InlineFunction(*Site, Unused);
  }
  T->H.FAM.clear(*Caller, "");
  return !Sites.empty();
}

void ounce_trial_optimize(Trial *T) {
  T->dropInlinedBodies();
  // The functions that are left out may use any of these.
  for (GlobalVariable &Global : T->M.globals())
    if (Global.isDiscardableIfUnused())
      Global.setLinkage(GlobalValue::ExternalLinkage);
  PassBuilder Builder(machineOf(T->Original), tuningOfClang(), std::nullopt, &T->Instrumentation);
  LoopAnalysisManager LAM;
  FunctionAnalysisManager FAM;
  CGSCCAnalysisManager CGAM;
  ModuleAnalysisManager MAM;
  // Once any plugin has an advisor, LLVM 18 and 19 ask every analysis manager for it.
  MAM.registerPass([] { return PluginInlineAdvisorAnalysis(createStockAdvisor); });
  Builder.registerModuleAnalyses(MAM);
  Builder.registerCGSCCAnalyses(CGAM);
  Builder.registerFunctionAnalyses(FAM);
  Builder.registerLoopAnalyses(LAM);
  Builder.crossRegisterProxies(LAM, FAM, CGAM, MAM);
  ModulePassManager Passes = Builder.buildPerModuleDefaultPipeline(sizeLevel());
  runPasses(Passes, T->M, MAM);
}

bool ounce_trial_emit(Trial *T, const CodeOptions *Options, Text *Out) {
  T->dropInlinedBodies();
  // The back end reports each frame that is larger than this.
  for (Function &F : T->M)
    if (!F.isDeclaration())
      F.addFnAttr("warn-stack-size", "0");
  TargetMachine &Machine = *machineOf(T->Original);
  bool CanOutline = Machine.Options.EnableMachineOutliner;
  Machine.Options.EnableMachineOutliner &= Options->outlines;
  Machine.Options.TrapUnreachable |= Options->traps_unreachable;
  std::string &Error = T->Isolated.Heard->Error;
  raw_svector_ostream Stream(T->Object);
  legacy::PassManager Passes;
  Passes.add(new TargetLibraryInfoWrapperPass(Machine.getTargetTriple()));
  if (Machine.addPassesToEmitFile(Passes, Stream, nullptr, CodeGenFileType::ObjectFile))
    Error = "the target cannot write objects";
  else
    Passes.run(T->M);
  Machine.Options.EnableMachineOutliner = CanOutline;
  *Out = textOf(Error.empty() ? Stream.str() : StringRef(Error));
  return Error.empty();
}

uint64_t ounce_trial_frame_bytes(Trial *T, Function *F) {
  return T->Isolated.Heard->Frames.lookup(F);
}
}
} // namespace ounce
