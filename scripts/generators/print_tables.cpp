// Prints the specification's tables, one a line, for make_isa.py.
#include <iostream>

#include "base/numerics/tables.h"

int main() {
  namespace numerics = dtrans::numerics;
  const auto print = [](const char* name, const numerics::Table& table) {
    std::cout << name;
    for (const std::int32_t entry : table) std::cout << ' ' << static_cast<std::uint32_t>(entry);
    std::cout << '\n';
  };
  print("Reciprocal", numerics::kReciprocal);
  print("InverseRoot", numerics::kInverseRoot);
  print("Gelu", numerics::kGelu.tail);
  print("Silu", numerics::kSilu.tail);
  print("SoftmaxPowers", numerics::kSoftmaxPowers);
}
