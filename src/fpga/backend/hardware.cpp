#include "fpga/backend/hardware.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/support/counting.h"
#include "base/support/fail.h"
#include "base/support/file.h"
#include "base/support/signature.h"
#include "base/support/spelling.h"
#include "base/support/text_file.h"
#include "base/support/utf8.h"
#include "fpga/backend/sources.h"
#include "fpga/backend/toml_edit.h"
#include "fpga/backend/toml_keys.h"

namespace dtrans::backend {
namespace {

namespace fs = std::filesystem;

// Version 4 added [litex], [ring] and units.top_sink; 3 added [units], and 2 added [host] and the
// optional keys.
constexpr std::size_t kVersion = 4;

constexpr std::size_t kMebibyte = 1 << 20;
constexpr std::size_t kAddressableBytes = kLineBytes << 24;
constexpr std::size_t kMostBeats = 256;  // AXI allows no longer burst.

// Two spellings of one key.
constexpr std::string_view kEpilogueWidth = "core.epilogue_width";
constexpr std::string_view kFinishWidth = "core.finish_width";

void read_core(Keys& keys, Hardware& it) {
  it.max_width = keys.multiple("limits.width", 64, 16384);
  it.max_hidden = keys.multiple("limits.feed_forward", 64, 32768);
  it.max_head = keys.power_of_two("limits.head_size", 64, 512);

  it.clock_mhz = keys.number("core.clock_mhz", 1, 2000);
  it.lanes = keys.multiple("core.lanes", 1, 32);
  it.beat_bytes = keys.power_of_two("core.beat_bytes", 8, 64);
  it.token_rows = keys.multiple("core.token_rows", 2, 16);
  // A tile is whole groups of the array's tokens.
  it.tile_tokens = keys.between("core.tile_tokens", it.token_rows, 128, "core.token_rows");
  it.tile_tokens -= it.tile_tokens % (it.token_rows / 2);
  it.epilogue_width = keys.power_of_two(keys.one_of(kEpilogueWidth, kFinishWidth), 2,
                                        it.beat_bytes / 4, "core.beat_bytes");
  it.queries = keys.power_of_two("core.queries", std::max<std::size_t>(it.max_head / 128, 2), 64,
                                 it.max_head > 256 ? "limits.head_size" : "");
  it.burst_bytes =
      keys.power_of_two("core.burst_bytes", kLineBytes,
                        std::min(kBaseAlignment, kMostBeats * it.beat_bytes), "core.beat_bytes");

  // The queue holds two rows of weights or a tile of the KV cache, while a burst arrives.
  const std::size_t held = std::max({2 * it.max_width, 2 * it.max_hidden, 128 * it.max_head});
  it.queue_bytes =
      keys.power_of_two("core.queue_bytes", std::bit_ceil(held + kLineBytes + it.burst_bytes),
                        kMebibyte, "core.burst_bytes and these limits");
}

void read_units(Keys& keys, Hardware& it) {
  if (keys.has("units.scratch")) it.scratch = keys.multiple("units.scratch", 256, 65280);
  if (keys.has("units.windows")) it.windows = keys.boolean("units.windows");
  if (keys.has("units.rope_tables")) it.rope_tables = keys.multiple("units.rope_tables", 1, 4);
  const auto beside_vector_unit = [&](const std::string& key, std::size_t least, std::size_t most) {
    if (!keys.has(key)) return std::size_t{0};
    if (it.scratch == 0) keys.reject(key, "needs the vector unit, so give units.scratch too");
    return keys.power_of_two(key, least, most);
  };
  it.chosen = beside_vector_unit("units.chosen_experts", 2, 32);
  it.delta_head = beside_vector_unit("units.delta_head", 64, 256);
  if (it.delta_head > 0 && it.max_width < 256)
    keys.reject("units.delta_head", "needs a limits.width of 256 or more");
  if (keys.has("units.top_sink")) it.top_sink = keys.boolean("units.top_sink");
  if (keys.has("units.double_int4")) it.double_int4 = keys.boolean("units.double_int4");
  if (it.double_int4 && (it.beat_bytes < 64 || it.token_rows < 4))
    keys.reject("units.double_int4",
                "needs core.beat_bytes of 64, and core.token_rows of 4 or more");
  if (keys.has("units.double_attention"))
    it.double_attention = keys.boolean("units.double_attention");
  if (it.double_attention && it.token_rows < 4)
    keys.reject("units.double_attention", "needs core.token_rows of 4 or more");
}

Memory read_memory(Keys& keys, std::size_t lanes) {
  Memory it;
  // A lane reaches only one channel, so any more are left unused.
  it.channels = std::min(keys.multiple("memory.channels", 1, 32), lanes);
  it.channel_bytes = keys.multiple("memory.channel_mib", 1, 1 << 17) * kMebibyte;
  it.channel_gb_per_second = keys.number("memory.channel_gb_per_second", 0.01, 1000);
  it.latency_ns = keys.number("memory.latency_ns", 1, 10000);
  it.refresh_interval_ns = keys.number("memory.refresh_interval_ns", 100, 100000);
  it.refresh_ns = keys.number("memory.refresh_ns", 0, it.refresh_interval_ns / 2);
  it.row_bytes = keys.power_of_two("memory.row_bytes", kLineBytes, 65536);
  it.row_miss_ns = keys.number("memory.row_miss_ns", 0, 1000);
  it.turnaround_ns = keys.number("memory.turnaround_ns", 0, 1000);
  it.outstanding_bursts = keys.multiple("memory.outstanding_bursts", 1, 256);
  it.ecc = keys.boolean("memory.ecc");
  if (keys.has("memory.split_bytes"))
    it.split_bytes = keys.power_of_two("memory.split_bytes", 64, kBaseAlignment);
  if (keys.has("memory.others_share")) it.others_share = keys.number("memory.others_share", 0, 0.9);
  if (keys.has("memory.xrt_mib"))
    it.xrt_bytes = keys.multiple("memory.xrt_mib", 1, 1 << 22) * kMebibyte;
  return it;
}

Host read_host(Keys& keys) {
  Host it;
  const auto read = [&](const char* key, double least, double& value) {
    if (keys.has(key)) value = keys.sourced(key, least);
  };
  read("host.transfer_us", 0, it.transfer_us);
  read("host.gb_per_second", 1e-4, it.gb_per_second);
  read("host.register_us", 0, it.register_us);
  read("host.candidates_us", 0, it.candidates_us);
  read("host.logit_ns", 0, it.logit_ns);
  return it;
}

Fpga read_fpga(Keys& keys) {
  Fpga it;
  it.family =
      static_cast<Fpga::Family>(keys.choice("fpga.family", {"ultrascale+", "7-series", "ecp5"}));
  it.part = keys.identifier("fpga.part");
  it.resources = keys.resources("fpga");
  if (keys.has("fpga.reserved")) it.reserved = keys.resources("fpga.reserved");
  if (it.family != Fpga::Family::ultrascale_plus) return it;
  it.platform = keys.identifier("fpga.platform");
  it.ports = static_cast<Fpga::Ports>(keys.choice("fpga.ports", {"HBM", "HP", "DDR"}));
  it.dies = keys.multiple("fpga.dies", 1, 4);
  return it;
}

Litex read_litex(Keys& keys, const Hardware& hardware) {
  constexpr std::size_t kLeds = 4;
  if (!hardware.fpga || hardware.fpga->family != Fpga::Family::ecp5)
    keys.reject("litex", R"(needs an [fpga] table whose family is "ecp5")");
  if (hardware.memory.channels != 1 || hardware.memory.channel_bytes > kAddressableBytes)
    keys.reject("litex", "needs one channel of memory, of at most 4 GiB");
  Litex it{keys.identifier("litex.board"), {}, keys.identifier("litex.loader")};
  const std::string ip = keys.identifier("litex.ip");
  if (::inet_pton(AF_INET, ip.c_str(), it.ip.data()) != 1)
    keys.reject("litex.ip", R"(must be an IPv4 address such as "192.168.1.50", not {})", quote(ip));
  if (keys.has("litex.options")) keys.any_table("litex.options");
  if (keys.has("litex.trfc_ns")) keys.number("litex.trfc_ns", 50, 2000);
  if (keys.has("litex.leds")) keys.identifiers("litex.leds", kLeds);
  if (keys.has("litex.leds_active_low")) keys.boolean("litex.leds_active_low");
  return it;
}

}  // namespace

std::size_t Hardware::lane_bytes() const {
  const std::size_t share = memory.channel_bytes / divide_up(lanes, memory.channels);
  return std::min(share / kBaseAlignment * kBaseAlignment, kAddressableBytes);
}

Hardware parse_hardware(std::string_view text, const fs::path& file) {
  Keys keys(text, file);
  require_readable_version(file, keys.multiple("version", 1, 1 << 20), kVersion);
  Hardware hardware;
  hardware.name = keys.name_or(printable(file.stem()));
  hardware.text = text;
  read_core(keys, hardware);
  read_units(keys, hardware);
  hardware.memory = read_memory(keys, hardware.lanes);
  hardware.host = read_host(keys);
  if (keys.has("fpga")) hardware.fpga = read_fpga(keys);
  if (keys.has("litex")) hardware.litex = read_litex(keys, hardware);
  if (keys.has("ring"))
    hardware.ring = {keys.sourced("ring.latency_us", 0.01, 100),
                     keys.sourced("ring.gbit_per_second", 0.1)};
  if (keys.has("energy")) {
    hardware.energy = {keys.range("energy.static_watts"), keys.range("energy.memory_pj_per_byte"),
                       keys.range("energy.multiply_add_pj"),
                       keys.range("energy.buffer_pj_per_byte")};
    if (keys.has("energy.register_clock_fj"))
      hardware.energy->register_clock_fj = keys.range("energy.register_clock_fj");
  }
  keys.refuse_unread();
  return hardware;
}

Hardware with_settings(const Hardware& hardware, const HardwareSettings& settings) {
  if (settings.empty()) return hardware;
  std::string text = hardware.text;
  std::string changes;
  const toml::table table = parse_toml(text, hardware.name);
  for (const auto& [key, value] : settings) {
    const bool is_respelt = (key == kEpilogueWidth || key == kFinishWidth) && !table.at_path(key);
    const std::string_view other = key == kEpilogueWidth ? kFinishWidth : kEpilogueWidth;
    text = with_value(text, is_respelt ? other : key, value);
    changes += fmt::format(" {}={}", key, value);
  }
  Hardware changed = parse_hardware(text, hardware.name + " with" + changes);
  if (!table.contains("name") && !settings.contains("name")) changed.name = hardware.name;
  return changed;
}

std::vector<std::string> built_in_boards() {
  std::vector<std::string> names;
  for (const SourceFile& file : files_in("boards")) names.push_back(fs::path(file.name).stem());
  std::ranges::sort(names);
  return names;
}

Hardware load_hardware(const std::string& name, const HardwareSettings& settings) {
  const std::vector<std::string> boards = built_in_boards();
  if (std::ranges::count(boards, name) > 0) {
    const std::string file = "boards/" + name + ".toml";
    return with_settings(parse_hardware(embedded_text(file), file), settings);
  }
  if (!path_exists(name)) {
    fail(ErrorKind::invalid_argument, "there is no hardware {}{}; choose from {}, or give a file",
         quote(name), suggestion_for(name, boards), fmt::join(boards, ", "));
  }
  return with_settings(parse_hardware(read_text_file(name), name), settings);
}

Hardware load_hardware(const AcceleratorOptions& options) {
  Hardware hardware = load_hardware(options.hardware, options.settings);
  if (options.tensor_cards <= 1 || hardware.ring) return hardware;
  const Ring usual = load_hardware("u55c").ring.value_or(Ring());
  return with_settings(hardware, {{"ring.latency_us", fmt::to_string(usual.latency_us)},
                                  {"ring.gbit_per_second", fmt::to_string(usual.gbit_per_second)}});
}

}  // namespace dtrans::backend
