#include <exception>
#include <new>

#include "cli/arguments.h"
#include "cli/output_checks.h"
#include "cli/terminal.h"

namespace dtrans::cli {
namespace {

int main(int argc, char** argv) {
  try {
    // A rank must die of the signals that the others turn into errors.
    if (argc > 1 && std::string_view(argv[1]) == "rank") run_rank({argv + 2, argv + argc});
    reserve_standard_streams();
    install_signal_handlers();
    Arguments arguments;
    arguments.load.monitor = arguments.session.monitor = terminal_monitor();
    if (const std::optional<int> status = parse_arguments(argc, argv, arguments)) return *status;
    check_outputs(arguments);
    return arguments.command(arguments);
  } catch (const Error& error) {
    write_notice(error.kind() == ErrorKind::cancelled ? "interrupted" : error.what());
    return error.kind() == ErrorKind::invalid_argument ? kExitUsage : kExitFailed;
  } catch (const std::bad_alloc&) {
    write_notice("out of memory");
  } catch (const std::exception& error) {
    write_notice(error.what());
  }
  return kExitFailed;
}

}  // namespace
}  // namespace dtrans::cli

int main(int argc, char** argv) { return dtrans::cli::main(argc, argv); }
