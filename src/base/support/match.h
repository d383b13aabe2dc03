// Visiting a variant, with a case for each alternative.
#pragma once

#include <utility>
#include <variant>

namespace dtrans {

template <class... Case>
struct Cases : Case... {  // NOLINT(misc-multiple-inheritance): that is how lambdas overload.
  using Case::operator()...;
};
template <class... Case>
Cases(Case...) -> Cases<Case...>;

/// Does not compile if an alternative has no case, so name each one's type and never `auto`.
template <class Variant, class... Case>
decltype(auto) match(Variant&& variant, Case&&... cases) {
  return std::visit(Cases{std::forward<Case>(cases)...}, std::forward<Variant>(variant));
}

}  // namespace dtrans
