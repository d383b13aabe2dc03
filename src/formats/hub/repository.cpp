#include "formats/hub/repository.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/support/fail.h"
#include "base/support/file.h"
#include "base/support/json.h"
#include "base/support/replacement.h"
#include "base/support/strings.h"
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

bool is_commit(std::string_view revision) {
  return revision.size() == 40 &&
         revision.find_first_not_of("0123456789abcdef") == std::string::npos;
}

// It becomes a path under refs/.
std::string checked_revision(const std::string& revision) {
  if (revision.empty()) return "main";
  const fs::path path = revision;
  const auto is_plain = [](const fs::path& part) {
    return is_plain_name(replace_all(part.native(), "+", "-"));
  };
  if (!std::all_of(path.begin(), path.end(), is_plain)) {
    fail(ErrorKind::invalid_argument,
         "the revision {} is not the name of a branch, a tag or a commit", quote(revision));
  }
  return revision;
}

class Repository final : public Folder {
 public:
  Repository(std::string name, std::string revision, Monitor monitor)
      : name_(std::move(name)),
        revision_(std::move(revision)),
        monitor_(std::move(monitor)),
        settings_(Settings::from_environment()),
        root_(settings_.cache / cache_name(name_)),
        http_(settings_, monitor_),
        cached_commit_(read_cached_commit()),
        commit_(cached_commit_) {
    if (!settings_.offline) {
      ask_for_commit();
    } else if (commit_.empty()) {
      fail(ErrorKind::not_found, "{} is not in the cache at {}, and HF_HUB_OFFLINE is set", named(),
           quote_path(settings_.cache));
    }
  }

  bool has(const std::string& file) override {
    return path_exists(snapshot_of(file)) || remote(file).has_value();
  }

  std::vector<std::string> list() override {
    if (!listing_ && !settings_.offline) ask_for_listing(commit_, Retry::yes);
    if (listing_) return *listing_;
    std::vector<std::string> names;
    std::error_code ignored;
    for (const auto& entry : fs::recursive_directory_iterator(place(), ignored))
      names.push_back(entry.path().lexically_relative(place()));
    std::ranges::sort(names);
    return names;
  }

  [[nodiscard]] std::string revision() const override { return commit_; }
  [[nodiscard]] fs::path place() const override { return root_ / "snapshots" / commit_; }

  [[nodiscard]] std::string describe() const override {
    return fmt::format("{} {}", named(),
                       settings_.offline ? "as it is cached (the hub is offline)" : "on the hub");
  }

  // The cached commit moves on only now: until here, the old one is what works offline.
  void mark_complete() override {
    if (commit_ != cached_commit_ && !is_commit(revision_)) write_atomically(reference(), commit_);
    cached_commit_ = commit_;
  }

 private:
  [[nodiscard]] std::string named() const {
    return quote(name_) + (revision_ == "main" ? "" : " at the revision " + quote(revision_));
  }

  [[nodiscard]] fs::path reference() const { return root_ / "refs" / revision_; }

  [[nodiscard]] std::string read_cached_commit() const {
    if (is_commit(revision_)) return path_exists(root_ / "snapshots" / revision_) ? revision_ : "";
    if (!path_exists(reference())) return {};
    std::string commit = read_text_file(reference());
    std::erase_if(commit, [](unsigned char character) { return character <= ' '; });
    return is_plain_name(commit) ? commit : std::string();
  }

  // The slashes of a revision such as refs/pr/1 must not read as those of the file's path.
  static std::string escaped(const std::string& revision) {
    return replace_all(escape_path(revision), "/", "%2F");
  }

  [[nodiscard]] std::string url_of(const std::string& file, const std::string& revision) const {
    return fmt::format("{}/{}/resolve/{}/{}", settings_.endpoint, name_, escaped(revision),
                       escape_path(file));
  }

