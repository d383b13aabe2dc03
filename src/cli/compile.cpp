#include <fmt/core.h>

#include "base/support/fail.h"
#include "base/support/replacement.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/outputs.h"
#include "cli/terminal.h"

namespace dtrans::cli {

int compile(const Arguments& arguments) {
  std::error_code ignored;
  if (std::filesystem::equivalent(arguments.model, arguments.output, ignored)) {
    fail(ErrorKind::invalid_argument, "-o {} would replace the model that is being compiled",
         quote_path(arguments.output));
  }
  { const Replacement refused_before_the_slow_part(arguments.output); }

  const Model model = load_model(arguments);
  model.save(arguments.output, terminal_monitor());
  const ModelInfo& info = model.info();
  const std::uint64_t bytes = File(arguments.output).size();
  if (arguments.json)
    write_json({{"dtype", name_of(info.dtype)}, {"context", info.context}, {"bytes", bytes}});
  write_notice(fmt::format("wrote {}: {}, for a context of up to {}, in {:.1f} MB",
                           quote_path(arguments.output), name_of(info.dtype), info.context,
                           static_cast<double>(bytes) / 1e6));
  return kExitDone;
}

}  // namespace dtrans::cli
