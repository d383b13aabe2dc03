// The day that a chat template sees. It has no time of day, so that a prompt repeats.
#pragma once

#include <chrono>
#include <string>

namespace dtrans::chat {

using Date = std::chrono::sys_days;

/// The date in the local time zone.
Date today();
/// Reads YYYY-MM-DD. An empty text means today.
Date parse_date(std::string_view text);
/// Formats as `strftime` does, in English.
std::string format_date(Date date, const std::string& format);

}  // namespace dtrans::chat
