// Everything that differs between the supported LLVM majors.
#pragma once

#include "llvm/Config/llvm-config.h"

#if LLVM_VERSION_MAJOR >= 22
#include "llvm/Analysis/EphemeralValuesCache.h"
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

#include "llvm/Analysis/InlineCost.h"
#include "llvm/IR/PassManager.h"

namespace ounce {
// LLVM 22 can reuse a callee's ephemeral values, as its own advisor does.
template <typename... Arguments>
llvm::InlineCost inlineCost([[maybe_unused]] llvm::FunctionAnalysisManager &FAM,
                            Arguments &&...Common) {
#if LLVM_VERSION_MAJOR >= 22
  return llvm::getInlineCost(Common..., [&](llvm::Function &F) -> llvm::EphemeralValuesCache & {
    return FAM.getResult<llvm::EphemeralValuesAnalysis>(F);
  });
#else
  return llvm::getInlineCost(Common...);
#endif
}
} // namespace ounce
