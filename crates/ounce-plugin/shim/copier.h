// Copies functions into another module of the same context. The original functions, their uses
// and the order of those uses stay as they were.
#pragma once

#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

namespace ounce {
class Copier final : llvm::ValueMaterializer {
public:
  Copier(const llvm::Module &From, llvm::Module &To);

  // A new function with the original's body. Other code still refers to the declaration.
  llvm::Function *copy(llvm::Function &Original);
  // A new function that only makes this direct call, and takes its variable arguments as
  // parameters.
  llvm::Function *excerpt(llvm::CallBase &Site);
  // Gives the original's declaration a body, so that calls to it can be inlined.
  llvm::Function *define(llvm::Function &Original);
  // Loads from constants fold, and variables are merged, only if they have their contents.
  void initializeVariables(uint64_t MaxBytes);

private:
  llvm::Value *map(llvm::Value *Original);
  llvm::Value *materialize(llvm::Value *Original) override;
  llvm::GlobalObject *declare(llvm::GlobalValue &Original, const llvm::Twine &Name);
  void copyBody(llvm::Function &Original, llvm::Function &Copy);

  llvm::Module &To;
  llvm::ValueToValueMapTy Map;
  llvm::SmallVector<llvm::GlobalVariable *> Variables;
};
} // namespace ounce
