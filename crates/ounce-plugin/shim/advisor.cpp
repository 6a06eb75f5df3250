#include "advisor.h"
#include "bridge.h"
#include "host.h"
#include "versions.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/Analysis/ProfileSummaryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"

using namespace llvm;

namespace ounce {
namespace {
// Reports the outcome to Rust, and words its remarks as LLVM does, followed by who decided.
class Advice : public InlineAdvice {
public:
  Advice(InlineAdvisor *Owner, RustAdvisor *Rust, CallBase &Site, OptimizationRemarkEmitter &ORE,
         InlineCost Cost, bool ShouldInline)
      : InlineAdvice(Owner, Site, ORE, ShouldInline), Rust(Rust), Cost(Cost) {}

private:
  void recordInliningImpl() override { inlined(Outcome::Inlined); }
  void recordInliningWithCalleeDeletedImpl() override { inlined(Outcome::InlinedAndCalleeDeleted); }

  void recordUnsuccessfulInliningImpl(const InlineResult &Result) override {
    notInlined("NotInlined", Result.getFailureReason());
  }

  void recordUnattemptedInliningImpl() override {
    if (Cost.isNever())
      notInlined("NeverInline", "it should never be inlined");
    else if (Cost)
      notInlined("Kept", "the call is kept");
    else
      notInlined("TooCostly", "too costly to inline");
  }

  void inlined(Outcome Result) {
    auto Explain = [&](OptimizationRemark &Remark) {
      Remark << " with " << inlineCostStr(Cost) << explanation();
    };
    emitInlinedInto(ORE, DLoc, Block, *Callee, *Caller, Cost.isAlways(), Explain,
                    Advisor->getAnnotatedInlinePassName());
    ounce_advisor_record(Rust, Result);
  }

  void notInlined(StringRef Name, StringRef Cause) {
    ORE.emit([&] {
      return OptimizationRemarkMissed("inline", Name, DLoc, Block)
             << "'" << ore::NV("Callee", Callee) << "' not inlined into '"
             << ore::NV("Caller", Caller) << "' because " << Cause << " " << inlineCostStr(Cost)
             << explanation();
    });
    ounce_advisor_record(Rust, Outcome::NotInlined);
  }

  std::string explanation() const {
    std::string Text = " [ounce: ";
    ounce_advisor_explain(Rust, &Text);
    return Text + "]";
  }

  RustAdvisor *Rust;
  InlineCost Cost;
};

// LLVM also says "never" when a call is too dear before the callee's first instruction.
bool isOptional(const InlineCost &Cost) {
  return Cost.isVariable() || StringRef(Cost.getReason()) == "high cost";
}

Phase phaseOf(ThinOrFullLTOPhase LtoPhase) {
  switch (LtoPhase) {
  case ThinOrFullLTOPhase::ThinLTOPreLink:
    return Phase::ThinPreLink;
  case ThinOrFullLTOPhase::ThinLTOPostLink:
    return Phase::ThinLink;
  case ThinOrFullLTOPhase::FullLTOPreLink:
    return Phase::FullPreLink;
  case ThinOrFullLTOPhase::FullLTOPostLink:
    return Phase::FullLink;
  default:
    return Phase::NoLto;
  }
}

class Advisor : public InlineAdvisor {
public:
  Advisor(Module &M, FunctionAnalysisManager &FAM, InlineParams Params, InlineContext Context)
      : InlineAdvisor(M, FAM, Context), Params(Params), Stock(M, FAM, Params, Context),
        H(M, FAM, PipelineInstrumentation),
        Rust(ounce_advisor_create(&H, phaseOf(Context.LTOPhase))) {}

  ~Advisor() override {
    if (Rust)
      ounce_advisor_destroy(Rust);
  }

  void onPassEntry(LazyCallGraph::SCC *Component) override {
    if (!Rust || !Component)
      return;
    SmallVector<uint32_t> Members;
    for (LazyCallGraph::Node &Member : *Component)
      Members.push_back(H.idOf(Member.getFunction()));
    ounce_advisor_enter(Rust, Members.data(), Members.size());
  }

private:
  std::unique_ptr<InlineAdvice> getAdviceImpl(CallBase &Site) override {
    Function &Caller = *Site.getCaller();
    if (!Rust || !Caller.hasMinSize())
      return Stock.getAdvice(Site);
    InlineCost Cost = costOf(Site);
    Question Asked{&Site,
                   Cost.isVariable() ? Cost.getCost() : 0,
                   Cost.isVariable() ? Cost.getThreshold() : 0,
                   H.idOf(Caller),
                   H.idOf(*Site.getCalledFunction()),
                   Cost && !isDeferred(Site),
                   isOptional(Cost)};
    bool ShouldInline = ounce_advisor_advise(Rust, &Asked);
    return std::make_unique<Advice>(this, Rust, Site, getCallerORE(Site), Cost, ShouldInline);
  }

  // What LLVM's own advisor computes, without the remarks that it would emit on the way.
  InlineCost costOf(CallBase &Site) {
    auto &Outer = FAM.getResult<ModuleAnalysisManagerFunctionProxy>(*Site.getCaller());
    return inlineCost(
        FAM, Site, Params, FAM.getResult<TargetIRAnalysis>(*Site.getCalledFunction()),
        [&](Function &F) -> AssumptionCache & { return FAM.getResult<AssumptionAnalysis>(F); },
        [&](Function &F) -> const TargetLibraryInfo & {
          return FAM.getResult<TargetLibraryAnalysis>(F);
        },
        [&](Function &F) -> BlockFrequencyInfo & {
          return FAM.getResult<BlockFrequencyAnalysis>(F);
        },
        Outer.getCachedResult<ProfileSummaryAnalysis>(M), nullptr);
  }

  // With a profile, LLVM may pass over a cheap call so that the caller stays inlinable.
  bool isDeferred(CallBase &Site) {
    if (!Params.EnableDeferral.value_or(false))
      return false;
    auto &Target = FAM.getResult<TargetIRAnalysis>(*Site.getCalledFunction());
    auto CostOf = [&](CallBase &Other) { return costOf(Other); };
    return !stockInlines(Site, Target, CostOf, getCallerORE(Site), /*EnableDeferral=*/true);
  }

  InlineParams Params;
  DefaultInlineAdvisor Stock;
  Host H;
  RustAdvisor *Rust;
};
} // namespace

thread_local PassInstrumentationCallbacks *PipelineInstrumentation;

InlineAdvisor *createAdvisor(Module &M, FunctionAnalysisManager &FAM, InlineParams Params,
                             InlineContext Context) {
  if (Context.Pass != InlinePass::EarlyInliner)
    return new Advisor(M, FAM, Params, Context);
  // A profile describes the code that this inliner leaves, so it must leave stock's.
  Host H(M, FAM);
  ounce_restore_forced(&H);
  return new DefaultInlineAdvisor(M, FAM, Params, Context);
}
} // namespace ounce
