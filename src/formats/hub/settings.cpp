#include "formats/hub/settings.h"

#include "base/support/environment.h"
#include "base/support/file.h"
#include "base/support/strings.h"
#include "base/support/text_file.h"

namespace dtrans::hub {
namespace {

namespace fs = std::filesystem;

std::string read_token(const fs::path& file) {
  std::string token = first_set({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
  if (token.empty() && path_exists(file)) token = read_text_file(file);
  // Editors add line ends, which would otherwise end the HTTP header.
  std::erase_if(token, [](unsigned char character) { return character <= ' '; });
  return token;
}

bool is_true(const std::string& setting) {
  const std::string value = lower_case(setting);
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

}  // namespace

Settings Settings::from_environment() {
  const fs::path home = path_or("HF_HOME", user_cache_folder() / "huggingface");
  Settings settings{
      .endpoint = first_set({"HF_ENDPOINT"}),
      .cache = path_or("HF_HUB_CACHE", home / "hub"),
      .token = read_token(path_or("HF_TOKEN_PATH", home / "token")),
      .certificates = first_set({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}),
      .offline = is_true(first_set({"HF_HUB_OFFLINE"})),
  };
  if (settings.endpoint.empty()) settings.endpoint = "https://huggingface.co";
  while (settings.endpoint.ends_with('/')) settings.endpoint.pop_back();
  return settings;
}

}  // namespace dtrans::hub
