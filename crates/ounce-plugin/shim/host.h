// A module with its analyses: what Rust cannot reach through LLVM's C interface.
#pragma once

#include "llvm/ADT/DenseMap.h"
#include "llvm/Analysis/ProfileSummaryInfo.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/IR/PassManager.h"
#include "llvm/IR/ValueHandle.h"

#include <deque>
#include <optional>

namespace ounce {
class Host {
public:
  Host(llvm::Module &M, llvm::FunctionAnalysisManager &FAM,
       llvm::PassInstrumentationCallbacks *Instrumentation = nullptr)
      : M(M), Context(M.getContext()), FAM(FAM), Instrumentation(Instrumentation) {}

  // An address can be reused once a function is deleted. A number is not.
  uint32_t idOf(llvm::Function &F);
  llvm::Function *functionOf(uint32_t Id) const;
  bool isLibraryFunction(llvm::Function &F);
  bool isHot(llvm::Function &F);

  llvm::Module &M;
  llvm::LLVMContext &Context;
  llvm::FunctionAnalysisManager &FAM;
  llvm::PassInstrumentationCallbacks *Instrumentation;
  // Where the gates of a trial are kept. Null for the compiler's own module.
  std::vector<std::unique_ptr<llvm::OptPassGate>> *Gates = nullptr;
  // The passes for rehearsals, made on first use.
  std::optional<llvm::FunctionPassManager> Simplification;

private:
  llvm::DenseMap<const llvm::Function *, uint32_t> Ids;
  std::deque<llvm::WeakVH> Functions;
  std::optional<llvm::TargetLibraryInfo> Library;
  std::optional<llvm::ProfileSummaryInfo> Profile;
};
} // namespace ounce
