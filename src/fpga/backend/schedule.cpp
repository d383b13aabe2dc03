#include "fpga/backend/schedule.h"

#include <algorithm>
#include <optional>

#include "base/numerics/block.h"
#include "base/support/fail.h"
#include "base/support/match.h"
#include "engine/top_logits.h"
#include "fpga/backend/depths.h"

namespace dtrans::backend {
namespace {

using compiler::Epilogue;
using compiler::Matmul;
using engine::Row;
using isa::Instruction;
using numerics::kBlock;
using Projection = Stream::Projection;

constexpr std::size_t kFurthestAhead = 31;
static_assert(engine::kMostTopLogits <= depths::kBestRuns);

// Half of a tile's rows, or all of a short one's, which go through the layers together. The counts
// are of instructions that must have retired.
struct Half {
  std::size_t first_row;
  std::size_t rows;
  std::size_t has_inputs = 0;
  std::size_t has_appended = 0;
};

class Scheduler {
 public:
  Scheduler(const Target& target, std::span<const Row> rows, bool traced)
      : target_(target), program_(target.program), map_(target.map), rows_(rows), traced_(traced) {
    const auto& operations = program_.operations;
    for (std::size_t index = 0; index < operations.size() && program_.has_head && !traced;
         ++index) {
      if (std::holds_alternative<compiler::Attention>(operations[index].kind))
        last_attention_ = index;
    }
  }

  Schedule run() && {
    split();
    load_rows();
    auto stream = map_.streams.begin();
    for (operation_ = 0; operation_ < program_.operations.size(); ++operation_) {
      const compiler::Operation& operation = program_.operations[operation_];
      if (operation_ == last_attention_) drop_unwanted_rows();
      const auto end = std::find_if(stream, map_.streams.end(), [&](const Stream& each) {
        return each.operation != operation_;
      });
      match(
          operation.kind,
          [&](const Matmul& it) {
            program_.is_head(operation) ? head(it, *stream) : multiply(it, {stream, end});
          },
          [&](const compiler::Attention& it) { attend(it.cache); },
          // The rest were refused when the memory was mapped.
          [](const compiler::VectorOp& /*it*/) {}, [](const compiler::Convolution& /*it*/) {},
          [](const compiler::DeltaRule& /*it*/) {}, [](const compiler::Route& /*it*/) {});
      stream = end;
    }
    if (count() > kLongestProgram) {
      fail(ErrorKind::limit, "a pass needs {} instructions, but the core takes {}", count(),
           kLongestProgram);
    }
    return std::move(schedule_);
  }

 private:
  [[nodiscard]] bool uses(Mechanism mechanism) const {
    return !target_.without.contains(mechanism);
  }
  [[nodiscard]] std::size_t count() const { return schedule_.instructions.size(); }
  [[nodiscard]] bool has_wide_heads() const { return map_.geometry.head_size > kBlock; }

  // Each half reads the weights for itself, so halves pay only where memory has time to spare.
  void split() {
    const std::size_t token_rows = target_.hardware.token_rows;
    if (!uses(Mechanism::alternating) || rows_.size() < 4 * token_rows) {
      halves_.push_back({0, rows_.size()});
      return;
    }
    const std::size_t middle = divide_up(rows_.size(), token_rows) * (token_rows / 2);
    halves_.push_back({0, middle});
    halves_.push_back({middle, rows_.size() - middle});
  }

  // After the last layer's keys and values, a row's work shows only in its logits.
  [[nodiscard]] Half wanted_of(Half half) const {
    while (half.rows > 0 && !rows_[half.first_row + half.rows - 1].wants_logits()) --half.rows;
    for (; half.rows > 0 && !rows_[half.first_row].wants_logits(); --half.rows) ++half.first_row;
    return half;
  }

  void drop_unwanted_rows() {
    for (Half& half : halves_) half = wanted_of(half);
    std::erase_if(halves_, [](const Half& half) { return half.rows == 0; });
  }

  // Outputs go to the end of the activation buffer that the inputs are not at.
  [[nodiscard]] std::size_t other_end(std::size_t blocks) const {
    return source_ == 0 ? target_.hardware.buffer_blocks() - blocks : 0;
  }

  void push(Instruction instruction, std::size_t needs, std::size_t fetch_needs) {
    const auto ahead_of = [&](std::size_t retired) {
      return std::min(count() - retired, kFurthestAhead);
    };
    instruction.ahead = ahead_of(needs);
    instruction.fetch_ahead = ahead_of(uses(Mechanism::overlap) ? fetch_needs : needs);
    schedule_.instructions.push_back(instruction);
    schedule_.operations.push_back(operation_);
  }

  void emit(const Instruction& instruction, std::size_t trace, std::size_t needs,
            std::size_t fetch_needs = 0) {
    if (traced_) {
      Instruction copy = instruction;
      copy.sink = isa::Sink::memory;
      copy.target = map_.traces[trace].at(copy.first_row);
      copy.row_stride = map_.traces[trace].lines;
      copy.lane = map_.traces[trace].lane;
      push(copy, count(), fetch_needs);
    }
    push(instruction, needs, fetch_needs);
  }

