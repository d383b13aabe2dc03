#include "serving/runner/batch_output.h"

#include "base/support/fail.h"
#include "serving/batch/request_queue.h"

namespace dtrans::runner {
namespace {

std::vector<std::filesystem::path> inputs_of(const loader::LoadedModel& model,
                                             const BatchOptions& options) {
  const AcceleratorOptions& accelerator = options.session.accelerator;
  std::vector<std::filesystem::path> inputs = model.files;
  inputs.insert(inputs.end(), {options.input, options.cluster.hostfile, accelerator.hardware,
                               accelerator.xclbin});
  return inputs;
}

// Any file in the state folder may be replaced or removed.
void require_outside(const std::filesystem::path& state, const std::filesystem::path& input) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(input, error);
  if (error || !is_same_file(real.parent_path(), state)) return;
  fail(ErrorKind::invalid_argument, "{} is in the batch's own folder {}; move it elsewhere",
       quote_path(input), quote_path(state));
}

}  // namespace

BatchOutput::BatchOutput(const loader::LoadedModel& model, const BatchOptions& options) {
  if (is_same_file(options.input, options.output)) {
    fail(ErrorKind::invalid_argument, "the output {} would replace the requests",
         quote_path(options.output));
  }
  const std::vector<std::filesystem::path> inputs = inputs_of(model, options);
  require_not_among(options.output, inputs);
  if (is_stream(options.output)) {
    stream_.emplace(options.output);
    state_ = temporary_.emplace().path();
    return;
  }

  file_ = Replacement(options.output).target();
  state_ = batch::state_folder(std::filesystem::absolute(file_));
  for (const std::filesystem::path& input : inputs) require_outside(state_, input);
  const bool has_content = path_exists(file_) && File(file_).size() > 0;
  if (has_content && !options.overwrites && !batch::Journal::version_in(state_)) {
    fail(ErrorKind::invalid_argument,
         "{} is not empty, and there is no {} to resume from. Name another output, or replace "
         "this one with --overwrite.",
         quote_path(options.output), quote_path(state_));
  }
}

}  // namespace dtrans::runner
