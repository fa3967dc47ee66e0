#include <sys/mman.h>
#include <unistd.h>

#include "ringops/ops.h"

namespace ringops {

void detail::advise_huge_pages(uintptr_t address, size_t bytes) {
  const size_t skipped = -address % sysconf(_SC_PAGESIZE);
  if (bytes <= skipped) return;
  // It is only advice, so a refusal does not matter.
  madvise(reinterpret_cast<void*>(address + skipped), bytes - skipped, MADV_HUGEPAGE);
}

}  // namespace ringops
