// Tries inlining on copies in a scratch module. The host's functions, their uses and the order of
// those uses stay as they were.

#include "bridge.h"
#include "host.h"
#include "versions.h"

#include "llvm/Analysis/InlineCost.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace ounce {
namespace {
// Gives the scratch module a declaration of each global that the copied code names.
class Copier final : public ValueMaterializer {
public:
  explicit Copier(Module &Scratch) : Scratch(Scratch) {}

  Function *define(Function &Original) {
    // The address of a block cannot leave its module.
    if (any_of(Original, [](BasicBlock &Block) { return Block.hasAddressTaken(); }))
      return nullptr;
    auto *Copy = cast<Function>(map(&Original));
    if (Original.hasPersonalityFn())
      Copy->setPersonalityFn(cast<Constant>(map(Original.getPersonalityFn())));
    for (auto [From, To] : zip(Original.args(), Copy->args()))
      Map[&From] = &To;
    for (BasicBlock &Block : Original) {
      BasicBlock *To = BasicBlock::Create(Scratch.getContext(), "", Copy);
      Map[&Block] = To;
      for (Instruction &I : Block)
        if (!isa<DbgInfoIntrinsic>(I))
          Map[&I] = append(I, To);
    }
    for (Instruction &I : instructions(Copy))
      RemapInstruction(&I, Map, RF_NoModuleLevelChanges, nullptr, this);
    return Copy;
  }

  // Loads from constants fold only if the copies have their contents.
  void initialiseConstants(uint64_t MaxBytes) {
    for (GlobalVariable *Original : std::exchange(Constants, {})) {
      uint64_t Bytes = Scratch.getDataLayout().getTypeAllocSize(Original->getValueType());
      if (Bytes <= MaxBytes)
        cast<GlobalVariable>(map(Original))
            ->setInitializer(cast<Constant>(map(Original->getInitializer())));
    }
  }

private:
  Value *map(Value *Original) {
    return MapValue(Original, Map, RF_NoModuleLevelChanges, nullptr, this);
  }

  // Without debug metadata, `-g` costs nothing here and changes nothing.
  static Instruction *append(Instruction &Original, BasicBlock *To) {
    Instruction *Copy = Original.clone();
    Copy->setDebugLoc({});
    Copy->setMetadata(LLVMContext::MD_DIAssignID, nullptr);
    Copy->dropUnknownNonDebugMetadata({LLVMContext::MD_tbaa, LLVMContext::MD_range});
    Copy->insertInto(To, To->end());
    return Copy;
  }

  Value *materialize(Value *Original) override {
    if (isa<BlockAddress>(Original))
      return Constant::getNullValue(Original->getType());
    auto *Global = dyn_cast<GlobalValue>(Original);
    if (!Global)
      return nullptr;
    auto External = GlobalValue::ExternalLinkage;
    if (auto *Type = dyn_cast<FunctionType>(Global->getValueType())) {
      Function *Copy =
          Function::Create(Type, External, Global->getAddressSpace(), Global->getName(), &Scratch);
      if (auto *F = dyn_cast<Function>(Global)) {
        Copy->setAttributes(F->getAttributes());
        Copy->setCallingConv(F->getCallingConv());
      }
      return Copy;
    }
    auto *Variable = dyn_cast<GlobalVariable>(Global);
    bool IsKnown = Variable && Variable->isConstant() && Variable->hasDefinitiveInitializer();
    if (IsKnown)
      Constants.push_back(Variable);
    return new GlobalVariable(Scratch, Global->getValueType(), IsKnown, External, nullptr,
                              Global->getName(), nullptr, Global->getThreadLocalMode(),
                              Global->getAddressSpace());
  }

  Module &Scratch;
  ValueToValueMapTy Map;
  SmallVector<GlobalVariable *> Constants;
};

// No remark is hot enough to be emitted while this lives.
class WithoutRemarks {
public:
  explicit WithoutRemarks(LLVMContext &Context) : Context(Context) {
    if (!Context.isDiagnosticsHotnessThresholdSetFromPSI())
      Threshold = Context.getDiagnosticsHotnessThreshold();
    Context.setDiagnosticsHotnessThreshold(UINT64_MAX);
  }
  ~WithoutRemarks() { Context.setDiagnosticsHotnessThreshold(Threshold); }

private:
  LLVMContext &Context;
  std::optional<uint64_t> Threshold;
};

// Returns whether there was any such call.
bool inlineCalls(Function &Caller, ArrayRef<Function *> Callees) {
  SmallVector<CallBase *> Sites;
  for (Instruction &I : instructions(Caller))
    if (auto *Site = dyn_cast<CallBase>(&I);
        Site && is_contained(Callees, Site->getCalledFunction()))
      Sites.push_back(Site);
  for (CallBase *Site : Sites) {
    InlineFunctionInfo Unused;
    (void)InlineFunction(*Site, Unused);
  }
  return !Sites.empty();
}
} // namespace

struct Scratch {
  explicit Scratch(Host &Original) : M("scratch", Original.Context), H(M, Original.FAM) {
    M.setDataLayout(Original.M.getDataLayout());
    M.setTargetTriple(Original.M.getTargetTriple());
  }

  // The host's analysis manager knows the target, so it also serves the copies.
  ~Scratch() {
    for (Function &F : M)
      H.FAM.clear(F, "");
  }

  Module M;
  Host H;
};

extern "C" {
// The copy of the caller is the scratch host's function 0. Null if the rehearsal is not possible.
Scratch *ounce_scratch_create(Host *H, const Rehearsal *Plan) {
  if (!H->Simplification) {
    H->Simplification.emplace();
    cantFail(PassBuilder().parsePassPipeline(*H->Simplification, Plan->Pipeline.ref()));
  }
  auto Made = std::make_unique<Scratch>(*H);
  Copier Copies(Made->M);
  Function *Caller = Copies.define(*H->functionOf(Plan->Caller));
  SmallVector<Function *> Callees;
  for (uint32_t Id : ArrayRef(Plan->Callees, Plan->CalleeCount))
    if (Function &Callee = *H->functionOf(Id); isInlineViable(Callee).isSuccess())
      Callees.push_back(Copies.define(Callee));
  if (!Caller || is_contained(Callees, nullptr))
    return nullptr;
  Copies.initialiseConstants(Plan->MaxConstantBytes);
  WithoutRemarks Quiet(H->Context);
  for (uint32_t Round = 0; Round < Plan->Rounds && (inlineCalls(*Caller, Callees) || !Round);
       ++Round) {
    H->FAM.clear(*Caller, "");
    runPasses(*H->Simplification, *Caller, H->FAM);
  }
  Made->H.idOf(*Caller);
  return Made.release();
}

Host *ounce_scratch_host(Scratch *Made) { return &Made->H; }
void ounce_scratch_destroy(Scratch *Made) { delete Made; }
}
} // namespace ounce
