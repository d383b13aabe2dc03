// What lowering any operation needs: room in memory and in the buffers, and the stage so far.
#pragma once

#include <map>
#include <set>

#include "fpga/backend/dataflow.h"
#include "fpga/backend/kv_layout.h"
#include "fpga/backend/lowering.h"

namespace dtrans::backend {

class StepBuilder {
 public:
  /// Both must outlive it.
  StepBuilder(const compiler::Program& its_program, const Hardware& its_hardware, RingPlace place);

  Lowered finish() &&;

  [[nodiscard]] const compiler::Operation& operation() const { return program.operations[index]; }
  /// This card's share of them.
  [[nodiscard]] const std::vector<Segment>& segments() const { return shares.segments_of(index); }
  /// The scratch buffer's block for a value of the operation's source.
  [[nodiscard]] std::size_t source(std::size_t value = 0) const {
    return dataflow.scratch_of(operation().source, value);
  }

  /// Refuses the operation unless this holds. No family's plan breaks these rules, but a `.dtrans`
  /// file may hold any operations.
  void require(bool holds) const;

  Stage& start_stage(Stage::Kind kind);
  /// Adds a step to the current operation and stage.
  Step& add(const isa::Instruction& instruction);
  void add(const Step& step);
  /// Leaves a step until after the next matmul.
  void defer(const Step& step) { deferred_.push_back(step); }
  /// Adds a step that makes a segment of the operation's results, and sends them on their way.
  void add_results(Step step, const Segment& segment);

  /// Gives a `vector` the gains that start so many blocks into a region.
  void multiply_by(Step& step, compiler::Region region, std::size_t first_block = 0);
  void rotate(isa::Instruction& instruction, const compiler::Rope& rope,
              const Segment& segment) const;
  void gather(isa::Instruction& instruction, const compiler::VectorOp& reader);

  /// Adds a stream, and gives the `matmul` that reads it.
  isa::Instruction add_stream(std::size_t first_block, std::size_t blocks);
  /// Sends the results to the end of the activation buffer that is not being read.
  void write_buffer(isa::Instruction& instruction, std::size_t blocks,
                    std::optional<std::size_t> reader);
  void write_residual(Step& step, std::optional<std::size_t> reader);
  /// Turns a step that writes `all` blocks to the buffer into one that makes only its own,
  /// for the ring.
  void send_round_ring(Step& step, Span own, std::size_t all) const;
  /// The first block of the operation's inputs in the activation buffer, if they were sent there.
  [[nodiscard]] std::optional<std::size_t> inputs_at() const;
  void start_reading(std::size_t block) { reading_ = block; }
  /// Whether the operation's keys, say, go straight to where it needs them.
  [[nodiscard]] bool is_delivered(Use use) const { return delivered_.contains({index, use}); }

  /// Reserves lines of recurrent state in each slot. The instructions' addresses count from its
  /// start until `finish`.
  std::size_t take_state(std::size_t lines);
  void describe_cache(isa::Instruction& instruction, std::size_t cache) const;
  [[nodiscard]] std::size_t cache_line(std::size_t cache) const { return cache_lines_[cache]; }

  /// The first of the blocks after the program's buffers, of which the operation needs so many.
  std::size_t borrow_scratch(std::size_t blocks);

  const compiler::Program& program;
  const Hardware& hardware;
  const Dataflow dataflow;
  const Shares shares;
  std::size_t index = 0;  ///< The operation's index.

 private:
  Gains add_gains(compiler::Region region, std::size_t first_block, std::size_t blocks);
  std::size_t norm_index(const numerics::Norm& norm);
  [[nodiscard]] compiler::Region gain_of(std::optional<std::size_t> reader) const;
  void add_deferred();
  void send(Step& step, const Segment& segment);

  Lowered lowered_;
  std::vector<Step> deferred_;
  std::vector<KvLayout> caches_;
  std::vector<std::size_t> cache_lines_;
  std::map<std::size_t, std::size_t> inputs_at_;
  std::set<std::pair<std::size_t, Use>> delivered_;
  std::size_t reading_ = 0;
  std::size_t scratch_blocks_;
  std::optional<std::size_t> last_state_;  // The last operation that keeps anything of a row.
  bool has_dropped_ = false;
};

/// The `delta` sink's first block for each kind of operand.
std::size_t delta_block(Use use);

// matmul_steps.cpp
void add_steps(StepBuilder& to, const compiler::Matmul& it);
void add_steps(StepBuilder& to, const compiler::Attention& it);

// vector_steps.cpp
void add_steps(StepBuilder& to, const compiler::VectorOp& it);
void add_steps(StepBuilder& to, const compiler::Convolution& it);
void add_steps(StepBuilder& to, const compiler::DeltaRule& it);
void add_steps(StepBuilder& to, const compiler::Route& it);

/// A `vector` that passes blocks of the scratch buffer on as they are.
isa::Instruction copy_of(std::size_t first, std::size_t blocks);

}  // namespace dtrans::backend
