#include "dtrans/synthesis.h"

namespace dtrans {

Resources& Resources::operator+=(const Resources& more) {
  return *this = {lut + more.lut, ff + more.ff, dsp + more.dsp, bram + more.bram, uram + more.uram};
}

Resources Resources::operator*(std::size_t copies) const {
  return {lut * copies, ff * copies, dsp * copies, bram * copies, uram * copies};
}

bool Resources::fit_in(const Resources& room) const {
  return lut <= room.lut && ff <= room.ff && dsp <= room.dsp && bram <= room.bram &&
         uram <= room.uram;
}

}  // namespace dtrans
