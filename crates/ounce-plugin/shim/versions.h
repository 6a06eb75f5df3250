// Everything that differs between the supported LLVM majors.
#pragma once

#include "llvm/Config/llvm-config.h"

#if LLVM_VERSION_MAJOR >= 22
#include "llvm/Analysis/EphemeralValuesCache.h"
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

#include "llvm/Analysis/InlineAdvisor.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/IR/PassManager.h"

// Data is bound when the plugin loads. What only this major has must be weak, or another major
// would refuse the plugin before the version check could explain why.
#if LLVM_VERSION_MAJOR >= 22
asm(".weak _ZN4llvm23EphemeralValuesAnalysis3KeyE");
#else
asm(".weak _ZN4llvm27PluginInlineAdvisorAnalysis17HasBeenRegisteredE");
#endif

#if LLVM_VERSION_MAJOR >= 21
#define OUNCE_GATE_CONST const
#else
#define OUNCE_GATE_CONST
#endif

namespace ounce {
// The back end asks the gate about this pass for each function, right after the function's loops.
constexpr llvm::StringLiteral PassAfterLoopPasses[] = {"consthoist", "Constant Hoisting"};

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

template <typename... Arguments>
bool stockInlines(llvm::CallBase &Site, [[maybe_unused]] llvm::TargetTransformInfo &Target,
                  Arguments &&...Common) {
#if LLVM_VERSION_MAJOR >= 22
  return llvm::shouldInline(Site, Target, Common...).has_value();
#else
  return llvm::shouldInline(Site, Common...).has_value();
#endif
}
} // namespace ounce
