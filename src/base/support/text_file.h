// Text files as editors really save them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace dtrans {

inline constexpr std::size_t kLargestTextFile = std::size_t{256} << 20;

/// Valid UTF-8 from UTF-8, or from UTF-16 with a byte order mark. The mark is dropped.
std::string decode_text(std::string bytes, const std::filesystem::path& name);

std::string read_text_file(const std::filesystem::path& path);

/// Turns CRLF into LF if every line ends so, and says whether it did. Mixed endings are left:
/// no editor chose them, so they are content.
bool convert_windows_line_ends(std::string& text);

}  // namespace dtrans
