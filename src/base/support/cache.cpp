#include "base/support/cache.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/support/digest.h"
#include "base/support/fail.h"
#include "base/support/replacement.h"
#include "base/support/strings.h"
#include "base/support/utf8.h"
#include "dtrans/cache.h"

namespace dtrans {
namespace {

namespace fs = std::filesystem;

constexpr std::array kCacheKinds = {"models", "simulators", "synthesis", "digests"};
constexpr std::uint64_t kDefaultCacheMegabytes = 20'000;
constexpr std::size_t kKeyDigits = 16;

std::uint64_t cache_limit() {
  const std::string setting = first_set({"DTRANS_CACHE_MB"});
  if (setting.empty()) return kDefaultCacheMegabytes * 1'000'000;
  if (const auto megabytes = parse_number<std::uint32_t>(setting))
    return std::uint64_t{*megabytes} * 1'000'000;
  fail(ErrorKind::invalid_argument, "DTRANS_CACHE_MB must be a whole number of megabytes, not {}",
       quote(setting));
}

// The cache may share its folder with the user's own files, so only our names count. The first
// release put the machine's name and a dash before a simulator's key.
bool is_entry_name(std::string_view kind, std::string_view name) {
  if (kind == "simulators") name.remove_prefix(name.find('-') + 1);
  return name.size() == kKeyDigits &&
         name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

struct StoredEntry {
  CachedItem item;
  std::vector<fs::path> files;

  // A file's time of access says when it was used. Setting the time of modification instead would
  // make a process that is reading the file take it for changed.
  void count(const fs::path& path) {
    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0) return;
    item.bytes += std::max<std::uint64_t>(status.st_size, status.st_blocks * 512);
    if (!S_ISDIR(status.st_mode)) {
      const double time = static_cast<double>(status.st_atim.tv_sec) +
                          static_cast<double>(status.st_atim.tv_nsec) / 1e9;
      item.last_used = std::max(item.last_used, time);
      return;
    }
    for (const fs::path& inside : files_under(path)) count(inside);
  }

  void remove(std::error_code& error) const {
    for (const fs::path& file : files) {
      if (!error) fs::remove_all(file, error);
    }
  }
};

// The last used first.
std::vector<StoredEntry> stored_entries() {
  std::vector<StoredEntry> all;
  for (const char* const kind : kCacheKinds) {
    std::map<std::string, StoredEntry> entries;
    for (const fs::path& file : files_under(own_cache_folder() / kind)) {
      const std::string name = file.filename();
      const std::string stem = name.substr(0, name.find('.'));
      if (stem == name || !is_entry_name(kind, stem)) continue;
      StoredEntry& entry = entries.try_emplace(stem, StoredEntry{{kind, stem}, {}}).first->second;
      entry.files.push_back(file);
      entry.count(file);
    }
    for (auto& [stem, entry] : entries) all.push_back(std::move(entry));
  }
  std::ranges::sort(all, std::greater(), [](const StoredEntry& it) { return it.item.last_used; });
  return all;
}

CacheContents contents_of(const std::vector<StoredEntry>& entries) {
  CacheContents contents{own_cache_folder(), cache_limit(), 0, {}};
  for (const StoredEntry& entry : entries) {
    contents.bytes += entry.item.bytes;
    contents.items.push_back(entry.item);
  }
  return contents;
}

std::string checksum_line(const fs::path& file) {
  return fmt::format("{:016x}\n", digest_of(File(file)));
}

}  // namespace

CacheEntry::CacheEntry(CacheKind kind, std::uint64_t key)
    : stem_(own_cache_folder() / kCacheKinds.at(static_cast<std::size_t>(kind)) /
            fmt::format("{:016x}", key)) {
  cache_limit();  // A wrong setting is refused before the slow work.
}

fs::path CacheEntry::file(std::string_view extension) const {
  return fmt::format("{}.{}", stem_.native(), extension);
}

void CacheEntry::create_folder() const { dtrans::create_folder(stem_.parent_path()); }

TemporaryFolder CacheEntry::work_folder() const {
  create_folder();
  return TemporaryFolder(stem_.parent_path(), file("").filename());
}

void CacheEntry::seal(std::string_view extension) const {
  write_atomically(file(extension).native() + ".xxh3", checksum_line(file(extension)));
}

bool CacheEntry::has_sealed(std::string_view extension, const Monitor& monitor) const {
  const fs::path checksum = file(extension).native() + ".xxh3";
  if (!path_exists(file(extension)) || !path_exists(checksum)) return false;
  if (File(checksum).read_start() != checksum_line(file(extension))) {
    notify(monitor, fmt::format("{} is damaged, so it is made again", quote_path(file(extension))));
    return false;
  }
  mark_used(extension);
  return true;
}

void CacheEntry::mark_used(std::string_view extension) const {
  const std::array<timespec, 2> times = {{{0, UTIME_NOW}, {0, UTIME_OMIT}}};
  ::utimensat(AT_FDCWD, file(extension).c_str(), times.data(), 0);  // The cache may be read-only.
}

void trim_cache(std::span<const CacheEntry> needed) {
  const std::vector<StoredEntry> entries = stored_entries();
  CacheContents contents = contents_of(entries);
  for (auto it = entries.rbegin(); it != entries.rend() && contents.bytes > contents.limit_bytes;
       ++it) {
    const fs::path stem = contents.folder / it->item.kind / it->item.name;
    if (std::ranges::count(needed, stem, &CacheEntry::stem) > 0) continue;
    std::error_code error;
    it->remove(error);
    if (!error) contents.bytes -= it->item.bytes;
  }
}

CacheContents list_cache() { return contents_of(stored_entries()); }

CacheContents clear_cache() {
  const std::vector<StoredEntry> entries = stored_entries();
  CacheContents contents = contents_of(entries);
  for (const StoredEntry& entry : entries) {
    std::error_code error;
    entry.remove(error);
    if (error)
      fail(ErrorKind::io, "cannot remove {}: {}", quote_path(entry.files[0]), error.message());
  }
  return contents;
}

}  // namespace dtrans