  std::size_t add_trace(std::size_t first_output) {
    const std::size_t index = traces_++;
    if (traced_) schedule_.traces.push_back({operation_, first_output, map_.traces[index]});
    return index;
  }

  static Instruction load(std::size_t row, isa::Lookup lookup, const Area& area,
                          std::size_t values) {
    return {.opcode = isa::Opcode::load,
            .first_row = row,
            .rows = 1,
            .address = area.address,
            .bytes = area.lines * kLineBytes,
            .outputs = values / kBlock,
            .lookup = lookup};
  }

  // From the card's tables, or else from `offset` on in what the host sent.
  [[nodiscard]] Instruction load_input(std::size_t row, isa::Lookup lookup, const Tables& tables,
                                       std::size_t offset, std::size_t values) const {
    if (map_.takes_token_ids) return load(row, lookup, tables, values);
    return load(row, isa::Lookup::dense,
                {map_.input_of(row) + dense_lines(offset), dense_lines(values)}, values);
  }

  // One `load` sets the residual stream to the token's embedding. Another adds the position's, and
  // brings the first norm's gain.
  void load_rows() {
    const std::size_t width = program_.width();
    const std::size_t trace = add_trace(0);
    const auto by_position = map_.positions.count > 1 ? isa::Lookup::position : isa::Lookup::none;
    for (Half& half : halves_) {
      std::vector<std::size_t> has_embedding;
      for (std::size_t row = half.first_row; row < half.first_row + half.rows; ++row) {
        Instruction embedding = load_input(row, isa::Lookup::token, map_.tokens, 0, width);
        embedding.epilogue = isa::Epilogue::set_residual;
        push(embedding, 0, 0);
        has_embedding.push_back(count());
        if (!map_.geometry.has_rope) continue;
        Instruction angles = load_input(row, isa::Lookup::position, map_.rope_angles, width,
                                        map_.geometry.head_size);
        angles.sink = isa::Sink::rope_table;
        push(angles, 0, 0);
      }
      for (std::size_t index = 0; index < half.rows; ++index) {
        Instruction position = load(half.first_row + index, by_position, map_.positions, width);
        position.epilogue = isa::Epilogue::add_residual;
        emit(position, trace, has_embedding[index]);
      }
      half.has_inputs = count();
    }
  }

  [[nodiscard]] Instruction stream_instruction(const Matmul& matmul, const Stream& stream) const {
    return {.opcode = isa::Opcode::matmul,
            .format = program_.dtype == DType::int4 ? isa::Format::int4 : isa::Format::int8,
            .norm = matmul.prologue.has_value(),
            .address = stream.address,
            .bytes = stream.lines * kLineBytes,
            .source = source_,
            .inputs = matmul.inputs / kBlock,
            .outputs = stream.blocks};
  }

  static isa::Epilogue epilogue_of(const Matmul& matmul, Projection projection) {
    switch (matmul.epilogue) {
      case Epilogue::erf_gelu:  // These three were refused when the memory was mapped.
      case Epilogue::geglu:
      case Epilogue::soft_cap:
      case Epilogue::none: break;
      case Epilogue::rope:
        return projection == Projection::values ? isa::Epilogue::none : isa::Epilogue::rope;
      case Epilogue::gelu: return isa::Epilogue::gelu;
      case Epilogue::swiglu: return isa::Epilogue::swiglu;
      case Epilogue::add_residual: return isa::Epilogue::add_residual;
    }
    return isa::Epilogue::none;
  }

  void multiply(const Matmul& matmul, std::span<const Stream> streams) {
    const std::size_t destination = other_end(streams.back().blocks);
    const std::size_t first_trace = traces_;
    for (const Stream& stream : streams) add_trace(stream.first_output);

    for (Half& half : halves_) {
      std::size_t trace = first_trace;
      for (const Stream& stream : streams) {
        Instruction instruction = stream_instruction(matmul, stream);
        instruction.epilogue = epilogue_of(matmul, stream.projection);
        instruction.wide_head = stream.projection != Projection::whole && has_wide_heads();
        const bool appends =
            stream.projection == Projection::keys || stream.projection == Projection::values;
        const Half taken = !appends && operation_ + 1 == last_attention_ ? wanted_of(half) : half;
        if (taken.rows == 0) continue;
        instruction.first_row = taken.first_row;
        instruction.rows = taken.rows;
        if (appends) {
          instruction.sink =
              stream.projection == Projection::keys ? isa::Sink::keys : isa::Sink::values;
          const auto& attention =
              std::get<compiler::Attention>(program_.operations[operation_ + 1].kind);
          instruction.target = map_.caches.at(attention.cache);
          instruction.team = map_.team;
          instruction.head_stride = map_.head_stride;
        } else if (operation_ + 1 == program_.operations.size()) {
          // For the next card.
          instruction.sink = isa::Sink::memory;
          instruction.target = map_.outputs.at(half.first_row);
          instruction.row_stride = map_.outputs.lines;
        } else {
          instruction.destination = destination;
        }
        emit(instruction, trace++, half.has_inputs);
        if (appends) half.has_appended = count();
      }
      half.has_inputs = count();
    }
    source_ = destination;
  }

