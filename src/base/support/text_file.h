// Text files as editors really save them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace dtrans {

inline constexpr std::size_t kLargestTextFile = std::size_t{256} << 20;

/// What becomes of a file that has NUL bytes and no byte order mark. NUL is valid UTF-8, but is
/// nearly always a sign of another encoding.
enum class Nuls : bool { refuse, keep };

/// Valid UTF-8 from UTF-8, or from UTF-16 with a byte order mark. The mark is dropped.
std::string decode_text(std::string bytes, const std::filesystem::path& name,
                        Nuls nuls = Nuls::refuse);

std::string read_text_file(const std::filesystem::path& path, Nuls nuls = Nuls::refuse);

/// Turns CRLF into LF if every line ends so, and says whether it did. Mixed endings are left:
/// no editor chose them, so they are content.
bool convert_windows_line_ends(std::string& text);

}  // namespace dtrans
