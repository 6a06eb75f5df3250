#include "advisor.h"
#include "bridge.h"
#include "host.h"
#include "versions.h"

#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/Analysis/TargetTransformInfo.h"

using namespace llvm;

namespace ounce {
namespace {
// Reports the outcome to Rust, and words its remarks as LLVM does, followed by who decided.
class Advice : public InlineAdvice {
public:
  Advice(InlineAdvisor *Owner, AdvisorHandle *Rust, CallBase &Site, OptimizationRemarkEmitter &ORE,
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

  AdvisorHandle *Rust;
  InlineCost Cost;
};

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
  Advisor(Module &M, FunctionAnalysisManager &FAM, InlineParams Params, InlineContext Context,
          Pipeline &Shared)
      : InlineAdvisor(M, FAM, Context), Stock(M, FAM, Params, Context), H(M, FAM, Shared) {
    H.Params = Params;
    Rust = ounce_advisor_create(&H, Shared.ToLaterPasses.get(), phaseOf(Context.LTOPhase));
  }

  ~Advisor() override {
    if (Rust)
      ounce_advisor_destroy(Rust, H.Shared.ToLaterPasses.get());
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
    InlineCost Cost = H.costOf(Site);
    Question Asked = H.question(Site, Cost);
    Asked.default_is_inline = Cost && !isDeferred(Site);
    bool ShouldInline = ounce_advisor_advise(Rust, &Asked);
    return std::make_unique<Advice>(this, Rust, Site, getCallerORE(Site), Cost, ShouldInline);
  }

  // With a profile, LLVM may pass over a cheap call so that the caller stays inlinable.
  bool isDeferred(CallBase &Site) {
    if (!H.Params.EnableDeferral.value_or(false))
      return false;
    auto &Target = FAM.getResult<TargetIRAnalysis>(*Site.getCalledFunction());
    auto CostOf = [&](CallBase &Other) { return H.costOf(Other); };
    return !stockInlines(Site, Target, CostOf, getCallerORE(Site), /*EnableDeferral=*/true);
  }

  DefaultInlineAdvisor Stock;
  Host H;
  AdvisorHandle *Rust;
};
} // namespace

InlineAdvisor *createAdvisor(Module &M, FunctionAnalysisManager &FAM, InlineParams Params,
                             InlineContext Context) {
  if (M.empty()) {
    // There is nothing to advise on, but a bad setting is still reported, and a log still written.
    Pipeline Unused;
    Advisor Idle(M, FAM, Params, Context, Unused);
    return new DefaultInlineAdvisor(M, FAM, Params, Context);
  }
  Pipeline &Shared = FAM.getResult<PipelineAnalysis>(*M.begin()).Shared;
  if (Context.Pass != InlinePass::EarlyInliner)
    return new Advisor(M, FAM, Params, Context, Shared);
  // A profile describes the code that this inliner leaves, so it must leave stock's.
  Host H(M, FAM, Shared);
  ounce_restore_forced(&H);
  return new DefaultInlineAdvisor(M, FAM, Params, Context);
}
} // namespace ounce
