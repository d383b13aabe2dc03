#include "serving/batch/results.h"

#include <nlohmann/json.hpp>

#include "base/support/binary.h"
#include "base/support/digest.h"
#include "base/support/fail.h"

namespace dtrans::batch {
namespace {

using Fields = nlohmann::ordered_json;

// `is_right` is asked about each whole line in turn.
template <class Check>
Tally tally_while(const File& results, const Check& is_right) {
  Tally tally;
  Lines lines(results);
  while (const std::optional<Line> line = lines.next()) {
    if (!line->has_newline || !is_right(line->text)) break;
    const Fields fields = Fields::parse(line->text, nullptr, false);
    if (!fields.is_object()) break;
    ++(fields.contains("error") && !fields["error"].is_null() ? tally.failed : tally.completed);
    tally.bytes += line->text.size() + 1;
  }
  return tally;
}

}  // namespace

Tally tally_of(const File& results) {
  return tally_while(results, [](const std::string& /*line*/) { return true; });
}

Results::Results(const std::filesystem::path& folder, bool resumes, Output* stream)
    : file_(folder / "results", File::Mode::append),
      checksums_(folder / "checksums", File::Mode::append),
      stream_(stream),
      written_(resumes ? count_intact() : Tally()) {
  file_.truncate(written_.bytes);
  checksums_.truncate(written_.lines() * sizeof(std::uint64_t));
}

Tally Results::count_intact() {
  std::uint64_t left = checksums_.size() / sizeof(std::uint64_t);
  BinaryReader checksums(checksums_);
  return tally_while(file_, [&](const std::string& line) {
    if (left == 0) return false;
    --left;
    was_damaged_ = checksums.read<std::uint64_t>() != digest_of(line + "\n");
    return !was_damaged_;
  });
}

void Results::add(std::uint64_t index, const std::string& line, bool is_error) {
  if (line.size() > kLongestLine) {
    fail(ErrorKind::limit, "result {} is longer than the limit of {} MiB", index + 1,
         kLongestLine >> 20);
  }
  waiting_[index] = {line + "\n", is_error};
  while (const auto next = waiting_.extract(written_.lines())) {
    const auto& [text, has_failed] = next.mapped();
    BinaryWriter checksum;
    checksum.write(digest_of(text));
    file_.append(text);
    checksums_.append(checksum.bytes);
    if (stream_ != nullptr) stream_->append(text);
    ++(has_failed ? written_.failed : written_.completed);
    written_.bytes += text.size();
  }
}

void Results::publish(const std::filesystem::path& output) {
  file_.sync();
  if (count_intact().bytes != written_.bytes || file_.size() != written_.bytes) {
    fail(ErrorKind::io, "{} was changed after it was written; the same command mends it",
         quote_path(file_.path()));
  }
  rename_file(file_.path(), output);
}

}  // namespace dtrans::batch
