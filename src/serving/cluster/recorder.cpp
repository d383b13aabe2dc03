#include "serving/cluster/recorder.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>

#include "base/support/clock.h"
#include "base/support/fail.h"
#include "base/support/file.h"
#include "base/support/signature.h"

namespace dtrans::cluster {
namespace {

constexpr std::array<char, 8> kMagic = {'\x89', 'D', 'T', 'F', 'L', 'G', 'T', '\n'};
constexpr std::uint64_t kRecorderVersion = 1;
constexpr std::size_t kEntries = 2048;
constexpr std::array<const char*, 4> kOperations = {"receive", "compute", "check", "send"};

struct Entry {
  Operation operation;
  std::uint32_t size;
  std::uint64_t pass;
  double begin;
  double end;  // 0 until the operation has ended.
};

}  // namespace

struct Recorder::Layout {
  std::array<char, 8> magic;
  std::uint64_t version;
  std::uint64_t process;
  double last_heartbeat;
  std::uint64_t count;
  std::array<Entry, kEntries> entries;

  Entry& newest() { return entries[(count - 1) % kEntries]; }
};
static_assert(sizeof(Recorder::Layout) == 40 + 32 * kEntries);

void reserve_recorder(const std::filesystem::path& file) {
  create_folder(file.parent_path());
  const File opened(file, File::Mode::append);
  errno = ::posix_fallocate(opened.descriptor(), 0, sizeof(Recorder::Layout));
  if (errno != 0) fail_with_errno("write", file);
}

Recorder::Recorder(const std::filesystem::path& file) {
  reserve_recorder(file);
  const File opened(file, ::open(file.c_str(), O_RDWR | O_CLOEXEC));
  void* const address =
      ::mmap(nullptr, sizeof(Layout), PROT_READ | PROT_WRITE, MAP_SHARED, opened.descriptor(), 0);
  if (address == MAP_FAILED) fail_with_errno("map", file);
  layout_.reset(static_cast<Layout*>(address), [](Layout* it) { ::munmap(it, sizeof(Layout)); });
  layout_->version = kRecorderVersion;
  layout_->process = ::getpid();
  layout_->magic = kMagic;
}

// The count rises last, so that a kill leaves no half-written entry in view.
void Recorder::begin(Operation operation, std::uint64_t pass, std::size_t size) {
  layout_->entries[layout_->count % kEntries] = {operation, static_cast<std::uint32_t>(size), pass,
                                                 calendar_seconds(), 0};
  std::atomic_ref(layout_->count).fetch_add(1, std::memory_order_release);
}

void Recorder::end() { layout_->newest().end = calendar_seconds(); }

void Recorder::end(std::uint64_t pass, std::size_t size) {
  layout_->newest().pass = pass;
  layout_->newest().size = static_cast<std::uint32_t>(size);
  end();
}

void Recorder::heartbeat() { layout_->last_heartbeat = calendar_seconds(); }

Recording read_recording(const std::filesystem::path& file) {
  if (!path_exists(file)) return {};
  const File opened(file);
  const auto layout = std::make_unique<Recorder::Layout>();
  opened.read_at(0, std::as_writable_bytes(std::span(layout.get(), 1))
                        .first(std::min<std::size_t>(opened.size(), sizeof *layout)));
  if (layout->magic != kMagic) return {};
  require_readable_version(file, layout->version, kRecorderVersion);
  Recording recording{layout->process, layout->last_heartbeat, {}};
  const std::uint64_t count = layout->count;
  for (std::uint64_t at = count - std::min(count, kEntries - 1); at < count; ++at) {
    const auto& [operation, size, pass, begin, end] = layout->entries[at % kEntries];
    const auto kind = static_cast<std::size_t>(operation);
    if (kind >= kOperations.size() || !(begin > 0 && begin < 1e11 && end >= 0 && end < 1e11))
      continue;
    recording.exchanges.push_back({kOperations.at(kind), pass, size, begin,
                                   end == 0 ? std::nullopt : std::optional(end - begin)});
  }
  return recording;
}

std::filesystem::path recorder_file(const std::filesystem::path& state, std::size_t launch,
                                    std::size_t rank) {
  return state / "recorders" / std::to_string(launch) / std::to_string(rank);
}

}  // namespace dtrans::cluster
