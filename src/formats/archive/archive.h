// The `.dtrans` file: a compiled model, whole. See docs/dtrans-files.md.
#pragma once

#include <filesystem>
#include <optional>

#include "base/support/file.h"
#include "formats/archive/manifest.h"
#include "formats/tokenizer/pipeline.h"

namespace dtrans::archive {

inline constexpr std::uint32_t kVersion = 4;

/// Also true if the file ends within the magic, or one byte of that is wrong.
bool starts_like_archive(std::string_view start);

/// An earlier file at `path` is replaced only once the new one is complete. `tokenizer` may be
/// null. Returns what Archive::checksum will.
std::uint64_t write(const std::filesystem::path& path, const Contents& contents,
                    const tokenizer::Pipeline* tokenizer, const Monitor& monitor);

/// Each part's checksum is checked as that part is asked for.
class Archive {
 public:
  explicit Archive(const std::filesystem::path& path);

  /// The program in it has no data.
  [[nodiscard]] const Contents& contents() const { return contents_; }
  [[nodiscard]] std::optional<tokenizer::Pipeline> tokenizer() const;
  /// The program's data is mapped, and notices if the file changes.
  [[nodiscard]] compiler::Program map_program(std::size_t threads, const Monitor& monitor) const;
  /// The program no longer needs the file.
  [[nodiscard]] compiler::Program read_program(std::size_t threads, const Monitor& monitor) const;

  /// The checksum of the header, which holds the checksums of all the rest.
  [[nodiscard]] std::uint64_t checksum() const { return checksum_; }

  struct Section {
    std::uint64_t bytes = 0;
    std::uint64_t checksum = 0;
  };

 private:
  [[nodiscard]] std::string read_section(std::uint64_t offset, const Section& section,
                                         std::string_view name) const;

  std::shared_ptr<const File> file_;
  std::uint64_t size_ = 0;
  std::uint64_t checksum_ = 0;
  Section data_;
  Section tokenizer_;
  Contents contents_;
};

}  // namespace dtrans::archive
