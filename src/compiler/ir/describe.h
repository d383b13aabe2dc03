// What tools and messages call an operation.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "compiler/ir/program.h"

namespace dtrans::compiler {

/// Such as "layer3.qkv".
std::string operation_name(const Operation& operation);

/// Stands for the embedding where an operation's index is wanted.
inline constexpr std::size_t kEmbedding = ~std::size_t{0};
std::string operation_name(const Program& program, std::size_t index);
std::optional<std::size_t> layer_of(const Program& program, std::size_t index);

/// Such as "matmul".
std::string_view kind_name(const Operation& operation);

/// Such as "matmul residual[768] -> hidden[3072]: RMSNorm, bias, GELU".
std::string describe(const Program& program, const Operation& operation);

/// Throws that `device` cannot run this operation, and names it.
[[noreturn]] void refuse(const Program& program, const Operation& operation,
                         std::string_view device);

}  // namespace dtrans::compiler
