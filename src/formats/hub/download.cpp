#include "formats/hub/download.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <thread>
#include <utility>

#include "base/support/fail.h"
#include "base/support/file.h"
#include "base/support/file_lock.h"
#include "base/support/strings.h"
#include "base/support/utf8.h"
#include "formats/hub/checksum.h"

namespace dtrans::hub {
namespace {

using std::chrono::milliseconds;

constexpr int kAttempts = 4;
constexpr milliseconds kFirstPause{250};
constexpr std::uint64_t kLongestPauseSeconds = 300;  // The hub counts requests over this time.
constexpr std::size_t kLongestApiReply = 64 << 20;
constexpr milliseconds kPoll{50};

void pause(milliseconds duration, const Monitor& monitor) {
  for (milliseconds waited{0}; waited < duration; waited += kPoll) {
    throw_if_cancelled(monitor);
    std::this_thread::sleep_for(kPoll);
  }
}

std::string problem_in(const Response& response) {
  if (!response.failure.empty()) return response.failure;
  const char* meaning = response.status == 429   ? " (too many requests)"
                        : response.status >= 500 ? " (the server has a problem)"
                                                 : "";
  return fmt::format("HTTP {}{}", response.status, meaning);
}

// The hub gives the wait as `RateLimit: "resolvers";r=0;t=55`, and other servers as Retry-After.
std::uint64_t seconds_to_wait(const Response& response) {
  const std::string limit = replace_all(response.header("ratelimit"), " ", "");
  const std::size_t at = limit.find(";t=");
  const std::string asked = response.status == 429 && at != std::string::npos
                                ? limit.substr(at + 3)
                                : response.header("retry-after");
  return std::min(leading_number<std::uint64_t>(asked).value_or(0), kLongestPauseSeconds);
}

void pause_before_retry(const Response& response, int failures, const Monitor& monitor) {
  const std::uint64_t seconds = seconds_to_wait(response);
  notify(monitor, fmt::format("{}; trying again{}", problem_in(response),
                              seconds > 0 ? fmt::format(" in {} s", seconds) : ""));
  pause(std::max<milliseconds>(kFirstPause * (1 << failures), std::chrono::seconds(seconds)),
        monitor);
}

[[noreturn]] void fail_with(const Response& response, const std::string& url) {
  if (response.status == 401 || response.status == 403) {
    fail(ErrorKind::not_found,
         "the hub refused {} (HTTP {}): the model does not exist, or it is private or gated. "
         "Check the name, accept the model's terms on its page, and set HF_TOKEN.",
         quote(url), response.status);
  }
  fail(ErrorKind::network, "cannot fetch {}: {}", quote(url), problem_in(response));
}

RemoteFile describe(const Response& response, const std::string& name, const std::string& url) {
  std::string etag = response.header("x-linked-etag");
  if (etag.empty()) etag = response.header("etag");
  if (etag.starts_with("W/")) etag.erase(0, 2);
  std::erase(etag, '"');

  RemoteFile remote{name, url, response.header("x-repo-commit"), etag,
                    parse_number<std::uint64_t>(response.header("x-linked-size"))};
  if (!remote.size && response.status == 200) {
    remote.size = parse_number<std::uint64_t>(response.header("content-length"));
  }
  if (!is_plain_name(remote.commit) || !is_plain_name(remote.etag)) {
    fail(ErrorKind::network, "{} did not answer like a model hub: its commit is {} and its ETag {}",
         quote(url), quote(remote.commit), quote(remote.etag));
  }
  return remote;
}

// The reply is a success or a 404.
template <class Request>
Response with_retries(const Request& request, const std::string& url, Retry retry,
                      const Monitor& monitor) {
  for (int failures = 0;; ++failures) {
    Response response = request();
    if (response.failure.empty() && (response.status < 400 || response.status == 404))
      return response;
    if (!response.is_transient() || retry == Retry::no || failures + 1 == kAttempts)
      fail_with(response, url);
    pause_before_retry(response, failures, monitor);
  }
}

void wait_for_lock(FileLock& lock, const RemoteFile& remote, const Monitor& monitor) {
  bool announced = false;
  while (!lock.try_lock()) {
    if (!announced) {
      notify(monitor, fmt::format("waiting for another download of {}{}", quote(remote.name),
                                  lock.advice()));
    }
    announced = true;
    pause(kPoll, monitor);
  }
}

Response fetch_rest(HttpClient& http, const RemoteFile& remote, File& part,
                    const Monitor& monitor) {
  const std::string task = "downloading " + quote(remote.name);
  std::uint64_t done = part.size();
  bool is_first_piece = true;
  Response response = http.get(remote.url, done, [&](long status, std::string_view bytes) {
    // A server that ignores the range starts again from the top.
    if (std::exchange(is_first_piece, false) && status == 200) {
      part.truncate(0);
      done = 0;
    }
    done += bytes.size();
    if (remote.size && done > *remote.size) {
      part.truncate(0);
      fail(ErrorKind::network, "the hub sent more of {} than the {} bytes it announced",
           quote(remote.name), *remote.size);
    }
    part.append(bytes);
    report(monitor, {task, done, remote.size.value_or(0)});
  });
  if (response.status == 416) {
    part.truncate(0);
    response.failure = "the server would not resume";
  } else if (response.failure.empty() && response.status < 300 && done < remote.size.value_or(0)) {
    response.failure = "the connection closed early";
  }
  return response;
}

void fetch_whole(HttpClient& http, const RemoteFile& remote, File& part, const Monitor& monitor) {
  if (remote.size && part.size() > *remote.size) part.truncate(0);
  std::uint64_t furthest = part.size();
  for (int failures = 0; part.size() != remote.size; ++failures) {
    const Response response = fetch_rest(http, remote, part, monitor);
    if (response.failure.empty() && response.status < 300) return;
    // A line that keeps breaking is worth following for as long as it gets further.
    if (part.size() > furthest) failures = 0;
    furthest = std::max(furthest, part.size());
    if (!response.is_transient() || failures + 1 == kAttempts) fail_with(response, remote.url);
    pause_before_retry(response, failures, monitor);
  }
}

void fetch_blob(HttpClient& http, const RemoteFile& remote, const std::filesystem::path& blob,
                const Monitor& monitor) {
  create_folder(blob.parent_path());
  File part(blob.native() + ".incomplete", File::Mode::append);
  const auto fetch_and_check = [&] {
    fetch_whole(http, remote, part, monitor);
    if (!is_checksum(remote.etag)) {
      notify(monitor, fmt::format("the hub gave no checksum for {}", quote(remote.name)));
    } else if (!matches_checksum(part, remote.etag, monitor)) {
      part.truncate(0);
      return false;
    }
    return true;
  };
  // What an earlier run left may be the damaged part, so that earns a second try.
  const bool is_resumed = part.size() > 0;
  if (!fetch_and_check() && !(is_resumed && fetch_and_check())) {
    ::unlink(part.path().c_str());
    fail(ErrorKind::network, "the download of {} does not match its checksum {}; it was discarded",
         quote(remote.name), remote.etag);
  }
  part.sync();
  rename_file(part.path(), blob);
}

void link_blob(const std::filesystem::path& blob, const std::filesystem::path& link) {
  create_folder(link.parent_path());
  ::unlink(link.c_str());  // A link may be left from a blob that was deleted.
  const std::filesystem::path target = blob.lexically_relative(link.parent_path());
  if (::symlink(target.c_str(), link.c_str()) == 0 || errno == EEXIST) return;
  if (errno != EPERM && errno != EOPNOTSUPP) fail_with_errno("write", link);
  rename_file(blob, link);  // This file system has no links.
}

}  // namespace

bool is_plain_name(std::string_view name) {
  return !name.empty() && name.size() <= 128 && name[0] != '.' &&
         is_made_of_letters_and(name, "-._");
}

Lookup look_up(HttpClient& http, const std::string& name, const std::string& url, Retry retry,
               const Monitor& monitor) {
  const Response response = with_retries([&] { return http.head(url); }, url, retry, monitor);
  if (response.status == 404) return {std::nullopt, response.header("x-error-code")};
  return {describe(response, name, url), {}};
}

std::optional<std::string> ask_api(HttpClient& http, const std::string& url, Retry retry,
                                   const Monitor& monitor) {
  std::string body;
  const auto request = [&] {
    body.clear();
    return http.get(url, 0, [&](long /*status*/, std::string_view bytes) {
      if (body.append(bytes).size() > kLongestApiReply)
        fail(ErrorKind::limit, "{} answers with more than {} MiB", quote(url),
             kLongestApiReply >> 20);
    });
  };
  if (with_retries(request, url, retry, monitor).status == 404) return std::nullopt;
  return body;
}

void download(HttpClient& http, const RemoteFile& remote, const CachePaths& paths,
              const Monitor& monitor) {
  create_folder(paths.lock.parent_path());
  // The lock covers the link too: else one process could remove it while another reads it.
  FileLock held(paths.lock);
  wait_for_lock(held, remote, monitor);
  if (path_exists(paths.link)) return;
  if (!path_exists(paths.blob)) fetch_blob(http, remote, paths.blob, monitor);
  link_blob(paths.blob, paths.link);
}

}  // namespace dtrans::hub
