#include "fpga/synthesis/resource_model.h"

#include <cmath>

#include "base/support/counting.h"
#include "fpga/backend/depths.h"
#include "fpga/synthesis/memory_mapping.h"

namespace dtrans::synthesis {
namespace {

using backend::Fpga;
using backend::Hardware;

// These areas come from `synth --unit` at several sizes of each unit, but for the `top` sink on
// ECP5, which was synthesised at one. They include delay lines and small queues.
struct Coefficients {
  Area lane, lane_byte, lane_token;
  Area lone_products;    // For a byte of both beats, with one token,
  Area paired_products;  // and with each two.
  Area epilogue, epilogue_value, epilogue_lane;
  Area top, top_value, top_token;
  Area buffer, buffer_byte;
  Area control, control_lane;
};

constexpr Coefficients kUltraScale = {
    .lane = {1217, 1407, 0, 1},
    .lane_byte = {80.6, 97.9},
    .lane_token = {260, 250},
    .lone_products = {33.3, 67.7, 2},
    .paired_products = {83.4, 139.8, 2},
    .epilogue = {3340, 3500, 4},
    .epilogue_value = {2620, 2850, 12},
    .epilogue_lane = {690, 600},
    .top = {1200, 1820},
    .top_value = {248, 164},
    .top_token = {96},
    .buffer = {260, 240},
    .buffer_byte = {20.9, 18.7},
    .control = {3400, 3700, 5},
    .control_lane = {39, 20},
};

// Yosys packs registers and adders into these DSP blocks, which it does not for UltraScale+. The
// products' costs are from one lane of 16 token rows.
constexpr Coefficients kSeries7 = [] {
  Coefficients it = kUltraScale;
  it.lone_products = {15.7, 35.8, 2};
  it.paired_products = {39.4, 74, 2};
  return it;
}();

constexpr Coefficients kEcp5 = {
    .lane = {1817, 1813, 0, 2},
    .lane_byte = {137, 96},
    .lane_token = {427, 207},
    .lone_products = {94, 73.8, 2},
    .paired_products = {188, 147.6, 4},
    .epilogue = {6218, 4238, 6, 14},
    .epilogue_value = {4260, 3067, 22},
    .epilogue_lane = {637, 400},
    .top = {3800, 1880},
    .top_value = {400, 164},
    .top_token = {340},
    .buffer = {200, 170},
    .buffer_byte = {23, 18},
    .control = {6620, 2910, 2},
    .control_lane = {50, 20},
};

const Coefficients& coefficients_of(Fpga::Family family) {
  if (family == Fpga::Family::ecp5) return kEcp5;
  return family == Fpga::Family::series7 ? kSeries7 : kUltraScale;
}

// What the optional units add, from the difference that they make to UltraScale+ cores. ECP5's
// smaller LUTs are taken to be twice as many.
constexpr Area kVectorUnit = {1400, 1500};
constexpr Area kVectorValue = {350, 250};
constexpr Area kScalarUnit = {3500, 2000, 6};
constexpr Area kDeltaSequencer = {1500, 2300};
constexpr Area kDeltaLane = {790, 2340, 8};
constexpr Area kDeltaByte = {8, 8};
constexpr Area kDoubleLane = {1650, 270};
constexpr Area kDoubleBuffer = {1900, 520};
constexpr Area kSecondQuery = {1000, 900};
constexpr Area kSecondQueryByte = {35, 42};
constexpr Area kOddProducts = {38, 64, 1};
constexpr Area kRing = {9560, 5840, 5, 18};
constexpr double kLutsToJoinABit = 0.53;  // For each 4096 words of the scratch buffer.

// The memories are those of hw/rtl, with the depths of hw/pipeline.toml.
class Model {
 public:
  Model(const Hardware& hardware, const Fpga& fpga)
      : hardware_(hardware),
        it_(hardware),
        fpga_(fpga),
        each_(coefficients_of(fpga.family)),
        beat_bits_(8 * hardware.beat_bytes) {}

  [[nodiscard]] Area lane() const {
    // A token that is left over shares each multiplier between its two outputs.
    const Area products = it_.tokens == 1 ? each_.lone_products
                                          : each_.paired_products * (it_.tokens / 2) +
                                                kOddProducts * (it_.tokens % 2);
    const Area delta = kDeltaLane + kDeltaByte * it_.beat_bytes + memory(32, it_.group_floats);
    return if_built(it_.delta_head > 0, delta) + if_built(hardware_.double_int4, kDoubleLane) +
           if_built(hardware_.double_attention, kSecondQuery + kSecondQueryByte * it_.beat_bytes) +
           each_.lane + (each_.lane_byte + products) * it_.beat_bytes +
           each_.lane_token * it_.tokens + memory(beat_bits_, it_.queue_words) +
           map_memory(fpga_, beat_bits_, it_.queue_words, it_.odd_ultra_depth);
  }

