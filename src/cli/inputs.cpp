#include "cli/inputs.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <random>

#include "base/support/fail.h"
#include "base/support/file.h"
#include "base/support/json.h"
#include "base/support/text_file.h"
#include "base/support/utf8.h"
#include "cli/terminal.h"
#include "fields/targets.h"

namespace dtrans::cli {

void warn_of_nuls(std::string_view text, const std::filesystem::path& name) {
  if (const auto problem = describe_nul(text, name))
    write_notice(
        fmt::format("{}. It was read as UTF-8; if it is not, save it as UTF-8.", *problem));
}

std::string read_text(const Arguments& arguments) {
  if (!arguments.file) {
    require_utf8(arguments.prompt.value_or(""), "the prompt");
    return arguments.prompt.value_or("");
  }
  const bool is_piped = *arguments.file == "-";
  const std::filesystem::path name = is_piped ? "standard input" : *arguments.file;
  std::string text =
      is_piped ? decode_text(read_to_end(STDIN_FILENO, name, kLargestTextFile), name, Nuls::keep)
               : read_text_file(name, Nuls::keep);
  warn_of_nuls(text, name);
  if (!arguments.verbatim && convert_windows_line_ends(text)) {
    write_notice(fmt::format("read the CRLF line ends of {} as LF; --verbatim keeps them",
                             quote_path(name)));
  }
  return text;
}

Decoding read_decoding(const Arguments& arguments) {
  Decoding decoding = arguments.decoding;
  if (arguments.schema_file.empty()) return decoding;
  decoding.json_schema = read_text_file(arguments.schema_file);
  Json::parse(decoding.json_schema, arguments.schema_file);  // So that an error names the file.
  return decoding;
}

TemplateOptions read_templating(const Arguments& arguments) {
  TemplateOptions templating = arguments.templating;
  if (arguments.template_file.empty()) return templating;
  templating.jinja = read_text_file(arguments.template_file);
  if (templating.jinja.empty())
    fail(ErrorKind::bad_input, "the template {} is empty", quote_path(arguments.template_file));
  return templating;
}

ClusterOptions cluster_options(const Arguments& arguments) {
  // mpirun does not wait for the ranks that it kills, and a container may have no init to.
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  ClusterOptions cluster = arguments.cluster;
  std::error_code ignored;
  cluster.program = std::filesystem::read_symlink("/proc/self/exe", ignored);
  return cluster;
}

SessionOptions speculating_by_default(const Arguments& arguments, const Model& model) {
  SessionOptions options = arguments.session;
  if (!arguments.has_speculate && is_integer(model.info().dtype)) options.speculate = "lookup";
  return options;
}

Model load_model(const Arguments& arguments) {
  LoadOptions options = arguments.load;
  if (const std::filesystem::path& file = arguments.calibration_file; !file.empty()) {
    options.calibration = read_text_file(file);
    convert_windows_line_ends(options.calibration);
    if (options.calibration.empty())
      fail(ErrorKind::bad_input, "the calibration text {} is empty", quote_path(file));
  }
  fields::require_fit_on(arguments.session, options);
  if (!arguments.cluster.hostfile.empty()) options.must_fit_gpu.reset();  // The GPUs are elsewhere.
  Model model = Model::load(arguments.model, options);
  const ModelInfo& info = model.info();
  if (info.stored_dtype != name_of(info.dtype)) {
    write_notice(
        fmt::format("converted the {} weights to {}", info.stored_dtype, name_of(info.dtype)));
  }
  return model;
}

void remark_on_sampling_settings(const Model& model) {
  std::vector<std::string> settings;
  for (const auto& [key, value] : model.info().sampling_settings)
    settings.push_back(printable(fmt::format("{} {}", key, value.substr(0, 32))));
  if (settings.empty()) return;
  write_notice(
      fmt::format("generation_config.json asks for {}; this command keeps its own settings",
                  fmt::join(settings, ", ")));
}

std::uint64_t random_seed() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>(0, kSeedLimit - 1)(entropy);
}

void remark_on_idle_sampling(const Sampling& sampling) {
  if (sampling.temperature == 0 &&
      (sampling.top_k > 1 || (sampling.top_p > 0 && sampling.top_p < 1)))
    write_notice("--top-k and --top-p do nothing while --temp is 0");
  if (sampling.temperature == 0 && sampling.min_p > 0)
    write_notice("--min-p does nothing while --temp is 0");
}

Sampling choose_sampling(const Arguments& arguments) {
  Sampling sampling = arguments.sampling;
  remark_on_idle_sampling(sampling);
  if (sampling.temperature != 0 && !arguments.has_seed) {
    sampling.seed = random_seed();
    write_notice(fmt::format("seed {}", sampling.seed));
  }
  return sampling;
}

EstimateOptions estimate_options(const Arguments& arguments) {
  return {.prompt_tokens = arguments.prompt_tokens.value_or(1),
          .new_tokens = arguments.new_tokens,
          .together = std::max<std::size_t>(arguments.batch_size, 1),
          .cards = arguments.session.cards,
          .load = arguments.load,
          .accelerator = arguments.session.accelerator,
          .is_exhaustive = arguments.is_exhaustive,
          .sampling = arguments.sampling,
          .acceptance = arguments.acceptance,
          .draft_tokens = arguments.has_draft_tokens ? arguments.session.draft_tokens : 0};
}

}  // namespace dtrans::cli
