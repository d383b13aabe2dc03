#include "base/support/signature.h"

#include <array>

#include "base/support/fail.h"
#include "base/support/file.h"

namespace dtrans {

namespace fs = std::filesystem;

void refuse_impostor(std::string_view start, const fs::path& path, std::string_view expected) {
  struct Signature {
    std::string_view prefix;
    std::string_view meaning;
  };
  constexpr auto kSignatures = std::to_array<Signature>({
      {"version https://git-lfs", "a Git LFS pointer (run `git lfs pull` to get the real file)"},
      {"<!DOCTYPE", "a web page"},
      {"<!doctype", "a web page"},
      {"<html", "a web page"},
      {"PK\x03\x04", "a zip archive, such as a PyTorch checkpoint"},
      {"\x80\x02\x8A\x0A", "a PyTorch pickle"},
      {"GGUF", "a GGUF file"},
  });
  if (start.empty()) fail(ErrorKind::bad_input, "{} is empty, not {}", quote_path(path), expected);
  for (const auto& [prefix, meaning] : kSignatures) {
    if (start.starts_with(prefix)) {
      fail(ErrorKind::bad_input, "{} is {}, not {}", quote_path(path), meaning, expected);
    }
  }
}

void require_readable_version(const fs::path& path, std::uint64_t version, std::uint64_t newest) {
  if (version <= newest) return;
  fail(ErrorKind::unsupported,
       "{} has format version {}, newer than the {} that this dtrans reads; update dtrans",
       quote_path(path), version, newest);
}

}  // namespace dtrans
