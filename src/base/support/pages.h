// Large buffers straight from the operating system.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

namespace dtrans {

class File;
class FileWatch;

/// Zeroed and page-aligned. A page takes memory only once it is written.
class Pages {
 public:
  Pages() = default;
  /// `purpose` is for the error, if there is no room.
  Pages(std::size_t bytes, std::string_view purpose);

  /// A file's first `bytes`, from `offset` on, for reading only. If it shrinks, reading what is
  /// gone raises SIGBUS.
  static Pages map(const File& file, std::size_t bytes, std::size_t offset);

  /// Has `require_intact` ask `watch`, here and in later copies.
  void watch_with(std::shared_ptr<FileWatch> watch) { watch_ = std::move(watch); }
  /// Throws if these are a watched file's pages, and it has changed.
  void require_intact() const;

  /// A file, made `bytes` long, which takes all that is written.
  static Pages share(const File& file, std::size_t bytes);

  template <class T>
  [[nodiscard]] T* at(std::size_t byte_offset = 0) const {
    return reinterpret_cast<T*>(start_ + byte_offset);
  }

 private:
  std::shared_ptr<void> mapping_;
  std::shared_ptr<FileWatch> watch_;
  std::byte* start_ = nullptr;
};

/// Throws unless this machine has `bytes` of memory in all.
void require_memory(std::size_t bytes, std::string_view purpose);

}  // namespace dtrans
