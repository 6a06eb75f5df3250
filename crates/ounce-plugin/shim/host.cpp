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

InlineCost Host::costOf(CallBase &Site) {
  auto &Outer = FAM.getResult<ModuleAnalysisManagerFunctionProxy>(*Site.getCaller());
  return inlineCost(
      FAM, Site, Params, calleeTarget(this, &Site), assumptions(this),
      [&](Function &F) -> const TargetLibraryInfo & {
        return FAM.getResult<TargetLibraryAnalysis>(F);
      },
      [&](Function &F) -> BlockFrequencyInfo & { return FAM.getResult<BlockFrequencyAnalysis>(F); },
      Outer.getCachedResult<ProfileSummaryAnalysis>(M), nullptr);
}

Question Host::question(CallBase &Site, const InlineCost &Cost) {
  // LLVM also says "never" when a call is too costly before the callee's first instruction.
  bool IsOptional = Cost.isVariable() || StringRef(Cost.getReason()) == "high cost";
  return {&Site,
          Cost.isVariable() ? Cost.getCost() : 0,
          Cost.isVariable() ? Cost.getThreshold() : 0,
          idOf(*Site.getCaller()),
          idOf(*Site.getCalledFunction()),
          bool(Cost),
          IsOptional};
}

extern "C" {
LLVMModuleRef ounce_host_module(Host *H) { return wrap(&H->M); }
uint32_t ounce_host_id(Host *H, Function *F) { return H->idOf(*F); }
Function *ounce_host_function(Host *H, uint32_t Id) { return H->functionOf(Id); }
bool ounce_host_is_library(Host *H, Function *F) { return H->isLibraryFunction(*F); }
bool ounce_host_is_hot(Host *H, Function *F) { return H->isHot(*F); }
bool ounce_host_is_pic(Host *H) { return H->M.getPICLevel() != PICLevel::NotPIC; }

bool ounce_host_has_profile(Host *H) { return H->M.getProfileSummary(/*IsCS=*/false); }
Question ounce_host_question(Host *H, CallBase *Site) {
  return H->question(*Site, H->costOf(*Site));
}

void ounce_host_run(Host *H, Function *F, Text Pipeline) {
  auto [Entry, IsNew] = H->Shared.Parsed.try_emplace(refOf(Pipeline));
  if (IsNew)
    cantFail(PassBuilder().parsePassPipeline(Entry->second, refOf(Pipeline)));
  runPasses(Entry->second, *F, H->FAM);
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
  H->Context.diagnose(DiagnosticInfoInlineAsm(0, "ounce: " + refOf(Message), DS_Error));
}

bool ounce_host_wants_remarks(Host *H, const char *Pass) {
  return OptimizationRemarkEmitter::allowExtraAnalysis(H->Context, Pass);
}

void ounce_function_remark(Function *F, const Remark *Said) {
  auto Emit = [&](auto Made) {
    Made << "'" << ore::NV("Callee", F) << "' " << refOf(Said->message);
    F->getContext().diagnose(Made);
  };
  if (Said->is_missed)
    Emit(OptimizationRemarkMissed(Said->pass, Said->name, F));
  else
    Emit(OptimizationRemark(Said->pass, Said->name, F));
}

Text ounce_attribute_name(uint32_t Kind) {
  return textOf(Attribute::getNameFromAttrKind(static_cast<Attribute::AttrKind>(Kind)));
}

bool ounce_function_has_extra_code(Function *F) {
  return F->hasGC() || F->hasPrefixData() || F->hasPrologueData() || F->hasPartition();
}

bool ounce_function_only_accesses_arguments(Function *F) { return F->onlyAccessesArgMemory(); }
bool ounce_function_is_address_taken(Function *F) { return F->hasAddressTaken(); }
bool ounce_function_only_reads(Function *F) { return F->onlyReadsMemory(); }
bool ounce_function_needs_unwind_entry(Function *F) { return F->needsUnwindTableEntry(); }

Function *ounce_function_clone(Function *F) {
  ValueToValueMapTy Unused;
  return CloneFunction(F, Unused);
}

bool ounce_call_may_throw(CallBase *Call) { return !Call->doesNotThrow(); }

bool ounce_call_reads_nothing(CallBase *Call) { return Call->doesNotAccessMemory(); }

int64_t ounce_switch_case(Instruction *Switch, uint32_t Index) {
  return (cast<SwitchInst>(Switch)->case_begin() + Index)
      ->getCaseValue()
      ->getValue()
      .trySExtValue()
      .value_or(0);
}

bool ounce_call_is_must_tail(CallBase *Call) { return Call->isMustTailCall(); }
bool ounce_call_returns_twice(CallBase *Call) { return Call->hasFnAttr(Attribute::ReturnsTwice); }

uint64_t ounce_call_by_value_bytes(CallBase *Call) {
  uint64_t Sum = 0;
  for (unsigned Index = 0; Index < Call->arg_size(); ++Index)
    if (Type *Copied = Call->getParamByValType(Index))
      Sum += Call->getModule()->getDataLayout().getTypeAllocSize(Copied);
  return Sum;
}

bool ounce_instruction_is_volatile(Instruction *I) { return I->isVolatile(); }

bool ounce_alloca_bytes(Instruction *I, uint64_t *Out) {
  auto *Alloca = cast<AllocaInst>(I);
  auto Size = Alloca->getAllocationSize(Alloca->getModule()->getDataLayout());
  if (!Size || Size->isScalable() || !Alloca->isStaticAlloca())
    return false;
  // An over-aligned object can cost the frame its alignment as padding.
  uint64_t Alignment = Alloca->getAlign().value();
  *Out = Size->getFixedValue() + (Alignment > 16 ? Alignment : 0);
  return true;
}

bool ounce_constant_offset(Instruction *I, int64_t *Out) {
  auto *Gep = cast<GetElementPtrInst>(I);
  const DataLayout &Layout = Gep->getModule()->getDataLayout();
  APInt Offset(Layout.getIndexTypeSizeInBits(Gep->getType()), 0);
  if (Gep->getType()->isVectorTy() || !Gep->accumulateConstantOffset(Layout, Offset))
    return false;
  *Out = Offset.trySExtValue().value_or(INT64_MAX);
  return true;
}

void ounce_string_append(std::string *Out, Text More) { Out->append(More.data, More.size); }
}
} // namespace ounce
