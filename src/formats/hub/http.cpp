#include "formats/hub/http.h"

#include <curl/curl.h>

#include <array>
#include <exception>

#include "base/support/fail.h"
#include "base/support/strings.h"
#include "base/support/utf8.h"

namespace dtrans::hub {
namespace {

constexpr int kMostRedirects = 10;
constexpr long kConnectSeconds = 10;
constexpr long kSilentSeconds = 60;

struct Transfer {
  CURL* handle;
  const Monitor& monitor;
  const HttpClient::Sink* sink;
  Response response = {};
  std::exception_ptr error = nullptr;  // Exceptions must not cross libcurl's frames.
};

std::size_t on_header(char* data, std::size_t /*one*/, std::size_t size, void* context) {
  auto& headers = static_cast<Transfer*>(context)->response.headers;
  const std::string line(data, size);
  if (line.starts_with("HTTP/")) headers.clear();
  if (const std::size_t colon = line.find(':'); colon != std::string::npos) {
    std::string value = line.substr(colon + 1);
    value.erase(0, value.find_first_not_of(" \t"));
    value.erase(value.find_last_not_of(" \t\r\n") + 1);
    headers[lower_case(line.substr(0, colon))] = value;
  }
  return size;
}

std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  long status = 0;
  curl_easy_getinfo(transfer.handle, CURLINFO_RESPONSE_CODE, &status);
  try {
    if (status == 200 || status == 206) (*transfer.sink)(status, {data, size});
    return size;
  } catch (...) {
    transfer.error = std::current_exception();
    return 0;
  }
}

int on_tick(void* context, curl_off_t /*down_total*/, curl_off_t /*down*/, curl_off_t /*up_total*/,
            curl_off_t /*up*/) {
  return is_cancelled(static_cast<Transfer*>(context)->monitor) ? 1 : 0;
}

// Scheme, host and port; empty if `url` is none.
std::string origin_of(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return {};
  std::string origin;
  for (const CURLUPart part : {CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT}) {
    char* text = nullptr;
    if (curl_url_get(parsed.get(), part, &text, CURLU_DEFAULT_PORT) != CURLUE_OK) return {};
    origin += lower_case(text) + " ";
    curl_free(text);
  }
  return origin;
}

}  // namespace

std::string Response::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string() : found->second;
}

bool Response::is_transient() const { return !failure.empty() || status == 429 || status >= 500; }

HttpClient::HttpClient(Settings settings, Monitor monitor)
    : settings_(std::move(settings)), monitor_(std::move(monitor)) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started == CURLE_OK) handle_.reset(curl_easy_init(), curl_easy_cleanup);
  if (!handle_) fail(ErrorKind::network, "libcurl would not start");
  if (origin_of(settings_.endpoint).empty()) {
    fail(ErrorKind::invalid_argument, "HF_ENDPOINT is {}, which is not a URL",
         quote(settings_.endpoint));
  }
}

bool HttpClient::is_on_endpoint(const std::string& url) const {
  return origin_of(url) == origin_of(settings_.endpoint);
}

Response HttpClient::head(std::string url) {
  for (int hop = 0; hop < kMostRedirects; ++hop) {
    Response response = request(url, 0, nullptr);
    const bool describes_file =
        !response.header("x-linked-size").empty() ||
        (!response.header("x-repo-commit").empty() && !is_on_endpoint(response.redirect));
    if (response.redirect.empty() || describes_file) return response;
    url = response.redirect;
  }
  fail(ErrorKind::network, "the hub redirected more than {} times", kMostRedirects);
}

Response HttpClient::get(std::string url, std::uint64_t first_byte, const Sink& sink) {
  for (int hop = 0; hop < kMostRedirects; ++hop) {
    Response response = request(url, first_byte, &sink);
    if (response.redirect.empty()) return response;
    url = response.redirect;
  }
  fail(ErrorKind::network, "the hub redirected more than {} times", kMostRedirects);
}

Response HttpClient::request(const std::string& url, std::uint64_t first_byte, const Sink* sink) {
  CURL* const curl = handle_.get();
  Transfer transfer{curl, monitor_, sink};
  std::array<char, CURL_ERROR_SIZE> reason{};

  curl_easy_reset(curl);
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
#if CURL_AT_LEAST_VERSION(7, 85, 0)
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
#else
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS, CURLPROTO_HTTP | CURLPROTO_HTTPS);
#endif
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "dtrans/" DTRANS_VERSION);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_NOBODY, sink == nullptr ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, kSilentSeconds);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason.data());
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_tick);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  if (first_byte > 0) curl_easy_setopt(curl, CURLOPT_RANGE, fmt::format("{}-", first_byte).c_str());
  if (!settings_.certificates.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, settings_.certificates.c_str());
  }
  if (!settings_.token.empty() && is_on_endpoint(url)) {
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, settings_.token.c_str());
  }

  const CURLcode code = curl_easy_perform(curl);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);
  if (transfer.error) std::rethrow_exception(transfer.error);
  throw_if_cancelled(monitor_);

  Response& response = transfer.response;
  if (code != CURLE_OK) {
    response.failure = reason[0] != '\0' ? reason.data() : curl_easy_strerror(code);
  }
  const char* redirect = nullptr;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
  curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &redirect);
  if (redirect != nullptr) response.redirect = redirect;
  return response;
}

std::string escape_path(std::string_view path) {
  std::string escaped;
  for (const char& each : path) {
    escaped += is_made_of_letters_and({&each, 1}, "-./_")
                   ? std::string(1, each)
                   : fmt::format("%{:02X}", static_cast<unsigned char>(each));
  }
  return escaped;
}

}  // namespace dtrans::hub
