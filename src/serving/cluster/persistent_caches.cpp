#include "serving/cluster/persistent_caches.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace dtrans::cluster {
// A replay starts from a request's first row, so replaying every request needs a new prefill.
void PersistentCaches::assign(std::span<RankConfig> configs) {
  const auto can_persist = [](const RankConfig& it) {
    return it.session.device == Device::cpu && it.session.kernels != Kernels::reference &&
           !it.is_remote && it.replay_share < 1;
  };
  if (!std::ranges::all_of(configs, can_persist)) return;
  while (files_.size() < configs.size()) {
    const int descriptor = ::memfd_create("dtrans-kv-cache", MFD_CLOEXEC);
    files_.emplace_back(fmt::format("/proc/{}/fd/{}", ::getpid(), descriptor), descriptor);
    if (::access(files_.back().path().c_str(), W_OK) == 0) continue;
    drop();
    return;
  }
  for (RankConfig& config : configs) config.cache = files_[config.rank].path();
}

bool PersistentCaches::survive(Failure failure, std::span<const Card> cards) const {
  const bool leaves_memory_intact = failure == Failure::crash || failure == Failure::hang ||
                                    failure == Failure::link || failure == Failure::launcher;
  return leaves_memory_intact && !files_.empty() && files_.size() == cards.size() &&
         std::ranges::none_of(cards, &Card::is_remote);
}

std::unique_ptr<File> open_persistent_cache(const RankConfig& config) {
  if (config.cache.empty()) return nullptr;
  auto file =
      std::make_unique<File>(config.cache, ::open(config.cache.c_str(), O_RDWR | O_CLOEXEC));
  if (file->descriptor() < 0 || ::flock(file->descriptor(), LOCK_EX) != 0)
    fail_with_errno("open the KV cache", config.cache);
  return file;
}

}  // namespace dtrans::cluster
