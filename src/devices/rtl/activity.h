// Turns the probe's pins into when each unit worked on each instruction.
#pragma once

#include <sim/pins.h>

#include <vector>

#include "fpga/timing/spans.h"

namespace dtrans::rtl {

class Activity {
 public:
  /// Once a cycle.
  void watch(const ProbePins& pins);

  /// Since the last start command.
  [[nodiscard]] const std::vector<timing::UnitSpans>& unit_spans() const { return unit_spans_; }

 private:
  void note(std::size_t instruction, std::size_t unit, timing::Cycle cycle);
  void watch_vector_unit(Pin bits);

  std::size_t decoded_ = 0;
  std::vector<std::size_t> vectors_;  // The instructions that are the vector unit's.
  std::size_t vectors_ended_ = 0;
  std::vector<std::size_t> handed_over_;  // Those that went to that unit or to the ring.
  timing::Cycle now_ = 0;
  // The instruction that each unit is at.
  std::array<std::size_t, kUnits.size()> instructions_ = {};
  std::vector<timing::UnitSpans> unit_spans_;
  // The `attend` instructions; no others go through the softmax.
  std::vector<std::size_t> attends_;
};

}  // namespace dtrans::rtl
