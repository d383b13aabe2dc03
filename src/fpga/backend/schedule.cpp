#include "fpga/backend/schedule.h"

#include <algorithm>

#include "base/numerics/block.h"
#include "base/support/fail.h"
#include "base/support/match.h"

namespace dtrans::backend {
namespace {

using compiler::Epilogue;
using compiler::Matmul;
using engine::Row;
using isa::Instruction;
using numerics::kBlock;
using Projection = Stream::Projection;

constexpr std::size_t kFurthestAhead = 31;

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
      : target_(target), program_(target.program), map_(target.map), rows_(rows), traced_(traced) {}

  Schedule run() && {
    split();
    load_rows();
    auto stream = map_.streams.begin();
    for (operation_ = 0; operation_ < program_.operations.size(); ++operation_) {
      const compiler::Operation& operation = program_.operations[operation_];
      const auto end = std::find_if(stream, map_.streams.end(), [&](const Stream& each) {
        return each.operation != operation_;
      });
      match(
          operation.kind,
          [&](const Matmul& it) {
            program_.is_head(operation) ? head(it, *stream) : multiply(it, {stream, end});
          },
          [](const compiler::HeadNorm& /*refused when the memory was mapped*/) {},
          [&](const compiler::Attention& it) { attend(it.cache); });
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
      copy.target = map_.traces.at(copy.first_row) + map_.trace_offsets[trace];
      copy.row_stride = map_.traces.lines;
      push(copy, count(), fetch_needs);
    }
    push(instruction, needs, fetch_needs);
  }

  std::size_t add_trace(std::size_t first_output, std::size_t blocks) {
    const std::size_t index = traces_++;
    if (traced_)
      schedule_.traces.push_back({operation_, first_output, blocks, map_.trace_offsets[index]});
    return index;
  }

  void load_rows() {
    const auto load = [&](std::size_t row, const Area& area, std::size_t values) {
      return Instruction{.opcode = isa::Opcode::load,
                         .first_row = row,
                         .rows = 1,
                         .address = area.at(row),
                         .bytes = area.lines * kLineBytes,
                         .outputs = values / kBlock};
    };
    const std::size_t trace = add_trace(0, program_.width() / kBlock);
    for (Half& half : halves_) {
      for (std::size_t row = half.first_row; row < half.first_row + half.rows; ++row) {
        if (map_.geometry.has_rope) {
          Instruction angles = load(row, map_.rope_angles, map_.geometry.head_size);
          angles.sink = isa::Sink::rope_table;
          push(angles, 0, 0);
        }
        Instruction embedding = load(row, map_.embeddings, program_.width());
        embedding.epilogue = isa::Epilogue::set_residual;
        emit(embedding, trace, 0);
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
    for (const Stream& stream : streams) add_trace(stream.first_output, stream.blocks);

    for (Half& half : halves_) {
      std::size_t trace = first_trace;
      for (const Stream& stream : streams) {
        Instruction instruction = stream_instruction(matmul, stream);
        instruction.epilogue = epilogue_of(matmul, stream.projection);
        instruction.wide_head = stream.projection != Projection::whole && has_wide_heads();
        instruction.first_row = half.first_row;
        instruction.rows = half.rows;
        const bool appends =
            stream.projection == Projection::keys || stream.projection == Projection::values;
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
          instruction.target = map_.logits.at(half.first_row);
          instruction.row_stride = map_.logits.lines;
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
    const auto continues = [&](std::size_t row) {
      return rows_[row].slot == rows_[row - 1].slot &&
             rows_[row].position == rows_[row - 1].position + 1 &&
             rows_[row].position % kBlock != 0;
    };
    std::size_t length = 1;
    while (length < most && continues(first + length)) ++length;
    return length;
  }

  void attend(std::size_t cache) {
    const std::size_t head_blocks = map_.geometry.head_size / kBlock;
    const std::size_t group = map_.geometry.heads / map_.geometry.kv_heads;
    const std::size_t members = std::min({group, target_.hardware.queries, kMostMembers});
    const std::size_t trace = add_trace(0, map_.geometry.heads * head_blocks);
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
    instruction.sink = isa::Sink::memory;
    instruction.row_stride = map_.logits.lines;
    for (auto next = rows_.begin();;) {
      const auto first = std::ranges::find(next, rows_.end(), true, &Row::wants_logits);
      if (first == rows_.end()) return;
      next = std::ranges::find(first, rows_.end(), false, &Row::wants_logits);
      instruction.first_row = first - rows_.begin();
      instruction.rows = next - first;
      instruction.target = map_.logits.at(instruction.first_row);
      push(instruction, halves_.back().has_inputs, 0);
    }
  }

  static constexpr std::size_t kMostMembers = 32;

  const Target& target_;
  const compiler::Program& program_;
  const MemoryMap& map_;
  std::span<const Row> rows_;
  bool traced_;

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

Schedule schedule(const Target& target, std::span<const Row> rows, bool traced) {
  return Scheduler(target, rows, traced).run();
}

void require_fusion(const AcceleratorOptions& options) {
  if (!options.without.contains(Mechanism::fusion)) return;
  fail(ErrorKind::invalid_argument,
       "fusion is built into the core, so without it there are only totals, from `estimate`");
}

}  // namespace dtrans::backend