  // How many rows from `first` on are consecutive positions in one block of one sequence.
  [[nodiscard]] std::size_t run_from(std::size_t first, std::size_t most) const {
    std::size_t length = 1;
    while (length < most && continues(rows_[first + length - 1], rows_[first + length])) ++length;
    return length;
  }

  void attend(std::size_t cache) {
    const std::size_t head_blocks = map_.geometry.head_size / kBlock;
    const std::size_t group = map_.geometry.heads / map_.geometry.kv_heads;
    const std::size_t members = std::min(group, target_.hardware.attend_members());
    const std::size_t trace = add_trace(0);
    Instruction instruction{.opcode = isa::Opcode::attend,
                            .serial = !uses(Mechanism::overlap),
                            .wide_head = has_wide_heads(),
                            .address = map_.caches.at(cache),
                            .source = source_,
                            .destination = other_end(map_.geometry.heads * head_blocks),
                            .team = map_.team,
                            .head_stride = map_.head_stride,
                            .heads = map_.geometry.kv_heads,
                            .group = group * head_blocks};
    for (Half& half : halves_) {
      const std::size_t end = half.first_row + half.rows;
      for (std::size_t row = half.first_row; row < end; row += instruction.rows) {
        instruction.first_row = row;
        instruction.rows = run_from(row, std::min(end - row, target_.hardware.queries / members));
        for (std::size_t done = 0; done < group; done += members) {
          instruction.skip = done * head_blocks;
          instruction.members = std::min(members, group - done);
          emit(instruction, trace, half.has_inputs, half.has_appended);
        }
      }
      half.has_inputs = count();
    }
    source_ = instruction.destination;
  }

  void head(const Matmul& matmul, const Stream& stream) {
    Instruction instruction = stream_instruction(matmul, stream);
    instruction.sink = target_.output_sink(rows_);
    instruction.spread = instruction.sink == isa::Sink::memory;
    if (instruction.spread) instruction.row_stride = map_.outputs.lines;
    std::size_t needs = halves_.empty() ? 0 : halves_.back().has_inputs;
    for (auto next = rows_.begin();;) {
      const auto first = std::ranges::find(next, rows_.end(), true, &Row::wants_logits);
      if (first == rows_.end()) return;
      next = std::ranges::find(first, rows_.end(), false, &Row::wants_logits);
      instruction.first_row = first - rows_.begin();
      instruction.rows = next - first;
      if (instruction.spread)
        instruction.target = map_.outputs.at(instruction.first_row / target_.hardware.lanes);
      if (instruction.sink == isa::Sink::top)
        instruction.target = map_.candidates.at(instruction.first_row);
      push(instruction, needs, 0);
      if (instruction.sink == isa::Sink::top) needs = count();
    }
  }

  const Target& target_;
  const compiler::Program& program_;
  const MemoryMap& map_;
  std::span<const Row> rows_;
  bool traced_;

  std::optional<std::size_t> last_attention_;  // If rows may stop before it.
  std::vector<Half> halves_;
  std::size_t operation_ = compiler::kEmbedding;
  std::size_t source_ = 0;
  std::size_t traces_ = 0;
  Schedule schedule_;
};

}  // namespace

std::size_t Target::pass_rows() const {
  return without.contains(Mechanism::transform) ? hardware.token_rows : hardware.tile_tokens;
}

isa::Sink Target::output_sink(std::span<const Row> rows) const {
  std::size_t most = 0;
  for (const Row& row : rows) {
    if (row.wants == engine::Wants::all) return isa::Sink::memory;
    if (row.wants_logits()) most = std::max<std::size_t>(most, row.top_k);
  }
  if (!program.has_head) return isa::Sink::memory;
  if (most <= 1) return isa::Sink::best;
  return map.candidates.lines > 0 ? isa::Sink::top : isa::Sink::memory;
}

std::map<std::size_t, std::vector<Instruction>> kept_programs(const Target& target) {
  using engine::Wants;
  const std::array<Row, kKeptPrograms> rows = {{{.wants = Wants::all},
                                                {.wants = Wants::top_k, .top_k = 1},
                                                {.wants = Wants::top_k, .top_k = 2}}};
  std::map<std::size_t, std::vector<Instruction>> programs;
  for (const Row& row : rows)
    programs[target.kept_line(target.output_sink({&row, 1}))] =
        schedule(target, {&row, 1}).instructions;
  return programs;
}

bool continues(const Row& row, const Row& next) {
  return next.slot == row.slot && next.position == row.position + 1 && next.position % kBlock != 0;
}

Schedule schedule(const Target& target, std::span<const Row> rows, bool traced) {
  return Scheduler(target, rows, traced).run();
}

void require_fusion(const AcceleratorOptions& options) {
  if (!options.without.contains(Mechanism::fusion)) return;
  fail(ErrorKind::invalid_argument,
       "fusion is built into the core, so without it there are only totals, from `estimate`");
}

}  // namespace dtrans::backend
