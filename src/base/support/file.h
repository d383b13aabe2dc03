// Files, with errors that name them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace dtrans {

/// The path in quotes, for a message.
std::string quote_path(const std::filesystem::path& path);

/// Throws an error such as "cannot read 'x': Permission denied" from `errno`.
[[noreturn]] void fail_with_errno(std::string_view verb, const std::filesystem::path& path);

/// Never throws: a path that cannot be looked at counts as absent.
bool path_exists(const std::filesystem::path& path);

class File {
 public:
  enum class Mode { read, append };

  explicit File(std::filesystem::path path, Mode mode = Mode::read);
  /// Takes over an open descriptor.
  File(std::filesystem::path path, int descriptor)
      : path_(std::move(path)), descriptor_(descriptor) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] std::uint64_t size() const;
  /// Changes whenever the content may have.
  [[nodiscard]] std::string identity() const;

  /// Fills all of `out`. Safe from several threads.
  void read_at(std::uint64_t offset, std::span<std::byte> out) const;
  [[nodiscard]] std::string read_string_at(std::uint64_t offset, std::size_t length) const;
  /// The first 64 bytes, or all if there are fewer: enough to tell what the file is.
  [[nodiscard]] std::string read_start() const;

  void append(std::string_view bytes);
  void truncate(std::uint64_t size);
  void sync();

 private:
  std::filesystem::path path_;
  int descriptor_;
};

/// Reads to the end, from a pipe too, and refuses more than `limit` bytes.
std::string read_to_end(int descriptor, const std::filesystem::path& name, std::size_t limit);

void create_folder(const std::filesystem::path& path);
void rename_file(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace dtrans
