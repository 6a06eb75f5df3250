// Adapts LLVM's inline advisor to Rust's.
#pragma once

#include "llvm/Analysis/InlineAdvisor.h"
#include "llvm/IR/PassInstrumentation.h"

namespace ounce {
// Of the pipeline that this thread runs. LLVM passes the advisor's factory no state of ours.
extern thread_local llvm::PassInstrumentationCallbacks *PipelineInstrumentation;

llvm::InlineAdvisor *createAdvisor(llvm::Module &M, llvm::FunctionAnalysisManager &FAM,
                                   llvm::InlineParams Params, llvm::InlineContext Context);
} // namespace ounce
