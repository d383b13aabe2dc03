#include "formats/archive/archive.h"

#include <algorithm>
#include <array>

#include "base/support/binary.h"
#include "base/support/checked.h"
#include "base/support/counting.h"
#include "base/support/fail.h"
#include "base/support/file_watch.h"
#include "base/support/output.h"
#include "base/support/signature.h"
#include "base/support/text_file.h"
#include "base/support/thread_pool.h"
#include "formats/archive/version1.h"
#include "formats/tokenizer/saved.h"

namespace dtrans::archive {
namespace {

using Section = Archive::Section;

constexpr std::string_view kMagic =
    "\x89"
    "DTRANS\n";
constexpr std::size_t kChunkBytes = 4 << 20;
constexpr std::size_t kDataStart = 128;

// The preamble is the same in every version, so that a newer file can be told from an altered one.
struct Preamble {
  std::array<char, kMagic.size()> magic{};
  std::uint64_t version = kVersion;
};

struct Table {
  Section data;
  Section tokenizer;
  Section manifest;
  std::array<std::uint64_t, 6> reserved{};
};

static_assert(sizeof(Checked<Preamble>) + sizeof(Checked<Table>) == kDataStart);

// A hash of its chunks' hashes, so that threads can share the work.
std::uint64_t checksum_of(std::string_view bytes, ThreadPool& pool, const Monitor& monitor = {}) {
  constexpr std::size_t kChunksAtOnce = 64;
  std::vector<std::uint64_t> hashes(divide_up(bytes.size(), kChunkBytes));
  for (std::size_t first = 0; first < hashes.size(); first += kChunksAtOnce) {
    throw_if_cancelled(monitor);
    const std::size_t count = std::min(kChunksAtOnce, hashes.size() - first);
    pool.for_each(count, [&](std::size_t task) {
      hashes[first + task] = digest_of(bytes.substr((first + task) * kChunkBytes, kChunkBytes));
    });
    report(monitor, {"checking the weights", std::min((first + count) * kChunkBytes, bytes.size()),
                     bytes.size()});
  }
  return digest_of(std::span(hashes));
}

Section section_of(std::string_view bytes) {
  ThreadPool alone(1);
  return {bytes.size(), checksum_of(bytes, alone)};
}

std::string_view data_of(const compiler::Program& program) {
  return {program.data.at<char>(), program.data_bytes};
}

[[noreturn]] void fail_as_altered(const std::filesystem::path& path, std::string_view part) {
  fail(ErrorKind::bad_input, "{} is altered or damaged: the checksum of its {} does not match",
       quote_path(path), part);
}

struct Header {
  std::uint64_t version;
  Table table;
  std::uint64_t checksum;
};

Header read_header(const File& file) {
  BinaryReader reader(file);
  const auto preamble = reader.read<Checked<Preamble>>();
  const std::uint64_t version = preamble.fields.version;
  if (!preamble.is_whole() || version == 0) fail_as_altered(file.path(), "header");
  require_readable_version(file.path(), version, kVersion);

  const auto stored = reader.read<Checked<Table>>();
  if (!stored.is_whole()) fail_as_altered(file.path(), "header");
  const Table& table = stored.fields;
  std::uint64_t size = kDataStart;
  for (const Section& section : {table.data, table.tokenizer, table.manifest})
    size += std::min(section.bytes, std::uint64_t{1} << 60);
  if (size != file.size()) {
    fail(ErrorKind::bad_input, "{} {}: it should have {} bytes, but has {}",
         quote_path(file.path()),
         size > file.size() ? "is truncated" : "is altered, by trailing bytes", size, file.size());
  }
  return {version, table, stored.checksum};
}

}  // namespace

bool starts_like_archive(std::string_view start) {
  if (start.size() < kMagic.size()) return !start.empty() && kMagic.starts_with(start);
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < kMagic.size(); ++i) wrong += start[i] == kMagic[i] ? 0 : 1;
  return wrong <= 1;
}

