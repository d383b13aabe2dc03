// What a file's first bytes say that it is.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace dtrans {

/// Throws if a file's first bytes show that it is something else than `expected`,
/// such as a Git LFS pointer or a web page.
void refuse_impostor(std::string_view start, const std::filesystem::path& path,
                     std::string_view expected);

/// For our own formats: throws if a later dtrans wrote it.
void require_readable_version(const std::filesystem::path& path, std::uint64_t version,
                              std::uint64_t newest);

}  // namespace dtrans
