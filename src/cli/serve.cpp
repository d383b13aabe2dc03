#include <fmt/core.h>

#include "base/support/environment.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/outputs.h"
#include "cli/terminal.h"

namespace dtrans::cli {

int serve(const Arguments& arguments) {
  ServerOptions options = arguments.server;
  if (options.api_key.empty() && !options.allows_no_key)
    options.api_key = first_set({"DTRANS_API_KEY"});
  options.templating = read_templating(arguments);
  options.batch_size = arguments.batch_size;
  options.cluster = cluster_options(arguments);
  options.monitor = terminal_monitor();
  options.on_listening = [&](const std::string& url) {
    write_figures(fmt::format("listening on {}\n", url));
    if (arguments.json) write_json({{"url", url}});
  };
  if (arguments.has_hardware)
    require_hardware(arguments.session.accelerator.hardware,
                     arguments.session.accelerator.settings);

  const Model model = load_model(arguments);
  options.session = speculating_by_default(arguments, model);
  Sampling& sampling = options.sampling.emplace(default_sampling(model));
  for (const auto& change : arguments.sampling_changes) change(sampling);
  for (const char* key : {"typical_p", "no_repeat_ngram_size", "num_beams"}) {
    if (model.info().sampling_settings.contains(key))
      write_notice(fmt::format("generation_config.json asks for {}, which dtrans lacks", key));
  }
  dtrans::serve(model, options);
  return kExitDone;
}

}  // namespace dtrans::cli
