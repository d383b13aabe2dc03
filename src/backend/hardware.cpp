#include "backend/hardware.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <sstream>

#include "backend/sources.h"
#include "support/fail.h"
#include "support/file.h"
#include "support/spelling.h"
#include "support/text_file.h"
#include "support/utf8.h"

namespace dtrans::backend {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kVersion = 1;
constexpr std::size_t kLargestFile = 16 << 10;
constexpr std::size_t kMebibyte = 1 << 20;
constexpr std::size_t kAddressableBytes = kLineBytes << 24;
constexpr std::size_t kMostBeats = 256;  // Of an AXI burst.

// Reads keys such as "core.lanes", and remembers them so as to find those that nothing reads.
class Keys {
 public:
  Keys(toml::table table, fs::path file) : table_(std::move(table)), file_(std::move(file)) {}

  template <class... Args>
  [[noreturn]] void reject(std::string_view key, fmt::format_string<Args...> problem,
                           Args&&... args) const {
    fail(ErrorKind::bad_input, "{}: {} {}", quote_path(file_), key,
         fmt::format(problem, std::forward<Args>(args)...));
  }

  double number(const std::string& key, double least, double most) {
    const auto value = find(key).value<double>();
    if (!value || !(*value >= least && *value <= most))
      reject(key, "must be a number from {} to {}, not {}", least, most, shown(key));
    return *value;
  }

  std::size_t multiple(const std::string& key, std::size_t step, std::size_t most) {
    const std::size_t value = whole(key);
    if (value < step || value > most || value % step != 0) {
      reject(key, "must be a {} from {} to {}, not {}",
             step == 1 ? "whole number" : fmt::format("multiple of {}", step), step, most,
             shown(key));
    }
    return value;
  }

  /// `because` names the keys that the range follows from.
  std::size_t power_of_two(const std::string& key, std::size_t least, std::size_t most,
                           std::string_view because = {}) {
    const std::size_t value = whole(key);
    if (value < least || value > most || !std::has_single_bit(value)) {
      reject(key, "must be a power of two from {} to {}{}{}, not {}", least, most,
             because.empty() ? "" : " for this ", because, shown(key));
    }
    return value;
  }

  std::size_t count(const std::string& key, std::size_t most) {
    const double value = number(key, 0, static_cast<double>(most));
    if (value != std::floor(value)) reject(key, "must be a whole number, not {}", shown(key));
    return static_cast<std::size_t>(value);
  }

  /// A table of `low`, `high` and `source`.
  Range range(const std::string& key) {
    constexpr double kMost = 1e6;
    const toml::table* const table = find(key).as_table();
    if (table == nullptr || table->size() != 3 || !(*table)["source"].is_string())
      reject(key, R"(must be a table such as {{ low = 1, high = 2, source = "a paper" }})");
    const double low = number(key + ".low", 0, kMost);
    return {low, number(key + ".high", low, kMost)};
  }

  /// Whether it is the first of the two.
  bool is_either(const std::string& key, std::string_view first, std::string_view second) {
    const std::string value = find(key).value_or(std::string());
    if (value != first && value != second)
      reject(key, R"(must be "{}" or "{}", not {})", first, second, shown(key));
    return value == first;
  }

  /// These go into scripts, so they hold nothing that a shell, make or Tcl would act on.
  std::string identifier(const std::string& key) {
    constexpr std::string_view kAllowed =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
    std::string value = find(key).value_or(std::string());
    if (value.empty() || value.starts_with('-') ||
        value.find_first_not_of(kAllowed) != std::string::npos)
      reject(key, "must be a name of letters, digits, '_', '.' and '-', not {}", shown(key));
    return value;
  }

  [[nodiscard]] bool has(std::string_view table) const { return table_.contains(table); }

  bool boolean(const std::string& key) {
    if (!find(key).is_boolean()) reject(key, "must be true or false, not {}", shown(key));
    return find(key).value_or(false);
  }

  std::string name_or(const std::string& fallback) {
    if (!table_.contains("name")) return fallback;
    std::string name = find("name").value_or(std::string());
    const auto is_control = [](unsigned char each) { return each < ' ' || each == 0x7F; };
    if (name.empty() || name.size() > 64 || std::ranges::any_of(name, is_control))
      reject("name", "must be a line of text, of 1 to 64 bytes, not {}", shown("name"));
    return name;
  }

  void refuse_unread() const {
    for (const auto& [outer, node] : table_) {
      const std::string name(outer.str());
      if (!node.is_table()) refuse_if_unread(name);
      if (!node.is_table()) continue;
      for (const auto& entry : *node.as_table()) refuse_if_unread(name + "." + entry.first.data());
    }
  }

 private:
  toml::node_view<const toml::node> find(const std::string& key) {
    read_.insert(key);
    const auto node = std::as_const(table_).at_path(key);
    if (!node) reject(key, "is missing");
    return node;
  }

  // 0, which no range holds, if it is anything else.
  std::size_t whole(const std::string& key) {
    return static_cast<std::size_t>(
        std::max<std::int64_t>(find(key).is_number() ? find(key).value_or(std::int64_t{0}) : 0, 0));
  }

  std::string shown(const std::string& key) {
    std::ostringstream text;
    text << find(key);
    return find(key).is_number() ? text.str() : quote(find(key).value_or(text.str()));
  }

  void refuse_if_unread(const std::string& key) const {
    if (!read_.contains(key)) reject(quote(key), "is not a key of a hardware file");
  }

