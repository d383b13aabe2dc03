// Little-endian numbers and strings, one after another.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/support/file.h"

namespace dtrans {

static_assert(std::endian::native == std::endian::little);

/// Throws that the file is truncated, rather than read past its end.
class BinaryReader {
 public:
  /// `file` must outlive the reader.
  explicit BinaryReader(const File& file, std::uint64_t offset = 0)
      : file_(file), size_(file.size()), offset_(offset) {}

  [[nodiscard]] const std::filesystem::path& path() const { return file_.path(); }
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  [[nodiscard]] bool is_at_end() const { return offset_ >= size_; }

  /// Valid until the next read.
  std::string_view bytes(std::uint64_t count);

  template <class Number>
  Number read() {
    Number number{};
    const std::string_view stored = bytes(sizeof number);
    std::memcpy(&number, stored.data(), stored.size());
    return number;
  }

  /// Bytes after their count, which is a `Length`.
  template <class Length>
  std::string_view string() {
    return bytes(read<Length>());
  }

 private:
  const File& file_;
  std::uint64_t size_;
  std::uint64_t offset_;
  std::string buffer_;
  std::size_t used_ = 0;  // Bytes of the buffer that have been read.
};

struct BinaryWriter {
  std::string bytes;

  template <class Number>
  void write(Number number) {
    bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
  }

  /// After its length, in 32 bits.
  void string(std::string_view text) {
    write(static_cast<std::uint32_t>(text.size()));
    bytes += text;
  }
};

}  // namespace dtrans
