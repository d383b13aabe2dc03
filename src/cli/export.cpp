#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/shared.h"
#include "cli/terminal.h"
#include "support/file.h"

namespace dtrans::cli {

int export_rtl(const Arguments& arguments) {
  export_core(arguments.session.accelerator.hardware, arguments.output);
  write_notice(fmt::format("wrote the core; {} lists its files in order",
                           quote_path(arguments.output / "rtl/dtrans_core.f")));
  return kExitDone;
}

}  // namespace dtrans::cli
