// One file from the hub: retried, resumed, and checked before it gets its name.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "formats/hub/http.h"

namespace dtrans::hub {

struct RemoteFile {
  std::string name;
  std::string url;
  std::string commit;
  std::string etag;  ///< Like the commit, safe as a file name.
  std::optional<std::uint64_t> size;
};

enum class Retry : bool { no, yes };

struct Lookup {
  std::optional<RemoteFile> file;  ///< Nothing if the hub answers 404.
  std::string error_code;          ///< After a 404, what is missing, such as "EntryNotFound".
};

Lookup look_up(HttpClient& http, const std::string& name, const std::string& url, Retry retry,
               const Monitor& monitor);

/// The body of a reply from the hub's API. Nothing if it answers 404.
std::optional<std::string> ask_api(HttpClient& http, const std::string& url, Retry retry,
                                   const Monitor& monitor);

struct CachePaths {
  std::filesystem::path blob;
  std::filesystem::path link;  ///< The name under which the file is read.
  std::filesystem::path lock;
};

/// Processes with the same lock take turns, and the later one finds the work done.
void download(HttpClient& http, const RemoteFile& remote, const CachePaths& paths,
              const Monitor& monitor);

/// Letters, digits, `-`, `_` and `.`, the last not first.
bool is_plain_name(std::string_view name);

}  // namespace dtrans::hub
