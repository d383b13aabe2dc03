#include "formats/hub/checksum.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/support/fail.h"

namespace dtrans::hub {
namespace {

constexpr std::size_t kSha1Digits = 40;
constexpr std::size_t kSha256Digits = 64;

}  // namespace

bool is_checksum(std::string_view etag) {
  return (etag.size() == kSha1Digits || etag.size() == kSha256Digits) &&
         etag.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool matches_checksum(const File& file, std::string_view checksum, const Monitor& monitor) {
  constexpr std::uint64_t kChunk = 1 << 20;
  const bool is_git_blob = checksum.size() == kSha1Digits;
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> hash(EVP_MD_CTX_new(),
                                                                     EVP_MD_CTX_free);
  if (!hash ||
      EVP_DigestInit_ex(hash.get(), is_git_blob ? EVP_sha1() : EVP_sha256(), nullptr) != 1) {
    fail(ErrorKind::io, "OpenSSL cannot compute the checksum of {}", quote_path(file.path()));
  }
  const std::uint64_t size = file.size();
  if (is_git_blob) {
    const std::string header = fmt::format("blob {}", size);
    EVP_DigestUpdate(hash.get(), header.c_str(), header.size() + 1);
  }
  for (std::uint64_t at = 0; at < size; at += kChunk) {
    throw_if_cancelled(monitor);
    const std::string chunk = file.read_string_at(at, std::min(kChunk, size - at));
    EVP_DigestUpdate(hash.get(), chunk.data(), chunk.size());
  }
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned length = 0;
  EVP_DigestFinal_ex(hash.get(), digest.data(), &length);
  std::string digits;
  for (const unsigned char byte : std::span(digest).first(length)) {
    digits += fmt::format("{:02x}", byte);
  }
  return digits == checksum;
}

}  // namespace dtrans::hub
