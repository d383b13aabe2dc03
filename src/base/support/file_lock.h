// One process at a time, also on a network file system that has no `flock`.
#pragma once

#include <filesystem>

#include "base/support/file.h"

namespace dtrans {

/// Without `flock`, the lock is the existence of a second file, PATH.soft, as it is for Hugging
/// Face's clients.
class FileLock {
 public:
  /// Creates the file if need be, and does not lock it yet.
  explicit FileLock(const std::filesystem::path& path) : file_(path, File::Mode::append) {}
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  /// False if another process holds it.
  bool try_lock();

  /// After `try_lock` has failed, what a user may have to do; or else empty.
  [[nodiscard]] std::string advice() const;

 private:
  bool try_soft_lock();

  File file_;
  std::filesystem::path marker_;
  bool holds_marker_ = false;
};

}  // namespace dtrans
