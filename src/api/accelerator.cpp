#include "dtrans/accelerator.h"

#include "compiler/loader/load.h"
#include "fpga/backend/schedule.h"
#include "fpga/backend/sources.h"
#include "fpga/explore/listing.h"
#include "fpga/packaging/package.h"

namespace dtrans {

CardInfo inspect_card(const std::string& model, const LoadOptions& load,
                      const AcceleratorOptions& accelerator, std::size_t prompt_tokens) {
  backend::require_fusion(accelerator);
  const backend::Hardware hardware = backend::load_hardware(accelerator.hardware);
  return design::list_card(hardware, loader::plan(model, load), load.cards, accelerator.without,
                           prompt_tokens);
}

std::vector<std::string> board_names() { return backend::built_in_boards(); }

void require_hardware(const std::string& hardware) { backend::load_hardware(hardware); }

void export_core(const std::string& hardware, const std::filesystem::path& folder) {
  backend::write_files(packaging::package(backend::load_hardware(hardware)), folder);
}

}  // namespace dtrans