std::uint64_t write(const std::filesystem::path& path, const Contents& contents,
                    const tokenizer::Pipeline* tokenizer, const Monitor& monitor) {
  Output file(path);
  const std::string_view data = data_of(contents.program);
  const std::string saved = tokenizer != nullptr ? tokenizer::save(*tokenizer) : "";
  const std::string manifest = write_manifest(contents);

  Preamble preamble;
  std::ranges::copy(kMagic, preamble.magic.begin());
  BinaryWriter header;
  header.write(with_checksum(preamble));
  contents.program.data.require_intact();
  const auto table =
      with_checksum(Table{section_of(data), section_of(saved), section_of(manifest)});
  header.write(table);

  // Writes end at multiples of a chunk in the file, so that the system can cache it in huge pages.
  std::size_t done = std::min(kChunkBytes - kDataStart, data.size());
  file.append(header.bytes.append(data.substr(0, done)));
  for (; done < data.size(); done += kChunkBytes) {
    throw_if_cancelled(monitor);
    report(monitor, {"writing", done, data.size()});
    file.append(data.substr(done, kChunkBytes));
  }
  contents.program.data.require_intact();
  file.append(saved + manifest);
  throw_if_cancelled(monitor);
  file.commit();
  report(monitor, {"writing", data.size(), data.size()});
  return table.checksum;
}

Archive::Archive(const std::filesystem::path& path) : file_(std::make_shared<File>(path)) {
  const auto [version, table, checksum] = read_header(*file_);
  data_ = table.data;
  tokenizer_ = table.tokenizer;
  checksum_ = checksum;
  const std::uint64_t manifest_start = kDataStart + data_.bytes + tokenizer_.bytes;
  size_ = manifest_start + table.manifest.bytes;
  std::string manifest = read_section(manifest_start, table.manifest, "manifest");
  if (version == 1) manifest = migrate_version1(Json::parse(manifest, path));
  contents_ = read_manifest(Json::parse(manifest, path), data_.bytes);
}

std::string Archive::read_section(std::uint64_t offset, const Section& section,
                                  std::string_view name) const {
  if (section.bytes > kLargestTextFile) {
    fail(ErrorKind::limit, "{} has a {} past the limit of {} MiB", quote_path(file_->path()), name,
         kLargestTextFile >> 20);
  }
  std::string bytes = file_->read_string_at(offset, section.bytes);
  if (section_of(bytes).checksum != section.checksum) fail_as_altered(file_->path(), name);
  return bytes;
}

std::optional<tokenizer::Pipeline> Archive::tokenizer() const {
  if (read_section(kDataStart + data_.bytes, tokenizer_, "tokenizer").empty()) return std::nullopt;
  BinaryReader reader(*file_, kDataStart + data_.bytes);
  tokenizer::Pipeline pipeline = tokenizer::restore(reader);
  file_->require_unchanged();
  return pipeline;
}

compiler::Program Archive::map_program(std::size_t threads, const Monitor& monitor) const {
  compiler::Program program = contents_.program;
  const Stamp stamp = file_->stamp();
  const std::optional<Stamp> verified = stamp.is_settled() ? std::optional(stamp) : std::nullopt;
  if (stamp.size != size_) fail_as_altered(file_->path(), "weights");
  program.data = Pages::map(*file_, size_, kDataStart);
  ThreadPool pool(threads);
  if (checksum_of(data_of(program), pool, monitor) != data_.checksum)
    fail_as_altered(file_->path(), "weights");

  // The watch reads the file, not the mapping: that cannot raise SIGBUS if the file is shrinking.
  const auto is_intact = [file = file_, data = data_] {
    std::vector<std::uint64_t> hashes;
    for (std::uint64_t at = 0; at < data.bytes; at += kChunkBytes) {
      hashes.push_back(
          digest_of(file->read_string_at(kDataStart + at, std::min(kChunkBytes, data.bytes - at))));
    }
    return digest_of(std::span(hashes)) == data.checksum;
  };
  program.data.watch_with(std::make_shared<FileWatch>(file_, size_, verified, is_intact));
  return program;
}

compiler::Program Archive::read_program(std::size_t threads, const Monitor& monitor) const {
  compiler::Program program = contents_.program;
  program.data = Pages(data_.bytes, "the model");
  ThreadPool pool(threads);
  pool.for_each(divide_up(data_.bytes, kChunkBytes), [&](std::size_t chunk) {
    throw_if_cancelled(monitor);
    const std::size_t at = chunk * kChunkBytes;
    file_->read_at(kDataStart + at,
                   {program.data.at<std::byte>(at), std::min(kChunkBytes, data_.bytes - at)});
  });
  if (checksum_of(data_of(program), pool, monitor) != data_.checksum)
    fail_as_altered(file_->path(), "weights");
  return program;
}

}  // namespace dtrans::archive
