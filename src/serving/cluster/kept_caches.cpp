#include "serving/cluster/kept_caches.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace dtrans::cluster {
// A replay starts from a request's first row, so to replay them all, all must be refilled.
void KeptCaches::lend(std::span<Plan> plans) {
  const auto can_borrow = [](const Plan& it) {
    return it.session.device == Device::cpu && it.session.kernels != Kernels::reference &&
           !it.is_remote && it.replay_share < 1;
  };
  if (!std::ranges::all_of(plans, can_borrow)) return;
  while (files_.size() < plans.size()) {
    const int descriptor = ::memfd_create("dtrans-kv-cache", MFD_CLOEXEC);
    files_.emplace_back(fmt::format("/proc/{}/fd/{}", ::getpid(), descriptor), descriptor);
    if (::access(files_.back().path().c_str(), W_OK) == 0) continue;
    drop();
    return;
  }
  for (Plan& plan : plans) plan.cache = files_[plan.rank].path();
}

bool KeptCaches::outlast(Failure failure, std::span<const Card> cards) const {
  const bool spares_memory = failure == Failure::crash || failure == Failure::hang ||
                             failure == Failure::link || failure == Failure::launcher;
  return spares_memory && !files_.empty() && files_.size() == cards.size() &&
         std::ranges::none_of(cards, &Card::is_remote);
}

std::unique_ptr<File> borrow_cache(const Plan& plan) {
  if (plan.cache.empty()) return nullptr;
  auto file = std::make_unique<File>(plan.cache, ::open(plan.cache.c_str(), O_RDWR | O_CLOEXEC));
  if (file->descriptor() < 0 || ::flock(file->descriptor(), LOCK_EX) != 0)
    fail_with_errno("open the KV cache", plan.cache);
  return file;
}

}  // namespace dtrans::cluster
