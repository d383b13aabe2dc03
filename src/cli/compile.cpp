#include <fmt/core.h>

#include "base/support/output.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/outputs.h"
#include "cli/terminal.h"

namespace dtrans::cli {

int compile(const Arguments& arguments) {
  const Model model = load_model(arguments);
  model.save(arguments.output, terminal_monitor());
  const ModelInfo& info = model.info();
  JsonObject fields = {
      {"dtype", name_of(info.dtype)}, {"context", info.context}, {"bytes", nullptr}};
  std::string notice = fmt::format("wrote {}: {}, for a context of up to {}",
                                   quote_path(arguments.output), name_of(info.dtype), info.context);
  if (!is_stream(arguments.output)) {
    const std::uint64_t bytes = File(arguments.output).size();
    fields["bytes"] = bytes;
    notice += fmt::format(", in {:.1f} MB", static_cast<double>(bytes) / 1e6);
  }
  if (arguments.json) write_json(fields);
  write_notice(notice);
  return kExitDone;
}

}  // namespace dtrans::cli
