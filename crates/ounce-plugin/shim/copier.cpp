#include "copier.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace ounce {
namespace {
// Without debug metadata, `-g` costs nothing here and changes nothing.
Instruction *append(Instruction &Original, BasicBlock *To) {
  Instruction *Copy = Original.clone();
  Copy->setDebugLoc({});
  Copy->setMetadata(LLVMContext::MD_DIAssignID, nullptr);
  Copy->insertInto(To, To->end());
  return Copy;
}

// Assembly can depend on macros, include paths and options that only the host has.
InlineAsm *withNops(const InlineAsm &Original) {
  std::string Nops;
  for (StringRef Line : split(Original.getAsmString(), '\n'))
    for (StringRef Statement : split(Line, ';'))
      Nops += Statement.trim().empty() ? "" : "nop\n";
  return InlineAsm::get(Original.getFunctionType(), Nops, Original.getConstraintString(),
                        Original.hasSideEffects(), Original.isAlignStack(), Original.getDialect(),
                        Original.canThrow());
}
} // namespace

Copier::Copier(const Module &From, Module &To) : To(To) {
  To.setDataLayout(From.getDataLayout());
  To.setTargetTriple(From.getTargetTriple());
  SmallVector<Module::ModuleFlagEntry> Flags;
  From.getModuleFlagsMetadata(Flags);
  // The flags that are lists can name functions, and do not affect code generation.
  for (const auto &[Behavior, Key, Value] : Flags)
    if (Behavior != Module::Append && Behavior != Module::AppendUnique)
      To.addModuleFlag(Behavior, Key->getString(), Value);
}

Function *Copier::copy(Function &Original) {
  auto *Copy = cast<Function>(declare(Original, Original.getName() + ".trial"));
  copyBody(Original, *Copy);
  // Those would leave no symbol to measure.
  if (!Original.hasAvailableExternallyLinkage() && !Original.hasPrivateLinkage())
    Copy->setLinkage(Original.getLinkage());
  for (Instruction &I : instructions(Copy))
    if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->getCalledOperand() == map(&Original))
      Call->setCalledOperand(Copy);
  return Copy;
}

Function *Copier::excerpt(CallBase &Site) {
  SmallVector<Type *> Parameters;
  for (Value *Argument : Site.args())
    Parameters.push_back(Argument->getType());
  Function *Copy = Function::Create(FunctionType::get(Site.getType(), Parameters, false),
                                    GlobalValue::ExternalLinkage, "excerpt.trial", &To);
  Copy->addFnAttrs(AttrBuilder(To.getContext(), Site.getCaller()->getAttributes().getFnAttrs()));
  SmallVector<Value *> Arguments;
  for (auto [Argument, Parameter] : zip(Site.args(), Copy->args()))
    Arguments.push_back(isa<Constant>(Argument) ? map(Argument) : &Parameter);
  BasicBlock *Block = BasicBlock::Create(To.getContext(), "", Copy);
  CallInst *Call =
      CallInst::Create(cast<Function>(map(Site.getCalledFunction())), Arguments, "", Block);
  Call->setCallingConv(Site.getCallingConv());
  ReturnInst::Create(To.getContext(), Site.getType()->isVoidTy() ? nullptr : Call, Block);
  return Copy;
}

Function *Copier::define(Function &Original) {
  auto *Copy = cast<Function>(map(&Original));
  if (Copy->isDeclaration())
    copyBody(Original, *Copy);
  return Copy;
}

void Copier::copyBody(Function &Original, Function &Copy) {
  if (Original.hasPersonalityFn())
    Copy.setPersonalityFn(cast<Constant>(map(Original.getPersonalityFn())));
  Copy.setMetadata(LLVMContext::MD_prof, Original.getMetadata(LLVMContext::MD_prof));
  for (auto [From, Argument] : zip(Original.args(), Copy.args()))
    Map[&From] = &Argument;
  for (BasicBlock &Block : Original) {
    BasicBlock *New = BasicBlock::Create(To.getContext(), "", &Copy);
    Map[&Block] = New;
    if (BlockAddress *Address = BlockAddress::lookup(&Block))
      Map[Address] = BlockAddress::get(New);
    for (Instruction &I : Block)
      if (!isa<DbgInfoIntrinsic>(I))
        Map[&I] = append(I, New);
  }
  for (Instruction &I : instructions(Copy))
    RemapInstruction(&I, Map, RF_NoModuleLevelChanges, nullptr, this);
}

void Copier::initializeVariables(uint64_t MaxBytes) {
  for (GlobalVariable *Original : std::exchange(Variables, {})) {
    if (To.getDataLayout().getTypeAllocSize(Original->getValueType()) > MaxBytes)
      continue;
    auto *Copy = cast<GlobalVariable>(map(Original));
    Copy->setInitializer(cast<Constant>(map(Original->getInitializer())));
    if (Original->hasLocalLinkage())
      Copy->setLinkage(Original->getLinkage());
  }
}

Value *Copier::map(Value *Original) {
  return MapValue(Original, Map, RF_NoModuleLevelChanges, nullptr, this);
}

Value *Copier::materialize(Value *Original) {
  if (isa<BlockAddress>(Original))
    return Constant::getNullValue(Original->getType());
  if (auto *Assembly = dyn_cast<InlineAsm>(Original))
    return withNops(*Assembly);
  if (auto *Variable = dyn_cast<GlobalVariable>(Original);
      Variable && Variable->hasDefinitiveInitializer())
    Variables.push_back(Variable);
  auto *Global = dyn_cast<GlobalValue>(Original);
  return Global ? declare(*Global, Global->getName()) : nullptr;
}

GlobalObject *Copier::declare(GlobalValue &Original, const Twine &Name) {
  auto Linkage = Original.hasExternalWeakLinkage() ? GlobalValue::ExternalWeakLinkage
                                                   : GlobalValue::ExternalLinkage;
  GlobalObject *Copy;
  if (auto *Type = dyn_cast<FunctionType>(Original.getValueType())) {
    Function *New = Function::Create(Type, Linkage, Original.getAddressSpace(), Name, &To);
    if (auto *F = dyn_cast<Function>(&Original)) {
      New->setAttributes(F->getAttributes());
      New->setCallingConv(F->getCallingConv());
      New->setAlignment(F->getAlign());
    }
    Copy = New;
  } else {
    auto *Variable = dyn_cast<GlobalVariable>(&Original);
    auto *New = new GlobalVariable(To, Original.getValueType(), Variable && Variable->isConstant(),
                                   Linkage, nullptr, Name, nullptr, Original.getThreadLocalMode(),
                                   Original.getAddressSpace());
    New->setAlignment(Variable ? Variable->getAlign() : MaybeAlign());
    Copy = New;
  }
  Copy->setVisibility(Original.getVisibility());
  Copy->setDSOLocal(Original.isDSOLocal());
  Copy->setUnnamedAddr(Original.getUnnamedAddr());
  if (isa<GlobalVariable>(Original) && Original.hasSection())
    Copy->setSection(Original.getSection());
  return Copy;
}
} // namespace ounce
