// The C interface between the shim and Rust. `src/ffi.rs` is its other half.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <cstddef>
#include <cstdint>
#include <string>

namespace llvm {
class CallBase;
class Function;
} // namespace llvm

namespace ounce {
class Host;
struct RustAdvisor;

struct Text {
  const char *Data;
  size_t Size;

  llvm::StringRef ref() const { return {Data, Size}; }
};

struct Skip {
  llvm::Function *Function;
  Text Pass;
};
static_assert(sizeof(Skip) == 24);

struct Option {
  Text Name;
  Text Value;
};

struct Question {
  llvm::CallBase *Site;
  int64_t Cost;
  int64_t Threshold;
  uint32_t Caller;
  uint32_t Callee;
  bool DefaultIsInline;
  bool IsOptional;
};
static_assert(sizeof(Question) == 40);

struct Rehearsal {
  Text Pipeline;
  const uint32_t *Callees;
  size_t CalleeCount;
  uint64_t MaxConstantBytes;
  uint32_t Caller;
  uint32_t Rounds;
};
static_assert(sizeof(Rehearsal) == 48);

enum class Outcome : uint32_t { NotInlined, Inlined, InlinedAndCalleeDeleted };
enum class Phase : uint32_t { NoLto, ThinPreLink, ThinLink, FullPreLink, FullLink };

// Implemented in Rust. Errors are reported through the host.
extern "C" {
bool ounce_configure(const Option *Options, size_t Count);
RustAdvisor *ounce_advisor_create(Host *, Phase);
void ounce_advisor_enter(RustAdvisor *, const uint32_t *Functions, size_t Count);
bool ounce_advisor_advise(RustAdvisor *, const Question *);
void ounce_advisor_explain(RustAdvisor *, std::string *Out);
void ounce_advisor_record(RustAdvisor *, Outcome);
void ounce_advisor_destroy(RustAdvisor *);
bool ounce_release_forced(Host *);
void ounce_restore_forced(Host *);
bool ounce_choose_passes(Host *, bool IsForSize);
void ounce_print_sizes(Host *, std::string *Out);
}
} // namespace ounce
