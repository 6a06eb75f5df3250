// Skips optional passes and sets options for single functions, through the gate that LLVM has for
// bisection.

#include "bridge.h"
#include "host.h"
#include "options.h"
#include "versions.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/Passes/StandardInstrumentations.h"

using namespace llvm;

namespace ounce {
namespace {
// No later pass reads an option that a function can be given.
constexpr StringLiteral LastPassWithOptions[] = {"block-placement",
                                                 "Branch Probability Basic Block Placement"};

class Gate final : public OptPassGate {
public:
  Gate(LLVMContext &Context, bool InOptimiser)
      : Earlier(Context.getOptPassGate()), Asker(Context), InOptimiser(InOptimiser) {}

  void add(Function &F, StringRef Name, bool IsOption) {
    if (Members.empty() || Members.back() != &F)
      Members.emplace_back(&F);
    if (IsOption)
      OptionsByFunction[F.getName()].push_back(Name.str());
    else
      FunctionsByPass[Name].insert(F.getName());
  }

  void onArrival(Function &F, std::function<void(Function &)> Action) {
    Arrivals[F.getName()] = std::move(Action);
  }

  // The optimiser asks a gate only if one was enabled when its pipeline was built.
  void joinOptimiser(PassInstrumentationCallbacks &Callbacks) {
    if (!Earlier.isEnabled())
      Asker.registerCallbacks(Callbacks);
  }

  bool isEnabled() const override { return true; }

  bool shouldRunPass(StringRef Pass, StringRef Subject) OUNCE_GATE_CONST override {
    bool IsAllowed = !Earlier.isEnabled() || Earlier.shouldRunPass(Pass, Subject);
    if (InOptimiser ? Pass == PassBeforeUnownedLoops : is_contained(PassAfterLoopPasses, Pass))
      Last = subjectOf(Pass, Subject);
    if (!Arrivals.empty() && Subject.starts_with("function ("))
      arrive(subjectOf(Pass, Subject));
    if (!OptionsByFunction.empty())
      takeOptionsOf(subjectOf(Pass, Subject), Pass);
    auto Skipping = FunctionsByPass.find(Pass);
    Function *F = Skipping == FunctionsByPass.end() ? nullptr : subjectOf(Pass, Subject);
    return IsAllowed && !(F && Skipping->second.contains(F->getName()));
  }

private:
  // The back end is at `F`, or with null at a pass over the whole module.
  void takeOptionsOf(Function *F, StringRef Pass) const {
    bool IsNext = std::exchange(OptionsOwner, F) != F;
    // Nothing tells when the last function is done, and another module may follow it.
    if (std::exchange(IsAtLastReader, is_contained(LastPassWithOptions, Pass)) || IsNext)
      Overrides.restore();
    if (!IsNext)
      return;
    for (const std::string &Assignment : OptionsByFunction.lookup(F ? F->getName() : ""))
      Overrides.set(Assignment);
  }

  void arrive(Function *F) const {
    if (auto Found = F ? Arrivals.find(F->getName()) : Arrivals.end(); Found != Arrivals.end()) {
      Found->second(*F);
      Arrivals.erase(Found);
    }
  }

  Function *subjectOf(StringRef Pass, StringRef Subject) const {
    auto Alive = find_if(Members, [](const WeakVH &Member) -> bool { return Member; });
    if (Alive == Members.end())
      return nullptr;
    Module &M = *cast<Function>(*Alive)->getParent();
    auto *Previous = cast_or_null<Function>(Last);
    if (InOptimiser && Subject.starts_with("loop %"))
      return M.getFunction(Subject.split(" in function ").second);
    if (InOptimiser)
      return is_contained(PassesOfUnownedLoops, Pass) ? Previous : M.getFunction(Subject);
    if (Subject != "loop" && Subject != "function ()")
      return Subject.consume_front("function (") ? M.getFunction(Subject.drop_back()) : nullptr;
    // The back end does not say whose loop it is, but it takes the functions in order.
    // It starts again where a host generates both assembly and an object.
    for (auto Start : {Previous ? std::next(Previous->getIterator()) : M.end(), M.begin()})
      for (Function &F : make_range(Start, M.end()))
        if (!F.isDeclaration())
          return &F;
    return nullptr;
  }

  OptPassGate &Earlier;
  OptPassGateInstrumentation Asker;
  bool InOptimiser;
  StringMap<StringSet<>> FunctionsByPass;
  StringMap<SmallVector<std::string, 0>> OptionsByFunction;
  mutable OptionOverrides Overrides;
  mutable const Function *OptionsOwner = nullptr;
  mutable bool IsAtLastReader = false;
  // What to do when the back end first asks about a function.
  mutable StringMap<std::function<void(Function &)>> Arrivals;
  // They lead to the module for as long as it lives.
  SmallVector<WeakVH> Members;
  // The function of the latest pass that marks where loop passes start or end.
  mutable WeakVH Last;
};
} // namespace

extern "C" bool ounce_option_is_free(Text Assignment) {
  return OptionOverrides::findFree(refOf(Assignment));
}

extern "C" void ounce_host_gate(Host *H, const GateEntry *Entries, size_t Count, bool InOptimiser) {
  auto Made = std::make_unique<Gate>(H->Context, InOptimiser);
  for (const GateEntry &One : ArrayRef(Entries, Count)) {
    Made->add(*One.function, refOf(One.name), One.is_option);
    if (One.remark)
      Made->onArrival(
          *One.function,
          [Said = *One.remark, Message = refOf(One.remark->message).str()](Function &F) mutable {
            Said.message = textOf(Message);
            ounce_function_remark(&F, &Said);
          });
  }
  H->Context.setOptPassGate(*Made);
  if (InOptimiser && H->Instrumentation)
    Made->joinOptimiser(*H->Instrumentation);
  // A context does not own its gate, and the host's may generate code later on another thread.
  if (H->Gates)
    H->Gates->push_back(std::move(Made));
  else
    (void)Made.release();
}
} // namespace ounce
