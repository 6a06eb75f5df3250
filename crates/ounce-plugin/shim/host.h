// A module with its analyses: what Rust cannot reach through LLVM's C interface.
#pragma once

#include "bridge.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/Analysis/ProfileSummaryInfo.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/IR/PassManager.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/Target/TargetMachine.h"

#include <deque>
#include <optional>

namespace ounce {
inline llvm::StringRef refOf(Text Bytes) { return {Bytes.data, Bytes.size}; }
inline Text textOf(llvm::StringRef Bytes) { return {Bytes.data(), Bytes.size()}; }

// What ounce's passes in one pipeline share.
struct Pipeline {
  llvm::PassInstrumentationCallbacks *Instrumentation = nullptr;
  std::unique_ptr<Handover, decltype(&ounce_handover_destroy)> ToLaterPasses{
      ounce_handover_create(), ounce_handover_destroy};
  // These serve trials, and are made on first use.
  std::unique_ptr<llvm::TargetMachine> Machine;
  llvm::StringMap<llvm::FunctionPassManager> Parsed;
};

// LLVM gives an advisor's factory no state of ours, but it does give it the function analyses.
struct PipelineAnalysis : llvm::AnalysisInfoMixin<PipelineAnalysis> {
  struct Result {
    Pipeline &Shared;
  };
  Result run(llvm::Function &, llvm::FunctionAnalysisManager &) { return {*Shared}; }

  static inline llvm::AnalysisKey Key;
  std::shared_ptr<Pipeline> Shared;
};

struct Host {
  Host(llvm::Module &M, llvm::FunctionAnalysisManager &FAM, Pipeline &Shared)
      : M(M), Context(M.getContext()), FAM(FAM), Shared(Shared),
        Instrumentation(Shared.Instrumentation) {}

  // An address can be reused once a function is deleted. A number is not.
  uint32_t idOf(llvm::Function &F);
  llvm::Function *functionOf(uint32_t Id) const;
  bool isLibraryFunction(llvm::Function &F);
  bool isHot(llvm::Function &F);
  // What LLVM's own advisor computes, without the remarks that it would emit on the way.
  llvm::InlineCost costOf(llvm::CallBase &Site);
  Question question(llvm::CallBase &Site, const llvm::InlineCost &Cost);

  llvm::Module &M;
  llvm::LLVMContext &Context;
  llvm::FunctionAnalysisManager &FAM;
  Pipeline &Shared;
  llvm::PassInstrumentationCallbacks *Instrumentation;
  // The inliner's, while it runs.
  llvm::InlineParams Params;
  // Where the gates of a trial are kept. Null for the compiler's own module.
  std::vector<std::unique_ptr<llvm::OptPassGate>> *Gates = nullptr;

private:
  llvm::DenseMap<const llvm::Function *, uint32_t> Ids;
  std::deque<llvm::WeakVH> Functions;
  std::optional<llvm::TargetLibraryInfo> Library;
  std::optional<llvm::ProfileSummaryInfo> Profile;
};
} // namespace ounce
