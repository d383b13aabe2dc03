// Puts a pass's instructions in order, and works out how far each may run ahead of the others.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "fpga/backend/isa.h"

namespace dtrans::backend {

bool is_for_vector_unit(const isa::Instruction& instruction);
/// Whether it goes to that unit or to the ring, and so reads no memory and does not use the array.
bool is_handed_over(const isa::Instruction& instruction);
/// Whether it is a `load` of whole lines of floats.
bool loads_lines(const isa::Instruction& instruction);

class InstructionList {
 public:
  /// Without `overlaps`, an instruction's reads wait for all that it needs.
  explicit InstructionList(bool overlaps) : overlaps_(overlaps) {}

  [[nodiscard]] std::size_t size() const { return entries_.size(); }

  /// The vector unit's instructions, and the loads that feed it, move up to just after what they
  /// need, so that they run beside later matmuls. One passes at most so many `matmuls`.
  void push(const isa::Instruction& instruction, std::size_t operation, std::size_t matmuls);
  /// It waits for every instruction before it.
  void push_last(const isa::Instruction& instruction, std::size_t operation);

  void finish(std::vector<isa::Instruction>& instructions,
              std::vector<std::size_t>& operations) const;

 private:
  enum class Resource : std::uint8_t {
    buffer,
    side,  // The largest exponents at one end of the activation buffer.
    residual,
    factor,
    sum_of_squares,
    angles,
    scratch,
    gains,
    delta,
    routes,
    scalars,  // The scalar unit's results.
    memory,
    appends,  // These two leave the epilogue at different stages, and must not meet in one cycle.
    saves,
    ring,         // Its queue holds blocks in the order of their `all_gather`s.
    factor_port,  // The ring's factors and the epilogue's must not meet either.
  };

  struct Access {
    Resource resource;
    bool writes;
    bool is_fetch;  // The planner makes it, long before the instruction starts.
    std::uint32_t first, end, first_row, end_row;
  };

  struct Entry {
    isa::Instruction instruction;
    std::size_t operation;
    bool waits_for_all = false;
    std::size_t count = 0;
    std::array<Access, 12> accesses = {};
  };

  struct Dependence {
    bool of_start = false;
    bool of_fetch = false;
  };

  class Accesses;
  static Dependence dependence(const Entry& later, const Entry& earlier, bool are_in_order);

  bool overlaps_;
  std::vector<Entry> entries_;
};

}  // namespace dtrans::backend
