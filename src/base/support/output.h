// The one rule for every file that a user names as an output. It is never an input of the same
// work. A regular file is replaced whole, or not at all. Anything else is written as a stream: `-`
// for standard output, a pipe, a device, or an open descriptor such as /dev/stdout.
#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include "base/support/replacement.h"
#include "base/support/temporary_folder.h"

namespace dtrans {

bool is_stream(const std::filesystem::path& output);
bool is_standard_output(const std::filesystem::path& output);

/// Throws if `output` is one of `inputs`, by any kind of link.
void require_not_among(const std::filesystem::path& output,
                       std::span<const std::filesystem::path> inputs);

/// Throws now what writing it would throw later. A stream is not opened, since the reader of a
/// pipe would take its closing for the end.
void require_writable(const std::filesystem::path& output);

class Output {
 public:
  explicit Output(const std::filesystem::path& path);

  void append(std::string_view bytes);
  void commit();

  /// A name under which another library can write the content, for `commit_from`. Where it can
  /// be, that is beside the output.
  std::filesystem::path scratch_file();
  /// Takes the content from that file, and removes it.
  void commit_from(const std::filesystem::path& scratch);

 private:
  std::optional<Replacement> file_;
  std::optional<File> stream_;
  std::optional<TemporaryFolder> scratch_;
};

/// Also creates the folder.
void write_output(const std::filesystem::path& path, std::string_view content);

}  // namespace dtrans
