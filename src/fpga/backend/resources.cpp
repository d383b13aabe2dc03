#include <fmt/core.h>

#include <algorithm>

#include "dtrans/synthesis.h"

namespace dtrans {

Resources& Resources::operator+=(const Resources& more) {
  return *this = {lut + more.lut, ff + more.ff, dsp + more.dsp, bram + more.bram, uram + more.uram};
}

Resources Resources::operator-(const Resources& fewer) const {
  Resources rest = *this;
  for (const auto kind : kResourceKinds) rest.*kind -= std::min(rest.*kind, fewer.*kind);
  return rest;
}

Resources Resources::operator*(std::size_t copies) const {
  return {lut * copies, ff * copies, dsp * copies, bram * copies, uram * copies};
}

bool Resources::fit_in(const Resources& room) const {
  return lut <= room.lut && ff <= room.ff && dsp <= room.dsp && bram <= room.bram &&
         uram <= room.uram;
}

std::string Resources::shortage_in(const Resources& room) const {
  constexpr std::array kNames = {"LUTs", "registers", "DSPs", "block RAMs", "URAMs"};
  std::string text;
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    const auto kind = kResourceKinds.at(i);
    if (this->*kind <= room.*kind) continue;
    text += fmt::format("{}{} {} of {}", text.empty() ? "" : ", and ", this->*kind, kNames.at(i),
                        room.*kind);
  }
  return text;
}

}  // namespace dtrans
