#include "formats/hub/repository.h"

#include <unistd.h>

#include "base/support/fail.h"
#include "base/support/file.h"
#include "base/support/replacement.h"
#include "base/support/text_file.h"
#include "base/support/utf8.h"
#include "formats/hub/download.h"

namespace dtrans::hub {
namespace {

namespace fs = std::filesystem;

std::string cache_name(std::string name) {
  if (const std::size_t slash = name.find('/'); slash != std::string::npos) {
    name.replace(slash, 1, "--");
  }
  return "models--" + name;
}

class Repository final : public Folder {
 public:
  Repository(std::string name, Monitor monitor)
      : name_(std::move(name)),
        monitor_(std::move(monitor)),
        settings_(Settings::from_environment()),
        root_(settings_.cache / cache_name(name_)),
        http_(settings_, monitor_),
        cached_commit_(read_cached_commit()),
        commit_(cached_commit_) {
    if (!settings_.offline) {
      ask_for_commit();
    } else if (commit_.empty()) {
      fail(ErrorKind::not_found, "{} is not in the cache at {}, and HF_HUB_OFFLINE is set",
           quote(name_), quote_path(settings_.cache));
    }
  }

  [[nodiscard]] std::string describe() const override {
    return fmt::format("{} {}", quote(name_),
                       settings_.offline ? "as it is cached (the hub is offline)" : "on the hub");
  }

  // The cached commit moves on only now: until here, the old one is what works offline.
  void mark_complete() override {
    if (commit_ != cached_commit_) write_atomically(root_ / "refs/main", commit_);
    cached_commit_ = commit_;
  }

 private:
  [[nodiscard]] std::string read_cached_commit() const {
    if (!path_exists(root_ / "refs/main")) return {};
    std::string commit = read_text_file(root_ / "refs/main");
    std::erase_if(commit, [](unsigned char character) { return character <= ' '; });
    return is_plain_name(commit) ? commit : std::string();
  }

  [[nodiscard]] std::string url_of(const std::string& file, const std::string& revision) const {
    return fmt::format("{}/{}/resolve/{}/{}", settings_.endpoint, name_, revision,
                       escape_path(file));
  }

  void ask_for_commit() {
    const std::string file = "config.json";
    std::optional<RemoteFile> config;
    try {
      const Retry retry = cached_commit_.empty() ? Retry::yes : Retry::no;
      config = look_up(http_, file, url_of(file, "main"), retry, monitor_);
      if (!config) {
        fail(ErrorKind::not_found,
             "{} is neither a folder here nor a model with a config.json on the hub (HTTP 404)",
             quote(name_));
      }
    } catch (const Error& error) {
      if (cached_commit_.empty() || error.kind() == ErrorKind::cancelled) throw;
      notify(monitor_, fmt::format("using the cached copy, because {}", error.what()));
      settings_.offline = true;
      return;
    }
    commit_ = config->commit;
    if (!path_exists(snapshot_of(file))) store(*config);
    if (cached_commit_.empty()) mark_complete();
  }

  [[nodiscard]] fs::path snapshot_of(const std::string& file) const {
    return root_ / "snapshots" / commit_ / file;
  }

  std::optional<fs::path> locate(const std::string& file) override {
    if (path_exists(snapshot_of(file))) return snapshot_of(file);
    const fs::path absence = root_ / ".no_exist" / commit_ / file;
    if (settings_.offline || path_exists(absence)) return std::nullopt;

    const auto remote = look_up(http_, file, url_of(file, commit_), Retry::yes, monitor_);
    if (!remote) {
      // The mark only saves a request, so a cache that is read-only may do without.
      if (::access(root_.c_str(), W_OK) == 0) write_atomically(absence, "");
      return std::nullopt;
    }
    store(*remote);
    return snapshot_of(file);
  }

  void store(const RemoteFile& remote) {
    const fs::path blob = root_ / "blobs" / remote.etag;
    const fs::path lock = settings_.cache / ".locks" / root_.filename() / (remote.etag + ".lock");
    download(http_, remote, {blob, snapshot_of(remote.name), lock}, monitor_);
  }

  std::string name_;
  Monitor monitor_;
  Settings settings_;
  fs::path root_;
  HttpClient http_;
  std::string cached_commit_;
  std::string commit_;
};

}  // namespace

bool is_repository_name(std::string_view name) {
  if (name.find("--") != std::string_view::npos) return false;
  const std::size_t slash = name.find('/');
  return is_plain_name(name.substr(0, slash)) &&
         (slash == std::string_view::npos || is_plain_name(name.substr(slash + 1)));
}

std::unique_ptr<Folder> open_repository(const std::string& name, const Monitor& monitor) {
  return std::make_unique<Repository>(name, monitor);
}

}  // namespace dtrans::hub
