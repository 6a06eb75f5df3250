// Everything that differs between the supported LLVM majors.
#pragma once

#include "llvm/Config/llvm-config.h"

#if LLVM_VERSION_MAJOR >= 22
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif
#if LLVM_VERSION_MAJOR >= 21
#include "llvm/Analysis/EphemeralValuesCache.h"
#endif

#include "llvm/Analysis/InlineAdvisor.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/IR/PassManager.h"
#include "llvm/Passes/OptimizationLevel.h"

#if LLVM_VERSION_MAJOR >= 21
#define OUNCE_GATE_CONST const
#else
#define OUNCE_GATE_CONST
#endif

namespace ounce {
// The back end asks the gate about this pass for each function, right after the function's loops.
constexpr llvm::StringLiteral PassAfterLoopPasses[] = {"consthoist", "Constant Hoisting"};

// LLVM 18's optimiser does not say whose loop these passes work on. It asks the gate about the
// other one for each function, right before the function's loops.
constexpr llvm::StringLiteral PassesOfUnownedLoops[] = {"LICMPass", "IndVarSimplifyPass"};
constexpr llvm::StringRef PassBeforeUnownedLoops = LLVM_VERSION_MAJOR >= 19 ? "" : "LCSSAPass";

// The pipeline of -Oz. From LLVM 23 that is the one of -O2, whose passes look for `minsize`.
inline llvm::OptimizationLevel sizeLevel() {
#if LLVM_VERSION_MAJOR >= 23
  return llvm::OptimizationLevel::O2;
#else
  return llvm::OptimizationLevel::Oz;
#endif
}

// Writes 25 values in the order of LLVM 19 and later. One that the host lacks is 0.
inline void copyCostFeatures(const llvm::InlineCostFeatures &Features, int64_t *Out) {
  constexpr size_t Lacking = LLVM_VERSION_MAJOR >= 19 ? 0 : 1; // switch_default_dest_penalty
  constexpr size_t Later = static_cast<size_t>(llvm::InlineCostFeatureIndex::switch_penalty);
  static_assert(std::tuple_size_v<llvm::InlineCostFeatures> + Lacking == 25);
  static_assert(Later + Lacking == 11);
  Out = std::copy_n(Features.begin(), Later, Out);
  std::copy(Features.begin() + Later, Features.end(), std::fill_n(Out, Lacking, 0));
}

// LLVM 18 defines `run` in its header. Inlined here, it would tag the IR with this library's own
// type identifiers, and the host's instrumentation would crash on those.
template <typename Unit>
void runPasses(llvm::PassManager<Unit> &Passes, Unit &IR, llvm::AnalysisManager<Unit> &Analyses) {
  volatile auto OfHost = &llvm::PassManager<Unit>::run;
  (Passes.*OfHost)(IR, Analyses);
}

// From LLVM 21, the cost can reuse a callee's ephemeral values, as its own advisor does.
template <typename... Arguments>
llvm::InlineCost inlineCost([[maybe_unused]] llvm::FunctionAnalysisManager &FAM,
                            Arguments &&...Common) {
#if LLVM_VERSION_MAJOR >= 21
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
#if LLVM_VERSION_MAJOR >= 20
  return llvm::shouldInline(Site, Target, Common...).has_value();
#else
  return llvm::shouldInline(Site, Common...).has_value();
#endif
}
} // namespace ounce
