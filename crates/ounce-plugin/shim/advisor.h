// Adapts LLVM's inline advisor to Rust's.
#pragma once

#include "llvm/Analysis/InlineAdvisor.h"

namespace ounce {
llvm::InlineAdvisor *createAdvisor(llvm::Module &M, llvm::FunctionAnalysisManager &FAM,
                                   llvm::InlineParams Params, llvm::InlineContext Context);
} // namespace ounce
