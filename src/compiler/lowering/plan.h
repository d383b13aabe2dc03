// From a model's spec to its operations and the places of their data. No weight is needed.
#pragma once

#include <map>

#include "compiler/ir/program.h"
#include "compiler/lowering/role.h"
#include "formats/model/spec.h"

namespace dtrans::compiler {

inline constexpr std::size_t kLongestDefaultContext = 8192;

/// A `context` of 0 means the model's default, at most 8192. Throws if it is longer than the
/// model's.
std::size_t checked_context(const model::Spec& spec, std::size_t context);

/// The rule, with its heads padded. In its source buffer, the output's gates start at
/// `first_gate_of`.
DeltaRule delta_rule_for(const model::DeltaNetSpec& spec);
std::size_t first_gate_of(const DeltaRule& rule);

struct Plan {
  Program program;
  std::vector<Role> roles;               ///< For each operation.
  std::vector<std::size_t> rope_layers;  ///< For each RoPE table, the first layer that uses it.
};

/// For int4: the bits of each band of a matmul, by the operation's index. Others have 4.
using Widths = std::map<std::size_t, std::vector<std::uint8_t>>;

Plan plan_with_roles(const model::Spec& spec, DType dtype, std::size_t context,
                     const Widths& widths = {});
Program plan(const model::Spec& spec, DType dtype, std::size_t context, const Widths& widths = {});

}  // namespace dtrans::compiler