  // Returns the commit, or nothing if the hub does not know the model.
  std::optional<std::string> ask_for_listing(const std::string& revision, Retry retry) {
    const std::string url =
        fmt::format("{}/api/models/{}/revision/{}", settings_.endpoint, name_, escaped(revision));
    const std::optional<std::string> reply = ask_api(http_, url, retry, monitor_);
    listing_.emplace();
    if (!reply) return std::nullopt;
    const Json model = Json::parse(*reply, url);
    for (const Json& file : model["siblings"].elements())
      listing_->push_back(file["rfilename"].string());
    if (!is_plain_name(model["sha"].string())) model["sha"].reject("is not a commit");
    return model["sha"].string();
  }

  // Any file's reply names the commit. A repository of GGUF files has no name that is known
  // beforehand, and needs the API, which allows fewer requests and which not all mirrors have.
  std::string current_commit(Retry retry) {
    for (const char* const file : {"config.json", "adapter_config.json"}) {
      const Lookup found = look_up(http_, file, url_of(file, revision_), retry, monitor_);
      if (found.error_code == "RevisionNotFound")
        fail(ErrorKind::not_found, "{} has no revision {} on the hub", quote(name_),
             quote(revision_));
      if (!found.file) continue;
      RemoteFile& known = remote_[file].emplace(*found.file);
      known.url = url_of(file, known.commit);
      return known.commit;
    }
    if (auto commit = ask_for_listing(revision_, retry)) return *std::move(commit);
    fail(ErrorKind::not_found, "{} is neither a folder here nor a model on the hub (HTTP 404)",
         named());
  }

  void ask_for_commit() {
    try {
      commit_ = current_commit(cached_commit_.empty() ? Retry::yes : Retry::no);
    } catch (const Error& error) {
      if (cached_commit_.empty() || error.kind() == ErrorKind::cancelled) throw;
      notify(monitor_, fmt::format("using the cached copy, because {}", error.what()));
      settings_.offline = true;
      listing_.reset();
      return;
    }
    for (const auto& [file, known] : remote_) locate(file);
    if (cached_commit_.empty()) mark_complete();
  }

  [[nodiscard]] fs::path snapshot_of(const std::string& file) const { return place() / file; }

  std::optional<RemoteFile> remote(const std::string& file) {
    if (const auto known = remote_.find(file); known != remote_.end()) return known->second;
    const fs::path absence = root_ / ".no_exist" / commit_ / file;
    if (settings_.offline || path_exists(absence)) return std::nullopt;

    const Lookup found = look_up(http_, file, url_of(file, commit_), Retry::yes, monitor_);
    // A `.no_exist` mark hides the file for good, from transformers too, so only the hub's own 404
    // gets one. It only saves a request, so a read-only cache does without.
    if (found.error_code == "EntryNotFound" && ::access(root_.c_str(), W_OK) == 0)
      write_atomically(absence, "");
    return remote_[file] = found.file;
  }

  std::optional<fs::path> locate(const std::string& file) override {
    if (path_exists(snapshot_of(file))) return snapshot_of(file);
    const std::optional<RemoteFile> found = remote(file);
    if (!found) return std::nullopt;
    store(*found);
    return snapshot_of(file);
  }

  void store(const RemoteFile& remote) {
    const fs::path blob = root_ / "blobs" / remote.etag;
    const fs::path lock = settings_.cache / ".locks" / root_.filename() / (remote.etag + ".lock");
    download(http_, remote, {blob, snapshot_of(remote.name), lock}, monitor_);
  }

  std::string name_;
  std::string revision_;
  Monitor monitor_;
  Settings settings_;
  fs::path root_;
  HttpClient http_;
  std::string cached_commit_;
  std::string commit_;
  std::map<std::string, std::optional<RemoteFile>> remote_;  // What the hub has said so far.
  std::optional<std::vector<std::string>> listing_;
};

}  // namespace

bool is_repository_name(std::string_view name) {
  if (name.find("--") != std::string_view::npos) return false;
  const std::size_t slash = name.find('/');
  return is_plain_name(name.substr(0, slash)) &&
         (slash == std::string_view::npos || is_plain_name(name.substr(slash + 1)));
}

std::unique_ptr<Folder> open_repository(const std::string& name, const std::string& revision,
                                        const Monitor& monitor) {
  return std::make_unique<Repository>(name, checked_revision(revision), monitor);
}

}  // namespace dtrans::hub
