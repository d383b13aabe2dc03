#include "base/support/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/support/fail.h"
#include "base/support/file.h"
#include "base/support/file_watch.h"

namespace dtrans {

Pages::Pages(std::size_t bytes, std::string_view purpose) {
  // Streaming weights through small pages costs a TLB miss every 4 KiB.
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  // The rest of the room stays out of reach, so that an overrun faults at once and every time.
  const std::size_t room = bytes + 2 * kHugePage;
  void* const address =
      ::mmap(nullptr, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address != MAP_FAILED) {
    mapping_.reset(address, [room](void* mapped) { ::munmap(mapped, room); });
    start_ = static_cast<std::byte*>(address) + kHugePage -
             reinterpret_cast<std::uintptr_t>(address) % kHugePage;
  }
  if (start_ == nullptr || ::mprotect(start_, bytes, PROT_READ | PROT_WRITE) != 0)
    fail(ErrorKind::limit, "out of memory: {} needs {} MiB", purpose, room >> 20);
  ::madvise(start_, bytes, MADV_HUGEPAGE);
}

// It is mapped over pages of our own, for their alignment: some file systems can then use huge
// ones.
Pages Pages::map(const File& file, std::size_t bytes, std::size_t offset) {
  Pages pages(bytes, quote_path(file.path()));
  if (::mmap(pages.start_, bytes, PROT_READ, MAP_PRIVATE | MAP_FIXED, file.descriptor(), 0) ==
      MAP_FAILED)
    fail_with_errno("map", file.path());
  ::madvise(pages.start_, bytes, MADV_HUGEPAGE);
  pages.start_ += offset;
  return pages;
}

void Pages::require_intact() const {
  if (watch_) watch_->require_intact();
}

Pages Pages::share(const File& file, std::size_t bytes) {
  Pages pages(bytes, quote_path(file.path()));
  if (::ftruncate(file.descriptor(), static_cast<off_t>(bytes)) != 0 ||
      ::mmap(pages.start_, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file.descriptor(),
             0) == MAP_FAILED)
    fail_with_errno("map", file.path());
  return pages;
}

void require_memory(std::size_t bytes, std::string_view purpose) {
  const auto installed = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES)) *
                         static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  if (bytes > installed) {
    fail(ErrorKind::limit, "{} needs {} MiB of memory, but this machine has {} MiB", purpose,
         bytes >> 20, installed >> 20);
  }
}

}  // namespace dtrans
