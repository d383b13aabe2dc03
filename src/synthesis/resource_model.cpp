#include "synthesis/resource_model.h"
namespace dtrans::synthesis {
std::vector<UnitResources> model_resources(const backend::Hardware&, backend::Fpga::Family) {
  return {};
}
}  // namespace dtrans::synthesis
