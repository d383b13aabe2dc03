#include "serving/batch/journal.h"

#include <array>

#include "base/support/binary.h"
#include "base/support/checked.h"
#include "base/support/fail.h"
#include "base/support/signature.h"

namespace dtrans::batch {
namespace {

constexpr std::array<char, 8> kMagic = {'\x89', 'D', 'T', 'J', 'R', 'N', 'L', '\n'};
constexpr std::uint64_t kVersion = 2;
constexpr std::uint64_t kResume = ~std::uint64_t{0};  // In place of a request's index.
constexpr std::uint64_t kDate = kResume - 1;          // Likewise, in the first record.
constexpr Token kEnd = -1;

struct Header {
  std::array<char, 8> magic = kMagic;
  std::uint64_t version = kVersion;
  Identity identity;
};

using Record = Checked<engine::Drawn>;
static_assert(sizeof(Checked<Header>) == 56 && sizeof(Record) == 24);

std::filesystem::path journal_in(const std::filesystem::path& folder) {
  create_folder(folder);
  return folder / "journal";
}

Header read_header(const File& file) {
  const auto header = BinaryReader(file).read<Checked<Header>>();
  if (header.fields.magic == kMagic)
    require_readable_version(file.path(), header.fields.version, kVersion);
  if (!header.is_whole())
    fail(ErrorKind::bad_input, "{} is damaged; delete its folder to start again",
         quote_path(file.path()));
  return header.fields;
}

}  // namespace

std::optional<std::uint64_t> Journal::version_in(const std::filesystem::path& folder) {
  if (!path_exists(folder / "journal")) return std::nullopt;
  const File file(folder / "journal");
  if (file.size() < sizeof(Checked<Header>)) return std::nullopt;
  return read_header(file).version;
}

Journal::Journal(const std::filesystem::path& folder, const Identity& identity,
                 bool is_seed_arbitrary)
    : file_(journal_in(folder), File::Mode::append), lock_(file_.path()), seed_(identity.seed) {
  if (!lock_.try_lock()) {
    fail(ErrorKind::io, "another batch is writing to this output: it holds {}{}",
         quote_path(file_.path()), lock_.advice());
  }
  is_new_ = file_.size() < sizeof(Checked<Header>);
  if (is_new_) {
    BinaryWriter header;
    header.write(with_checksum(Header{.identity = identity}));
    const auto days = static_cast<std::uint32_t>(date_.time_since_epoch().count());
    header.write(with_checksum(engine::Drawn{kDate, days, 0}));
    file_.truncate(0);
    file_.append(header.bytes);
    file_.sync();
    return;
  }

  const Identity kept = read_header(file_).identity;
  const auto require_same = [&](bool is_same, std::string_view what) {
    if (is_same) return;
    fail(ErrorKind::bad_input,
         "this output was begun with {}. Name another output, or delete {} to start again.", what,
         quote_path(folder));
  };
  require_same(kept.input == identity.input, "other requests");
  require_same(kept.model == identity.model, "another model, dtype, context or tokenizer");
  require_same(kept.defaults == identity.defaults,
               "other defaults for the length, the sampling or the template");
  require_same(is_seed_arbitrary || kept.seed == identity.seed,
               fmt::format("the seed {}", kept.seed));
  seed_ = kept.seed;
  if (file_.size() < sizeof(Checked<Header>) + sizeof(Record)) return;
  const auto first = BinaryReader(file_, sizeof(Checked<Header>)).read<Record>();
  if (first.is_whole() && first.fields.job == kDate)
    date_ = chat::Date(std::chrono::days(first.fields.ordinal));
}

std::map<std::uint64_t, RecoveredTokens> Journal::recover(std::uint64_t first) {
  std::map<std::uint64_t, RecoveredTokens> requests;
  const std::uint64_t size = file_.size();
  std::uint64_t whole = sizeof(Checked<Header>);
  for (BinaryReader reader(file_, whole); whole + sizeof(Record) <= size; whole += sizeof(Record)) {
    const auto record = reader.read<Record>();
    if (!record.is_whole()) break;
    const auto [job, ordinal, token] = record.fields;
    if (job == kResume) ++resumes_;
    if (job >= kDate || request_of(job) < first || ordinal > requests[job].tokens.size()) continue;
    RecoveredTokens& kept = requests[job];
    kept.tokens.resize(ordinal);
    kept.is_checked = token == kEnd;
    if (token != kEnd) kept.tokens.push_back(token);
  }
  file_.truncate(whole);
  return requests;
}

void Journal::add(std::span<const engine::Drawn> tokens) {
  BinaryWriter writer;
  for (const engine::Drawn& drawn : tokens) writer.write(with_checksum(drawn));
  file_.append(writer.bytes);
}

void Journal::add_end(const engine::Job& job) {
  add({{{job.id, static_cast<std::uint32_t>(job.drawn().size()), kEnd}}});
}

void Journal::add_resume() {
  add({{{kResume, 0, 0}}});
  ++resumes_;
}

}  // namespace dtrans::batch
