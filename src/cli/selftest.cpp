#include <fmt/format.h>
#include <sys/utsname.h>

#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/terminal.h"

namespace dtrans::cli {
namespace {

// It leaves the host's name out, so that the report can be pasted in public.
std::string describe_host() {
  utsname it{};
  ::uname(&it);
  return fmt::format("{} {} on {}", &it.sysname[0], &it.release[0], &it.machine[0]);
}

}  // namespace

int selftest(const Arguments& arguments) {
  const Selftest result = dtrans::selftest(arguments.session);
  const std::string_view device = name_of(arguments.session.device);
  JsonObject fields = {
      {"passed", result.has_passed()},
      {"version", DTRANS_VERSION},
      {"host", describe_host()},
      {"hw", result.hardware},
      {"device", device},
      {"source", result.source.empty() ? JsonObject() : JsonObject(result.source)}};
  std::string text = fmt::format("dtrans {} selftest of {} on {}, from {}\n", DTRANS_VERSION,
                                 result.hardware, device, describe_host());
  if (!result.source.empty())
    text +=
        fmt::format("The figures are {}.\n", result.source == "board" ? "measured" : "simulated");
  text += "\n";
  std::string meaning;
  for (const SelftestCheck& check : result.checks) {
    JsonObject& each = fields["checks"].emplace_back(JsonObject{{"name", check.name},
                                                                {"result", name_of(check.result)},
                                                                {"finding", check.finding},
                                                                {"meaning", check.meaning}});
    for (const auto& [name, figure] : check.figures) each[name] = figure;
    text += fmt::format("{:14}{}{}{}\n", check.name, name_of(check.result),
                        check.finding.empty() ? "" : ": ", check.finding);
    meaning += check.meaning;
  }
  write_either(arguments, fields, meaning.empty() ? text : fmt::format("{}\n{}\n", text, meaning));
  return result.has_passed() ? kExitDone : kExitFailed;
}

}  // namespace dtrans::cli
