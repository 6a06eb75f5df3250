// The C++ types behind the pointers of `bridge.h`, which the build generates from `src/ffi.rs`.
#pragma once

#include "llvm-c/Types.h"
#include "llvm/IR/Instructions.h"

#include <string>

namespace ounce {
using FunctionRef = llvm::Function *;
using CallRef = llvm::CallBase *;
using InstructionRef = llvm::Instruction *;
using CppString = std::string;
} // namespace ounce
