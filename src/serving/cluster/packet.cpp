#include "serving/cluster/packet.h"

#include "base/support/digest.h"
#include "base/support/fail.h"

namespace dtrans::cluster {
namespace {

constexpr std::string_view kDigits = "0123456789abcdef";
// Raise this when a message changes, so that builds with one version number still refuse each
// other.
constexpr std::uint64_t kProtocolRevision = 3;

std::uint64_t checksum_of(std::string_view bytes) {
  constexpr std::string_view kRelease = DTRANS_VERSION;
  return digest_of(bytes) ^ digest_of(kRelease) ^ kProtocolRevision;
}

void require_bytes(std::string_view bytes, std::size_t count) {
  if (count > bytes.size())
    fail(ErrorKind::bad_input, "a message is cut short: every host must have the same dtrans");
}

}  // namespace

void read_bytes(std::string_view& bytes, void* to, std::size_t count) {
  require_bytes(bytes, count);
  if (count > 0) std::memcpy(to, bytes.data(), count);
  bytes.remove_prefix(count);
}

std::size_t read_count(std::string_view& bytes) {
  std::size_t count = 0;
  read_value(bytes, count);
  require_bytes(bytes, count);
  return count;
}

std::string add_checksum(std::string bytes) {
  BinaryWriter out{std::move(bytes)};
  out.write(checksum_of(out.bytes));
  return std::move(out.bytes);
}

std::optional<std::string_view> strip_checksum(std::string_view packet) {
  std::uint64_t checksum = 0;
  if (packet.size() < sizeof checksum) return std::nullopt;
  const std::string_view bytes = packet.substr(0, packet.size() - sizeof checksum);
  packet.remove_prefix(bytes.size());
  read_value(packet, checksum);
  return checksum == checksum_of(bytes) ? std::optional(bytes) : std::nullopt;
}

std::string to_hex(std::string_view packet) {
  std::string text;
  for (const unsigned char byte : packet) text += {kDigits[byte >> 4], kDigits[byte & 15]};
  return text;
}

std::string from_hex(std::string_view text) {
  if (text.find_first_not_of(kDigits) != std::string_view::npos) return {};
  std::string packet;
  for (std::size_t at = 0; at + 1 < text.size(); at += 2)
    packet += static_cast<char>(kDigits.find(text[at]) << 4 | kDigits.find(text[at + 1]));
  return packet;
}

}  // namespace dtrans::cluster
