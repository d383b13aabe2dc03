#include "cli/output_checks.h"

#include <algorithm>

#include "base/support/fail.h"
#include "base/support/output.h"
#include "cli/commands.h"
#include "cli/terminal.h"

namespace dtrans::cli {
namespace {

using Paths = std::vector<std::filesystem::path>;

// Three commands write a folder, whose files have fixed names. To `diagnose`, the batch's output is
// an input, which `write_flight_trace` guards with the rest of the batch's records.
Paths outputs_named(const Arguments& arguments) {
  Paths outputs = {arguments.trace, arguments.report, arguments.csv,
                   arguments.session.accelerator.waveform};
  const bool writes_folder = arguments.command == export_rtl || arguments.command == bitstream ||
                             arguments.command == image;
  if (!writes_folder && arguments.command != diagnose) outputs.push_back(arguments.output);
  std::erase(outputs, "");
  return outputs;
}

Paths inputs_named(const Arguments& arguments) {
  const AcceleratorOptions& accelerator = arguments.session.accelerator;
  Paths inputs;
  if (!arguments.model.empty()) {
    LoadOptions quiet = arguments.load;
    quiet.monitor.on_notice = nullptr;  // Loading the model will give them.
    inputs = Model::files(arguments.model, quiet);
  }
  inputs.insert(inputs.end(),
                {accelerator.hardware, accelerator.xclbin, arguments.cluster.hostfile,
                 arguments.schema_file, arguments.template_file, arguments.calibration_file});
  if (const std::string& draft = arguments.session.speculate;
      draft != "off" && draft != "lookup" && path_exists(draft))
    std::ranges::move(Model::files(draft), std::back_inserter(inputs));
  if (arguments.file && *arguments.file != "-") inputs.emplace_back(*arguments.file);
  if (arguments.file == "-" || arguments.command == chat) inputs.emplace_back("/proc/self/fd/0");
  return inputs;
}

bool is_one_output(const std::filesystem::path& one, const std::filesystem::path& other) {
  if (is_standard_output(one) && is_standard_output(other)) return true;
  if (is_stream(one) || is_stream(other)) return false;
  const auto real = [](const std::filesystem::path& path) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  };
  return real(one) == real(other);
}

}  // namespace

void check_outputs(const Arguments& arguments) {
  const Paths outputs = outputs_named(arguments);
  // Finding a model's files may ask the hub, and only what exists can be lost.
  const bool may_lose = std::ranges::any_of(
      outputs, [](const std::filesystem::path& it) { return it == "-" || path_exists(it); });
  const Paths inputs = may_lose ? inputs_named(arguments) : Paths();

  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    require_not_among(*output, inputs);
    if (std::any_of(outputs.begin(), output,
                    [&](const auto& it) { return is_one_output(it, *output); }))
      fail(ErrorKind::invalid_argument, "{} is named for two outputs", quote_path(*output));
    // The folder of a trace or a report may be made later.
    if (*output == arguments.output ||
        path_exists(std::filesystem::absolute(*output).parent_path()))
      require_writable(*output);
    if (is_standard_output(*output)) move_results_to_standard_error();
  }
}

}  // namespace dtrans::cli