  toml::table table_;
  fs::path file_;
  std::set<std::string> read_;
};

void read_core(Keys& keys, Hardware& it) {
  it.max_width = keys.multiple("limits.width", 64, 16384);
  it.max_hidden = keys.multiple("limits.feed_forward", 64, 32768);
  it.max_head = keys.power_of_two("limits.head_size", 64, 128);

  it.clock_mhz = keys.number("core.clock_mhz", 1, 2000);
  it.lanes = keys.power_of_two("core.lanes", 2, 32);
  it.beat_bytes = keys.power_of_two("core.beat_bytes", 8, 64);
  it.token_rows = keys.power_of_two("core.token_rows", 2, 16);
  it.tile_tokens = keys.power_of_two("core.tile_tokens", it.token_rows, 128, "core.token_rows");
  it.finish_width = keys.power_of_two("core.finish_width", 2, std::min(it.lanes, it.beat_bytes / 4),
                                      "core.lanes and core.beat_bytes");
  it.queries = keys.power_of_two("core.queries", 2, 64);
  it.burst_bytes =
      keys.power_of_two("core.burst_bytes", kLineBytes,
                        std::min(kBaseAlignment, kMostBeats * it.beat_bytes), "core.beat_bytes");

  // The queue holds two rows of weights or a tile of the KV cache, while a burst arrives.
  const std::size_t held = std::max({2 * it.max_width, 2 * it.max_hidden, 128 * it.max_head});
  it.queue_bytes =
      keys.power_of_two("core.queue_bytes", std::bit_ceil(held + kLineBytes + it.burst_bytes),
                        kMebibyte, "core.burst_bytes and these limits");
}

Memory read_memory(Keys& keys, std::size_t lanes) {
  Memory it;
  it.channels = keys.power_of_two("memory.channels", 1, lanes, "core.lanes");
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
  return it;
}

Fpga read_fpga(Keys& keys) {
  constexpr std::size_t kMost = 1 << 28;
  Fpga it;
  const bool is_amd = keys.is_either("fpga.family", "ultrascale+", "ecp5");
  it.family = is_amd ? Fpga::Family::ultrascale_plus : Fpga::Family::ecp5;
  it.part = keys.identifier("fpga.part");
  it.resources = {keys.count("fpga.lut", kMost), keys.count("fpga.ff", kMost),
                  keys.count("fpga.dsp", kMost), keys.count("fpga.bram", kMost),
                  keys.count("fpga.uram", kMost)};
  if (!is_amd) return it;
  it.platform = keys.identifier("fpga.platform");
  it.has_hbm = keys.is_either("fpga.ports", "HBM", "HP");
  it.dies = keys.multiple("fpga.dies", 1, 4);
  return it;
}

toml::table parse_toml(std::string_view text, const fs::path& file) {
  if (text.size() > kLargestFile) {
    fail(ErrorKind::limit, "{} is larger than {} KiB, so it is not a hardware file",
         quote_path(file), kLargestFile >> 10);
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    fail(ErrorKind::bad_input, "{} is not TOML: line {}: {}", quote_path(file),
         error.source().begin.line, error.description());
  }
}

}  // namespace

std::size_t Hardware::lane_bytes() const {
  const std::size_t share = memory.channel_bytes * memory.channels / lanes;
  return std::min(share / kBaseAlignment * kBaseAlignment, kAddressableBytes);
}

Hardware parse_hardware(std::string_view text, const fs::path& file) {
  Keys keys(parse_toml(text, file), file);
  if (const std::size_t version = keys.multiple("version", 1, 1 << 20); version != kVersion) {
    fail(ErrorKind::unsupported, "{}: version {} needs a newer dtrans; this one reads version {}",
         quote_path(file), version, kVersion);
  }
  Hardware hardware;
  hardware.name = keys.name_or(file.stem().string());
  hardware.text = text;
  read_core(keys, hardware);
  hardware.memory = read_memory(keys, hardware.lanes);
  if (keys.has("fpga")) hardware.fpga = read_fpga(keys);
  if (keys.has("energy")) {
    hardware.energy = {keys.range("energy.static_watts"), keys.range("energy.memory_pj_per_byte"),
                       keys.range("energy.multiply_add_pj"),
                       keys.range("energy.buffer_pj_per_byte")};
  }
  keys.refuse_unread();
  return hardware;
}

std::string edit_hardware(const Hardware& hardware,
                          const std::map<std::string, std::string>& values) {
  std::string text = hardware.text;
  const auto offset_of = [&](toml::source_position position) {
    std::size_t offset = 0;
    while (--position.line > 0) offset = text.find('\n', offset) + 1;
    while (--position.column > 0 && offset < text.size())
      offset += first_character(std::string_view(text).substr(offset)).length;
    return offset;
  };
  for (const auto& [key, value] : values) {
    const toml::table table = parse_toml(text, hardware.name);
    const toml::node* const node = table.at_path(key).node();
    if (node == nullptr) continue;
    const std::size_t first = offset_of(node->source().begin);
    text.replace(first, offset_of(node->source().end) - first, value);
  }
  return text;
}

Hardware load_hardware(const std::string& name) {
  std::vector<std::string> boards;
  for (const SourceFile& file : embedded_files()) {
    const fs::path path = file.name;
    if (path.parent_path() != "boards") continue;
    if (path.stem() == name) return parse_hardware(file.text, path);
    boards.push_back(path.stem());
  }
  if (!path_exists(name)) {
    fail(ErrorKind::invalid_argument, "there is no hardware {}{}; choose from {}, or give a file",
         quote(name), suggestion_for(name, boards), fmt::join(boards, ", "));
  }
  return parse_hardware(read_text_file(name), name);
}

}  // namespace dtrans::backend
