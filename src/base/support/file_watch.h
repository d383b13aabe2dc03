// A mapped file shows at once whatever another program writes to it. This notices that, for the
// price of one system call while nothing happens to the file.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "base/support/file.h"

namespace dtrans {

class FileWatch {
 public:
  /// `verified` is the file's stamp from before its content was last found to be right, if that
  /// stamp had settled. `is_intact` checks the content again.
  FileWatch(std::shared_ptr<const File> file, std::uint64_t size, std::optional<Stamp> verified,
            std::function<bool()> is_intact);

  /// Throws if the content has changed. A write moves the stamp before the content, so if this
  /// returns, what was read from the mapping before the call was right. Safe from several threads.
  void require_intact();

 private:
  std::shared_ptr<const File> file_;
  std::uint64_t size_;
  std::function<bool()> is_intact_;
  std::mutex mutex_;
  std::optional<Stamp> verified_;
};

}  // namespace dtrans
