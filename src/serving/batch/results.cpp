#include "serving/batch/results.h"

#include <nlohmann/json.hpp>

#include "base/support/fail.h"

namespace dtrans::batch {
namespace {

using Fields = nlohmann::ordered_json;

std::string line_of(const Request& request, const std::string& text) {
  const engine::Job& job = request.job;
  Fields fields = {{"id", Fields::parse(request.id)}};
  if (job.stop_reason) {
    fields["tokens"] = std::vector(job.drawn().begin(), job.drawn().end());
    fields["text"] = text;
    fields["stop_reason"] = name_of(*job.stop_reason);
    if (job.sampling.temperature > 0) fields["seed"] = job.sampling.seed;
  } else {
    fields["error"] = job.error;
  }
  const std::string line = fields.dump(-1, ' ', false, Fields::error_handler_t::replace);
  if (line.size() <= kLongestLine) return line + "\n";
  fail(ErrorKind::limit, "result {} is longer than the limit of {} MiB", job.id + 1,
       kLongestLine >> 20);
}

}  // namespace

Tally tally_of(const File& results) {
  Tally tally;
  Lines lines(results);
  while (const std::optional<Line> line = lines.next()) {
    const Fields fields = Fields::parse(line->text, nullptr, false);
    if (!line->has_newline || !fields.is_object()) break;
    ++(fields.contains("error") ? tally.failed : tally.completed);
    tally.bytes += line->text.size() + 1;
  }
  return tally;
}

Results::Results(const std::filesystem::path& unfinished, bool resumes)
    : file_(unfinished, File::Mode::append), written_(resumes ? tally_of(file_) : Tally()) {
  file_.truncate(written_.bytes);
}

void Results::add(const Request& request, const std::string& text) {
  waiting_[request.job.id] = {line_of(request, text), !request.job.stop_reason};
  while (const auto next = waiting_.extract(written_.lines())) {
    const auto& [line, is_error] = next.mapped();
    file_.append(line);
    ++(is_error ? written_.failed : written_.completed);
    written_.bytes += line.size();
  }
}

void Results::publish(const std::filesystem::path& output) {
  file_.sync();
  rename_file(file_.path(), output);
}

}  // namespace dtrans::batch
