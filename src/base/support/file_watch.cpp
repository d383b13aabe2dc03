#include "base/support/file_watch.h"

#include "base/support/fail.h"

namespace dtrans {

FileWatch::FileWatch(std::shared_ptr<const File> file, std::uint64_t size,
                     std::optional<Stamp> verified, std::function<bool()> is_intact)
    : file_(std::move(file)), size_(size), is_intact_(std::move(is_intact)), verified_(verified) {}

// The stamp also moves for `touch`, `chmod` or deleting the file, so only the content decides.
void FileWatch::require_intact() {
  const std::scoped_lock lock(mutex_);
  const Stamp stamp = file_->stamp();
  if (stamp == verified_) return;
  const bool is_settled = stamp.is_settled();
  if (stamp.size != size_ || !is_intact_()) {
    fail(ErrorKind::bad_input,
         "{} was changed while in use. To replace a model that is running, write the new one under "
         "another name and rename it.",
         quote_path(file_->path()));
  }
  if (is_settled) verified_ = stamp;
}

}  // namespace dtrans
