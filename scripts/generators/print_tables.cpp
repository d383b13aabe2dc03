// Prints the specification's tables, one a line, for make_isa.py.
#include <bit>
#include <iostream>

#include "base/numerics/recurrent.h"
#include "base/numerics/tables.h"

int main() {
  namespace numerics = dtrans::numerics;
  const auto print = [](const char* name, const auto& table) {
    std::cout << name;
    for (const auto entry : table) std::cout << ' ' << std::bit_cast<std::uint32_t>(entry);
    std::cout << '\n';
  };
  print("Reciprocal", numerics::kReciprocal);
  print("InverseRoot", numerics::kInverseRoot);
  print("Gelu", numerics::kGelu.tail);
  print("Silu", numerics::kSilu.tail);
  print("ErfGelu", numerics::kErfGelu.tail);
  print("Tanh", numerics::kTanh.tail);
  print("SoftmaxPowers", numerics::kSoftmaxPowers);
  print("Exp2Series", numerics::kExp2Series);
  print("LogNodes", numerics::kLogSeries.nodes);
  print("LogDifferences", numerics::kLogSeries.differences);
}
