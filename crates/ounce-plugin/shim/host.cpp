#include "host.h"
#include "bridge.h"
#include "versions.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace ounce {
uint32_t Host::idOf(Function &F) {
  auto [Entry, IsNew] = Ids.try_emplace(&F, 0);
  if (IsNew || functionOf(Entry->second) != &F) {
    Entry->second = Functions.size();
    Functions.emplace_back(&F);
  }
  return Entry->second;
}

Function *Host::functionOf(uint32_t Id) const {
  return Id < Functions.size() ? cast_or_null<Function>(Functions[Id]) : nullptr;
}

bool Host::isLibraryFunction(Function &F) {
  if (!Library) {
    auto Defined = find_if(M, [](Function &Other) { return !Other.isDeclaration(); });
    if (Defined == M.end())
      return false;
    Library.emplace(FAM.getResult<TargetLibraryAnalysis>(*Defined));
  }
  LibFunc Known;
  return Library->getLibFunc(F, Known);
}

bool Host::isHot(Function &F) {
  if (!Profile)
    Profile.emplace(M);
  return F.hasFnAttribute(Attribute::Hot) ||
         (Profile->hasProfileSummary() && !F.isDeclaration() &&
          Profile->isFunctionHotInCallGraph(&F, FAM.getResult<BlockFrequencyAnalysis>(F)));
}

static auto assumptions(Host *H) {
  return [H](Function &F) -> AssumptionCache & { return H->FAM.getResult<AssumptionAnalysis>(F); };
}

static TargetTransformInfo &calleeTarget(Host *H, CallBase *Site) {
  return H->FAM.getResult<TargetIRAnalysis>(*Site->getCalledFunction());
}

extern "C" {
Module *ounce_host_module(Host *H) { return &H->M; }
uint32_t ounce_host_id(Host *H, Function *F) { return H->idOf(*F); }
Function *ounce_host_function(Host *H, uint32_t Id) { return H->functionOf(Id); }
bool ounce_host_is_library(Host *H, Function *F) { return H->isLibraryFunction(*F); }
bool ounce_host_is_hot(Host *H, Function *F) { return H->isHot(*F); }
bool ounce_host_is_pic(Host *H) { return H->M.getPICLevel() != PICLevel::NotPIC; }

void ounce_host_rerun(Host *H, Function *F, Text Pipeline) {
  FunctionPassManager Passes;
  cantFail(PassBuilder().parsePassPipeline(Passes, Pipeline.ref()));
  runPasses(Passes, *F, H->FAM);
}

int64_t ounce_host_size_cost(Host *H, Function *F) {
  auto &Target = H->FAM.getResult<TargetIRAnalysis>(*F);
  int64_t Sum = 0;
  for (Instruction &I : instructions(F))
    Target.getInstructionCost(&I, TargetTransformInfo::TCK_CodeSize).map([&](int64_t Cost) {
      return Sum += Cost;
    });
  return Sum;
}

bool ounce_host_cost_features(Host *H, CallBase *Site, int64_t *Out) {
  auto Features = getInliningCostFeatures(*Site, calleeTarget(H, Site), assumptions(H));
  if (!Features || !isInlineViable(*Site->getCalledFunction()).isSuccess())
    return false;
  copyCostFeatures(*Features, Out);
  return true;
}

bool ounce_host_cost_estimate(Host *H, CallBase *Site, int64_t *Out) {
  auto Cost = getInliningCostEstimate(*Site, calleeTarget(H, Site), assumptions(H));
  *Out = Cost.value_or(0);
  return Cost.has_value();
}

// Of all kinds of diagnostic, only this one is shown as an error by every host.
void ounce_host_error(Host *H, Text Message) {
  H->Context.diagnose(DiagnosticInfoInlineAsm(0, "ounce: " + Message.ref(), DS_Error));
}

bool ounce_host_wants_remarks(Host *H, const char *Pass) {
  return OptimizationRemarkEmitter::allowExtraAnalysis(H->Context, Pass);
}

void ounce_function_remark(Function *F, const char *Pass, const char *Name, bool IsMissed,
                           Text Message) {
  auto Emit = [&](auto Remark) {
    Remark << "'" << ore::NV("Callee", F) << "' " << Message.ref();
    F->getContext().diagnose(Remark);
  };
  if (IsMissed)
    Emit(OptimizationRemarkMissed(Pass, Name, F));
  else
    Emit(OptimizationRemark(Pass, Name, F));
}

bool ounce_function_is_address_taken(Function *F) { return F->hasAddressTaken(); }
bool ounce_function_only_reads(Function *F) { return F->onlyReadsMemory(); }
bool ounce_function_needs_unwind_entry(Function *F) { return F->needsUnwindTableEntry(); }

Function *ounce_function_clone(Function *F) {
  ValueToValueMapTy Unused;
  return CloneFunction(F, Unused);
}

bool ounce_call_may_throw(CallBase *Call) { return !Call->doesNotThrow(); }

bool ounce_call_reads_nothing(CallBase *Call) { return Call->doesNotAccessMemory(); }

int64_t ounce_switch_case(SwitchInst *Switch, uint32_t Index) {
  return (Switch->case_begin() + Index)->getCaseValue()->getValue().trySExtValue().value_or(0);
}

bool ounce_call_is_tied_to_frame(CallBase *Call) {
  return Call->isMustTailCall() || Call->hasFnAttr(Attribute::ReturnsTwice);
}

bool ounce_alloca_bytes(AllocaInst *Alloca, uint64_t *Out) {
  auto Size = Alloca->getAllocationSize(Alloca->getModule()->getDataLayout());
  if (!Size || Size->isScalable() || !Alloca->isStaticAlloca())
    return false;
  // An over-aligned object can cost the frame its alignment as padding.
  uint64_t Alignment = Alloca->getAlign().value();
  *Out = Size->getFixedValue() + (Alignment > 16 ? Alignment : 0);
  return true;
}

bool ounce_constant_offset(GetElementPtrInst *Gep, int64_t *Out) {
  const DataLayout &Layout = Gep->getModule()->getDataLayout();
  APInt Offset(Layout.getIndexTypeSizeInBits(Gep->getType()), 0);
  if (Gep->getType()->isVectorTy() || !Gep->accumulateConstantOffset(Layout, Offset))
    return false;
  *Out = Offset.trySExtValue().value_or(INT64_MAX);
  return true;
}

void ounce_string_append(std::string *Out, Text More) { Out->append(More.Data, More.Size); }
}
} // namespace ounce
