// Marks short loops for LLVM's unroller, which at -Oz unrolls next to nothing by itself.

#include "bridge.h"
#include "host.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace ounce {
namespace {
// Each step runs the same instructions, and none of them is assembly, which may have labels.
bool isStraight(const Loop &L) {
  size_t Branches = 0;
  for (BasicBlock *Block : L.blocks()) {
    Branches += Block->getTerminator()->getNumSuccessors() - 1;
    for (Instruction &I : *Block)
      if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->isInlineAsm())
        return false;
  }
  return Branches == 1;
}
} // namespace

extern "C" bool ounce_host_mark_for_unrolling(Host *H, Function *F, uint32_t MaxSteps) {
  H->FAM.invalidate(*F, PreservedAnalyses::none());
  auto &Evolution = H->FAM.getResult<ScalarEvolutionAnalysis>(*F);
  bool HasMarked = false;
  for (Loop *L : H->FAM.getResult<LoopAnalysis>(*F).getLoopsInPreorder()) {
    // A loop that tests at its top enters its header once more than it steps.
    unsigned Entries = Evolution.getSmallConstantTripCount(L);
    if (Entries && Entries <= MaxSteps + !L->isRotatedForm() && isStraight(*L) &&
        hasUnrollTransformation(L) == TM_Unspecified) {
      addStringMetadataToLoop(L, "llvm.loop.unroll.full", 1);
      HasMarked = true;
    }
  }
  return HasMarked;
}
} // namespace ounce
