// Where each operation's results go on the core. Those that only the next matmul or attention reads
// are quantised as they are made. All others wait as f32 values in the scratch buffer.
#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/program.h"
#include "fpga/backend/isa.h"

namespace dtrans::backend {

/// What an operation takes some values as. Keys and values are the most urgent, since they must
/// reach memory before attention can start.
enum class Use { gates, key, value, query, input, other };

/// Blocks of an operation's results that all go the same way, and so can share an instruction.
struct Segment {
  std::size_t first = 0;
  std::size_t blocks = 0;
  isa::Sink sink = isa::Sink::scratch;
  std::optional<std::size_t> reader = {};  ///< If only one operation reads them.
  Use use = Use::other;
  Use final_use = Use::other;  ///< After any operations that take them one by one.
  bool is_whole = false;       ///< They are all that the reader takes in that way.
  bool gathers = false;        ///< The reader's norms are summed as these are written.
  bool is_set_apart = false;   ///< For a convolution, at `convolution_inputs`.
};

class Dataflow {
 public:
  /// The program must outlive it.
  explicit Dataflow(const compiler::Program& program);

  /// The most urgent first. The head and whatever writes the residual stream have one.
  [[nodiscard]] const std::vector<Segment>& segments_of(std::size_t operation) const {
    return segments_[operation];
  }

  /// Whether an operation finds its norms' factors made already.
  [[nodiscard]] bool has_factors(std::size_t operation) const;
  /// Whether nothing else reads an operation's source, which it may therefore overwrite.
  [[nodiscard]] bool owns_source(std::size_t operation) const;

  /// The matmul that finds the residual stream in the activation buffer after `operation`, or after
  /// compiler::kEmbedding.
  [[nodiscard]] std::optional<std::size_t> residual_reader(std::size_t operation) const;

  /// The scratch buffer's block for a value of one of the program's buffers.
  [[nodiscard]] std::size_t scratch_of(compiler::BufferId buffer, std::size_t value = 0) const {
    return first_blocks_[buffer] + value / numerics::kBlock;
  }
  /// The first block of a convolution's inputs. They lie apart from the buffers, so that they can
  /// still be saved once its results have been written.
  [[nodiscard]] std::size_t convolution_inputs() const { return first_blocks_.back(); }
  [[nodiscard]] bool has_inputs_apart(std::size_t operation) const;
  [[nodiscard]] std::size_t scratch_blocks() const { return scratch_blocks_; }

 private:
  struct Taken;

  [[nodiscard]] std::vector<std::vector<Taken>> find_readers() const;
  void cut(std::size_t operation, const std::vector<Taken>& blocks);
  [[nodiscard]] isa::Sink sink_for(std::size_t operation, const Segment& segment) const;
  [[nodiscard]] bool can_gather(std::size_t operation, const Segment& segment,
                                std::size_t offset) const;
  [[nodiscard]] bool is_next_in_array(std::size_t operation, std::size_t reader) const;
  void lay_out_scratch();

  const compiler::Program& program_;
  std::vector<std::vector<Segment>> segments_;
  // For each operation, the blocks of its source that no other operation reads, and those whose
  // norms are gathered as they are written.
  std::vector<std::size_t> own_blocks_;
  std::vector<std::size_t> gathered_blocks_;
  std::vector<std::size_t> first_blocks_;
  std::size_t scratch_blocks_ = 0;
};

}  // namespace dtrans::backend
