// A clang as vendors link it: statically, with only the Arm target. It has no assembler for `.s`.

#include "clang/Basic/DiagnosticOptions.h"
#include "clang/Driver/Compilation.h"
#include "clang/Driver/Driver.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/TextDiagnosticPrinter.h"
#include "clang/FrontendTool/Utils.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/TargetSelect.h"

using namespace clang;

static bool compile(ArrayRef<const char *> Words, DiagnosticsEngine &Diagnostics) {
  LLVMInitializeARMTargetInfo();
  LLVMInitializeARMTarget();
  LLVMInitializeARMTargetMC();
  LLVMInitializeARMAsmPrinter();
  LLVMInitializeARMAsmParser();
  CompilerInstance Compiler;
  if (!CompilerInvocation::CreateFromArgs(Compiler.getInvocation(), Words.drop_front(2),
                                          Diagnostics, Words[0]))
    return false;
  Compiler.createVirtualFileSystem();
  Compiler.createDiagnostics();
  return ExecuteCompilerInvocation(&Compiler);
}

static bool drive(ArrayRef<const char *> Words, DiagnosticsEngine &Diagnostics) {
  std::string Path = llvm::sys::fs::getMainExecutable(Words[0], nullptr);
  driver::Driver Driver(Path, "thumbv7em-none-eabi", Diagnostics);
  std::unique_ptr<driver::Compilation> Jobs(Driver.BuildCompilation(Words));
  SmallVector<std::pair<int, const driver::Command *>> Failed;
  return Jobs && !Jobs->containsError() && !Driver.ExecuteCompilation(*Jobs, Failed) &&
         Failed.empty();
}

int main(int Count, const char **Words) {
  llvm::InitLLVM Process(Count, Words);
  DiagnosticOptions Options;
  DiagnosticsEngine Diagnostics(DiagnosticIDs::create(), Options,
                                new TextDiagnosticPrinter(llvm::errs(), Options));
  bool IsCompiler = Count > 1 && StringRef(Words[1]) == "-cc1";
  return !(IsCompiler ? compile : drive)(ArrayRef(Words, Count), Diagnostics);
}
