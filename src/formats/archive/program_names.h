// How a manifest spells a program's enumerations.
#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "compiler/ir/operation.h"

namespace dtrans::archive {

inline constexpr auto kEpilogueNames =
    std::to_array<std::pair<std::string_view, compiler::Epilogue>>({
        {"none", compiler::Epilogue::none},
        {"rope", compiler::Epilogue::rope},
        {"gelu", compiler::Epilogue::gelu},
        {"erf_gelu", compiler::Epilogue::erf_gelu},
        {"swiglu", compiler::Epilogue::swiglu},
        {"geglu", compiler::Epilogue::geglu},
        {"soft_cap", compiler::Epilogue::soft_cap},
        {"add_residual", compiler::Epilogue::add_residual},
    });

inline constexpr auto kCombineNames =
    std::to_array<std::pair<std::string_view, compiler::Combine>>({
        {"add", compiler::Combine::add},
        {"multiply", compiler::Combine::multiply},
        {"sigmoid_gate", compiler::Combine::sigmoid_gate},
        {"silu_gate", compiler::Combine::silu_gate},
    });

}  // namespace dtrans::archive
