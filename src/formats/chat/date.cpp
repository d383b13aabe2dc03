#include "formats/chat/date.h"

#include <array>
#include <clocale>
#include <ctime>

#include "base/support/fail.h"
#include "base/support/strings.h"
#include "base/support/utf8.h"

namespace dtrans::chat {

Date today() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  ::localtime_r(&now, &local);
  return std::chrono::year(local.tm_year + 1900) / (local.tm_mon + 1) / local.tm_mday;
}

Date parse_date(std::string_view text) {
  if (text.empty()) return today();
  if (text.size() == 10 && text[4] == '-' && text[7] == '-') {
    const auto part = [&](std::size_t start, std::size_t length) {
      return parse_number<std::uint16_t>(text.substr(start, length)).value_or(0);
    };
    const auto date = std::chrono::year(part(0, 4)) / part(5, 2) / part(8, 2);
    if (date.ok() && part(0, 4) >= 1970) return date;
  }
  fail(ErrorKind::invalid_argument, "the date must be a day from 1970 on, as YYYY-MM-DD, not {}",
       quote(text));
}

std::string format_date(Date date, const std::string& format) {
  static auto* const english = ::newlocale(LC_TIME_MASK, "C", nullptr);
  const std::time_t midnight = std::chrono::seconds(date.time_since_epoch()).count();
  std::tm fields{};
  ::gmtime_r(&midnight, &fields);
  std::array<char, 1024> text{};
  return {text.data(), ::strftime_l(text.data(), text.size(), format.c_str(), &fields, english)};
}

}  // namespace dtrans::chat