  [[nodiscard]] Area epilogue() const {
    constexpr std::size_t kHeaderBits = 78;
    constexpr std::size_t kConstantsBits = 104;
    const std::size_t word_bits = 32 * it_.epilogue_width;
    const std::size_t partials = it_.slots * it_.slot_words;
    const Area gather =
        memory(32, depths::kPages * it_.page_words) + memory(kConstantsBits, it_.constants_depth);
    return each_.epilogue + each_.epilogue_value * it_.epilogue_width +
           (each_.epilogue_lane + gather) * it_.banks + memory(kHeaderBits, partials) +
           memory(32 * it_.banks, partials) + memory(word_bits, it_.rope_words) +
           memory(word_bits, it_.residual_words) + top_logits() + vector_unit();
  }

  [[nodiscard]] Area activation_buffer() const {
    const std::size_t blocks = it_.buffer_blocks * it_.groups;
    return if_built(hardware_.double_int4, kDoubleBuffer) + each_.buffer +
           (each_.buffer_byte * it_.beat_bytes + memory(7, blocks) +
            memory(beat_bits_, blocks * it_.slices)) *
               it_.tokens;
  }

  [[nodiscard]] Area control() const {
    constexpr std::size_t kAddressBits = 40;
    const Area delta = kDeltaSequencer + memory(64, it_.group_floats) +
                       memory(32 * it_.epilogue_width, it_.width_blocks * it_.block_words) * 3;
    return if_built(it_.delta_head > 0, delta) + each_.control + each_.control_lane * it_.lanes +
           Area{.ff = 1} * beat_bits_ + memory(beat_bits_ + kAddressBits, depths::kOrders);
  }

  // Orders go out through a tree of fours. A beat has two registers for each die that it crosses.
  [[nodiscard]] Area wiring() const {
    constexpr std::size_t kOrderBits = 260;
    constexpr std::size_t kAnswerBits = 155;
    constexpr std::size_t kSumBits = 21;
    const auto levels = static_cast<std::size_t>(it_.lane_tree_cycles);
    std::size_t nodes = 0;
    for (std::size_t level = 1; level <= levels; ++level)
      nodes += divide_up(it_.lanes, std::size_t{1} << 2 * level);
    return Area{.ff = 1} * (nodes * (kOrderBits + beat_bits_ * (1 + it_.tokens)) +
                            (levels * (kAnswerBits + kSumBits * (it_.attend_rows - 1)) +
                             (fpga_.dies - 1) * beat_bits_) *
                                it_.lanes);
  }

 private:
  [[nodiscard]] Area if_built(bool is_built, Area area) const {
    if (fpga_.family == Fpga::Family::ecp5) area.lut *= 2;
    return is_built ? area : Area();
  }

  [[nodiscard]] Area vector_unit() const {
    if (it_.scratch == 0) return {};
    const std::size_t word_bits = 32 * it_.epilogue_width;
    const std::size_t blocks = it_.scratch_blocks * it_.tile_tokens;
    const std::size_t words = blocks * it_.block_words;
    const Area joining = Area{.lut = kLutsToJoinABit} * (word_bits * (words / 4096));
    return if_built(true, kVectorUnit + kVectorValue * it_.epilogue_width + joining) +
           if_built(it_.delta_head + hardware_.chosen > 0, kScalarUnit) + memory(32, blocks) +
           memory(word_bits, words) + memory(word_bits, it_.gain_blocks * it_.block_words);
  }

  // The heap is always in LUTs, each of its levels in two memories.
  [[nodiscard]] Area top_logits() const {
    constexpr std::size_t kRunIndexBits = 14;
    if (!hardware_.top_sink) return each_.top_value * it_.epilogue_width;
    return each_.top + each_.top_value * it_.epilogue_width + each_.top_token * it_.tile_tokens +
           memory(32 * it_.epilogue_width, it_.candidate_words) +
           memory(kRunIndexBits, it_.tile_tokens * it_.block_words) * it_.epilogue_width;
  }

  [[nodiscard]] Area memory(std::size_t bits, std::size_t words) const {
    return words > 0 ? map_memory(fpga_, bits, words) : Area();
  }

  const Hardware& hardware_;
  depths::Pipeline it_;
  const Fpga& fpga_;
  const Coefficients& each_;
  std::size_t beat_bits_;
};

Resources rounded_up(const Area& it) {
  const auto whole = [](double count) { return static_cast<std::size_t>(std::ceil(count)); };
  return {whole(it.lut), whole(it.ff), whole(it.dsp), whole(it.bram), whole(it.uram)};
}

}  // namespace

std::vector<UnitResources> model_resources(const Hardware& hardware, const Fpga& fpga) {
  const Model model(hardware, fpga);
  std::vector<UnitResources> units = {
      {"finish", 1, rounded_up(model.epilogue())},
      {"lane", hardware.lanes, rounded_up(model.lane())},
      {"activation_buffer", 1, rounded_up(model.activation_buffer())},
      {"control", 1, rounded_up(model.control())},
      {"wiring", 1, rounded_up(model.wiring())}};
  if (hardware.ring) units.push_back({"ring", 1, rounded_up(kRing)});
  return units;
}

}  // namespace dtrans::synthesis
