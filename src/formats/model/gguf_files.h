// GGUF as the hub ships it: a file for each quantisation, and a large one split into parts.
#pragma once

#include <string>
#include <vector>

#include "base/support/folder.h"
#include "formats/model/gguf.h"

namespace dtrans::model {

/// The models among a folder's GGUF files. One that is split is named by its first part.
std::vector<std::string> gguf_models_in(Folder& folder);

/// The one whose name ends in `quantisation`, such as Q8_0, in any case. If that is empty, it is
/// the only one, or else Q4_K_M as in llama.cpp. Throws, with the choices, unless one fits.
std::string choose_gguf(Folder& folder, const std::string& quantisation, const Monitor& monitor);

/// `name` alone, or all the parts if it is named like one: NAME-00001-of-00003.gguf.
std::vector<std::string> gguf_parts(const std::string& name);

/// Opens the file, with the tensors of all its parts.
Gguf open_gguf(Folder& folder, const std::string& name);

}  // namespace dtrans::model
