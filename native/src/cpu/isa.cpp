// Chooses the instruction set.
#include <atomic>
#include <cctype>

#include "core/system.h"
#include "core/text.h"
#include "cpu/kernels.h"
#include "ringops/runtime.h"

namespace ringops {
namespace cpu {

namespace avx512 {
extern const Kernels kernels;
}
namespace avx2 {
extern const Kernels kernels;
}
namespace neon {
extern const Kernels kernels;
}
namespace baseline {
extern const Kernels kernels;
}

namespace {

struct Isa {
  const char* name;
  const Kernels* kernels;
  bool (*supported)();
};

constexpr Isa kIsas[] = {
#if defined(__x86_64__)
    {"avx512", &avx512::kernels,
     []() -> bool {
       return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
              __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
     }},
    // Every CPU with AVX2 has F16C.
    {"avx2", &avx2::kernels, []() -> bool { return __builtin_cpu_supports("avx2"); }},
#elif defined(__aarch64__)
    {"neon", &neon::kernels, [] { return true; }},
#endif
    {"baseline", &baseline::kernels, [] { return true; }},
};

const Isa* choose() {
  // Every op comes here before it writes, so a bad thread count fails small ones and large alike.
  get_num_threads();
  const std::string wanted = setting("RINGOPS_ISA");
  std::string name;  // "AVX-512" is "avx512".
  for (const unsigned char letter : wanted) {
    if (letter != '-' && letter != '_') name += std::tolower(letter);
  }
  for (const Isa& isa : kIsas) {
    if (isa.supported() && (wanted.empty() || name == isa.name)) return &isa;
  }
  reject("RINGOPS_ISA is '", wanted, "'; this CPU runs ", join(available_isas()));
}

// Not a local static: a fork during its guarded initialisation would leave the child waiting.
std::atomic<const Isa*> chosen{nullptr};

const Isa& active() {
  if (!chosen) chosen = choose();
  return *chosen;
}

}  // namespace

const Kernels& kernels() { return *active().kernels; }

}  // namespace cpu

std::string active_isa() { return cpu::active().name; }

std::vector<std::string> available_isas() {
  std::vector<std::string> names;
  for (const cpu::Isa& isa : cpu::kIsas) {
    if (isa.supported()) names.emplace_back(isa.name);
  }
  return names;
}

}  // namespace ringops
