// Files, with errors that name them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dtrans {

/// The path in quotes, for a message.
std::string quote_path(const std::filesystem::path& path);

/// Throws an error such as "cannot read 'x': Permission denied" from `errno`.
[[noreturn]] void fail_with_errno(std::string_view verb, const std::filesystem::path& path);

/// Never throws: a path that cannot be looked at counts as absent.
bool path_exists(const std::filesystem::path& path);

/// Whether both exist and are one file, by any kind of link. Never throws.
bool is_same_file(const std::filesystem::path& one, const std::filesystem::path& other);

/// What the file system says of a file. Times are nanoseconds since 1970.
struct Stamp {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::int64_t modified = 0;
  std::int64_t changed = 0;  ///< No program can set this back. A new link or mode moves it too.

  bool operator==(const Stamp&) const = default;

  /// Times are coarse, so a write that closely follows the last one may leave the stamp as it is.
  /// Once this is true, any write changes it.
  [[nodiscard]] bool is_settled() const;
};

class File {
 public:
  enum class Mode { read, append };

  explicit File(std::filesystem::path path, Mode mode = Mode::read);
  /// Takes over an open descriptor.
  File(std::filesystem::path path, int descriptor);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] Stamp stamp() const;
  /// Throws if it has been written to since it was opened.
  void require_unchanged() const;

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
  Stamp opened_;
};

/// Reads to the end, from a pipe too, and refuses more than `limit` bytes.
std::string read_to_end(int descriptor, const std::filesystem::path& name, std::size_t limit);

/// What lies directly in it, in order. Never throws: a folder that cannot be read is empty.
std::vector<std::filesystem::path> files_under(const std::filesystem::path& folder);

void create_folder(const std::filesystem::path& path);
void rename_file(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace dtrans
