// The Trace Event format, which Perfetto opens.
#pragma once

#include <string>
#include <string_view>

namespace dtrans::page {

class TraceEvents {
 public:
  void name_process(std::size_t process, std::string_view name);
  void name_track(std::size_t process, std::size_t track, std::string_view name);

  /// `arguments` is a JSON object.
  void add(std::size_t process, std::size_t track, std::string_view name, double begin_us,
           double length_us, std::string_view arguments = "{}");

  [[nodiscard]] std::string text() const;

 private:
  void add_event(const std::string& fields);

  std::string events_;
};

}  // namespace dtrans::page
