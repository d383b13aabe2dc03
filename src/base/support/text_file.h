// Text files as editors really save them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace dtrans {

inline constexpr std::size_t kLargestTextFile = std::size_t{256} << 20;

/// NUL is valid UTF-8, and a prompt may hold one. In a file that has a syntax, such as JSON, it
/// means that the file is binary or in another encoding.
enum class Nuls : bool { refuse, keep };

/// Valid UTF-8 from UTF-8, or from UTF-16 with a byte order mark. The mark is dropped.
std::string decode_text(std::string bytes, const std::filesystem::path& name,
                        Nuls nuls = Nuls::refuse);

std::string read_text_file(const std::filesystem::path& path, Nuls nuls = Nuls::refuse);

/// Turns CRLF into LF if every line ends so, and says whether it did. Mixed endings are left:
/// no editor chose them, so they are content.
bool convert_windows_line_ends(std::string& text);

/// For a message to the user, if `text` holds a NUL.
std::optional<std::string> describe_nul(std::string_view text, const std::filesystem::path& name);

}  // namespace dtrans
