#include <fmt/core.h>

#include "base/support/output.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/outputs.h"
#include "cli/terminal.h"

namespace dtrans::cli {

int batch(const Arguments& arguments) {
  BatchOptions options{.input = arguments.file.value_or(""),
                       .output = arguments.output,
                       .together = arguments.batch_size,
                       .max_tokens = arguments.new_tokens,
                       .sampling = arguments.sampling,
                       .is_seed_arbitrary = !arguments.has_seed,
                       .session = arguments.session,
                       .monitor = terminal_monitor(),
                       .cluster = cluster_options(arguments),
                       .overwrites = arguments.overwrites,
                       .decoding = read_decoding(arguments),
                       .templating = read_templating(arguments)};
  if (!arguments.has_seed) options.sampling.seed = random_seed();
  if (!path_exists(options.input) && options.input != "-")
    const File refused_before_the_download(options.input);

  const Model model = load_model(arguments);
  remark_on_sampling_settings(model);
  BatchSummary summary;
  try {
    summary = run_batch(model, options);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::cancelled) throw;
    write_notice(is_stream(options.output) ? "interrupted"
                                           : "interrupted; the same command resumes");
    return kExitFailed;
  }
  if (arguments.json) {
    write_json({{"completed", summary.completed},
                {"failed", summary.failed},
                {"interruptions", summary.interruptions},
                {"effective_time", summary.effective_time},
                {"new_tokens", summary.new_tokens},
                {"seconds", summary.seconds}});
  }
  write_notice(fmt::format("{} has {} results and {} errors; measured {} new tokens in {:.1f} s",
                           quote_path(options.output), summary.completed, summary.failed,
                           summary.new_tokens, summary.seconds));
  if (summary.interruptions > 0) {
    write_notice(
        fmt::format("interruptions: {}; effective time: {:.1f}%; `dtrans diagnose` says more",
                    summary.interruptions, 100 * summary.effective_time));
  }
  return kExitDone;
}

}  // namespace dtrans::cli
