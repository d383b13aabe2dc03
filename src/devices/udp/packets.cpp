#include "devices/udp/packets.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace dtrans::udp {
namespace {

using Header = std::array<std::uint32_t, 5>;

constexpr std::uint32_t kRequestMagic = 0x7464;  // "dt"
constexpr std::uint32_t kReplyMagic = 0x5444;    // "DT"
constexpr std::size_t kCrcBytes = 4;

}  // namespace

std::uint32_t crc_of(std::span<const std::uint8_t> bytes) {
  return static_cast<std::uint32_t>(::crc32_z(0, bytes.data(), bytes.size()));
}

Packet encode(const Request& request, std::uint32_t session, std::uint32_t number) {
  const Header header = {
      kRequestMagic | kProtocolVersion << 16 | static_cast<std::uint32_t>(request.opcode) << 24,
      session, number, request.address, request.value};
  const std::size_t covered = sizeof header + request.payload.size();
  Packet packet(covered + kCrcBytes);
  std::memcpy(packet.data(), header.data(), sizeof header);
  std::ranges::copy(request.payload, packet.begin() + sizeof header);
  const std::uint32_t crc = crc_of(std::span(packet).first(covered));
  std::memcpy(&packet[covered], &crc, kCrcBytes);
  return packet;
}

std::optional<Reply> parse_reply(std::span<const std::uint8_t> packet) {
  Header header{};
  std::uint32_t crc = 0;
  if (packet.size() < sizeof header + kCrcBytes) return std::nullopt;
  const auto covered = packet.first(packet.size() - kCrcBytes);
  std::memcpy(header.data(), packet.data(), sizeof header);
  std::memcpy(&crc, &packet[covered.size()], kCrcBytes);
  if ((header[0] & 0xFFFF) != kReplyMagic || crc != crc_of(covered)) return std::nullopt;

  const auto flag = [&](int bit) { return (header[0] >> bit & 1) != 0; };
  return Reply{.version = static_cast<std::uint8_t>(header[0] >> 16),
               .status = static_cast<Status>(header[0] >> 24 & 0xF),
               .is_dram_ready = flag(28),
               .has_dram_failed = flag(29),
               .is_simulated = flag(30),
               .session = header[1],
               .number = header[2],
               .expected = header[3],
               .value = header[4],
               .payload = {covered.begin() + sizeof header, covered.end()}};
}

}  // namespace dtrans::udp
